"""Listing, hashing and durably moving the project's files."""

import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from secdev.common.storage import sync_directory
from secdev_newton import git


def walk_files(
    root: Path, path: str, ancestor_inodes: tuple[int, ...] = ()
) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the regular files at or below `path`, following symlinks, which remote hosts lack."""
    try:
        status = os.stat(f"{root}/{path}")
    except FileNotFoundError, NotADirectoryError:
        return
    if stat.S_ISREG(status.st_mode):
        yield path, status
    elif stat.S_ISDIR(status.st_mode) and status.st_ino not in ancestor_inodes:
        for name in os.listdir(f"{root}/{path}"):
            if name not in (".git", "__pycache__"):
                child = name if path == "." else f"{path}/{name}"
                yield from walk_files(root, child, (*ancestor_inodes, status.st_ino))


def list_unignored_files(root: Path, *arguments: str, accept: tuple[int, ...] = (0,)) -> list[str]:
    """Return the files that git does not ignore, committed or not. `arguments` go to ls-files."""
    options = ("-z", "--cached", "--others", "--exclude-standard")
    return git.list_paths(git.run_git(root, "ls-files", *options, *arguments, accept=accept))


def get_fingerprint(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def hash_file(path: Path, *, sync: bool = False) -> str:
    """Return the SHA-256 of `path`. With `sync`, also flush its content to disk."""
    with open(path, "rb") as file:
        if sync:
            os.fsync(file.fileno())
        return hashlib.file_digest(file, "sha256").hexdigest()


def move_file(source: Path, target: Path) -> None:
    """Make `target` appear atomically. The caller syncs the directories after a plain rename."""
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:  # a directory under data/ may be a mount
            raise
        temporary_path = target.with_name(f".{os.urandom(8).hex()}.tmp")
        try:
            shutil.copy2(source, temporary_path)
            with open(temporary_path, "rb") as file:
                os.fsync(file.fileno())
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)
        for directory in target.parents[:2]:
            sync_directory(directory)
        source.unlink()

"""The remote side of a file bundle: providing the inputs of a run, and finding its outputs.

Cluster jobs and Mathematica runs share it. A listing describes each input as it was provided, and
every other file is an output.
"""

import os
import re
import shutil
import stat
from contextlib import suppress

from . import protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    # By name: [size, mtime_ns, inode, ctime_ns, SHA-256]. The last two may be None, and listings
    # of format version 1 have only the first two.
    Listing = dict[str, list[Any]]

METADATA_DIRECTORY = ".job"
MAX_OUTPUT_COUNT = 1_000_000
MAX_FILE_BYTES = 100 * 1024**2  # larger outputs stay on the remote host
MAX_TOTAL_BYTES = 1024**3
_IGNORED_NAMES = re.compile(r"__pycache__|\.nfs[0-9a-fA-F.]+")


def encode_path(*names: str) -> bytes:
    return protocol.encode_text(os.path.join(*names))


def get_fingerprint(status: os.stat_result) -> "list[Any]":
    return [status.st_size, status.st_mtime_ns, status.st_ino]


def hash_file(path: bytes) -> str:
    import hashlib  # rarely needed, and slow to import

    digest = hashlib.sha256()
    with open(path, "rb") as file:
        for chunk in iter(lambda: file.read(1024**2), b""):
            digest.update(chunk)
    return digest.hexdigest()


def is_unchanged(path: bytes, status: os.stat_result, entry: "list[Any] | None") -> bool:
    """Whether `path` is still the file that the listing's `entry` describes."""
    if not entry or entry[:2] != [status.st_size, status.st_mtime_ns]:
        return False
    if len(entry) == 2:
        return True
    _, mtime_ns, inode, ctime_ns, digest = entry
    if ctime_ns is None:  # a hard link, whose ctime changes with the link count
        is_same_file = inode == status.st_ino
    else:
        is_same_file = [inode, ctime_ns] == [status.st_ino, status.st_ctime_ns]
        # On a disk with coarse timestamps, a write in the tick of the copy changes neither time.
        is_same_file = is_same_file and (mtime_ns < ctime_ns or not digest)
    return is_same_file or bool(digest and hash_file(path) == digest)


def provide_file(
    source: bytes, target: bytes, shared: bool = False, digest: "str | None" = None
) -> "list[Any]":
    """Give the job a writable copy of `source`, or a read-only hard link if `shared`."""
    os.makedirs(os.path.dirname(target), exist_ok=True)
    with suppress(FileNotFoundError):
        os.unlink(target)
    mode = stat.S_IMODE(os.stat(source).st_mode)
    if shared:
        os.chmod(source, mode & 0o555)
        with suppress(OSError):  # some disks have no links between directories
            os.link(source, target)
            return [*get_fingerprint(os.stat(target)), None, digest]
    shutil.copy2(source, target)
    if not shared and not mode & stat.S_IWUSR:
        os.chmod(target, mode | stat.S_IWUSR)
    status = os.stat(target)
    return [*get_fingerprint(status), status.st_ctime_ns, digest]


def walk_files(directory: str) -> "Iterator[tuple[str, os.stat_result]]":
    """Yield the regular files and the symlinks."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        with suppress(FileNotFoundError):
            for entry in list(os.scandir(encode_path(directory, prefix))):
                name = prefix + entry.name.decode("utf-8", "surrogateescape")
                if name == METADATA_DIRECTORY or _IGNORED_NAMES.fullmatch(os.path.basename(name)):
                    continue
                with suppress(FileNotFoundError):
                    status = entry.stat(follow_symlinks=False)
                    if stat.S_ISDIR(status.st_mode):
                        pending.append(name + "/")
                    elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                        yield name, status


def find_outputs(
    directory: str, *listings: "Listing"
) -> "tuple[dict[str, os.stat_result], list[str]]":
    """Return the regular files and the symlinks that are in none of `listings`, or changed."""
    files, symlinks = {}, []
    for name, status in walk_files(directory):
        if any(
            is_unchanged(encode_path(directory, name), status, listing.get(name))
            for listing in listings
        ):
            continue
        if stat.S_ISLNK(status.st_mode):
            symlinks.append(name)
        else:
            files[name] = status
        if len(files) + len(symlinks) > MAX_OUTPUT_COUNT:
            raise protocol.RefusalError(
                f"{directory} has over {MAX_OUTPUT_COUNT:,} files.", "Pack them there."
            )
    return files, sorted(symlinks)


def select_small_outputs(sizes: "dict[str, int]") -> "set[str]":
    """Return the smallest outputs that fit into MAX_FILE_BYTES each and MAX_TOTAL_BYTES in all."""
    names, remaining_bytes = set(), MAX_TOTAL_BYTES
    for size, name in sorted((size, name) for name, size in sizes.items()):
        if size <= min(remaining_bytes, MAX_FILE_BYTES):
            names.add(name)
            remaining_bytes -= size
    return names


def record_input(path: bytes) -> "list[Any]":
    """Return the listing entry for a file that was written in place, without a digest.

    Its mtime is reset, so that any write changes it, even on a disk with coarse timestamps.
    """
    os.utime(path, (0, 0))
    status = os.stat(path)
    return [*get_fingerprint(status), status.st_ctime_ns, None]

"""Detecting changes to a repository without running git or opening a file."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from secdev.common.git.repository import BLOCKER_FILES

MAX_ENTRIES = 20_000
_REF_FILES = ("packed-refs", "refs/heads", "refs/tags", "refs/stash", "reftable", "shallow")


def walk_paths(
    paths: Iterable[Path], limit: int = MAX_ENTRIES
) -> Iterator[tuple[str, os.stat_result]]:
    """Yield `paths` and their descendants, breadth first. Symlinks are not followed."""
    queue = list(map(str, paths))
    for path in queue:
        with suppress(OSError):
            status = os.lstat(path)
            yield path, status
            if stat.S_ISDIR(status.st_mode):
                with os.scandir(path) as entries:
                    queue += sorted(entry.path for entry in islice(entries, limit - len(queue)))


def compute_fingerprint(paths: Iterable[Path], limit: int = MAX_ENTRIES) -> str:
    """Return a hash that changes when a file in `paths` is written. It is equal in the sandbox."""
    metadata = [
        (os.path.basename(path), status.st_ino, status.st_size, status.st_ctime_ns)
        for path, status in walk_paths(paths, limit)
        if not stat.S_ISDIR(status.st_mode)
    ]
    return hashlib.sha256(ascii(metadata).encode()).hexdigest()[:16]


def list_ref_files(git_dir: Path, common_dir: Path) -> list[Path]:
    return [git_dir / "HEAD", git_dir / "reftable", *(common_dir / name for name in _REF_FILES)]


def compute_refs_fingerprint(git_dir: Path, common_dir: Path) -> str:
    return compute_fingerprint(list_ref_files(git_dir, common_dir))


def compute_blocker_fingerprint(git_dir: Path) -> str:
    return compute_fingerprint(git_dir / name for name in BLOCKER_FILES)

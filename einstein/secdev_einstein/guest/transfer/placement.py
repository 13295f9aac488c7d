"""Moving downloaded results into the project without losing any local content."""

import errno
import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from secdev.common.errors import SecdevError
from secdev.common.storage import sync_directory
from secdev_einstein.guest.transfer.index import Result, VersionIndex
from secdev_einstein.guest.transfer.local_files import hash_file, move_file

_UNUSABLE_PATH_ERRORS = (errno.EEXIST, errno.ENOTDIR, errno.EROFS, errno.EACCES, errno.EBUSY)


class Download(NamedTuple):
    """A staged result and its destinations, which are absolute or relative to the project."""

    result: Result
    staged_path: Path
    may_replace: bool  # whether it may replace an older file at `result.path`
    fallback_paths: Sequence[str]  # tried in order if `result.path` is not available
    backup_path: str  # for the file that it replaces


def place_downloads(index: VersionIndex, downloads: Sequence[Download]) -> None:
    """Move each download into the project and set its result's `location` and `backup`."""
    if not downloads:
        return
    for download in downloads:
        download.result.digest = hash_file(download.staged_path, sync=True)
        download.result.size = download.staged_path.stat().st_size
        download.result.location = None
    # Commit the digests first, so that a file moved just before a crash is not taken for an edit.
    index.save_results(download.result for download in downloads)
    with index.hold_lock():
        modified_directories: set[Path] = set()
        try:
            for download in downloads:
                result = download.result
                result.location = _place_download(index, download)
                index.record_placement(result)
                for path in filter(None, (result.location, result.backup)):
                    modified_directories.add((index.root / path).parent)
        finally:
            _sync_directories(modified_directories, index.root)


def _sync_directories(directories: set[Path], root: Path) -> None:
    """Include the ancestors, whose entries may be new as well."""
    ancestors = {parent for directory in directories for parent in directory.parents}
    for directory in directories | (ancestors - set(root.parents)):
        with suppress(FileNotFoundError):  # the backup of an earlier fetch may have been deleted
            sync_directory(directory)


def _place_download(index: VersionIndex, download: Download) -> str:
    result = download.result
    candidates = [] if index.is_superseded(result.path, result.producer) else [result.path]
    for path in [*candidates, *download.fallback_paths]:
        try:
            if location := _try_path(index, download, path):
                return location
        except OSError as error:
            if error.errno not in _UNUSABLE_PATH_ERRORS:
                raise
    raise SecdevError(
        f"The result {result.name} cannot be written to {download.fallback_paths[-1]}.",
        "Make its directory writable, or move the file that has the directory's name.",
    )


def _try_path(index: VersionIndex, download: Download, path: str) -> str | None:
    result = download.result
    (index.root / path).parent.mkdir(parents=True, exist_ok=True)
    for candidate in _number_path(path) if path in download.fallback_paths else [path]:
        target = index.root / candidate
        if os.path.lexists(target):
            if target.is_symlink() or not target.is_file():
                continue
            if target.stat().st_size == result.size and index.has_content_of(candidate, result):
                return candidate
            if candidate != result.path or not download.may_replace:
                continue
            if index.is_edited_since(candidate, result.producer):
                continue
            _back_up_file(index, download)
        move_file(download.staged_path, target)
        return candidate
    return None


def _number_path(path: str) -> Iterator[str]:
    yield path
    yield from (f"{path}.{number}" for number in itertools.count(1))


def _back_up_file(index: VersionIndex, download: Download) -> None:
    """Always keep the replaced file: a remote host's copy of it, if any, is temporary."""
    root, result = index.root, download.result
    earlier_results = index.find_placed_results(result.path)
    paths = _number_path(download.backup_path)
    backup = next(path for path in paths if not os.path.lexists(root / path))
    (root / backup).parent.mkdir(parents=True, exist_ok=True)
    move_file(root / result.path, root / backup)
    result.backup = backup
    for earlier_result in earlier_results:
        earlier_result.location = backup
    index.save_results(earlier_results)

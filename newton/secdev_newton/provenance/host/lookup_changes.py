"""Whether a run would find other files today, through a symlink or a directory listing.

Unlike `provenance.lookups`, this follows no symlink out of the project and its mounts: a manifest
can name any directory, and the names of its files would be reported to the agent.
"""

import os
import posixpath
import stat
from contextlib import AbstractContextManager, suppress

from secdev.common import safe_path
from secdev_newton.provenance.host.recorded_files import NotReplayableError, RecordedFiles
from secdev_newton.provenance.models import RunManifest, matches_wildcard
from secdev_newton.provenance.replay_paths import BUNDLE_VERSIONS_DIRECTORY
from secdev_newton.provenance.staleness import Change

_MAX_SYMLINK_COUNT = 40


def list_lookup_changes(files: RecordedFiles, run: RunManifest) -> list[tuple[str, Change]]:
    """An absent symlink is no change, since a replay creates it."""
    changes: list[tuple[str, Change]] = []
    for path, target in run.symlinks.items():
        # A bundle's manifest redirects an input such as README.md, whose path the bundle uses.
        if not target.startswith(f"{run.root}/{BUNDLE_VERSIONS_DIRECTORY}/"):
            with suppress(OSError, NotReplayableError):
                if _read_entry(files, path)[1] != target:
                    changes.append((path, "changed"))
    known_paths = {*run.inputs, *run.outputs, *run.symlinks} if run.input_globs else set()
    for glob in run.input_globs:
        paths = [glob.directory]
        for component in glob.split_pattern():
            paths = [match for path in paths for match in _list_matches(files, path, *component)]
        changes += (
            (path, "added")
            for path in paths
            if path not in known_paths and _is_regular_file(files, path)
        )
    return changes


def _list_matches(
    files: RecordedFiles, directory: str, prefix: str, suffix: str | None
) -> list[str]:
    with (
        suppress(OSError, NotReplayableError),
        _open_path(files, directory, os.O_RDONLY | os.O_DIRECTORY) as descriptor,
    ):
        names = (name for name in os.listdir(descriptor) if matches_wildcard(name, prefix, suffix))
        return sorted(posixpath.normpath(f"{directory}/{name}") for name in names)
    return []


def _open_path(files: RecordedFiles, path: str, flags: int) -> AbstractContextManager[int]:
    return safe_path.open_below(*files.split_path(path), flags)


def _read_entry(files: RecordedFiles, path: str) -> tuple[int, str | None]:
    """Return the mode of `path`, and its target if it is a symlink."""
    with _open_path(files, path, os.O_PATH) as descriptor:
        mode = os.fstat(descriptor).st_mode
        return mode, os.readlink("", dir_fd=descriptor) if stat.S_ISLNK(mode) else None


def _is_regular_file(files: RecordedFiles, path: str) -> bool:
    with suppress(OSError, NotReplayableError):
        for _ in range(_MAX_SYMLINK_COUNT):
            mode, target = _read_entry(files, path)
            if target is None:
                return stat.S_ISREG(mode)
            path = posixpath.normpath(posixpath.join(files.root, posixpath.dirname(path), target))
    return False

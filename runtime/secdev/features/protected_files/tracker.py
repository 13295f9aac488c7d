"""Reporting protected files that the agent may have created or changed.

Mounts protect only the files that exist at the start.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import field
from msgspec.structs import replace

from secdev.common.git.fingerprints import compute_fingerprint
from secdev.common.storage import hold_file_lock, load_struct, save_struct
from secdev.common.text import escape_line
from secdev.features.protected_files.scanner import (
    DOT_GIT,
    DirectoryListing,
    FileScanner,
    is_mountable,
)
from secdev.sandbox.project import Project

MAX_MOUNTS = 100
MAX_LISTED_PATHS = 8
_MAX_FINGERPRINT_ENTRIES = 200

type ChangeKind = Literal["new", "changed", "replaced"]


class FileChange(msgspec.Struct, frozen=True):
    kind: ChangeKind = field(name="change")
    fingerprint: str = field(name="mark")
    is_reported: bool = field(default=False, name="told")


class _TrackerState(msgspec.Struct, frozen=True, omit_defaults=True):
    # The fingerprints at the start of the running sandbox; None once it has stopped.
    baseline: dict[str, str] | None = field(default=None, name="marks")
    mounted_inodes: dict[str, int | None] | None = field(default=None, name="mounted")
    changes: dict[str, FileChange] = field(default_factory=dict, name="suspects")
    listings: dict[str, DirectoryListing] = field(default_factory=dict)


class ChangeTracker:
    def __init__(self, project: Project) -> None:
        self._root = project.root
        self._state_path = project.state / "host-files.json"
        self._lock_path = project.state / "host-files.lock"
        self._scanner = FileScanner(project.root, self._load_state().listings)

    def list_directories(self) -> list[Path]:
        """Return the project's root and the directories nearest to it."""
        self._scanner.find_paths()
        return [self._root / name for name in self._scanner.listings]

    def list_mountable_paths(self) -> list[str]:
        """Nested repositories are left out, since they may be the agent's own."""
        paths = (path for path in self._scanner.find_paths() if os.path.basename(path) != DOT_GIT)
        return [path for path in paths if is_mountable(self._root / path)][:MAX_MOUNTS]

    def record_baseline(self) -> list[str]:
        """Record the files at a start, and return messages about unreported changes."""
        with hold_file_lock(self._lock_path):
            state = self._load_state()
            baseline = {path: self._get_fingerprint(path) for path in self._scanner.find_paths()}
            changes = self._drop_outdated(state.changes)
            inodes = {path: self._get_inode(path) for path in self.list_mountable_paths()}
            self._save_state(state, _TrackerState(baseline, inodes, _mark_reported(changes)))
        return format_changes(_select_unreported(changes))

    def scan_changes(
        self, *, report: bool = False, is_final: bool = False
    ) -> dict[str, FileChange]:
        """Return the new and changed files.

        With `report`, return only the unreported ones, and mark them as reported. `is_final`
        discards the baseline, because later changes are the user's.
        """
        with hold_file_lock(self._lock_path):
            state = self._load_state()
            old_changes = self._drop_outdated(state.changes)
            changes = dict(self._compare_with_baseline(state)) | old_changes
            stored_changes = _mark_reported(changes) if report else changes
            new_state = replace(_TrackerState() if is_final else state, changes=stored_changes)
            self._save_state(state, new_state)
        return _select_unreported(changes) if report else changes

    def _compare_with_baseline(self, state: _TrackerState) -> Iterator[tuple[str, FileChange]]:
        if state.baseline is None or state.mounted_inodes is None:
            return
        for path in self._scanner.find_paths():
            inode = state.mounted_inodes.get(path)
            if inode and inode == self._get_inode(path):
                continue  # still mounted read-only, so only the user can have changed it
            if (fingerprint := self._get_fingerprint(path)) != state.baseline.get(path):
                kind: ChangeKind = "changed" if path in state.baseline else "new"
                yield path, FileChange("replaced" if inode else kind, fingerprint)

    def _drop_outdated(self, changes: dict[str, FileChange]) -> dict[str, FileChange]:
        return {
            path: change
            for path, change in changes.items()
            if self._get_fingerprint(path) == change.fingerprint
        }

    def _get_inode(self, path: str) -> int | None:
        """Return None for a file with another hard link, which may be writable."""
        with suppress(OSError):
            status = os.lstat(self._root / path)
            if status.st_nlink == 1 or os.path.isdir(self._root / path):
                return status.st_ino
        return None

    def _get_fingerprint(self, relative_path: str) -> str:
        path = self._root / relative_path
        if path.name == DOT_GIT and os.path.isdir(path):
            return compute_fingerprint([path / "config", path / "hooks"], _MAX_FINGERPRINT_ENTRIES)
        targets = [Path(os.path.realpath(path))] if os.path.islink(path) else []
        ctime_ns = os.lstat(path).st_ctime_ns if os.path.lexists(path) else 0
        return f"{ctime_ns}-{compute_fingerprint([path, *targets], _MAX_FINGERPRINT_ENTRIES)}"

    def _load_state(self) -> _TrackerState:
        return load_struct(self._state_path, _TrackerState) or _TrackerState()

    def _save_state(self, old_state: _TrackerState, state: _TrackerState) -> None:
        if (state := replace(state, listings=self._scanner.listings)) != old_state:
            with suppress(OSError):  # a full disk must not suppress the report
                save_struct(self._state_path, state)


def _select_unreported(changes: dict[str, FileChange]) -> dict[str, FileChange]:
    return {path: change for path, change in changes.items() if not change.is_reported}


def _mark_reported(changes: dict[str, FileChange]) -> dict[str, FileChange]:
    return {path: replace(change, is_reported=True) for path, change in changes.items()}


def format_changes(changes: dict[str, FileChange]) -> list[str]:
    names_by_heading: dict[str, list[str]] = {}
    for path in sorted(changes, key=lambda path: (path.count("/"), path)):
        if os.path.basename(path) == DOT_GIT:
            heading = "In these nested repositories, git uses the agent's config"
            name = os.path.dirname(path)
        elif changes[path].kind == "replaced":
            heading, name = "Replaced on the host, so writable inside until the next start", path
        else:
            heading = "Your tools may run these automatically, so review them first"
            name = f"{path} ({changes[path].kind})"
        names_by_heading.setdefault(heading, []).append(escape_line(name))
    return [
        f"{heading}: {', '.join(names[:MAX_LISTED_PATHS])}"
        + (f" and {len(names) - MAX_LISTED_PATHS} more" if names[MAX_LISTED_PATHS:] else "")
        for heading, names in names_by_heading.items()
    ]

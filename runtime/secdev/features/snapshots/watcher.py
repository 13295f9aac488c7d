"""Collecting the paths that have changed, so that a snapshot need not scan the whole tree."""

import os
import select
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from inotify_simple import INotify, flags

from secdev.common import mount_table
from secdev.features.snapshots.scope import Scope

_EVENTS = (
    flags.CREATE
    | flags.DELETE
    | flags.MOVED_FROM
    | flags.MOVED_TO
    | flags.MODIFY
    | flags.ATTRIB
    | flags.CLOSE_WRITE
)
# On any other, another machine or a FUSE server can change files without an event.
_LOCAL_FILE_SYSTEMS = {
    "ext2",
    "ext3",
    "ext4",
    "xfs",
    "btrfs",
    "zfs",
    "f2fs",
    "bcachefs",
    "tmpfs",
    "overlay",
}
_MAX_KEYS = 20_000  # past this, a full scan is as quick


class ChangeWatcher:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._lock = threading.Lock()
        self._directories: dict[int, bytes] = {}  # by watch descriptor
        self._changed_keys: set[bytes] | None = None  # None if anything may have changed
        self._agent_keys: set[bytes] = set()
        self._agent_rename_cookie = 0
        self._inotify: INotify | None = None
        self._max_watches = 0
        self.last_change_time = 0.0
        with suppress(OSError):
            # The limit is per user, and editors need watches too.
            self._max_watches = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()) // 4
            self._inotify = INotify()
        self.is_reliable = bool(self._inotify) and _are_local_directories(scope.list_root_paths())

    def watch_directory(self, key: bytes, descriptor: int) -> None:
        with self._lock:
            try:
                if not self._inotify or len(self._directories) >= self._max_watches:
                    raise OSError("too many directories")
                watch = self._inotify.add_watch(
                    f"/proc/self/fd/{descriptor}", _EVENTS | flags.EXCL_UNLINK
                )
                self._directories[watch] = key + b"/"
            except OSError:
                self.is_reliable = False

    def wait_for_events(self, timeout: float) -> bool:
        """Return whether a covered path has changed."""
        poller = select.poll()
        if self._inotify:
            poller.register(self._inotify, select.POLLIN)
        poller.poll(timeout * 1000)
        with self._lock:
            return self._read_events()

    def _read_events(self) -> bool:
        has_changed = False
        for event in self._inotify.read(timeout=0) if self._inotify else ():
            directory, name = self._directories.get(event.wd), os.fsencode(event.name)
            if event.mask & flags.IGNORED:
                self._directories.pop(event.wd, None)
            elif event.mask & flags.Q_OVERFLOW:
                self._changed_keys, has_changed = None, True
                self._agent_keys.clear()
            elif directory and name and not self._scope.is_excluded(directory, name):
                self._add_changed_keys([directory + name])
                self._track_author(directory + name, event.mask, event.cookie)
                has_changed = True
        if has_changed:
            self.last_change_time = time.monotonic()
        return has_changed

    def _track_author(self, key: bytes, mask: int, cookie: int) -> None:
        if mask & flags.MOVED_FROM and key in self._agent_keys:
            self._agent_rename_cookie = cookie
        if mask & flags.MOVED_TO and cookie == self._agent_rename_cookie:
            self._agent_keys.add(key)
        elif mask & (flags.MOVED_FROM | flags.MOVED_TO | flags.DELETE):
            self._agent_keys.discard(key)

    def _add_changed_keys(self, keys: Iterable[bytes]) -> None:
        if self._changed_keys is not None:
            self._changed_keys.update(keys)
            if len(self._changed_keys) > _MAX_KEYS:
                self._changed_keys = None

    def add_changed_keys(self, keys: Iterable[bytes] | None) -> None:
        with self._lock:
            if keys is None:
                self._changed_keys = None
            else:
                self._add_changed_keys(keys)

    def add_agent_keys(self, keys: Iterable[bytes]) -> None:
        """Paths whose next version the sandbox has written.

        The agent may lie about these. That gains it nothing, since it could as well delete a
        file that no snapshot holds yet.
        """
        with self._lock:
            if len(self._agent_keys) < 10 * _MAX_KEYS:
                self._agent_keys.update(keys)

    @property
    def has_changes(self) -> bool:
        return self._changed_keys != set()

    def take_changes(self) -> tuple[set[bytes] | None, set[bytes]]:
        """The changed keys, or None if a full scan is needed; and the agent's keys."""
        with self._lock:
            self._read_events()
            changes = self._changed_keys if self.is_reliable else None, self._agent_keys
            self._changed_keys, self._agent_keys = set(), set()
        return changes


def _are_local_directories(roots: list[Path]) -> bool:
    mounts = mount_table.read_mounts()
    for root in roots:
        outer_mounts = [mount for mount in reversed(mounts) if root.is_relative_to(mount.target)]
        inner_mounts = [mount for mount in mounts if root in mount.target.parents]
        root_mount = max(outer_mounts, key=lambda mount: len(mount.target.parts))
        file_systems = {mount.file_system for mount in (root_mount, *inner_mounts)}
        if not (root.is_dir() and file_systems <= _LOCAL_FILE_SYSTEMS):
            return False
    return True

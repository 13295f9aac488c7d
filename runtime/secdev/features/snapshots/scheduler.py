"""When the daemon takes a snapshot."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.features.snapshots import losses, retention
from secdev.features.snapshots.capture import CaptureRequest, take_snapshot
from secdev.features.snapshots.history import History
from secdev.features.snapshots.scope import convert_to_key, convert_to_path, load_sandbox_scope
from secdev.features.snapshots.watcher import ChangeWatcher
from secdev.plugins import ServiceContext
from secdev.protocol.init_requests import WrittenFilesRequest
from secdev.protocol.snapshots import ENTRY_REASON
from secdev.sandbox.init_client import send_init_request

_MIN_INTERVAL_SECONDS = 3
_QUIET_SECONDS = 1  # so that one command's changes make one snapshot
_MAX_DELAY_SECONDS = 20
_FULL_SCAN_SECONDS = 30  # for changes without an event, as through a memory map or a hard link
_THINNING_INTERVAL_SECONDS = 3600
_SAMPLE_INTERVAL_SECONDS = 0.2
# A file that the sandbox keeps writing is read again at no more than this average rate.
_REREAD_BYTES_PER_SECOND = 20 * 1024**2
_UNTHROTTLED_REASONS = ("request", "restore", "stop")


class SnapshotScheduler:
    def __init__(self, context: ServiceContext) -> None:
        self._context, self._project = context, context.project
        self.scope = load_sandbox_scope(context.project)
        self.watcher = ChangeWatcher(self.scope)
        self._lock = threading.Lock()
        self._root_status = context.project.root.stat()
        self._open_keys: set[bytes] = set()
        self._next_read_times: dict[bytes, float] = {}
        self._first_change_time = self._next_scan_time = self._next_thinning_time = 0.0
        self._earliest_time = 0.0

    def watch_changes(self) -> None:
        """After each change, look at which files the sandbox is writing."""
        while not self._context.stopping.is_set():
            if (
                self.watcher.wait_for_events(_FULL_SCAN_SECONDS if self.watcher.is_reliable else 1)
                or not self.watcher.is_reliable
            ):
                start_time = time.monotonic()
                self._first_change_time = self._first_change_time or start_time
                self._sample_open_files()
                time.sleep(max(_SAMPLE_INTERVAL_SECONDS, 20 * (time.monotonic() - start_time)))

    def _sample_open_files(self) -> None:
        with suppress(OSError, SecdevError):
            paths = send_init_request(self._project, WrittenFilesRequest())["paths"]
            keys = {convert_to_key(self._project, Path(path)) for path in paths}
            self._open_keys = set(filter(self.scope.find_root, keys))
            self.watcher.add_agent_keys(self._open_keys)

    def is_due(self) -> bool:
        now = time.monotonic()
        is_settled = (
            now - self.watcher.last_change_time > _QUIET_SECONDS
            or now - self._first_change_time > _MAX_DELAY_SECONDS
        )
        return now > self._next_scan_time or (
            self.watcher.has_changes and is_settled and now > self._earliest_time
        )

    def take_snapshot(
        self,
        reason: str,
        on_progress: Callable[[str], None] = lambda text: None,
        *,
        is_periodic: bool = False,
    ) -> None:
        while not self._lock.acquire(timeout=1):
            on_progress("waiting for the one in progress")
        try:
            self._take_snapshot_locked(reason, on_progress, is_periodic)
        finally:
            self._lock.release()

    def _take_snapshot_locked(
        self, reason: str, on_progress: Callable[[str], None], is_periodic: bool
    ) -> None:
        if not os.path.samestat(self._project.root.stat(), self._root_status):
            raise SecdevError("The project's directory was moved.")
        start_time, self._first_change_time = time.monotonic(), 0.0
        if self._open_keys:
            self._sample_open_files()
        keys, agent_keys = self.watcher.take_changes()
        if self.scope.reload_exclusions() or (is_periodic and start_time > self._next_scan_time):
            keys = None
        if keys == set():
            return
        if reason in _UNTHROTTLED_REASONS:
            self._next_read_times = {}
        postponed_keys = {
            key for key in self._open_keys if self._next_read_times.get(key, 0) > start_time
        }
        # A command need not wait for a large file that another command has written.
        skipped_keys = postponed_keys | agent_keys if reason == ENTRY_REASON else postponed_keys
        was_busy, on_directory = (
            self._context.activity.was_busy_between,
            self.watcher.watch_directory,
        )
        request = CaptureRequest(
            reason, was_busy, keys, agent_keys, skipped_keys, on_directory, on_progress
        )
        try:
            with History.open(
                self._project, lambda: on_progress("waiting for another secdev command")
            ) as history:
                result = take_snapshot(history, self.scope, request)
                if is_periodic and start_time > self._next_thinning_time:
                    self._next_thinning_time = start_time + _THINNING_INTERVAL_SECONDS
                    if retention.thin_snapshots(history):
                        losses.publish_summary(history)
        except BaseException:
            self.watcher.add_changed_keys(keys)
            self.watcher.add_agent_keys(agent_keys)
            raise
        self.watcher.add_changed_keys(result.retry_keys)
        self.watcher.add_agent_keys(agent_keys & result.retry_keys)
        self._schedule_next(
            start_time,
            postponed_keys,
            is_full_scan=keys is None,
            has_changed=bool(result.snapshot_id),
        )

    def _schedule_next(
        self,
        start_time: float,
        postponed_keys: set[bytes],
        *,
        is_full_scan: bool,
        has_changed: bool,
    ) -> None:
        now = time.monotonic()
        duration = now - start_time
        self._earliest_time = now + min(max(_MIN_INTERVAL_SECONDS, duration), _MAX_DELAY_SECONDS)
        if is_full_scan:
            # Scanning takes at most a twentieth of a core, or half of one if it is the only way.
            delay = duration * (20 if self.watcher.is_reliable and not has_changed else 1)
            self._next_scan_time = now + max(_FULL_SCAN_SECONDS, delay)
        read_times = {key: self._next_read_times[key] for key in postponed_keys}
        for key in self._open_keys - postponed_keys:
            with suppress(OSError):
                size = os.lstat(convert_to_path(self._project, key)).st_size
                read_times[key] = now + size / _REREAD_BYTES_PER_SECOND
        self._next_read_times = read_times

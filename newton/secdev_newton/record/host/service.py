"""The record service: it keeps closed entries and dead ends, and restores them in the project."""

import os
import threading
import time
from collections.abc import Mapping

from secdev.common import safe_path
from secdev.common.directory_watcher import ENTRY_EVENTS, SAVE_EVENTS, DirectoryWatcher
from secdev.common.errors import ValidationError
from secdev.common.rpc import Message
from secdev.common.storage import write_atomically
from secdev.plugins import Request, RequestHandler, Service, ServiceContext
from secdev.sandbox.activity import Period
from secdev_newton.record import files, protection
from secdev_newton.record.host import git_state, reports, sessions
from secdev_newton.record.host.reconciler import FILE_NAMES, Reconciler, wait_until
from secdev_newton.record.host.requests import CompareRequest, KeepRequest, SyncRequest
from secdev_newton.record.host.store import open_store

_POLL_INTERVAL_SECONDS = 2
# Git and editors write a file in several steps.
_DEBOUNCE_SECONDS = 0.3
_MAX_DEBOUNCE_SECONDS = 5
_GIT_TIMEOUT_SECONDS = 3
_NOTIFY_INTERVAL_SECONDS = 60
_DEFERRED_NOTICE = "Closed entries may be missing from the record until {}."


class RecordService(Service):
    def __init__(self, context: ServiceContext) -> None:
        super().__init__(context)
        self._project = context.project
        self._is_started = False
        self._was_interrupted = False
        # Another thread's pass can come between a git command's end and its `SyncRequest`.
        self._is_git_expected = False
        self._may_have_alterations = threading.Event()

    def get_guest_handlers(self) -> Mapping[str, RequestHandler]:
        return {
            KeepRequest.operation: self._handle_keep,
            SyncRequest.operation: self._handle_sync,
            CompareRequest.operation: self._handle_compare,
        }

    def get_host_handlers(self) -> Mapping[str, RequestHandler]:
        return {SyncRequest.operation: self._handle_sync}

    def on_start(self) -> None:
        self._was_interrupted = sessions.has_unverified_session(self._project)
        self._reconciler = Reconciler(self._project, self._was_sandbox_busy)
        self._synchronize_record()
        self._reconciler.run_deferred_restoration()
        with open_store(self._project) as store:
            sessions.begin_session(store, self.context.image)
            reports.publish_report(self._project, store)
        self._is_started = True
        root_path = self._project.daemon_directory / protection.ROOT_FILE
        write_atomically(root_path, os.fsencode(self._project.root), sync=False)
        self.context.start_worker(self._run_watch_loop)
        self.context.start_worker(self._run_notification_loop)

    def on_enter(self) -> None:
        if not self._synchronize_record(git_timeout=0):
            self._reconciler.run_deferred_restoration()

    def on_exit(self) -> list[str]:
        deferred_notice = self._synchronize_record()
        with open_store(self._project) as store:
            lines = reports.format_notices(store.list_alterations(reports.UNREVIEWED))
            query = (
                "UPDATE alterations SET is_reviewed = 1 WHERE kind = 'removed' AND NOT is_reviewed"
            )
            if removed_count := store.database.execute(query).rowcount:
                lines.insert(0, reports.describe_removals(removed_count))
            if (absent_count := store.count_absent_blocks()) > store.get_property(
                "absent count", 0
            ):
                lines.append(reports.describe_absent_blocks(absent_count))
            store.set_property("absent count", absent_count)
            return [*filter(None, [deferred_notice]), *lines, *reports.list_problems(store)]

    def before_stop(self) -> None:
        self._synchronize_record(git_timeout=0)

    def on_stop(self) -> None:
        if self._is_started and not self._reconciler.is_root_deleted():
            self._reconciler.synchronize_record()
            with open_store(self._project) as store:
                sessions.end_session(store)

    def _was_sandbox_busy(self, periods: list[Period]) -> bool:
        if not self._is_started:
            return self._was_interrupted
        was_busy = self.context.activity.was_busy_between
        return not periods or any(was_busy(*period) for period in periods)

    def _synchronize_record(
        self, *, git_timeout: float = _GIT_TIMEOUT_SECONDS, is_after_git: bool = False
    ) -> str:
        """Return "", or a notice if git makes restoring unsafe for now."""
        reconciler = self._reconciler
        if reconciler.check_synchronized():
            return ""
        if not wait_until(lambda: not reconciler.is_git_running(), git_timeout):
            return _DEFERRED_NOTICE.format("the running git command ends")
        if self._is_started and reconciler.has_unresolved_conflict():
            return _DEFERRED_NOTICE.format("git's conflict in it is resolved")
        reconciler.synchronize_record(is_after_git=is_after_git or self._is_git_expected)
        self._is_git_expected = False
        self._may_have_alterations.set()
        return ""

    def _run_watch_loop(self) -> None:
        watcher = DirectoryWatcher({self._project.root: FILE_NAMES}, ENTRY_EVENTS | SAVE_EVENTS)
        reconciler = self._reconciler
        while not self.context.stopping.is_set():
            if not reconciler.check_synchronized():
                wait_until(self._are_files_stable, _MAX_DEBOUNCE_SECONDS)
                is_git_active = git_state.is_sandbox_operation_active(self._project)
                if not (self.context.stopping.is_set() or is_git_active):
                    self._synchronize_record(git_timeout=0)
            watcher.wait_for_change(_POLL_INTERVAL_SECONDS)

    def _are_files_stable(self) -> bool:
        fingerprints = self._reconciler.get_fingerprints()
        time.sleep(_DEBOUNCE_SECONDS)
        return fingerprints == self._reconciler.get_fingerprints()

    def _run_notification_loop(self) -> None:
        """Send all new alterations in one call. The flags persist, so a crash loses no call."""
        self._may_have_alterations.set()
        while not self.context.stopping.wait(_DEBOUNCE_SECONDS):
            if self._may_have_alterations.wait(_POLL_INTERVAL_SECONDS):
                self._may_have_alterations.clear()
                if not self._notify_user():
                    self._may_have_alterations.set()
                    self.context.stopping.wait(_NOTIFY_INTERVAL_SECONDS)

    def _notify_user(self) -> bool:
        with open_store(self._project) as store:
            alterations = store.list_alterations(f"{reports.UNREVIEWED} AND NOT is_notified")
            problems = reports.list_problems(store)
            new_problems = problems if problems != store.get_property("notified problems") else []
        if lines := [*reports.format_notices(alterations), *new_problems]:
            if not self.context.notify_user("\n".join(lines)):
                return False
            with open_store(self._project) as store:
                query = "UPDATE alterations SET is_notified = 1 WHERE number = ?"
                store.database.executemany(query, [[item.number] for item in alterations])
                store.set_property("notified problems", problems)
        return True

    def _handle_keep(self, request: Request) -> Message:
        self._reconciler.keep_block(request.decode_as(KeepRequest))
        return {}

    def _handle_sync(self, request: Request) -> Message:
        sync_request = request.decode_as(SyncRequest)
        notice = self._synchronize_record(is_after_git=sync_request.is_after_git)
        if sync_request.is_before_git or sync_request.is_after_git:
            self._is_git_expected = sync_request.is_before_git
        return {"notice": notice}

    def _handle_compare(self, request: Request) -> Message:
        file_name = request.decode_as(CompareRequest).file_name
        descriptors = request.channel.take_descriptors()
        try:
            if len(descriptors) != 1:
                raise ValidationError("The request needs one file descriptor.")
            base_content = safe_path.read_descriptor(descriptors[0], files.MAX_FILE_BYTES)
        finally:
            for descriptor in descriptors:
                os.close(descriptor)
        return {"is_restorable": self._reconciler.request_withdrawal(file_name, base_content)}

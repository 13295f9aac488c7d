"""The daemon service that takes snapshots while a sandbox runs."""

import os
import stat
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

from secdev.common import safe_path
from secdev.common.content.digest import compute_fingerprint
from secdev.common.errors import SecdevError, ValidationError
from secdev.common.logger import log
from secdev.common.rpc import Message
from secdev.common.text import escape_line
from secdev.features.snapshots.alerts import AlertSender
from secdev.features.snapshots.history import History
from secdev.features.snapshots.scheduler import SnapshotScheduler
from secdev.plugins import Request, RequestHandler, Service, ServiceContext
from secdev.protocol import snapshots
lazy from secdev.features.snapshots.disk_guard import DiskGuard
lazy from secdev.features.snapshots.guest_requests import GuestRequestHandler

_TICK_SECONDS = 1
_RETRY_SECONDS = 30
_WAIT_TIMEOUT_SECONDS = 20  # for a user who is leaving or stopping the sandbox


class SnapshotService(Service):
    def __init__(self, context: ServiceContext) -> None:
        super().__init__(context)
        self._scheduler = SnapshotScheduler(context)
        self._alerts = AlertSender(context)

    @cached_property
    def _handler(self) -> GuestRequestHandler:
        return GuestRequestHandler(self.context.project, self._scheduler.scope)

    def get_guest_handlers(self) -> Mapping[str, RequestHandler]:
        return {
            snapshots.TakeSnapshotRequest.operation: self._handle_take,
            snapshots.PlanRestoreRequest.operation: lambda request: self._handler.handle_plan(
                request
            ),
            snapshots.ReadContentRequest.operation: lambda request: self._handler.handle_read(
                request
            ),
            snapshots.ListVersionsRequest.operation: lambda request: self._handler.handle_list(
                request
            ),
        }

    def get_host_handlers(self) -> Mapping[str, RequestHandler]:
        return {snapshots.TakeSnapshotRequest.operation: self._handle_take}

    def on_start(self) -> None:
        for worker in (self._scheduler.watch_changes, self._run_snapshot_loop, self._guard_disk):
            self.context.start_worker(worker)

    def on_exit(self) -> list[str]:
        if not self._wait_for_snapshot("command ended"):
            return ["A snapshot is still being taken; `secdev status` will show what was lost."]
        return self._alerts.take_exit_notices()

    def before_stop(self) -> None:
        self.context.activity.update_periods()  # init cannot be asked afterwards

    def on_stop(self) -> None:
        self._wait_for_snapshot("stop")  # if it takes longer, the next start completes it

    def _wait_for_snapshot(self, reason: str) -> bool:
        worker = threading.Thread(target=self._try_snapshot, args=(reason,), daemon=True)
        worker.start()
        worker.join(_WAIT_TIMEOUT_SECONDS)
        return not worker.is_alive()

    def _try_snapshot(self, reason: str, *, is_periodic: bool = False) -> str | None:
        try:
            self._scheduler.take_snapshot(reason, is_periodic=is_periodic)
        except (SecdevError, OSError) as error:
            log.error("no snapshot was taken: %s", error)
            return f"No snapshot could be taken, so new files are unprotected. {error}"
        return None

    def _guard_disk(self) -> None:
        if not self.context.stopping.wait(_TICK_SECONDS):  # its imports would delay the start
            directories = [*self._scheduler.scope.list_root_paths(), self.context.project.state]
            DiskGuard(self.context, directories).monitor_space()

    def _run_snapshot_loop(self) -> None:
        last_error = None
        while not self.context.stopping.wait(_RETRY_SECONDS if last_error else _TICK_SECONDS):
            if self._scheduler.is_due():
                error = self._try_snapshot("change", is_periodic=True)
                if error and not last_error:
                    self.context.notify_user(error)
                last_error = error
            self._alerts.call_user()

    def _handle_take(self, request: Request) -> Message:
        take_request = request.decode_as(snapshots.TakeSnapshotRequest)
        if len(take_request.digest_paths) > snapshots.MAX_PATHS:
            raise ValidationError(f"`digest_paths` may have at most {snapshots.MAX_PATHS} paths.")

        def send_progress(text: str) -> None:
            with suppress(OSError):
                request.channel.socket.settimeout(0.1)  # a client must not hold up the snapshot
                request.channel.send({"progress": text})

        if take_request.written_paths:
            keys = map(self._handler.find_visible_key, take_request.written_paths)
            self._scheduler.watcher.add_agent_keys(filter(None, keys))
        self._scheduler.take_snapshot(escape_line(take_request.reason[:60]), send_progress)
        request.channel.socket.settimeout(60)
        if not take_request.digest_paths:
            return {"digests": []}
        with History.open(self.context.project) as history:
            return {
                "digests": [self._find_digest(history, path) for path in take_request.digest_paths]
            }

    def _find_digest(self, history: History, path: bytes) -> str | None:
        key = self._handler.find_visible_key(path)
        version = history.find_current(key) if key else None
        if not (key and version and version.digest and stat.S_ISREG(version.mode)):
            return None
        with (
            suppress(OSError),
            safe_path.open_below(*self._scheduler.scope.split_path(key), os.O_PATH) as descriptor,
        ):
            if compute_fingerprint(os.fstat(descriptor)) == version.fingerprint:
                return version.digest.hex()
        return None

"""The supervision service. Its handler and worker are loaded when a project first uses them."""

import threading
from collections.abc import Mapping

from secdev.common.errors import SecdevError
from secdev.common.rpc import Message
from secdev.plugins import Request, RequestHandler, Service, ServiceContext
from secdev.protocol.agents.requests import NotifyUserRequest
from secdev_newton.supervision.host.route import get_database_path
from secdev_newton.supervision.host.status import format_notices, load_channel_status
from secdev_newton.supervision.models import (
    PostReportRequest,
    ReadRepliesRequest,
    SyncChannelRequest,
)
lazy from secdev_newton.supervision.host.request_handler import ReportRequestHandler


class SupervisionService(Service):
    def __init__(self, context: ServiceContext) -> None:
        super().__init__(context)
        self._handler_lock = threading.Lock()
        self._handler: ReportRequestHandler | None = None

    def get_guest_handlers(self) -> Mapping[str, RequestHandler]:
        return {
            PostReportRequest.operation: lambda request: self._get_handler().handle_post(request),
            ReadRepliesRequest.operation: lambda request: self._get_handler().handle_read(request),
            NotifyUserRequest.operation: lambda request: self._get_handler().handle_alert(request),
        }

    def get_host_handlers(self) -> Mapping[str, RequestHandler]:
        return {SyncChannelRequest.operation: self._handle_sync}

    def on_start(self) -> None:
        if get_database_path(self.context.project).exists():
            threading.Thread(target=self._get_handler, daemon=True).start()

    def on_stop(self) -> None:
        if self._handler:
            self._handler.worker.request_cycle()

    def get_busy_reason(self) -> str | None:
        try:
            queued_count = self._handler and load_channel_status(self.context.project).queued_count
        except SecdevError:  # `on_exit` and `secdev status` report it
            return None
        return f"reports queued for Mattermost: {queued_count}" if queued_count else None

    def on_exit(self) -> list[str]:
        try:
            status = load_channel_status(self.context.project)
        except SecdevError as error:
            return [str(error)]
        if not (status.confirmed_channel or status.unconfirmed_channel):
            status.last_error = ""  # Mattermost is not configured, as the start already reported
        return format_notices(status)

    def _handle_sync(self, _: Request) -> Message:
        self._get_handler().worker.request_cycle()
        return {}

    def _get_handler(self) -> ReportRequestHandler:
        with self._handler_lock:
            if not self._handler:
                self._handler = ReportRequestHandler(self.context.project, self.context.stopping)
                self.context.start_worker(self._handler.worker.run_cycles)
            return self._handler

"""The daemon service for cluster jobs. The handler is loaded only in a project that uses them."""

import threading
from collections.abc import Mapping

from msgspec import Struct

from secdev.common.rpc import Message
from secdev.common.text import format_count
from secdev.plugins import Request, RequestHandler, Service, ServiceContext
from secdev_einstein.common import job_models
lazy from secdev_einstein.host.jobs import timing
lazy from secdev_einstein.host.jobs.request_handler import JobRequestHandler


class JobService(Service):
    def __init__(self, context: ServiceContext) -> None:
        super().__init__(context)
        self._lock = threading.Lock()
        self._handler: JobRequestHandler | None = None

    def get_guest_handlers(self) -> Mapping[str, RequestHandler]:
        return dict.fromkeys(job_models.CLUSTER_REQUEST_TYPES, self._handle_request)

    def on_start(self) -> None:
        if any(self.context.project.state.glob("jobs/*.job")):
            self.context.start_worker(self._resume_jobs)

    def get_busy_reason(self) -> str | None:
        if not self._handler:
            return None
        with self._handler.store.condition:
            job_count = sum(not job.is_fetched for job in self._handler.store.jobs.values())
        return f"{format_count(job_count, 'cluster job')} not yet fetched" if job_count else None

    def _resume_jobs(self) -> None:
        self._load_handler()

    def _handle_request(self, request: Request) -> Message | Struct:
        return self._load_handler().handle_request(request)

    def _load_handler(self) -> JobRequestHandler:
        with self._lock:
            self._handler = self._handler or JobRequestHandler(self.context, timing.JobTiming())
            return self._handler

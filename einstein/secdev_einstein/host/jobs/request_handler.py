"""Handling the sandbox's requests about jobs. Every field is untrusted."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from secdev.common.errors import SecdevError
from secdev.common.rpc import Message
from secdev.common.units import format_duration
from secdev.plugins import Request, ServiceContext
from secdev_einstein.common import job_models as models
from secdev_einstein.common.job_models import PAGE_SIZE
from secdev_einstein.host.confinement import ConfinementSpec
from secdev_einstein.host.jobs import caps, job_spec, resources
from secdev_einstein.host.jobs.garbage_collector import GarbageCollector
from secdev_einstein.host.jobs.job import Job
from secdev_einstein.host.jobs.job_control import JobController
from secdev_einstein.host.jobs.partitions import PartitionInfo
from secdev_einstein.host.jobs.scheduler import SlurmScheduler
from secdev_einstein.host.jobs.store import JobStore
from secdev_einstein.host.jobs.summary import build_details, build_summary
from secdev_einstein.host.jobs.timing import JobTiming
from secdev_einstein.host.jobs.watcher import JobWatcher
from secdev_einstein.host.ssh_service import relay_session
from secdev_einstein.host.workspace import get_workspace

_MIN_BUILD_TIME_LIMIT_SECONDS = 3600
_MAX_WAITER_COUNT = 32  # each occupies one of the daemon's connections; further clients poll
_MAX_DIRECTORY_SESSION_COUNT = 2
_DIRECTORY_SESSION_TIMEOUT_SECONDS = 120  # to wait for a free session


def _get_cursor(job: Job) -> str:
    """Return a key that sorts in submission order."""
    return f"{job.submitted_at:020.6f}:{job.token}"


class JobRequestHandler:
    def __init__(self, context: ServiceContext, timing: JobTiming) -> None:
        self._workspace = get_workspace(context.project)
        self._site = self._workspace.site.slurm
        self._remote = remote = self._workspace.get_host("cluster")
        self._timing = timing
        self.store = store = JobStore(context.project)
        scheduler = SlurmScheduler(remote)
        self._controller = JobController(store, scheduler, timing)
        self._watcher = JobWatcher(store, scheduler, self._controller, timing, context.stopping)
        self._collector = GarbageCollector(store, remote, scheduler, timing)
        self._partition_info = PartitionInfo(scheduler, self._site.partitions, timing)
        self._start_worker = context.start_worker
        self._waiter_slots = threading.Semaphore(_MAX_WAITER_COUNT)
        self._directory_session_slots = threading.Semaphore(_MAX_DIRECTORY_SESSION_COUNT)
        self._build_lock = threading.Lock()
        context.start_worker(self._watcher.watch_status_files)
        context.start_worker(self._watcher.poll_scheduler)

    def handle_request(self, raw_request: Request) -> Message | msgspec.Struct:
        request_type = models.CLUSTER_REQUEST_TYPES[raw_request.message["op"]]
        match request := raw_request.decode_as(request_type):
            case models.CheckRequest():
                return self._check_submission(request)
            case models.SubmitRequest():
                return self._submit_job(request)
            case models.ListRequest():
                return self._list_jobs(request)
            case models.DetailsRequest():
                with self.store.condition:
                    return build_details(self.store.find_job(request.job_id))
            case models.WaitRequest():
                return self._wait_for_change(request)
            case models.CancelRequest():
                return {"affected": self._cancel_job(request)}
            case models.SetFetchedRequest():
                self._set_fetched(request)
            case models.DirectorySessionRequest():
                return self._relay_directory_session(raw_request, request.token)
            case models.PackagesSessionRequest():
                return self._relay_packages_session(raw_request)
            case models.CapsRequest():
                return self._get_caps()
            case models.SinfoRequest():
                return {"text": self._partition_info.get_text(request)}
        return {}

    def _check_submission(self, request: models.CheckRequest) -> models.CheckResponse:
        _ = self._remote.paths  # may connect, which must not happen under the store's lock
        with self.store.condition:
            if job := self.store.jobs.get(request.token):
                return models.CheckResponse(build_details(job))
            return models.CheckResponse(None, self._create_job(request).dependency_tokens)

    def _submit_job(self, request: models.SubmitRequest) -> models.JobDetails | Message:
        """`refused` guarantees that no job exists, which an error response does not."""
        _ = self._remote.paths
        try:
            with self.store.condition:
                if job := self.store.jobs.get(request.token):
                    return build_details(job)
                job = self._create_job(request)
                self._controller.submitting_tokens.add(job.token)
                self.store.save_jobs(job)
            self._controller.submit_job(job, is_claimed=True)
        except SecdevError as error:
            return {"refused": [error.message, error.hint]}
        self._start_worker(self._collector.collect_garbage)
        with self.store.condition:
            return build_details(job)

    def _create_job(self, request: models.SubmitRequest) -> Job:
        label = self._workspace.binding.get_label()
        job = job_spec.create_job(request, self._site, self._remote.paths, label, self.store)
        caps.check_caps(job, self.store.jobs.values(), self._site.caps)
        job.submission = job_spec.build_submission(job, request, self._remote, self.store)
        return job

    def _list_jobs(self, request: models.ListRequest) -> models.JobList:
        with self.store.condition:
            if request.refresh:
                self._watcher.refresh_queue()
            if request.await_status_files:
                self._watcher.await_status_files()
            if request.job_ids:
                return self._build_list([self.store.find_job(job_id) for job_id in request.job_ids])
            first_recent_index = len(self.store.jobs) - max(request.recent_count, 0)
            jobs = [
                job
                for index, job in enumerate(self.store.jobs.values())
                if index >= first_recent_index
                or not job.is_fetched
                or (request.with_remote_outputs and job.expires_at is None)
            ]
            older_job_count = len(self.store.jobs) - len(jobs)
            jobs = sorted(
                (job for job in jobs if _get_cursor(job) > request.cursor), key=_get_cursor
            )
            return msgspec.structs.replace(
                self._build_list(jobs[:PAGE_SIZE]),
                older_job_count=older_job_count,
                cursor=_get_cursor(jobs[PAGE_SIZE - 1]) if len(jobs) > PAGE_SIZE else None,
            )

    def _wait_for_change(self, request: models.WaitRequest) -> models.WaitResponse:
        with self.store.condition:
            jobs = [self.store.find_job(job_id) for job_id in request.job_ids]

            def take_snapshot() -> object:
                states = [(job.id, job.ended_at, job.notified_event) for job in jobs]
                return self._watcher.last_error, states

            snapshot, has_ended = take_snapshot(), any(job.ended_at for job in jobs)
            if has_waited := not has_ended and self._waiter_slots.acquire(blocking=False):
                try:
                    timeout = min(request.timeout, models.MAX_WAIT_SECONDS)
                    self.store.condition.wait_for(lambda: take_snapshot() != snapshot, timeout)
                finally:
                    self._waiter_slots.release()
            fields = msgspec.structs.asdict(self._build_list(jobs))
            return models.WaitResponse(**fields, has_waited=has_waited)

    def _build_list(self, jobs: Sequence[Job]) -> models.JobList:
        summaries = [build_summary(job) for job in jobs]
        return models.JobList(summaries, self._watcher.last_error, self._watcher.queue_read_at)

    def _cancel_job(self, request: models.CancelRequest) -> int:
        """Return the count of selected tasks that had not ended."""
        with self.store.condition:
            job = self.store.find_job(request.job_id)
            named_indices = self._parse_task_ranges(job, request.task_ranges)
            indices = [
                index for index in named_indices or job.tasks if not job.tasks[index].is_final
            ]
            running_indices = [index for index in indices if job.tasks[index].state == "RUNNING"]
        if indices and request.signal:
            if not running_indices:
                raise SecdevError(f"Job {job.id} is not running, so it cannot receive a signal.")
            self._controller.signal_job(
                job, running_indices, resources.parse_signal(request.signal)
            )
        elif indices:
            self._controller.cancel_job(job, named_indices and indices)
        return len(indices)

    def _parse_task_ranges(self, job: Job, text: str) -> list[str]:
        if not text:
            return []
        with suppress(SecdevError):
            indices = resources.resolve_resources({"array": text}, self._site).array_indices
            if job.id and (indices := [i for i in indices if i in job.resources.array_indices]):
                return indices
        raise SecdevError(f"Job {job.id} has no task {text[:40]}.")

    def _set_fetched(self, request: models.SetFetchedRequest) -> None:
        with self.store.condition:
            job = self.store.find_job(request.job_id)
            if job.ended_at and not job.is_fetched and request.is_complete:
                job.expires_at = time.time() + self._timing.output_retention
            job.is_fetched = bool(job.ended_at)
            self.store.save_jobs(job)

    def _relay_directory_session(self, request: Request, token: str) -> Message:
        with self.store.condition:
            job = self.store.jobs.get(token)
        log_paths = [f"{job.control_directory}/logs"] if job and job.id else []
        command = self._remote.build_command_line("job_directory", {"logs": "".join(log_paths)})
        spec = ConfinementSpec(setup=False, time_limit=self._remote.host.time_limit)
        spec = self._remote.bind_programs(spec, *log_paths)
        if not self._directory_session_slots.acquire(timeout=_DIRECTORY_SESSION_TIMEOUT_SECONDS):
            raise SecdevError("The cluster is busy with other jobs' files.", "Try again.")
        try:
            return relay_session(request, self._remote, command, spec)
        finally:
            self._directory_session_slots.release()

    def _relay_packages_session(self, request: Request) -> Message:
        limit = max(_MIN_BUILD_TIME_LIMIT_SECONDS, self._remote.host.time_limit)
        message = f"The build reached its time limit of {format_duration(limit)}."
        spec = self._remote.bind_programs(ConfinementSpec(limit, message))
        command = self._remote.build_command_line("job_packages", {})
        if not self._build_lock.acquire(blocking=False):
            raise SecdevError("Another `cluster packages` is running.", "Wait for it.")
        try:
            return relay_session(request, self._remote, command, spec)
        finally:
            self._build_lock.release()

    def _get_caps(self) -> models.CapsResponse:
        with self.store.condition:
            usage = caps.compute_usage(self.store.jobs.values())
        return models.CapsResponse(
            msgspec.to_builtins(self._site.caps), usage, self._site.partitions
        )

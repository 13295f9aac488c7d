"""Tracking all live jobs for any number of waiters, by status files and rate-limited queries."""

import json
import os
import select
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec import Struct, field

from secdev.common.errors import SecdevError
from secdev.common.retry import Backoff
from secdev.common.schema import decode_message
from secdev.common.storage import load_struct, save_struct
from secdev_einstein.host.connection import HostUnreachableError
from secdev_einstein.host.jobs.job import Job, SchedulerRow, StatusFile
from secdev_einstein.host.jobs.job_control import JobController
from secdev_einstein.host.jobs.scheduler import AccountingUnavailableError, SlurmScheduler
from secdev_einstein.host.jobs.store import JobStore
from secdev_einstein.host.jobs.timing import JobTiming
from secdev_einstein.remote.job_status import HEARTBEAT_SECONDS

_MAX_RECONNECT_DELAY_SECONDS = 30
_REFRESH_TIMEOUT_SECONDS = 5
_STATUS_FILES_TIMEOUT_SECONDS = 60
_FIRST_QUERY_DELAY_SECONDS = 5  # by then a new job has started, or has a pending reason


class _QueryRecord(Struct):
    """Keeps the rate limit across restarts of the daemon."""

    queried_at: float = field(name="asked", default=0)


class JobWatcher:
    def __init__(
        self,
        store: JobStore,
        scheduler: SlurmScheduler,
        controller: JobController,
        timing: JobTiming,
        stopping: threading.Event,
    ) -> None:
        self._store = store
        self._scheduler = scheduler
        self._controller = controller
        self._timing = timing
        self._stopping = stopping
        self._record_path = store.directory / "queries.json"
        record = load_struct(self._record_path, _QueryRecord) or _QueryRecord()
        self._queried_at = min(record.queried_at, time.time())
        self._query_count = 0
        self._is_refresh_requested = False
        self._is_watching = False  # whether the status files that exist have been read
        self._has_accounting = True
        self._is_accounting_next = False
        self._watch_error = self._query_error = ""
        self.queue_read_at: float | None = None

    @property
    def last_error(self) -> str:
        """Why the states of live jobs may be outdated. Hold the store's lock."""
        error = self._watch_error or self._query_error
        return error if error and self._store.live_jobs else ""

    def refresh_queue(self) -> None:
        """Have the queue read now, if the rate limit allows. Hold the store's lock."""
        is_allowed = time.time() - self._queried_at >= self._timing.min_query_interval
        if is_allowed and self._store.live_jobs:
            self._is_refresh_requested, count = True, self._query_count
            self._store.condition.notify_all()
            self._store.condition.wait_for(
                lambda: self._query_count > count, _REFRESH_TIMEOUT_SECONDS
            )

    def await_status_files(self) -> None:
        """Wait until the status files of live jobs have been read once. Hold the store's lock."""
        self._store.condition.wait_for(
            lambda: self._is_watching or self._watch_error or not self._store.live_jobs,
            _STATUS_FILES_TIMEOUT_SECONDS,
        )

    def watch_status_files(self) -> None:
        backoff = Backoff(self._timing.reconnect_delay, _MAX_RECONNECT_DELAY_SECONDS)
        while not self._stopping.is_set():
            self._is_watching = False
            with self._store.condition:
                live_jobs = self._store.condition.wait_for(lambda: self._store.live_jobs)
            try:
                self._watch_directory(live_jobs[-1].status_directory, backoff)
            except (SecdevError, OSError) as error:
                with self._store.condition:
                    self._is_watching = False
                    self._watch_error = " ".join(str(error).split())
                    self._store.condition.notify_all()
                self._stopping.wait(backoff.next_delay())

    def _watch_directory(self, directory: str, backoff: Backoff) -> None:
        with self._scheduler.remote.open_session("job_status", {"directory": directory}) as session:
            for status_files in _read_batches(session.descriptors["stdout"]):
                backoff.reset()
                self._watch_error = ""
                lines = "".join(f"{token}\n" for token in self._apply_status_files(status_files))
                os.write(session.descriptors["stdin"], lines.encode())
                # Leave only at a heartbeat, so that a job submitted at once reuses the session.
                with self._store.condition:
                    live_directories = {job.status_directory for job in self._store.live_jobs}
                if not status_files and directory not in live_directories:
                    return

    def _apply_status_files(self, status_files: list[StatusFile]) -> list[str]:
        """Return the tokens whose status files can be deleted."""
        by_token: dict[str, list[StatusFile]] = {}
        for status in status_files:
            by_token.setdefault(status.token, []).append(status)
        with self._store.condition:
            jobs = [self._store.jobs[token] for token in by_token if token in self._store.jobs]
            for job in jobs:
                job.apply_status_files(by_token[job.token], time.time())
            if jobs:
                self._store.save_jobs(*jobs)
            if not self._is_watching:
                self._is_watching = True
                self._store.condition.notify_all()
            return [job.token for job in jobs if job.ended_at]

    def poll_scheduler(self) -> None:
        while not self._stopping.is_set():
            with self._store.condition:
                while (delay := self._get_query_delay()) is None or delay > 0:
                    self._store.condition.wait(delay)
                self._is_refresh_requested, self._queried_at = False, time.time()
                save_struct(self._record_path, _QueryRecord(self._queried_at), sync=False)
                run_query = self._select_query()
            try:
                run_query()
                self._query_error = ""
            except SecdevError as error:
                self._query_error = " ".join(str(error).split())
            with self._store.condition:
                self._queried_at = time.time()  # the query may have reached Slurm only just now
                self._query_count += 1
                self._store.condition.notify_all()

    def _get_idle_live_jobs(self) -> list[Job]:
        """Return the live jobs for which no sbatch call is in progress."""
        busy_tokens = self._controller.submitting_tokens
        return [job for job in self._store.live_jobs if job.token not in busy_tokens]

    def _get_query_delay(self) -> float | None:
        """Routine queries stay below the rate limit, so that an urgent one seldom has to wait."""
        if not (jobs := self._get_idle_live_jobs()):
            return None
        min_interval = self._timing.min_query_interval
        due_at = max(self._queried_at, jobs[0].submitted_at) + self._timing.routine_query_interval
        if self._is_refresh_requested:
            due_at = 0
        for job in jobs:
            tasks = job.unfinished_tasks
            if not job.id:
                due_at = min(due_at, job.attempted_at and job.attempted_at + min_interval)
            elif any(task.needs_confirmation or task.is_cancelling for task in tasks):
                due_at = 0
            elif job.submitted_at > self._queried_at and all(
                task.state == "PENDING" for task in tasks
            ):
                due_at = min(due_at, job.submitted_at + _FIRST_QUERY_DELAY_SECONDS)
            elif any(self._store.jobs[token].ended_at for token in job.dependency_tokens) and any(
                task.reason == "Dependency" for task in tasks
            ):
                due_at = 0
        return max(due_at, self._queried_at + min_interval) - time.time()

    def _select_query(self) -> Callable[[], None]:
        unconfirmed_jobs = [job for job in self._get_idle_live_jobs() if not job.id]
        confirmed_jobs = [job for job in self._store.live_jobs if job.id]
        if unconfirmed_jobs and (self._query_count % 2 or not confirmed_jobs):
            oldest_job = min(unconfirmed_jobs, key=lambda job: job.attempted_at)
            return lambda: self._retry_submission(oldest_job)
        # Queries rotate among the clusters, and alternate between the queue and the accounting.
        clusters = sorted({job.cluster for job in confirmed_jobs}, key=str) or [None]
        cluster = clusters[self._query_count // 2 % len(clusters)]
        jobs = [job for job in confirmed_jobs if job.cluster == cluster]
        absent_jobs = [
            job for job in jobs if any(task.absent_since for task in job.unfinished_tasks)
        ]
        if absent_jobs and self._is_accounting_next and self._has_accounting:
            self._is_accounting_next = False
            return lambda: self._read_accounting(absent_jobs, cluster)
        self._is_accounting_next = True
        return lambda: self._read_queue(jobs, cluster)

    def _retry_submission(self, job: Job) -> None:
        with self._store.condition:
            # It is unset if the daemon was killed during the first attempt.
            job.attempted_at = job.attempted_at or job.submitted_at
        self._controller.submit_job(job)

    def _read_queue(self, jobs: list[Job], cluster: str | None) -> None:
        queried_at, timing = time.time(), self._timing
        rows = self._scheduler.read_queue(jobs, cluster)
        timeout = timing.accounting_timeout if self._has_accounting else timing.absence_timeout
        with self._store.condition:
            self.queue_read_at = queried_at
            for job in jobs:
                job.apply_queue_rows(rows[job.slurm_name], queried_at)
                if self._is_watching:  # otherwise the job may have an unread status file
                    job.mark_lost_tasks(absent_before=queried_at - timeout)
            self._store.save_jobs(*jobs)
        for job in jobs:
            self._cancel_duplicates(job, rows[job.slurm_name])

    def _read_accounting(self, jobs: list[Job], cluster: str | None) -> None:
        try:
            rows = self._scheduler.read_accounting(jobs, cluster)
        except AccountingUnavailableError:
            self._has_accounting = False
            return
        with self._store.condition:
            for job in jobs:
                job.apply_accounting_rows(rows[job.slurm_name])
            self._store.save_jobs(*jobs)

    def _cancel_duplicates(self, job: Job, rows: list[SchedulerRow]) -> None:
        """A duplicate would exit at once on its node, but would occupy the queue until then."""
        if duplicate_ids := {row.job_id for row in rows if row.state == "PENDING"} - {job.id}:
            with suppress(SecdevError):
                self._scheduler.cancel_targets(job, sorted(duplicate_ids))


def _read_batches(descriptor: int) -> Iterator[list[StatusFile]]:
    """Yield each line of remote/job_status.py. Raise after three missed heartbeats."""
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    buffer = b""
    while poller.poll(3000 * HEARTBEAT_SECONDS) and (data := os.read(descriptor, 1024**2)):
        *lines, buffer = (buffer + data).split(b"\n")
        for line in lines:
            if line.startswith(b"["):
                yield decode_message(json.loads(line), list[StatusFile], "A status file")
    raise HostUnreachableError("The connection to the cluster was lost.", "Still waiting.")

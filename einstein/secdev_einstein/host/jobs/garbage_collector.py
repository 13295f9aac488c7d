"""Deleting the files on the cluster that the project also has locally, and no others."""

import threading
import time

from secdev.common.errors import SecdevError
from secdev.common.logger import log
from secdev.common.process import get_error_output
from secdev_einstein.host.confinement import ConfinementSpec
from secdev_einstein.host.jobs.job import Job
from secdev_einstein.host.jobs.scheduler import SlurmScheduler
from secdev_einstein.host.jobs.store import JobStore
from secdev_einstein.host.jobs.timing import JobTiming
from secdev_einstein.host.remote_host import RemoteHost

_BATCH_SIZE = 50  # jobs; their directories must fit into one command line
_TIME_LIMIT_SECONDS = 300


class GarbageCollector:
    def __init__(
        self, store: JobStore, remote: RemoteHost, scheduler: SlurmScheduler, timing: JobTiming
    ) -> None:
        self._store = store
        self._remote = remote
        self._scheduler = scheduler
        self._timing = timing
        self._lock = threading.Lock()

    def collect_garbage(self) -> None:
        """Runs after each submission: only those fill the disk, and the connection is open."""
        with self._lock:
            with self._store.condition:
                deletions = self._plan_deletions()
            try:
                if deletions:
                    self._delete_files(deletions)
            except SecdevError as error:
                log.warning("old job directories stay until the next submission: %s", error.message)

    def _plan_deletions(self) -> list[tuple[Job, str]]:
        """Return each job that is due, with the value for its `deleted_scope`."""
        required_tokens = {
            token for job in self._store.live_jobs for token in job.dependency_tokens
        }
        cutoff = time.time() - self._timing.input_retention
        deletions = []
        for job in self._store.jobs.values():
            if job.is_expired and job.deleted_scope != "all" and job.token not in required_tokens:
                deletions.append((job, "all"))
            elif (
                job.is_fetched and not job.deleted_scope and job.ended_at and job.ended_at < cutoff
            ):
                deletions.append((job, "copies"))
        return deletions[:_BATCH_SIZE]

    def _delete_files(self, deletions: list[tuple[Job, str]]) -> None:
        request = {"action": "sweep", "folders": {job.directory: scope for job, scope in deletions}}
        command = self._remote.build_command_line("job_directory", request)
        spec = self._remote.bind_programs(ConfinementSpec(_TIME_LIMIT_SECONDS, setup=False))
        process = self._remote.run_confined(command, spec, timeout=_TIME_LIMIT_SECONDS + 60)
        if process.returncode:
            raise SecdevError(get_error_output(process))
        if deleted_jobs := [job for job, scope in deletions if scope == "all"]:
            self._scheduler.delete_control_directories(deleted_jobs)
        with self._store.condition:
            for job, scope in deletions:
                job.deleted_scope = scope
            self._store.save_jobs(*(job for job, _ in deletions))

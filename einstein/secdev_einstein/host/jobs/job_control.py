"""Submitting a job exactly once, signalling it and cancelling it, with the store kept current."""

import time
from collections.abc import Sequence

from secdev.common.errors import SecdevError
from secdev.common.text import escape_controls
from secdev_einstein.host.jobs.job import Job
from secdev_einstein.host.jobs.scheduler import SlurmScheduler, SubmitResult
from secdev_einstein.host.jobs.store import JobStore
from secdev_einstein.host.jobs.timing import JobTiming
from secdev_einstein.remote.job_slurm import WITHDRAWN_ID


class JobController:
    def __init__(self, store: JobStore, scheduler: SlurmScheduler, timing: JobTiming) -> None:
        self._store = store
        self._scheduler = scheduler
        self._timing = timing
        self.submitting_tokens: set[str] = set()  # guarded by the store's lock

    def submit_job(self, job: Job, *, is_claimed: bool = False) -> None:
        """Call this repeatedly until `job` has an id. Raises if Slurm rejects the first attempt.

        `is_claimed` says that the caller has added the token to `submitting_tokens`.
        """
        with self._store.condition:
            submission = job.submission
            if not submission or (job.token in self.submitting_tokens and not is_claimed):
                return
            self.submitting_tokens.add(job.token)
            # A busy controller may still be processing a request that has timed out.
            may_resubmit = 0 < job.attempted_at <= time.time() - self._timing.min_query_interval
        try:
            result = self._scheduler.submit_job(submission, may_resubmit=may_resubmit)
        except SecdevError as error:
            result = SubmitResult(error=error.message)
        finally:
            with self._store.condition:
                self.submitting_tokens.discard(job.token)
        with self._store.condition:
            self._apply_submit_result(job, result)
            self._store.save_jobs(job)

    def _apply_submit_result(self, job: Job, result: SubmitResult) -> None:
        rejection = escape_controls(result.rejection)
        if result.job_id not in ("", WITHDRAWN_ID):
            job.set_id(result.job_id, result.cluster)
        elif rejection and not job.attempted_at:
            self._store.delete_job(job)
            reason = " ".join(rejection.replace("sbatch: error:", "").split())
            hint = "`cluster info` lists the partitions and their resources."
            raise SecdevError(f"Slurm refused the job: {reason}", hint)
        elif rejection and not job.id:  # the client may have exited, so the job must report it
            job.submission_error = rejection
            for task in job.unfinished_tasks:
                task.set_final_state("FAILED")
        elif not job.id:
            job.submission_error = escape_controls(result.error) or job.submission_error
            job.attempted_at = time.time()

    def signal_job(self, job: Job, indices: Sequence[str], signal_number: int) -> None:
        targets = _format_targets(job, indices if job.resources.array_indices else [])
        self._scheduler.send_signal(job, targets, signal_number)

    def cancel_job(self, job: Job, indices: Sequence[str]) -> None:
        """Cancel the tasks `indices`, or all. The watcher reports the end of a running task."""
        targets = _format_targets(job, indices)
        status_files = self._scheduler.cancel_targets(job, targets, withdraw=not job.id)
        with self._store.condition:
            tasks = [job.tasks[index] for index in indices or job.tasks]
            for task in tasks:
                task.is_cancelling = task.is_cancelling or not task.is_final
            job.apply_status_files(status_files, time.time())
            for task in tasks:
                if not task.is_final and task.state == "PENDING":
                    task.set_final_state("CANCELLED")
            self._store.save_jobs(job)


def _format_targets(job: Job, indices: Sequence[str]) -> list[str]:
    """Return the ids for scancel. There are none while the job's id is unknown."""
    return [f"{job.id}_{index}" for index in indices] if indices or not job.id else [job.id]

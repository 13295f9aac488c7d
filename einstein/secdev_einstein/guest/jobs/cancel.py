"""Cancelling or signalling this project's jobs."""

from collections.abc import Sequence
from contextlib import suppress

from secdev.common.errors import SecdevError
from secdev_einstein.guest.jobs import client
from secdev_einstein.guest.jobs.report import ReportFormat
from secdev_einstein.guest.jobs.wait import wait_for_jobs

_EXIT_TIMEOUT_SECONDS = 45  # Slurm usually allows a job 30 s to exit


def cancel_jobs(
    words: Sequence[str], signal: str = "", report_format: ReportFormat = "text"
) -> None:
    """A job that is cancelled entirely is also fetched, which closes its log entry."""
    targets = [client.parse_job_id(word) for word in words]
    jobs = client.list_jobs([job_id for job_id, _ in targets]).jobs if targets else []
    cancelled_tokens = []
    for word, job, (_, task_ranges) in zip(words, jobs, targets, strict=True):
        if not client.cancel_job(job.token, task_ranges, signal):
            client.print_notice(f"job {word} has already ended.")
        elif not signal and not task_ranges:
            cancelled_tokens.append(job.token)
    with suppress(SecdevError):  # they are cancelled regardless, and `cluster status` lists them
        wait_for_jobs(list(dict.fromkeys(cancelled_tokens)), report_format, _EXIT_TIMEOUT_SECONDS)

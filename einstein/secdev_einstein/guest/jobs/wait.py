"""Waiting for jobs, and finishing each as it ends: results, log entry and report."""

import math
import os
import time
from collections.abc import Sequence

from secdev.common.errors import SecdevError
from secdev.common.retry import Backoff
from secdev.common.text import format_count
from secdev.guest.daemon_client import DaemonUnavailableError
from secdev.guest.waiting import declare_wait
from secdev_einstein.common.job_models import MAX_WAIT_SECONDS, JobDetails, WaitResponse
from secdev_einstein.guest.jobs import client, log_entry, logs, provenance, report
from secdev_einstein.guest.jobs.fetch import fetch_outputs
from secdev_einstein.guest.jobs.remote_session import ConnectionLostError
from secdev_einstein.guest.jobs.report import ReportFormat

_LOG_TAIL_LINE_COUNT = 20
_POLL_INTERVAL_SECONDS = 1  # while the daemon has too many waiters
_MAX_RETRY_DELAY_SECONDS = 15


def wait_for_jobs(
    tokens: Sequence[str], report_format: ReportFormat, timeout: float | None = None
) -> int:
    """Return the exit status of the first job that failed. Connection errors are retried."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    pending_tokens, exit_statuses, printed_warnings = list(tokens), {}, {""}
    backoff = Backoff(1, _MAX_RETRY_DELAY_SECONDS)
    with declare_wait("a cluster job"):
        while pending_tokens:
            try:
                seconds = math.ceil(max(0, min(deadline - time.monotonic(), MAX_WAIT_SECONDS)))
                response = _wait_for_change(pending_tokens, seconds)
                warnings = _list_warnings(response)
                ended_tokens = [job.token for job in response.jobs if job.ended_at]
                for token in ended_tokens:
                    exit_statuses[token] = finish_job(client.get_job(token), report_format)
                    pending_tokens.remove(token)
                backoff.reset()
                delay = 0.0 if response.has_waited or ended_tokens else _POLL_INTERVAL_SECONDS
            except (DaemonUnavailableError, ConnectionLostError) as error:
                warnings, delay = {f"{error.message} Still waiting."}, backoff.next_delay()
            for warning in warnings - printed_warnings:
                client.print_notice(warning)
            printed_warnings |= warnings
            if pending_tokens and time.monotonic() >= deadline:
                raise SecdevError(
                    f"{format_count(len(pending_tokens), 'job')} had not ended at the timeout.",
                    "The jobs continue. Wait again later.",
                    exit_status=os.EX_TEMPFAIL,
                )
            time.sleep(delay)
    return next(filter(None, map(exit_statuses.get, tokens)), 0)


def _wait_for_change(tokens: Sequence[str], timeout: int) -> WaitResponse:
    """The daemon waits for one page of jobs. The others are polled whenever it responds."""
    first_page, *other_pages = client.split_into_pages(tokens)
    other_jobs = [job for page in other_pages for job in client.list_jobs(page).jobs]
    has_ended = any(job.ended_at for job in other_jobs)
    response = client.wait_for_change(first_page, 0 if has_ended else timeout)
    response.jobs.extend(other_jobs)
    return response


def _list_warnings(response: WaitResponse) -> set[str]:
    return {response.last_error} | {
        f"job {job.id} cannot start as submitted: {job.reason or job.state}."
        for job in response.jobs
        if job.is_blocked
    }


def finish_job(
    job: JobDetails,
    report_format: ReportFormat,
    paths: Sequence[str] = (),
    max_file_bytes: int | None = None,
) -> int:
    """Fetch an ended job, close its log entry, print its report, and return its exit status."""
    provenance.leave_enclosing_trace()
    fetched = fetch_outputs(job, paths, max_file_bytes)
    failed_indices = [index for index, task in job.tasks.items() if task.state != "COMPLETED"]
    log_tails = {}
    if failed_indices and not job.is_expired:
        log_tails = logs.read_log_tails(job, failed_indices[:1], _LOG_TAIL_LINE_COUNT)
    if not job.is_fetched:
        file_lists = report.format_file_lists(job, fetched)
        log_entry.close_entry(
            job, file_lists, log_tails.values(), lambda: provenance.save_manifest(job, fetched)
        )
        provenance.get_submission_path(job.token).unlink(missing_ok=True)
        client.set_fetched(job.token, is_complete=not (fetched.remote or fetched.missing))
    report.print_report(job, fetched, log_tails, report_format)
    return job.exit_status or 0

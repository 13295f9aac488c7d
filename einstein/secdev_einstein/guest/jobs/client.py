"""Typed calls to the daemon's job service, and helpers that all job commands share."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

lazy import msgspec

from secdev.common.errors import SecdevError
from secdev.common.text import escape_controls
from secdev.guest.command import get_project_root
from secdev.guest.daemon_client import send_request
from secdev_einstein.common.errors import UsageError
lazy from secdev.common.schema import decode_message
lazy from secdev.protocol.requests import RpcRequest
lazy from secdev_einstein.common import job_models as models

ALL_JOBS = 2**31  # as `recent_count`
_REQUEST_TIMEOUT_SECONDS = 400  # a submission may wait for sbatch


class JobRefusedError(SecdevError):
    """The daemon or Slurm rejected a submission, so no job exists."""


class JobExpiredError(SecdevError):
    def __init__(self, job_id: str) -> None:
        super().__init__(
            f"Job {job_id} was fetched long ago, and the cluster does not keep its files.",
            "Its entry in LOG.md lists their local paths.",
        )


def _call_daemon[T](request: RpcRequest, response_type: type[T]) -> T:
    response = send_request(request, timeout=_REQUEST_TIMEOUT_SECONDS)
    if "refused" in response:
        raise JobRefusedError(*response["refused"])
    return decode_message(response, response_type, "The daemon's response")


def check_submission(request: models.SubmitRequest) -> models.CheckResponse:
    return _call_daemon(
        models.CheckRequest(**msgspec.structs.asdict(request)), models.CheckResponse
    )


def submit_job(request: models.SubmitRequest) -> models.JobDetails:
    return _call_daemon(request, models.JobDetails)


def get_job(job_id: str) -> models.JobDetails:
    return _call_daemon(models.DetailsRequest(job_id=job_id), models.JobDetails)


def split_into_pages(job_ids: Sequence[str]) -> list[list[str]]:
    starts = range(0, len(job_ids), models.PAGE_SIZE)
    return [list(job_ids[start : start + models.PAGE_SIZE]) for start in starts]


def list_jobs(job_ids: Sequence[str] = (), **fields: Any) -> models.JobList:
    """Return the jobs of all pages. `fields` are those of ListRequest."""
    jobs: list[models.JobSummary] = []
    for page in split_into_pages(job_ids) or [[]]:
        cursor: str | None = ""
        while cursor is not None:
            response = _call_daemon(
                models.ListRequest(job_ids=page, cursor=cursor, **fields), models.JobList
            )
            jobs += response.jobs
            cursor = response.cursor
    return msgspec.structs.replace(response, jobs=jobs)


def wait_for_change(job_ids: list[str], timeout: int) -> models.WaitResponse:
    return _call_daemon(models.WaitRequest(job_ids=job_ids, timeout=timeout), models.WaitResponse)


def cancel_job(job_id: str, task_ranges: str, signal: str) -> int:
    """Return the count of selected tasks that had not ended."""
    request = models.CancelRequest(job_id=job_id, task_ranges=task_ranges, signal=signal)
    return _call_daemon(request, dict[str, int])["affected"]


def set_fetched(job_id: str, *, is_complete: bool) -> None:
    _call_daemon(models.SetFetchedRequest(job_id=job_id, is_complete=is_complete), dict)


def get_caps() -> models.CapsResponse:
    return _call_daemon(models.CapsRequest(), models.CapsResponse)


def run_sinfo(arguments: list[str], partitions: str = "") -> str:
    request = models.SinfoRequest(arguments=arguments, partitions=partitions)
    return _call_daemon(request, dict[str, str])["text"]


def print_notice(text: str) -> None:
    print(f"{Path(sys.argv[0]).name}: {escape_controls(text)}", file=sys.stderr, flush=True)


def relativize_paths(words: Iterable[str]) -> list[str]:
    """Make the project's absolute paths in `words` relative, since remote hosts lack them."""
    root = get_project_root()
    pattern, relative_root = rf"(^|=){re.escape(str(root))}(?=/|$)", os.path.relpath(root)
    return [re.sub(pattern, rf"\g<1>{relative_root}", word) for word in words]


def parse_job_id(word: str) -> tuple[str, str]:
    """Split 12, 12_3 or 12_[3-7] into the job's id and its task ranges."""
    match = re.fullmatch(r"(\w+?)(?:_(?:\[([\d,:-]+)\]|(\d+)))?", word, re.ASCII)
    if not match:
        message = f"{word[:40]!r} is not a job id."
        raise UsageError(message, "Write it like 12 or 12_3.")
    return match[1], match[2] or match[3] or ""

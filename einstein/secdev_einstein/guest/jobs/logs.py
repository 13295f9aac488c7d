"""A job's logs: one for each task and stream, in a directory that no agent can write."""

import os
import re
import time
from collections.abc import Iterable, Sequence

from secdev.common.retry import Backoff
from secdev.common.rpc import Message
from secdev.common.text import escape_controls
from secdev_einstein.common.job_models import JobDetails
from secdev_einstein.guest.jobs import client, remote_session

_ASSUMED_LINE_BYTES = 400
_MAX_POLL_INTERVAL_SECONDS = 5


def list_log_names(job: JobDetails, indices: Iterable[str]) -> list[str]:
    streams = ("out", "err") if job.has_error_log else ("out",)
    return [f"{index}.{stream}" for index in indices for stream in streams]


def map_log_names(job: JobDetails) -> dict[str, list[str]]:
    """Map each path from --output and --error, relative to the job's directory, to its logs."""
    patterns = {"out": job.metadata.output_pattern, "err": job.metadata.error_pattern}
    default_pattern = "slurm-%A_%a.out" if job.is_array else "slurm-%j.out"
    log_names_by_path: dict[str, list[str]] = {}
    for log_name in list_log_names(job, job.tasks):
        index, _, stream = log_name.partition(".")
        if (pattern := patterns[stream] or default_pattern) != "/dev/null":
            path = _expand_pattern(pattern, job, index)
            path = os.path.normpath(os.path.join(job.metadata.working_directory, path))
            if path.startswith(("/", "../")) or path in (".", ".."):
                path = os.path.basename(path)
            log_names_by_path.setdefault(path, []).append(log_name)
    return log_names_by_path


def _format_task_id(job: JobDetails, index: str) -> str:
    return f"{job.id}_{index}" if job.is_array else job.id


def _expand_pattern(pattern: str, job: JobDetails, index: str) -> str:
    """Replace Slurm's filename placeholders, such as %j and %3a."""
    values = dict.fromkeys("jJ", _format_task_id(job, index)) | dict.fromkeys("nt", "0")
    values |= {"A": job.id, "a": index, "%": "%", "u": job.metadata.user}
    values |= {"x": job.name.replace("/", "_"), "N": job.tasks[index].node}

    def expand_placeholder(match: re.Match[str]) -> str:
        return values.get(match[2], match[0]).zfill(int(match[1] or 0))

    return re.sub(r"%(\d?\d?)(.)", expand_placeholder, pattern)


def _read_logs(job: JobDetails, offsets: dict[str, int]) -> Message:
    return remote_session.call_job_directory(job.token, "read", offsets=offsets) if job.id else {}


def read_log_tails(job: JobDetails, indices: Sequence[str], line_count: int) -> dict[str, str]:
    offset = -min(_ASSUMED_LINE_BYTES * line_count, 1024**2)
    chunks = _read_logs(job, dict.fromkeys(list_log_names(job, indices), offset))
    tails = {
        name: "\n".join(text.rstrip("\n").split("\n")[-line_count:])
        for name, (text, _) in chunks.items()
    }
    return {name: escape_controls(text) for name, text in tails.items() if text.strip()}


def format_heading(job: JobDetails, log_name: str) -> str:
    index, _, stream = log_name.partition(".")
    return f"==> job {_format_task_id(job, index)}{', errors' * (stream == 'err')} <=="


def print_logs(
    job: JobDetails, indices: Sequence[str], *, follow: bool, line_count: int | None
) -> None:
    """`follow` polls, so that it occupies none of the login host's few sessions."""
    offsets = dict.fromkeys(
        list_log_names(job, indices), -_ASSUMED_LINE_BYTES * line_count if line_count else 0
    )
    current_name = "" if len(offsets) > 1 else next(iter(offsets))
    backoff = Backoff(0.5, _MAX_POLL_INTERVAL_SECONDS)
    while True:
        has_ended = all(job.tasks[index].is_final for index in indices)
        new_chunks = {name: chunk for name, chunk in _read_logs(job, offsets).items() if chunk[0]}
        for name, (text, offset) in new_chunks.items():
            if offsets[name] < 0 and line_count:
                text = "".join(text.splitlines(keepends=True)[-line_count:])
            if name != current_name:
                print(format_heading(job, name))
            print(escape_controls(text), end="", flush=True)
            offsets[name], current_name = offset, name
        if any(len(text) > 256 * 1024 for text, _ in new_chunks.values()):
            continue
        if has_ended or not follow:
            return
        if new_chunks:
            backoff.reset()
        time.sleep(backoff.next_delay())
        job = client.get_job(job.token)

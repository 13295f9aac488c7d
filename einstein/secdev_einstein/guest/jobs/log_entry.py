"""A job's entry in LOG.md: opened when it is submitted, closed when it is fetched."""

import os
import shlex
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from secdev.common.storage import hold_file_lock
from secdev.common.text import format_count
from secdev.common.units import format_duration, format_size
from secdev.guest.command import get_project_root
from secdev_einstein.common.job_models import JobDetails, JobMetadata, SubmitRequest
from secdev_einstein.guest.jobs.state import get_state_path
from secdev_newton.provenance.guest import workspace
from secdev_newton.record import fields, files, log
from secdev_newton.record.entry import Entry, Step


def collect_metadata(command_line: str, request: SubmitRequest) -> JobMetadata:
    root, now_ns, directory = get_project_root(), time.time_ns(), request.working_directory
    (root / files.RUNS).mkdir(parents=True, exist_ok=True)
    date = time.strftime("%Y-%m-%d", time.gmtime())
    patch_path = f"{files.RUNS}/{date}-{request.token[:8]}.patch"
    return JobMetadata(
        command=(f"cd {shlex.quote(directory)} && " if directory else "") + command_line[:4000],
        code_state=workspace.describe_code_state(root, patch_path),
        comment=request.options.get("comment"),
        output_pattern=request.options.get("output"),
        error_pattern=request.options.get("error"),
        working_directory=directory,
        submitted_ns=now_ns,
        user=os.environ.get("USER", ""),
    )


def format_usage(job: JobDetails) -> str:
    parts = [f"{format_duration(job.elapsed_seconds)} of {format_duration(job.time_limit)}"]
    if job.peak_memory:
        parts += [f"CPU time {format_duration(job.cpu_seconds)}"]
        parts += [f"peak memory {format_size(job.peak_memory)}"]
    parts += [f"{round(job.core_hours, 3):g} core-hours"]
    if job.requeue_count:
        parts += [f"requeued {format_count(job.requeue_count, 'time')}"]
    return ", ".join(parts)


def open_entry(job: JobDetails) -> Entry | None:
    """Add the job's entry unless it exists, and return it. Return None if there is no LOG.md."""
    root, metadata = get_project_root(), job.metadata
    if not (root / files.LOG).is_file():
        return None
    entry = log.compose(
        f"Cluster job {job.display_id}: {fields.clip_text(job.name, 150)}",
        goal=metadata.comment or job.name,
        method="as under Command, on the cluster",
        steps=[Step("run")],
        entry_id=job.token[:8],
        extra=[
            ("Command", metadata.command),
            *metadata.code_state,
            ("Job", f"{job.id}, in {job.directory}"),
            ("Resources", job.resources),
        ],
    )
    return log.append(root, entry.with_value("Author", fields.flatten_text(job.agent or "shell")))


def close_entry(
    job: JobDetails,
    file_lists: dict[str, str],
    log_tails: Iterable[str],
    save_manifest: Callable[[], str],
) -> None:
    """`save_manifest` returns the Provenance field. A closed entry keeps its manifest."""
    last_lines = (
        fields.clip_text(line, 200) for text in log_tails for line in text.split("\n")[-5:]
    )
    details = {
        "Use": format_usage(job),
        "Files": "none",
        **file_lists,
        "Last lines": "\n".join(last_lines),
    }

    def add_outcome(entry: Entry) -> Entry:
        if not job.exit_status and entry.steps:
            entry = entry.with_ticked(0)
        elif job.state != "CANCELLED" and not entry.get("Next"):
            entry = entry.with_value("Next", "find the cause")
        extra_fields = [(name, value) for name, value in details.items() if value]
        return entry.with_value("Outcome", job.outcome or "").with_fields(extra_fields)

    with hold_file_lock(get_state_path(f"{job.token}.lock")):
        if (entry := open_entry(job)) and entry.is_open:  # else closed by a fetch, or by hand
            details["Provenance"] = save_manifest()
            with suppress(log.EntryClosedError):
                log.amend(get_project_root(), entry.id, add_outcome)

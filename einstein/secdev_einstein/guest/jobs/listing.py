"""Jobs and partitions as tables."""

import json
import time
from collections.abc import Sequence

import msgspec

from secdev.common.text import escape_line, format_count, format_table
from secdev.common.units import format_duration
from secdev_einstein.common.job_models import JobDetails, JobList, JobSummary, format_ranges
from secdev_einstein.guest.jobs import client, log_entry

# By key of `--json`: sinfo's format letter, and the table's heading.
_SINFO_COLUMNS = {
    "partition": ("R", "PARTITION"),
    "available": ("a", "STATE"),
    "time_limit": ("l", "MAX TIME"),
    "nodes_busy_idle_other_all": ("F", "BUSY/IDLE/OTHER/ALL"),
    "cpus": ("c", "CPUS"),
    "memory_mb": ("m", "MB"),
    "gres": ("G", "GRES"),
    "features": ("f", "FEATURES"),
}
_REASON_DESCRIPTIONS = {
    "Priority": "other jobs are ahead",
    "Resources": "it is next, once nodes are free",
    "Dependency": "it waits for another job",
    "JobArrayTaskLimit": "the array's own throttle",
    "BeginTime": "its start time has not come",
    "PartitionTimeLimit": "--time is over the partition's limit, so it will never start",
    "PartitionNodeLimit": "the partition cannot give that many nodes",
    "PartitionConfig": "the partition cannot give these resources",
    "BadConstraints": "no node has the requested resources",
    "ReqNodeNotAvail": "its nodes are down or reserved",
    "JobHeld": "only the user or an administrator can release it",
    "QOS": "a limit of the site's quality of service",
    "Assoc": "a limit of the account",
}


def _explain_reason(reason: str) -> str:
    for prefix, meaning in _REASON_DESCRIPTIONS.items():
        if reason.startswith(prefix):
            return f"{reason}: {meaning}"
    return reason


def _format_progress(job: JobSummary) -> str:
    if job.ended_at:
        return str(job.outcome) + "; not fetched yet" * (not job.is_fetched)
    state_counts = job.state_counts if job.is_array else {}
    counts = (f"{count} {state.lower()}" for state, count in state_counts.items())
    return ", ".join(filter(None, [*counts, _explain_reason(job.reason)]))


def _print_job_table(jobs: list[JobSummary]) -> None:
    rows = [
        (
            *(job.display_id, job.name[:30], job.agent or "shell", job.state),
            f"{format_duration(job.elapsed_seconds)} of {format_duration(job.time_limit)}",
            _format_progress(job),
        )
        for job in jobs
    ]
    print(format_table([("ID", "NAME", "AGENT", "STATE", "TIME", ""), *rows]), end="")


def _warn_if_outdated(job_list: JobList) -> None:
    if job_list.last_error:
        age = job_list.queried_at and format_duration(time.time() - job_list.queried_at)
        client.print_notice(
            job_list.last_error + (f" The queue was last read {age} ago." if age else "")
        )


def print_status(job_ids: Sequence[str], recent_count: int, as_json: bool) -> None:
    job_list = client.list_jobs(job_ids, recent_count=recent_count, refresh=True)
    if as_json:
        print(json.dumps(msgspec.to_builtins(job_list), indent=1))
        return
    if not job_list.jobs:
        print("This project has no jobs. `cluster template` gives a script to start from.")
    elif job_ids:
        for job in job_list.jobs:
            _print_job_details(client.get_job(job.token))
    else:
        _print_job_table(job_list.jobs)
        if job_list.older_job_count:
            print(f"--all also lists {format_count(job_list.older_job_count, 'older job')}.")
    _warn_if_outdated(job_list)


def _print_job_details(job: JobDetails) -> None:
    print(f"Job {job.display_id} ({escape_line(job.name)}): {job.state}")
    indices_by_state: dict[str, list[str]] = {}
    for index, task in job.tasks.items():
        indices_by_state.setdefault(task.state, []).append(index)
    rows = {
        "outcome" if job.ended_at else "progress": _format_progress(job),
        **{
            state.lower(): format_ranges(indices)
            for state, indices in indices_by_state.items()
            if job.is_array
        },
        "command": job.metadata.command[:200],
        "resources": job.resources,
        "use" if job.ended_at else "reserved": log_entry.format_usage(job),
        "directory": "" if job.is_expired else job.directory,
    }
    print(format_table([("", name, value) for name, value in rows.items() if value]), end="")


def print_cluster_info(as_json: bool) -> None:
    limits, queue = client.get_caps(), client.list_jobs(refresh=True)
    pending_jobs = [job for job in queue.jobs if "PENDING" in job.state_counts]
    pattern = "|".join(f"%{letter}" for letter, _ in _SINFO_COLUMNS.values())
    text = client.run_sinfo(["--noheader", f"--format={pattern}"])
    rows = [line.split("|") for line in text.splitlines() if line.count("|") == pattern.count("|")]
    if as_json:
        partitions = [dict(zip(_SINFO_COLUMNS, row, strict=True)) for row in rows]
        report = {"partitions": partitions, **msgspec.to_builtins(limits), "pending": pending_jobs}
        print(json.dumps(msgspec.to_builtins(report), indent=1))
        return
    cells = ([cell.replace("(null)", "-") for cell in row] for row in rows)
    print(format_table([[heading for _, heading in _SINFO_COLUMNS.values()], *cells]))
    caps, usage = limits.caps, msgspec.structs.asdict(limits.usage)
    labels = {"jobs": "jobs at once", "gpus": "GPUs at once", "core_hours": "core-hours"}
    cap_rows = [
        (text, f"{round(usage[name], 2):,g}", "none" if caps[name] is None else f"{caps[name]:,g}")
        for name, text in labels.items()
    ]
    max_time = format_duration(caps["time"]) if caps["time"] else "none"
    cap_rows.append(("time of a job", "", max_time))
    print(format_table([("THIS PROJECT", "USED", "CAP"), *cap_rows]), end="")
    if pending_jobs:
        print()
        _print_job_table(pending_jobs)
    _warn_if_outdated(queue)

"""The report that `cluster wait` and `cluster fetch` print about a job that has ended."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Literal

import msgspec

from secdev.common.errors import SecdevError
from secdev.common.text import escape_line
from secdev.common.units import format_size
from secdev.guest.command import get_project_root
from secdev_einstein.common.job_models import JobDetails
from secdev_einstein.guest.jobs import log_entry, logs
from secdev_einstein.guest.jobs.fetch import FetchResult
from secdev_einstein.guest.transfer.file_list import format_file_list
from secdev_einstein.guest.transfer.local_files import list_unignored_files
from secdev_newton.record import files

type ReportFormat = Literal["text", "json", "quiet"]

_INTERNAL_KEYS = ("tasks", "note", "sealed", "intervals", "is_fully_fetched")
# The report's heading for each field of the log entry.
_HEADINGS = {
    "Files": "Fetched:",
    "Set aside": "Not put at its own path ({reason}); the job's version is at:",
    "Replaced": "Replaced; the previous version is at:",
    "Remote": "Too large, left on the cluster (cluster fetch {id} PATH):",
    "Outdated": "Older here than the version on the cluster, which later jobs receive:",
    "Missing": "Written by the job, but incomplete or no longer on the cluster:",
    "Symlinks": "Symbolic links, which are not fetched:",
}
_MISSING_PYTHON_PATTERN = re.compile(r"ModuleNotFoundError|python3?: (command )?not found")
_MISSING_MODULE_PATTERN = re.compile(r"ModuleNotFoundError: No module named '(\w+)'")


def print_report(
    job: JobDetails, fetched: FetchResult, log_tails: Mapping[str, str], report_format: ReportFormat
) -> None:
    if report_format == "json":
        fields = msgspec.to_builtins(job)
        for key in _INTERNAL_KEYS:
            del fields[key]
        print(json.dumps({**fields, "fetched": True, **asdict(fetched), "last_lines": log_tails}))
    elif report_format == "text":
        print("\n".join(_format_report(job, fetched, log_tails)), flush=True)


def _format_sizes(sizes: dict[str, int]) -> list[str]:
    names = sorted(sizes, key=lambda name: (name.startswith("data/jobs/"), name))
    return [f"{name} ({format_size(sizes[name])})" for name in names]


def _format_moves(paths: dict[str, str]) -> list[str]:
    return [f"{source} -> {target}" for source, target in sorted(paths.items())]


def format_file_lists(job: JobDetails, fetched: FetchResult) -> dict[str, str]:
    """Return the non-empty lists, by field of the log entry. Long ones are saved in data/runs."""
    lists = {
        "Files": _format_sizes(fetched.files),
        "Set aside": _format_moves(fetched.set_aside),
        "Replaced": _format_moves(fetched.replaced),
        "Remote": _format_sizes(fetched.remote),
        "Outdated": sorted(fetched.outdated),
        "Missing": fetched.missing,
        "Symlinks": fetched.symlinks,
    }
    date = time.strftime("%Y-%m-%d", time.gmtime(job.submitted_at))
    stem = f"{files.RUNS}/{date}-{job.token[:8]}"
    # A repeated fetch must not overwrite the lists that the closed log entry names.
    suffix = ".latest" if job.is_fetched else ""
    return {
        name: format_file_list(
            lines, get_project_root(), f"{stem}.{name.lower().replace(' ', '-')}{suffix}"
        )
        for name, lines in lists.items()
        if lines
    }


def _format_report(
    job: JobDetails, fetched: FetchResult, log_tails: Mapping[str, str]
) -> Iterator[str]:
    usage = log_entry.format_usage(job)
    yield f"Job {job.display_id} ({escape_line(job.name)}) {job.outcome}. Used {usage}."
    reason = "newer version, or possibly from a failed task" if job.exit_status else "newer version"
    for name, text in format_file_lists(job, fetched).items():
        heading = _HEADINGS[name].format(id=job.display_id, reason=reason)
        yield f"{heading}\n  " + text.replace("\n", "\n  ")
    for name, text in log_tails.items():
        yield f"{logs.format_heading(job, name)}\n{text}"
    log_text = "\n".join(log_tails.values())
    match = _MISSING_MODULE_PATTERN.search(log_text)
    if match and (path := _find_project_module(match[1])):
        yield (
            f"{escape_line(path)} is a module of the project. A job can import it if it is beside "
            "the script, or if its directory is given as in --export PYTHONPATH=code."
        )
    elif _MISSING_PYTHON_PATTERN.search(log_text):
        yield (
            "`cluster packages` gives jobs this project's Python and its packages. "
            "Run it again when they change."
        )


def _find_project_module(name: str) -> str:
    with suppress(SecdevError):
        patterns = (f":(glob)**/{name}.py", f":(glob)**/{name}/__init__.py")
        return min(list_unignored_files(get_project_root(), "--", *patterns), default="")
    return ""

"""Downloading a job's outputs into data/."""

import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from secdev.common.errors import SecdevError
from secdev.common.storage import hold_file_lock
from secdev.guest.command import get_project_root
from secdev.guest.snapshots import request_snapshot
from secdev_einstein.common.job_models import JobDetails
from secdev_einstein.guest.jobs import client, outputs, remote_session
from secdev_einstein.guest.jobs.outputs import OutputListing
from secdev_einstein.guest.jobs.project_index import open_project_index
from secdev_einstein.guest.jobs.state import get_state_path
from secdev_einstein.guest.transfer.index import Result, VersionIndex
from secdev_einstein.guest.transfer.placement import Download, place_downloads
from secdev_einstein.remote.bundle import select_small_outputs
from secdev_newton.record.files import require_writable


@dataclass
class FetchResult:
    """The field names are keys of `--json`."""

    files: dict[str, int] = field(default_factory=dict)  # sizes, by path in the project
    remote: dict[str, int] = field(default_factory=dict)  # sizes, by name in the job's directory
    set_aside: dict[str, str] = field(default_factory=dict)  # path under data/: the job's version
    replaced: dict[str, str] = field(default_factory=dict)  # path: backup of the previous file
    outdated: list[str] = field(default_factory=list)  # local files older than a `remote` output
    missing: list[str] = field(default_factory=list)
    symlinks: list[str] = field(default_factory=list)  # not downloaded


def fetch_outputs(
    job: JobDetails, paths: Sequence[str] = (), max_file_bytes: int | None = None
) -> FetchResult:
    """With `paths`, download only the outputs at or below them, whatever their size. Idempotent."""
    if job.is_expired and paths:
        raise client.JobExpiredError(job.id)
    if not job.id:
        return FetchResult()
    require_writable(get_project_root())
    with hold_file_lock(get_state_path(f"{job.token}.lock")), open_project_index() as index:
        if job.is_expired:
            return _summarize_results(index, job, OutputListing({}, [], []))
        listing = outputs.register_outputs(index, job)
        known_results = index.get_results(job.token)
        results = [known_results[name] for name in listing.sizes]
        if paths:
            selected, is_local = _select_by_path(results, paths), _has_unmodified_copy
        else:
            incomplete_names = set(listing.incomplete)
            results = [result for result in results if result.name not in incomplete_names]
            selected, is_local = _select_by_size(results, max_file_bytes), _has_local_copy
        due_results = [result for result in selected if not is_local(index, result)]
        _download_results(index, job, due_results)
        return _summarize_results(index, job, listing)


def _has_local_copy(index: VersionIndex, result: Result) -> bool:
    return bool(result.location and os.path.lexists(index.root / result.location))


def _has_unmodified_copy(index: VersionIndex, result: Result) -> bool:
    if not result.location or not (index.root / result.location).is_file():
        return False
    return index.has_content_of(result.location, result)


def _select_by_path(results: Sequence[Result], paths: Sequence[str]) -> Iterable[Result]:
    selected: dict[str, Result] = {}
    for path in paths:
        prefix = os.path.normpath(path) + "/"
        matches = {
            result.name: result
            for result in results
            if any(
                f"{alias}/".startswith(prefix)
                for alias in (result.name, result.path, result.location or result.path)
            )
        }
        if not matches:
            raise SecdevError(
                f"The job has no output at {path}.", "`cluster fetch ID` lists its files."
            )
        selected |= matches
    return selected.values()


def _select_by_size(results: Sequence[Result], max_file_bytes: int | None) -> Iterable[Result]:
    if max_file_bytes is not None:
        return [result for result in results if result.size <= max_file_bytes]
    small_names = select_small_outputs({result.name: result.size for result in results})
    return [result for result in results if result.name in small_names]


def _download_results(index: VersionIndex, job: JobDetails, results: Sequence[Result]) -> None:
    staging_directory = index.root / "data/jobs" / f".{job.token}.tmp"
    job_directory = outputs.get_job_directory(job)
    if results:
        staging_directory.mkdir(parents=True, exist_ok=True)
        names = [result.name for result in results]
        source, target = f"cluster:{job.directory}/", f"{staging_directory}/"
        remote_session.run_rsync(names, source, target, "--chmod=u+rw", "--ignore-times")
    downloads = [
        Download(
            result,
            staging_directory / result.name,
            may_replace=not result.path.startswith(job_directory + "/"),
            fallback_paths=[outputs.get_private_path(job, result.name)],
            backup_path=f"{job_directory}/replaced/{result.name}",
        )
        for result in results
    ]
    place_downloads(index, downloads)
    shutil.rmtree(staging_directory, ignore_errors=True)
    if written_paths := [index.root / result.location for result in results if result.location]:
        request_snapshot("fetch", written_paths=written_paths)


def _summarize_results(index: VersionIndex, job: JobDetails, listing: OutputListing) -> FetchResult:
    fetched, missing_names = FetchResult(symlinks=listing.symlinks), set(listing.incomplete)
    for name, result in index.get_results(job.token).items():
        if result.location and _has_local_copy(index, result):
            fetched.files[result.location] = result.size
            usual_path = name if name.startswith("data/") else result.path
            if result.location != usual_path:
                fetched.set_aside[usual_path] = result.location
            if result.backup and (index.root / result.backup).exists():
                fetched.replaced[result.path] = result.backup
        elif name not in listing.sizes:
            missing_names.add(name)
        elif name not in missing_names:
            fetched.remote[name] = result.size
            if (index.root / result.path).is_file() and not (
                index.is_superseded(result.path, result.producer)
                or index.is_edited_since(result.path, result.producer)
            ):
                fetched.outdated.append(result.path)
    fetched.missing = sorted(missing_names)
    return fetched

"""Listing the outputs of a job that has ended, and recording them in the version index."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from secdev.common.errors import SecdevError
from secdev.common.rpc import Message
from secdev_einstein.common.job_models import JobDetails
from secdev_einstein.guest.jobs import attribution, client, logs, remote_session
from secdev_einstein.guest.transfer.index import Producer, Result, VersionIndex

_MAX_LAG_SECONDS = 120  # the longest that a shared disk may show a job's end before its outputs
_POLL_INTERVAL_SECONDS = 1


class OutputListing(NamedTuple):
    sizes: Mapping[str, int]  # by name in the job's directory
    incomplete: list[str]  # absent, or shorter than the last task saw them
    symlinks: list[str]


def create_producer(job: JobDetails) -> Producer:
    label, started_ns = f"job {job.id}", job.metadata.submitted_ns
    return Producer(job.token, label, "cluster", job.directory, job.submitted_at, started_ns)


def get_job_directory(job: JobDetails) -> str:
    """Return data/jobs/ID, with a suffix if an earlier job had that id."""
    return f"data/jobs/{job.id}" + (f"-{job.token[:4]}" if job.has_reused_id else "")


def get_private_path(job: JobDetails, name: str) -> str:
    """Return the path of an output under data/jobs/ID.

    `.git` becomes `dot-git`, so that git on the host reads no configuration that a job wrote.
    """
    parts = ("dot-git" if part.lower() == ".git" else part for part in name.split("/"))
    return "/".join([get_job_directory(job), *parts])


def get_project_path(job: JobDetails, name: str, *, is_successful: bool) -> str:
    is_shared = name.startswith("data/") and ".git" not in name.lower().split("/")
    return name if is_successful and is_shared else get_private_path(job, name)


def register_outputs(index: VersionIndex, job: JobDetails) -> OutputListing:
    """List the outputs on the cluster, and add those that are new to `index`."""
    response = _request_listing(job)
    for name in response["files"]:
        if {"", ".."} & set(name.split("/")):
            raise SecdevError(f"The cluster listed the invalid output path {name!r}.")
    sizes = {name: size for name, (size, _) in response["files"].items()}
    ctimes = {name: ctime for name, (_, ctime) in response["files"].items()}
    incomplete = [name for name in response["awaited"] if not name.startswith(".job/")]
    successful_names = attribution.find_successful_outputs(job, ctimes)
    producer = create_producer(job)
    with index.hold_lock():
        index.save_producer(producer, is_listed=True)
        results = index.get_results(producer.token)
        for name, size in sizes.items():
            path = get_project_path(job, name, is_successful=name in successful_names)
            results.setdefault(name, Result(producer, name, path, size)).size = size
        index.save_results(results.values())
        index.prune_baselines(producer.token)
    return OutputListing(sizes, incomplete, response["symlinks"])


def _request_listing(job: JobDetails) -> Message:
    """Wait for the outputs that the last task listed or, without that list, until none changes."""
    has_run, previous_response = any(task.node for task in job.tasks.values()), None
    fields = {"names": logs.map_log_names(job), "sealed": job.listing_task}
    while True:
        response = remote_session.call_job_directory(job.token, "results", **fields)
        if job.listing_task is not None:
            is_complete = not response["awaited"]
        else:
            is_complete = not has_run or response == previous_response
        if is_complete or time.time() > (job.ended_at or 0) + _MAX_LAG_SECONDS:
            return response
        previous_response = response
        time.sleep(_POLL_INTERVAL_SECONDS)


def register_unfetched_outputs(index: VersionIndex) -> None:
    """Add the outputs of all ended jobs that `index` lacks, since one may be the newest input."""
    listed_tokens = index.get_listed_tokens()
    for job in client.list_jobs(await_status_files=True, with_remote_outputs=True).jobs:
        if job.ended_at and job.id and job.token not in listed_tokens:
            register_outputs(index, client.get_job(job.token))

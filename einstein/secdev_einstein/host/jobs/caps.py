"""The site's caps on a project. Usage comes from the job store, which no agent can access."""

from collections.abc import Collection, Iterable

from secdev.common.errors import SecdevError
from secdev_einstein.common.job_models import Usage
from secdev_einstein.host.jobs.job import Job
from secdev_einstein.host.site import Caps

_UNITS_AND_HINTS = {
    "jobs": ("queued or running jobs", "Wait for some to end, or give each array task more work."),
    "gpus": ("GPUs at once", "Wait for a job to end, or throttle the array, as in --array 0-9%1."),
    "core_hours": (
        "core-hours",
        "A job counts with its full --time until it ends, so request less; or ask the user.",
    ),
}


def compute_usage(jobs: Iterable[Job]) -> Usage:
    counts = [(job, len(job.unfinished_tasks)) for job in jobs]
    return Usage(
        jobs=sum(task_count for _, task_count in counts),
        gpus=sum(
            job.resources.gpu_count * min(task_count, job.resources.max_concurrency)
            for job, task_count in counts
        ),
        core_hours=sum(job.core_hours for job, _ in counts),
    )


def check_caps(new_job: Job, other_jobs: Collection[Job], caps: Caps) -> None:
    current_usage, requested_usage = compute_usage(other_jobs), compute_usage([new_job])
    for name, (unit, hint) in _UNITS_AND_HINTS.items():
        cap = getattr(caps, name)
        used, requested = getattr(current_usage, name), getattr(requested_usage, name)
        if cap is not None and requested and used + requested > cap:
            raise SecdevError(
                f"The site caps this project at {cap:,g} {unit}. It uses {round(used, 2):,g}, "
                f"and this job needs {round(requested, 2):,g}.",
                hint,
            )

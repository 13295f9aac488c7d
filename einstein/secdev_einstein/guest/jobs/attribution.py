"""Deciding which of a job's outputs certainly contain nothing from a failed task.

The tasks of an array share one directory, and no file system records which of them wrote a file.
Neither its name nor a ctime after a failed task's end is proof: that task may have written a part.
"""

import math
from collections.abc import Mapping

from secdev_einstein.common.job_models import JobDetails
from secdev_einstein.guest.jobs import logs


def find_successful_outputs(job: JobDetails, ctimes: Mapping[str, float]) -> set[str]:
    """Return the outputs that predate all failed tasks, and the logs of successful tasks.

    `ctimes` has each output's ctime, by the clock of `job.intervals`.
    """
    successful_tasks = {index for index, task in job.tasks.items() if task.state == "COMPLETED"}
    if not successful_tasks:
        return set()
    failed_tasks = job.intervals.keys() - successful_tasks
    cutoff = min((job.intervals[task][0] or -math.inf for task in failed_tasks), default=math.inf)
    names = {name for name, ctime in ctimes.items() if ctime < cutoff}
    for name, log_names in logs.map_log_names(job).items():
        names.discard(name)
        if name in ctimes and {log.partition(".")[0] for log in log_names} <= successful_tasks:
            names.add(name)
    return names

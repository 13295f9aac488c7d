"""Describing a stored job for the sandbox, and its outcome in words."""

import time
from collections import Counter

from msgspec.structs import asdict

from secdev.common.units import format_duration
from secdev_einstein.common.job_models import JobDetails, JobSummary, TaskSummary, format_ranges
from secdev_einstein.host.jobs.job import BAD_CONSTRAINTS, Job, Task

_MAX_RANGE_COUNT = 12
_MAX_CAUSE_COUNT = 8
# By final state: its description, and the exit status of `cluster wait`.
_OUTCOMES = {
    "COMPLETED": ("succeeded", 0),
    "FAILED": ("failed without recording an exit status", 125),
    "TIMEOUT": ("reached the time limit", 124),
    "DEADLINE": ("missed its deadline", 124),
    "OUT_OF_MEMORY": ("ran out of memory", 137),
    "CANCELLED": ("was cancelled", 143),
    "PREEMPTED": ("was preempted and not requeued", 125),
    "NODE_FAIL": ("was ended by the failure of its node", 125),
    "BOOT_FAIL": ("did not start, since its node failed to boot", 125),
    "LOST": ("is lost: it left the queue with no record of its outcome", 125),
}


def _describe_task_outcome(job: Job, task: Task) -> tuple[str, int]:
    text, exit_status = _OUTCOMES[task.state]
    if task.state == "FAILED" and task.exit_status:
        hint = " (killed, as happens at the memory limit)" * (task.exit_status == 137)
        return f"failed with exit status {task.exit_status}{hint}", task.exit_status
    if task.state == "FAILED" and task.reason == BAD_CONSTRAINTS:
        text = "could not start, since no node has the requested resources"
    if task.state == "TIMEOUT":
        text += f" of {format_duration(job.resources.time_limit)}"
    if task.state == "CANCELLED" and not task.is_cancelling:
        if task.reason.startswith("Dependency") and task.attempt < 0:
            text += ", since a job that it waited for did not end as required"
        else:
            text += " on the cluster"
    return text, exit_status


def describe_outcome(job: Job) -> tuple[str, int]:
    """Return the text that follows "Job 12", and the exit status of `cluster wait`.

    The text contains nothing that the job wrote, so it is safe in an agent's prompt.
    """
    indices_by_cause: dict[tuple[str, int], list[str]] = {}
    for index, task in job.tasks.items():
        if task.state != "COMPLETED":
            indices_by_cause.setdefault(_describe_task_outcome(job, task), []).append(index)
    if not job.resources.array_indices:
        return next(iter(indices_by_cause), _OUTCOMES["COMPLETED"])
    if not indices_by_cause:
        return f"succeeded in all {len(job.tasks):,} tasks", 0
    failed_count = sum(map(len, indices_by_cause.values()))
    causes = [
        f"task {format_ranges(indices, _MAX_RANGE_COUNT)} {cause}"
        for (cause, _), indices in indices_by_cause.items()
    ]
    text = f"failed in {failed_count:,} of {len(job.tasks):,} tasks: "
    text += "; ".join(causes[:_MAX_CAUSE_COUNT])
    if len(causes) > _MAX_CAUSE_COUNT or ",..." in text:
        text += f"; `cluster status {job.id}` lists all failed tasks"
    return text, next(iter(indices_by_cause))[1]


def _get_elapsed_seconds(task: Task) -> float:
    if task.started_at and task.state == "RUNNING":
        return time.time() - task.started_at
    if task.state == "PENDING":
        return 0
    return task.seconds_by_attempt.get(str(max(task.attempt, 0)), 0)


def build_summary(job: Job) -> JobSummary:
    tasks, unfinished_tasks, resources = job.tasks.values(), job.unfinished_tasks, job.resources
    outcome, exit_status = describe_outcome(job) if job.ended_at else (None, None)
    reasons = Counter(task.reason for task in unfinished_tasks if task.reason)
    return JobSummary(
        id=job.id,
        token=job.token,
        name=job.name,
        agent=job.agent,
        state=job.state,
        submitted_at=job.submitted_at,
        ended_at=job.ended_at,
        is_fetched=job.is_fetched,
        directory=job.directory,
        is_expired=job.is_expired,
        partition=job.partition or resources.directives.get("partition", ""),
        resources=resources.format_summary(),
        core_count=resources.core_count,
        node_count=resources.node_count,
        time_limit=resources.time_limit,
        is_array=bool(resources.array_indices),
        state_counts=dict(Counter(task.state for task in tasks)),
        reason=job.submission_error or max(reasons, key=reasons.__getitem__, default=""),
        is_blocked=any(task.is_blocked for task in unfinished_tasks),
        outcome=outcome,
        exit_status=exit_status,
        elapsed_seconds=max(map(_get_elapsed_seconds, tasks)),
        cpu_seconds=sum(task.cpu_seconds for task in tasks),
        peak_memory=max(task.peak_memory for task in tasks),
        requeue_count=sum(max(task.attempt, 0) for task in tasks),
        core_hours=job.core_hours,
    )


def _summarize_task(task: Task) -> TaskSummary:
    seconds = round(_get_elapsed_seconds(task))
    return TaskSummary(task.state, task.is_final, task.exit_status, seconds, task.node, task.reason)


def build_details(job: Job) -> JobDetails:
    tasks = job.tasks.items()
    listing_times = {
        index: task.outputs_listed_at for index, task in tasks if task.outputs_listed_at
    }
    return JobDetails(
        **asdict(build_summary(job)),
        metadata=job.metadata,
        has_error_log=job.has_error_log,
        dependency_tokens=job.dependency_tokens,
        has_reused_id=job.has_reused_id,
        listing_task=max(listing_times, key=listing_times.__getitem__, default=None),
        is_fully_fetched=job.expires_at is not None,
        intervals={
            index: (task.begin_mtime, task.end_mtime)
            for index, task in tasks
            if task.attempt >= 0
            or task.node
            or task.state != "CANCELLED"  # the others never started
        },
        tasks={index: _summarize_task(task) for index, task in tasks},
    )

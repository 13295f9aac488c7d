"""A project's jobs, one file each in its state directory, and the notices about them to agents."""

import threading
import time
from collections.abc import Iterable
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.storage import RecordFormat, create_directory, load_struct, save_struct
from secdev.features.agents import notices
from secdev.sandbox.project import Project
from secdev_einstein.host.jobs.job import Job
from secdev_einstein.host.jobs.summary import describe_outcome

_MAX_JOBS_PER_NOTICE = 10
# Version 2 added Task.begin_mtime and Task.end_mtime, which stay None in older records.
JOB_FORMAT = RecordFormat((lambda record: record,))


def load_jobs(project: Project) -> list[Job]:
    """Return the jobs, oldest first. This only reads, so any process may call it."""
    jobs = (load_struct(path, Job, JOB_FORMAT) for path in project.state.glob("jobs/*.job"))
    # The daemon may have deleted a file since the listing.
    return sorted(filter(None, jobs), key=lambda job: job.submitted_at)


class JobStore:
    """Hold `condition` to read or modify a job. `save_jobs` notifies its waiters."""

    def __init__(self, project: Project) -> None:
        self.condition = threading.Condition()
        self.directory = project.state / "jobs"
        create_directory(self.directory)
        self.jobs = {job.token: job for job in load_jobs(project)}
        self._project = project
        self._awaited_by_agent: dict[str, str] | None = None
        with self.condition:
            self._notify_agents(self.jobs.values())

    @property
    def live_jobs(self) -> list[Job]:
        return [job for job in self.jobs.values() if not job.ended_at]

    def get_submission_time(self) -> float:
        """Return a time after all earlier submissions, even if the clock was set back."""
        latest_job = next(reversed(self.jobs.values()), None)
        return max(time.time(), latest_job.submitted_at + 0.001 if latest_job else 0)

    def find_job(self, job_id: str) -> Job:
        """Find a job by its token or id. An id that Slurm has reused means the later job."""
        job = self.jobs.get(job_id) or next(
            (job for job in reversed(self.jobs.values()) if job_id and job.id == job_id), None
        )
        if not job:
            message = f"This project has no job {job_id[:40]!r}."
            raise SecdevError(message, "See `cluster status --all`.")
        return job

    def save_jobs(self, *jobs: Job) -> None:
        for job in jobs:
            if not job.ended_at and not job.unfinished_tasks:
                job.ended_at, job.submission = time.time(), None
                others = (other for other in self.jobs.values() if other is not job)
                job.has_reused_id = any(other.id == job.id and other.ended_at for other in others)
            save_struct(self._get_path(job), job, JOB_FORMAT)
            self.jobs[job.token] = job
        self._notify_agents(jobs)
        self.condition.notify_all()

    def delete_job(self, job: Job) -> None:
        """Only for a job that Slurm has rejected."""
        self._get_path(job).unlink(missing_ok=True)
        self.jobs.pop(job.token, None)
        self.save_jobs()

    def _get_path(self, job: Job) -> Path:
        return self.directory / f"{job.token}.job"

    def _notify_agents(self, jobs: Iterable[Job]) -> None:
        jobs_by_agent: dict[str | None, list[Job]] = {}
        for job in jobs:
            if _get_event(job) not in ("", job.notified_event):
                jobs_by_agent.setdefault(job.agent, []).append(job)
        for agent, agent_jobs in jobs_by_agent.items():
            notices.notify_agent(self._project, _format_notice(agent_jobs), agent)
            for job in agent_jobs:
                job.notified_event = _get_event(job)
                save_struct(self._get_path(job), job, JOB_FORMAT)
        awaited = {
            job.agent: f"cluster job {job.id}".strip() for job in self.live_jobs if job.agent
        }
        if awaited != self._awaited_by_agent:
            notices.set_wait_reasons(self._project, "cluster", awaited)
            self._awaited_by_agent = awaited


def _get_event(job: Job) -> str:
    """Return the event that the job's agent must be notified of, if any. The value is stored."""
    tasks = job.tasks.values()
    if job.ended_at:
        return "" if job.is_fetched or all(task.is_cancelling for task in tasks) else "ended"
    return "stuck" if any(task.is_blocked for task in tasks) else ""


def _format_notice(jobs: list[Job]) -> str:
    sentences = [
        f"Cluster job {job.id} {describe_outcome(job)[0]}."
        if job.ended_at
        else f"Cluster job {job.id} is held, or cannot start as submitted; see `cluster status`."
        for job in jobs[:_MAX_JOBS_PER_NOTICE]
    ]
    if (omitted_count := len(jobs) - _MAX_JOBS_PER_NOTICE) > 0:
        sentences.append(f"{omitted_count} more have changed state; see `cluster status`.")
    if any(job.ended_at for job in jobs):
        sentences.append("`cluster fetch` downloads the results, unless a `cluster wait` has.")
    return " ".join(sentences)

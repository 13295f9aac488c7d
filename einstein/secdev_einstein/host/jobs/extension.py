"""Jobs outlive the sandbox, so `secdev status` and `secdev stop` list the unfetched ones."""

from secdev.common.rpc import Message
from secdev.common.text import escape_line, format_count
from secdev.plugins import Extension, StatusSection
lazy from secdev_einstein.host.jobs import store

_CLUSTER_COMMAND = "secdev einstein -- cluster"


class JobExtension(Extension):
    def get_status(self, running: bool) -> StatusSection | None:
        if not (jobs := self._list_unfetched_jobs()):
            return None
        names = [f"{job['id']} ({escape_line(job['name'])}, {job['state']})" for job in jobs]
        lines = [f"Not fetched, as last seen: {', '.join(names)}"]
        if not running:
            if all(job["ended"] for job in jobs):
                lines.append(f"To fetch them: {_CLUSTER_COMMAND} fetch")
            else:
                lines += [
                    "Jobs keep running on the cluster while the sandbox is stopped.",
                    f"To wait for them and fetch them: {_CLUSTER_COMMAND} wait",
                    f"To cancel them: {_CLUSTER_COMMAND} cancel --all",
                ]
        brief = f"{format_count(len(jobs), 'cluster job')} not fetched"
        return StatusSection("jobs", jobs, tuple(lines), brief, pending=True)

    def describe_unsaved_state(self) -> str | None:
        if not (jobs := self._list_unfetched_jobs()):
            return None
        count = format_count(len(jobs), "cluster job")
        return f"{count} would never be fetched: see `{_CLUSTER_COMMAND} status`."

    def _list_unfetched_jobs(self) -> list[Message]:
        if not (self.project.state / "jobs").exists():
            return []  # avoids the import of the store
        return [
            {"id": job.id or job.token, "name": job.name, "state": job.state, "ended": job.ended_at}
            for job in store.load_jobs(self.project)
            if not job.is_fetched
        ]

"""The client of remote/job_slurm.py, which runs Slurm's commands on the login host."""

import json
from collections.abc import Sequence

from msgspec import Struct, field

from secdev.common.errors import SecdevError
from secdev.common.rpc import Message
from secdev.common.schema import decode_message
from secdev.common.text import escape_controls
from secdev_einstein.host.jobs.job import Job, SchedulerRow, StatusFile
from secdev_einstein.host.remote_host import RemoteHost
from secdev_einstein.remote import job_slurm

_TIMEOUT_SECONDS = job_slurm.SUBMIT_TIMEOUT_SECONDS + 2 * job_slurm.QUERY_TIMEOUT_SECONDS + 30

type RowsByName = dict[str, list[SchedulerRow]]


class SchedulerError(SecdevError):
    """A Slurm command failed. This says nothing about the state of any job."""


class AccountingUnavailableError(SchedulerError):
    """The cluster has no sacct, or its accounting storage is disabled."""


class SubmitResult(Struct, frozen=True):
    """With neither `job_id` nor `rejection`, it is unknown whether Slurm accepted the job."""

    job_id: str = field(name="id", default="")
    cluster: str | None = None
    rejection: str = field(name="refused", default="")
    error: str = field(name="unknown", default="")


class SlurmScheduler:
    """Each method raises a SecdevError if the host is unreachable or the command fails."""

    def __init__(self, remote: RemoteHost) -> None:
        self.remote = remote

    def submit_job(self, submission: Message, *, may_resubmit: bool) -> SubmitResult:
        """After an earlier attempt, search the queue; run sbatch again only if `may_resubmit`."""
        response = self._run_action("submit", **submission, may_resubmit=may_resubmit)
        return decode_message(response, SubmitResult, "The result of sbatch")

    def read_queue(self, jobs: Sequence[Job], cluster: str | None) -> RowsByName:
        return self._read_rows("read_queue", jobs, cluster=cluster)

    def read_accounting(self, jobs: Sequence[Job], cluster: str | None) -> RowsByName:
        since, job_ids = min(job.submitted_at for job in jobs), [job.id for job in jobs]
        return self._read_rows("read_accounting", jobs, cluster=cluster, since=since, ids=job_ids)

    def send_signal(self, job: Job, targets: Sequence[str], signal_number: int) -> None:
        fields = {"name": job.slurm_name, "cluster": job.cluster, "targets": targets}
        self._run_action("send_signal", signal=signal_number, **fields)

    def cancel_targets(
        self, job: Job, targets: Sequence[str], *, withdraw: bool = False
    ) -> list[StatusFile]:
        """Cancel those `targets` that have the job's name, and return the job's status files.

        `withdraw` also prevents a submission with an unknown id from running.
        """
        response = self._run_action(
            "cancel",
            name=job.slurm_name,
            token=job.token,
            cluster=job.cluster,
            folder=job.control_directory,
            marks=job.status_directory,
            withdraw=withdraw,
            targets=targets,
        )
        return decode_message(response["status_files"], list[StatusFile], "A status file")

    def run_sinfo(self, arguments: Sequence[str]) -> str:
        return str(self._run_action("run_sinfo", arguments=arguments)["text"])

    def delete_control_directories(self, jobs: Sequence[Job]) -> None:
        self._run_action("delete_directories", directories=[job.control_directory for job in jobs])

    def _read_rows(self, action: str, jobs: Sequence[Job], **fields: object) -> RowsByName:
        rows_by_name: RowsByName = {job.slurm_name: [] for job in jobs}
        response = self._run_action(action, names=list(rows_by_name), **fields)
        for row in decode_message(response["rows"], list[SchedulerRow], "Slurm's output"):
            rows_by_name[row.name].append(row)
        return rows_by_name

    def _run_action(self, action: str, **fields: object) -> Message:
        """`fields` go on stdin, since a script may exceed the size limit of an argument."""
        remote = self.remote
        request = {"action": action, "setup": remote.host.setup, "directory": remote.paths.control}
        stdin = json.dumps(fields).encode()
        response = remote.call_program("job_slurm", request, stdin=stdin, timeout=_TIMEOUT_SECONDS)
        if "failed" in response:
            error_type = (
                AccountingUnavailableError if response.get("no_accounting") else SchedulerError
            )
            message = f"The Slurm command failed: {escape_controls(response['failed'])}"
            raise error_type(message, "Try again later.")
        return response

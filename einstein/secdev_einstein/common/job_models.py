"""The requests that the sandbox sends about cluster jobs, and the daemon's responses.

The encoded field names of `JobSummary`, `JobDetails` and `JobList` are also keys of `--json`.
"""

from collections.abc import Iterable
from typing import Annotated, ClassVar

from msgspec import Meta, Struct, field

from secdev.protocol.requests import RpcRequest

PAGE_SIZE = 2000  # jobs in one request or response, which must fit into one message
MAX_SCRIPT_BYTES = 1024**2
MAX_WAIT_SECONDS = 20  # of one WaitRequest


def format_ranges(indices: Iterable[str], max_range_count: int | None = None) -> str:
    """Format task indices as Slurm does, such as `0-3,7`."""
    spans: list[list[int]] = []
    for index in sorted(map(int, indices)):
        if spans and spans[-1][1] == index - 1:
            spans[-1][1] = index
        else:
            spans.append([index, index])
    ranges = [f"{first}-{last}" if first < last else str(first) for first, last in spans]
    shown_ranges = ranges[:max_range_count]
    return ",".join(shown_ranges) + ",..." * (len(shown_ranges) < len(ranges))


class JobMetadata(Struct, frozen=True, kw_only=True):
    """The daemon stores this for the guest, so that any later process can fetch the job."""

    command: str = ""
    code_state: list[tuple[str, str]] = field(name="code", default=[])  # fields of the log entry
    comment: str | None = None
    output_pattern: str | None = field(name="output", default=None)
    error_pattern: str | None = field(name="error", default=None)
    working_directory: str = field(name="start", default="")  # relative to the project
    submitted_ns: int = field(name="at", default=0)  # by the sandbox's clock
    user: str = ""


class TaskSummary(Struct, frozen=True, array_like=True):
    state: str
    is_final: bool
    exit_status: int | None
    elapsed_seconds: int
    node: str
    reason: str


class JobSummary(Struct, frozen=True):
    id: str  # Slurm's; empty until the submission is confirmed
    token: str
    name: str
    agent: str | None
    state: str
    submitted_at: float = field(name="submitted")
    ended_at: float | None = field(name="ended")
    is_fetched: bool = field(name="fetched")
    directory: str = field(name="folder")
    is_expired: bool = field(name="expired")
    partition: str
    resources: str
    core_count: int = field(name="cores")
    node_count: int = field(name="nodes")
    time_limit: int
    is_array: bool = field(name="array")
    state_counts: dict[str, int] = field(name="counts")
    reason: str
    is_blocked: bool = field(name="stuck")
    outcome: str | None
    exit_status: int | None = field(name="status")
    elapsed_seconds: float = field(name="seconds")
    cpu_seconds: float
    peak_memory: int
    requeue_count: int = field(name="requeues")
    core_hours: float

    @property
    def display_id(self) -> str:
        return self.id or self.token


class JobDetails(JobSummary, frozen=True):
    metadata: JobMetadata = field(name="note")
    has_error_log: bool = field(name="split_logs")
    dependency_tokens: list[str] = field(name="after")
    has_reused_id: bool = field(name="recycled")
    listing_task: str | None = field(name="sealed")  # the last task that recorded the outputs
    is_fully_fetched: bool
    # By task: its start and end, by the file server's clock.
    intervals: dict[str, tuple[float | None, float | None]]
    tasks: dict[str, TaskSummary]


class JobList(Struct, frozen=True, omit_defaults=True):
    jobs: list[JobSummary]
    last_error: str = field(name="trouble")
    queried_at: float | None = field(name="queried")  # when the queue was last read
    older_job_count: int | None = None  # of those that are not listed
    cursor: str | None = None  # requests the next page


class WaitResponse(JobList, frozen=True, kw_only=True):
    has_waited: bool = field(name="held")  # if not, the caller must sleep before it repeats


class CheckResponse(Struct, frozen=True):
    job: JobDetails | None  # if the token is already submitted
    dependency_tokens: list[str] = field(name="after", default=[])


class Usage(Struct, frozen=True):
    """The field names are those of the site's caps."""

    jobs: int  # queued or running; each task of an array is one
    gpus: int  # that could be in use at once
    core_hours: float  # used, plus the time limits of unfinished tasks


class CapsResponse(Struct, frozen=True):
    caps: dict[str, int | float | None]
    usage: Usage = field(name="use")
    allowed_partitions: tuple[str, ...] = field(name="open")


class SubmitRequest(RpcRequest, frozen=True, kw_only=True):
    """Idempotent for each token. The response is JobDetails, or `refused`: [message, hint]."""

    operation: ClassVar[str] = "jobs.submit"
    token: str
    options: dict[str, str]
    script: str
    working_directory: str = field(name="start", default="")
    arguments: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(name="export", default={})
    agent: str = ""
    metadata: JobMetadata = field(name="note", default_factory=JobMetadata)


class CheckRequest(SubmitRequest, frozen=True, kw_only=True):
    """Validate a submission before its files are uploaded."""

    operation: ClassVar[str] = "jobs.check"


class ListRequest(RpcRequest, frozen=True, kw_only=True):
    """List `job_ids`; without them, the unfetched jobs and the latest `recent_count` jobs."""

    operation: ClassVar[str] = "jobs.status"
    job_ids: Annotated[list[str], Meta(max_length=PAGE_SIZE)] = field(name="jobs", default=[])
    recent_count: int = field(name="recent", default=0)
    with_remote_outputs: bool = False  # also list fetched jobs that left outputs on the cluster
    refresh: bool = False
    await_status_files: bool = field(name="await_marks", default=False)
    cursor: str = ""


class DetailsRequest(RpcRequest, frozen=True, kw_only=True):
    operation: ClassVar[str] = "jobs.job"
    job_id: str = field(name="job")  # in every request, a token may stand for the id


class WaitRequest(RpcRequest, frozen=True, kw_only=True):
    """The daemon responds when a job has ended, its status changes, or `timeout` has passed."""

    operation: ClassVar[str] = "jobs.wait"
    job_ids: Annotated[list[str], Meta(max_length=PAGE_SIZE)] = field(name="jobs", default=[])
    timeout: int = field(name="seconds", default=MAX_WAIT_SECONDS)


class CancelRequest(RpcRequest, frozen=True, kw_only=True):
    """With `signal`, send that instead. The response has the count of `affected` tasks."""

    operation: ClassVar[str] = "jobs.cancel"
    job_id: str = field(name="job")
    task_ranges: str = field(name="tasks", default="")
    signal: str = ""


class SetFetchedRequest(RpcRequest, frozen=True, kw_only=True):
    operation: ClassVar[str] = "jobs.fetched"
    job_id: str = field(name="job")
    is_complete: bool = field(name="whole", default=False)  # no output remains on the cluster


class DirectorySessionRequest(RpcRequest, frozen=True, kw_only=True):
    """Start remote/job_directory.py, with read access to the job's logs if it is submitted."""

    operation: ClassVar[str] = "jobs.folder"
    token: str = field(name="job")


class PackagesSessionRequest(RpcRequest, frozen=True, kw_only=True):
    """Start remote/job_packages.py."""

    operation: ClassVar[str] = "jobs.packages"


class CapsRequest(RpcRequest, frozen=True, kw_only=True):
    operation: ClassVar[str] = "jobs.caps"


class SinfoRequest(RpcRequest, frozen=True, kw_only=True):
    """The response has sinfo's output as `text`."""

    operation: ClassVar[str] = "jobs.sinfo"
    arguments: list[str]
    partitions: str = ""


# By operation: the requests that need the site's cluster host.
CLUSTER_REQUEST_TYPES: dict[str, type[RpcRequest]] = {
    request_type.operation: request_type
    for request_type in (
        *(CheckRequest, SubmitRequest, ListRequest, DetailsRequest, WaitRequest, CancelRequest),
        *(SetFetchedRequest, DirectorySessionRequest, PackagesSessionRequest),
        *(CapsRequest, SinfoRequest),
    )
}

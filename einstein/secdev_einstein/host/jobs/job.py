"""The stored state of a job, and how status files and scheduler rows change it. No I/O.

A task's status file ends it if that names the cause. Otherwise the scheduler's state does, and
without either the task is lost. A failed query is no evidence, so it never reaches this module.
"""

import re
import time
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct, field

from secdev.common.rpc import Message
from secdev_einstein.common.job_models import JobMetadata
from secdev_einstein.host.jobs.resources import Resources, parse_array_indices, parse_slurm_time

TERMINAL_STATES = (
    *("COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "NODE_FAIL", "PREEMPTED"),
    *("BOOT_FAIL", "DEADLINE", "OUT_OF_MEMORY"),
)
# These need a second query: a requeue may follow, or the status file may not be visible yet.
_PROVISIONAL_STATES = ("PREEMPTED", "NODE_FAIL", "COMPLETED", "FAILED")
BAD_CONSTRAINTS = "BadConstraints"  # Slurm's reason if no node has the requested resources
_BLOCKING_REASONS = (
    *("JobHeld", "DependencyNeverSatisfied", "PartitionTimeLimit", "PartitionNodeLimit"),
    *("PartitionConfig", BAD_CONSTRAINTS, "InvalidQOS", "InvalidAccount"),
)
_HELD_STATES = ("SPECIAL_EXIT", "REQUEUE_HOLD", "RESV_DEL_HOLD")
_ACCOUNTING_ID_PATTERN = re.compile(r"(\d+)(?:_\[?(\d[\d,:%-]*)\]?)?")  # 7, 7_3 or 7_[4-9%2]


class StatusFile(Struct, frozen=True, kw_only=True):
    """What remote/job_run.py writes when a task begins or ends."""

    token: str
    job_id: str = field(name="id")
    task_index: str = field(name="task")
    attempt: int
    phase: str  # "begin" or "end"
    node: str
    mtime: float | None = None
    # Only in the phase "end":
    state: str | None = field(name="verdict", default=None)  # None if only Slurm knows the cause
    exit_status: int | None = field(name="exit", default=None)
    elapsed_seconds: float = field(name="seconds", default=0)
    cpu_seconds: float = field(name="cpu", default=0)
    peak_memory: int = field(name="memory", default=0)
    written_at: float = field(name="at", default=0)
    has_listed_outputs: bool = field(name="sealed", default=False)


class SchedulerRow(Struct, frozen=True, kw_only=True):
    """A line of squeue or sacct."""

    job_id: str = field(name="id")
    name: str
    state: str
    elapsed: str
    node: str
    task_index: str = field(name="task", default="")  # squeue only, like the next two
    partition: str = ""
    reason: str = "None"
    exit_code: str = field(name="exit", default="")  # sacct only: STATUS:SIGNAL


class Task(Struct, omit_defaults=True):
    state: str = "PENDING"  # Slurm's, or LOST; an unknown state counts as unfinished
    is_final: bool = field(name="final", default=False)
    reason: str = ""
    node: str = ""
    exit_status: int | None = field(name="exit", default=None)
    attempt: int = -1  # Slurm's restart count, once the task has started
    seconds_by_attempt: dict[str, float] = field(name="runs", default={})
    cpu_seconds: float = field(name="cpu", default=0)
    peak_memory: int = field(name="memory", default=0)
    started_at: float | None = field(name="began", default=None)  # by the daemon's clock
    status_read_at: float = field(name="heard", default=0)  # of its latest status file
    outputs_listed_at: float | None = field(name="sealed", default=None)  # by its node's clock
    begin_mtime: float | None = None  # of its first status file, by the file server's clock
    end_mtime: float | None = None  # of the status file that ended its last attempt
    provisional_state: str = field(name="suspected", default="")  # terminal, but reported once
    absent_since: float | None = field(name="absent", default=None)  # from the queue
    is_cancelling: bool = field(name="cancelling", default=False)

    @property
    def needs_confirmation(self) -> bool:
        """Whether the task appears to have ended, and the scheduler must report the cause."""
        has_ended = self.exit_status is not None or self.provisional_state or self.absent_since
        return not self.is_final and bool(has_ended)

    @property
    def is_blocked(self) -> bool:
        is_held = self.state in _HELD_STATES or self.reason.startswith(_BLOCKING_REASONS)
        return not self.is_final and is_held

    def set_final_state(self, state: str) -> None:
        self.state, self.is_final = state, True

    def apply_status_file(self, status: StatusFile, now: float) -> None:
        if status.attempt > self.attempt and not self.is_final:
            self.state, self.reason, self.provisional_state = "RUNNING", "", ""
            self.started_at = now
            self.exit_status = self.absent_since = self.end_mtime = None
        self.attempt = max(self.attempt, status.attempt)
        self.status_read_at = now
        if status.phase == "begin" and not status.attempt:
            self.begin_mtime = status.mtime
        if status.phase == "end":
            self.seconds_by_attempt[str(status.attempt)] = status.elapsed_seconds
        if status.attempt < self.attempt:
            return
        self.node = status.node
        if status.phase == "end":
            self.exit_status, self.end_mtime = status.exit_status, status.mtime
            self.cpu_seconds, self.peak_memory = status.cpu_seconds, status.peak_memory
            self.outputs_listed_at = status.written_at if status.has_listed_outputs else None
            if self.is_final:
                return
            if state := status.state or ("CANCELLED" if self.is_cancelling else ""):
                self.set_final_state(state)
            else:
                self.state = "COMPLETING"

    def apply_queue_row(self, row: SchedulerRow) -> None:
        self.absent_since = None
        self.reason = "" if row.reason == "None" else row.reason[:200]
        self.node = self.node or row.node
        self._record_elapsed_time(row)
        if row.state not in TERMINAL_STATES:
            if row.state not in ("RUNNING", "COMPLETING"):  # if it had ended, it was requeued
                self.exit_status = None
            self.state, self.provisional_state = row.state, ""
        elif (
            row.state == self.provisional_state
            or row.state not in _PROVISIONAL_STATES
            or self.reason == BAD_CONSTRAINTS
            or (self.exit_status is not None and row.state in ("COMPLETED", "FAILED"))
        ):
            self.set_final_state(row.state)
        else:
            self.provisional_state = row.state

    def record_absence(self, now: float) -> None:
        self.absent_since = self.absent_since or now
        if self.provisional_state or self.is_cancelling:
            self.set_final_state(self.provisional_state or "CANCELLED")

    def apply_accounting_row(self, row: SchedulerRow) -> None:
        """Accounting may lag, so only a terminal state counts."""
        state = row.state.partition(" ")[0]  # CANCELLED by 1000
        if state in TERMINAL_STATES:
            code, _, signal = row.exit_code.partition(":")
            if self.exit_status is None and state in ("COMPLETED", "FAILED") and code.isdigit():
                self.exit_status = int(code) or (0 if signal in ("", "0") else 128 + int(signal))
            self._record_elapsed_time(row)
            self.set_final_state("FAILED" if state == "COMPLETED" and self.exit_status else state)

    def _record_elapsed_time(self, row: SchedulerRow) -> None:
        if self.exit_status is None and (seconds := parse_slurm_time(row.elapsed)):
            self.seconds_by_attempt[str(max(self.attempt, 0))] = seconds


class Job(Struct, kw_only=True):
    token: str  # generated before the submission, so that the job can always be found again
    name: str
    slurm_name: str  # ends in the token
    agent: str | None
    resources: Resources
    directory: str = field(name="folder")  # in the agent's remote directory
    control_directory: str = field(name="control")  # holds the batch script and the logs
    status_directory: str = field(name="marks")
    has_error_log: bool = field(name="split_logs")
    submitted_at: float = field(name="submitted")
    metadata: JobMetadata = field(name="note")
    tasks: dict[str, Task]
    dependency_tokens: list[str] = field(name="after")
    # For remote/job_slurm.py, until the id is known.
    submission: Message | None = field(name="order", default=None)
    attempted_at: float = field(name="tried", default=0)  # the last submission with no clear result
    id: str = ""
    has_reused_id: bool = field(name="recycled", default=False)  # within this project
    cluster: str | None = None
    partition: str = ""
    submission_error: str = field(name="trouble", default="")
    ended_at: float | None = field(name="ended", default=None)
    notified_event: str = field(name="announced", default="")  # the last that the agent received
    is_fetched: bool = field(name="fetched", default=False)
    expires_at: float | None = field(name="expires", default=None)  # None if outputs remain remote
    deleted_scope: str = field(name="swept", default="")  # on the cluster: "copies" or "all"

    @property
    def is_expired(self) -> bool:
        """Whether its directory and logs may have been deleted."""
        return self.expires_at is not None and self.expires_at < time.time()

    @property
    def unfinished_tasks(self) -> list[Task]:
        return [task for task in self.tasks.values() if not task.is_final]

    @property
    def state(self) -> str:
        if unfinished_tasks := self.unfinished_tasks:
            states = Counter(task.state for task in unfinished_tasks)
            state = "RUNNING" if "RUNNING" in states else states.most_common(1)[0][0]
            return state if self.id else "SUBMITTING"
        states = Counter(task.state for task in self.tasks.values() if task.state != "COMPLETED")
        return states.most_common(1)[0][0] if states else "COMPLETED"

    @property
    def core_hours(self) -> float:
        """The usage so far, plus the full time limit for each task that may still run."""
        limit, seconds = self.resources.time_limit, 0.0
        for task in self.tasks.values():
            durations = task.seconds_by_attempt
            seconds += sum(durations.get(str(attempt), limit) for attempt in range(task.attempt))
            last_duration = durations.get(str(max(task.attempt, 0)), limit * (task.attempt >= 0))
            seconds += last_duration if task.is_final else limit
        return self.resources.core_count * seconds / 3600

    def set_id(self, job_id: str, cluster: str | None = None) -> None:
        self.id, self.cluster = self.id or job_id, self.cluster or cluster or None
        self.submission, self.submission_error = None, ""

    def apply_status_files(self, status_files: Iterable[StatusFile], now: float) -> None:
        for status in status_files:
            self.set_id(status.job_id)
            if task := self.tasks.get(status.task_index):
                task.apply_status_file(status, now)

    def apply_queue_rows(self, rows: Iterable[SchedulerRow], queried_at: float) -> None:
        """`rows` are all with this job's name. A status file read after `queried_at` wins."""
        rows_by_index = {
            row.task_index if self.resources.array_indices else "0": row
            for row in rows
            if row.job_id == self.id
        }
        # Array tasks that ended before Slurm split them off share one row.
        shared_row = next((row for key, row in rows_by_index.items() if not key.isdigit()), None)
        for index, task in self.tasks.items():
            if task.is_final or task.status_read_at > queried_at:
                continue
            if row := rows_by_index.get(index, shared_row):
                self.partition = row.partition
                task.apply_queue_row(row)
            else:
                task.record_absence(queried_at)

    def apply_accounting_rows(self, rows: Iterable[SchedulerRow]) -> None:
        for row in rows:
            match = _ACCOUNTING_ID_PATTERN.fullmatch(row.job_id)
            if match and match[1] == self.id:
                for index in parse_array_indices(match[2] or "0"):
                    if (task := self.tasks.get(index)) and task.absent_since and not task.is_final:
                        task.apply_accounting_row(row)

    def mark_lost_tasks(self, absent_before: float) -> None:
        for task in self.unfinished_tasks:
            if task.absent_since and task.absent_since < absent_before:
                task.set_final_state("LOST")

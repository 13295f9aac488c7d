"""The monitor's persistent state, which outlasts the sandbox."""

from datetime import datetime
from enum import StrEnum
from typing import Self

from msgspec import Struct, field

from secdev.common.errors import StoredDataError
from secdev.common.storage import RecordFormat, load_struct, save_struct
from secdev.guest.agents.adapter import Event, EventKind
from secdev.guest.monitor.classify import classify_error
from secdev.guest.monitor.messages import Action
from secdev.protocol.agents import paths

_DISTANT_RESET_SECONDS = 8 * 86400  # longer than a weekly window
_VERSION_2_FIELDS = {"partial_turn_count": 0, "has_output": False, "is_error_recognised": True}
_FORMAT = RecordFormat((lambda record: record | _VERSION_2_FIELDS,))


class Phase(StrEnum):
    """Whether the agent works, and if not, what stopped it."""

    NEW = "new"
    WORKING = "working"
    FINISHED = "finished"
    INTERRUPTED = "interrupted"  # by the user
    RESTARTED = "restarted"  # in the middle of a turn
    LIMITED = "limited"
    ERROR = "error"
    CONTEXT_FULL = "full"
    COMPACTED = "compacted"
    BLOCKED = "blocked"  # only the user can fix the error
    RETRY_REQUESTED = "helped"


_PHASE_BY_ACTION = {
    Action.WAIT: Phase.LIMITED,
    Action.PROBE: Phase.LIMITED,
    Action.COMPACT: Phase.CONTEXT_FULL,
    Action.NEEDS_USER: Phase.BLOCKED,
}


class MonitorState(Struct):
    run_id: str = field(name="run")
    # Passed on the command line, until the CLI has accepted it.
    initial_prompt: str | None = field(default=None, name="opening")
    conversation_id: str = field(default="", name="conversation")
    # The CLIs do not store a conversation that has had no prompt.
    is_resumable: bool = field(default=False, name="resumable")
    transcript_path: str = field(default="", name="transcript")
    transcript_offset: int = field(default=0, name="offset")

    phase: Phase = Phase.NEW
    phase_started_at: float = field(default=0, name="since")
    message: str = ""  # of the last failure
    is_error_recognised: bool = True
    resets_at: float | None = None
    windows: list[list[float]] = []  # each is [used_percent, resets_at]
    is_compacting: bool = field(default=False, name="compacting")
    # It was started attached, and the user has detached since.
    has_been_detached: bool = field(default=False, name="left_alone")

    turn_count: int = field(default=0, name="turns")
    turn_started_at: float = field(default=0, name="turn_began")
    tool_call_count: int = field(default=0, name="tool_calls")  # in this turn
    has_output: bool = False  # from the model, in this turn

    # Counts of consecutive occurrences.
    no_progress_count: int = field(default=0, name="barren_turns")
    failure_count: int = field(default=0, name="failures")  # with no model output in between
    partial_turn_count: int = 0  # turns that failed after model output, with no progress
    overflow_count: int = field(default=0, name="overflows")
    crash_count: int = field(default=0, name="crashes")
    unaccepted_count: int = field(default=0, name="untaken")  # prompts that the CLI ignored
    unaccepted_at: float = field(default=0, name="untaken_at")

    prompt_count: int = field(default=0, name="prompts")
    # Pasted into the input box, and not yet seen in the transcript.
    pending_prompt: str = field(default="", name="typed")
    pending_notice_serial: int = field(default=0, name="typed_notice")
    delivered_notice_serial: int = field(default=0, name="heard")
    # The kind of the current error, once the user has been alerted to it.
    reported_error: str = field(default="", name="alarm")
    resumed_at: float = 0

    @classmethod
    def load(cls, name: str) -> Self:
        path = paths.get_agent_directory(name) / paths.STATE_FILE
        if state := load_struct(path, cls, _FORMAT):
            return state
        raise StoredDataError(f"{path} is missing.", "Start a new conversation with --prompt.")

    def save(self, name: str) -> None:
        save_struct(paths.get_agent_directory(name) / paths.STATE_FILE, self, _FORMAT)

    def enter_phase(self, phase: Phase, now: float) -> None:
        if phase == Phase.WORKING and self.phase != phase:
            self.turn_started_at, self.tool_call_count, self.has_output = now, 0, False
        self.phase, self.phase_started_at = phase, now

    def apply_event(self, event: Event, timestamp: float, cli: str) -> None:
        is_working = self.phase == Phase.WORKING
        match event.kind:
            case EventKind.TURN_STARTED:
                self.enter_phase(Phase.WORKING, timestamp)
            case EventKind.PROMPT:
                self._apply_prompt(event.text, timestamp)
            case EventKind.MODEL_TEXT | EventKind.TOOL_CALL:
                self.enter_phase(Phase.WORKING, timestamp)
                self.tool_call_count += event.kind == EventKind.TOOL_CALL
                self.has_output = True
                self.failure_count = self.overflow_count = 0
                self.is_compacting, self.reported_error = False, ""
            case EventKind.FINISHED if is_working:
                self.enter_phase(Phase.FINISHED, timestamp)
                self.turn_count += 1
                self.crash_count = self.partial_turn_count = 0
            case EventKind.INTERRUPTED if is_working:
                self.enter_phase(Phase.INTERRUPTED, timestamp)
                self.is_compacting = False
            case EventKind.COMPACTED if self.is_compacting or self.phase == Phase.CONTEXT_FULL:
                self.enter_phase(Phase.COMPACTED, timestamp)
                self.is_compacting = False
            case EventKind.FAILED:
                self._apply_failure(event, timestamp, cli)
            case EventKind.USAGE:
                self.windows = [
                    [window.used_percent, window.resets_at or 0] for window in event.windows
                ]

    def _apply_prompt(self, text: str, timestamp: float) -> None:
        self.enter_phase(Phase.WORKING, timestamp)
        self.initial_prompt, self.is_resumable = None, True
        self.is_compacting, self.unaccepted_count = False, 0
        prompt_number = self.pending_prompt.partition("]")[0] + "]"
        is_pending_prompt = self.pending_prompt and prompt_number in text
        if not is_pending_prompt or self.pending_notice_serial > self.delivered_notice_serial:
            self.no_progress_count = 0  # the prompt has new input
        if is_pending_prompt:
            serial = max(self.delivered_notice_serial, self.pending_notice_serial)
            self.delivered_notice_serial, self.pending_prompt = serial, ""

    def _apply_failure(self, event: Event, timestamp: float, cli: str) -> None:
        """The text distinguishes errors of one class; the class covers unrecognised text."""
        local_time = datetime.fromtimestamp(timestamp).astimezone()
        action, reported_reset = classify_error(event.text, cli, local_time) or (None, None)
        is_overflow = event.action == Action.COMPACT and not self.is_compacting
        if (
            action not in (*_PHASE_BY_ACTION, Action.RETRY)
            or event.action == Action.NEEDS_USER
            or (is_overflow and action == Action.RETRY)
        ):
            action = Action(event.action) if event.action else None
        self.is_error_recognised = action is not None
        phase = _PHASE_BY_ACTION.get(action or Action.RETRY, Phase.ERROR)
        if event.resets_at:
            phase = Phase.LIMITED
        if self.is_compacting and phase != Phase.CONTEXT_FULL and self.is_error_recognised:
            self.overflow_count = 0  # compaction failed for a reason other than the context size
        if self.has_output and phase in (Phase.ERROR, Phase.CONTEXT_FULL):
            self.partial_turn_count += 1
        self.has_output = False
        self.enter_phase(phase, timestamp)
        self.message, self.is_compacting = " ".join(event.text.split())[:300], False
        self.failure_count += phase != Phase.CONTEXT_FULL
        self.overflow_count += phase == Phase.CONTEXT_FULL
        self.resets_at = event.resets_at or self._refine_reset_time(
            reported_reset.timestamp() if reported_reset else None, timestamp
        )

    def _refine_reset_time(self, reported_reset: float | None, timestamp: float) -> float | None:
        """Messages omit the seconds of a reset time, so take them from `self.windows`."""
        if reported_reset is None:
            exhausted = (reset for used, reset in self.windows if used >= 100 and reset > timestamp)
            return max(exhausted, default=None)
        matching = (reset for _, reset in self.windows if 0 <= reset - reported_reset < 60)
        return max(
            matching, default=reported_reset + 60 if reported_reset % 60 == 0 else reported_reset
        )

    def has_distant_reset(self) -> bool:
        """Return whether the agent waits for a limit that the user should raise instead."""
        wait_seconds = (self.resets_at or 0) - self.phase_started_at
        return self.phase == Phase.LIMITED and wait_seconds > _DISTANT_RESET_SECONDS

    def record_progress(self, has_progress: bool) -> None:
        """Update the no-progress counts for the turn that has just ended."""
        if has_progress:
            self.no_progress_count = self.partial_turn_count = 0
        elif self.phase in (Phase.FINISHED, Phase.INTERRUPTED):
            self.no_progress_count += 1

    def record_unaccepted_input(self, now: float) -> None:
        self.unaccepted_count += 1
        self.unaccepted_at = now

    def record_process_exit(self, now: float) -> None:
        """A wait for a reset or for the user continues in the next CLI process."""
        if self.phase == Phase.WORKING:
            self.enter_phase(Phase.CONTEXT_FULL if self.is_compacting else Phase.RESTARTED, now)
        self.pending_prompt, self.is_compacting = "", False

    def reset_retries(self, now: float) -> None:
        """Called when the user resumes the agent."""
        self.no_progress_count = self.failure_count = self.overflow_count = 0
        self.crash_count = self.unaccepted_count = self.partial_turn_count = 0
        self.reported_error = ""
        if self.phase in (Phase.BLOCKED, Phase.ERROR) or self.has_distant_reset():
            self.enter_phase(Phase.RETRY_REQUESTED, now)

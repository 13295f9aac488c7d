"""The monitor's decisions, as a pure function of config, state and inputs."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from secdev.common.text import abbreviate_list, format_count
from secdev.guest.monitor import prompts
from secdev.guest.monitor.state import MonitorState, Phase
from secdev.protocol.agents.agent_config import AgentConfig, Contract
from secdev.protocol.agents.notices import Notice
from secdev.protocol.agents.states import EXIT_REASON_PREFIX, SIGNAL_REASON_PREFIX, AgentState

# Delays in seconds after the first, second, ... consecutive occurrence. The last one repeats.
CRASH_DELAYS = (0, 5, 30, 120, 600)  # then the user is alerted
NO_PROGRESS_DELAYS = (2, 10, 60, 300, 900, 1800)  # indexed from zero; then the user is alerted
ERROR_DELAYS = (5, 15, 60, 120, 300, 600, 900)
PROBE_DELAYS = (15, 30, 60, 120, 300, 600, 900)
UNACCEPTED_PROMPT_DELAYS = (5, 30, 300, 900)
ERRORS_BEFORE_ALERT = 8
UNRECOGNISED_ERRORS_BEFORE_ALERT = 3
MAX_CONSECUTIVE_ERRORS = 300  # about three days, so that a run outlasts a weekend's outage
MAX_PARTIAL_TURNS = 8  # each retry costs tokens, and --max-turns counts only finished turns
ATTACHED_ALERT_DELAY_SECONDS = 60  # lets a user at the terminal react first
PROBES_BEFORE_ALERT = 28  # longer than a five-hour window
RESETS_BEFORE_BACKOFF = 3  # a server can announce a reset a few seconds ahead indefinitely
UNACCEPTED_PROMPTS_BEFORE_ALERT = 3
RESET_MARGIN_SECONDS = 2  # for clock skew; Claude Code's own wait adds 30 s or more
MIN_PROMPT_DELAY_SECONDS = 2  # a CLI may be starting, or may continue by itself
JOB_CHECK_INTERVAL_SECONDS = 1800  # a job may be a server, which never ends


class Step(StrEnum):
    NONE = "none"
    PROMPT = "prompt"
    LAUNCH = "launch"
    NEW_CONVERSATION = "start afresh"
    END = "end"


class CliExit(NamedTuple):
    at: float
    status: int | None  # 128 + N for signal N; None if tmux has exited too
    is_by_user: bool
    screen_tail: str


class MonitorInputs(NamedTuple):
    now: float
    contract: Contract
    is_monitored: bool = True
    is_metered: bool = False
    cli_exit: CliExit | None = None
    runnable_since: float = 0  # the time of the last launch, unpause or end of a wait
    wait_reasons: Sequence[str] = ()  # waits that always end: replies, resets, cluster jobs
    jobs: Sequence[str] = ()
    notices: Sequence[Notice] = ()


class Decision(NamedTuple):
    state: AgentState
    reason: str = ""
    step: Step = Step.NONE
    due_at: float = 0
    text: str = ""
    notice_serial: int = 0  # the serial of the last notice in `text`


_RECOVERY_PROMPTS = {
    Phase.LIMITED: prompts.AFTER_RESET,
    Phase.ERROR: prompts.AFTER_ERROR,
    Phase.RESTARTED: prompts.AFTER_RESTART,
    Phase.COMPACTED: prompts.AFTER_COMPACTION,
    Phase.BLOCKED: prompts.AFTER_REFUSAL,
    Phase.RETRY_REQUESTED: prompts.AFTER_USER_RETRY,
    Phase.CONTEXT_FULL: prompts.COMPACT,
}
_IDLE_REASONS = {
    Phase.NEW: "it has had no prompt",
    Phase.FINISHED: "it ended its turn",
    Phase.INTERRUPTED: "it was interrupted",
    Phase.RESTARTED: "it was restarted in the middle of a turn",
    Phase.COMPACTED: "its context was compacted",
    Phase.RETRY_REQUESTED: "the user asked for another try",
    Phase.CONTEXT_FULL: "its context is full",
}


def decide_next_step(config: AgentConfig, state: MonitorState, inputs: MonitorInputs) -> Decision:
    if reason := _get_end_reason(config, state, inputs):
        return Decision(AgentState.ENDED, reason, Step.END)
    if config.paused:
        return Decision(AgentState.PAUSED, "until `secdev resume`")
    if inputs.cli_exit:
        return _decide_after_crash(state, inputs.cli_exit)
    if not inputs.is_monitored:
        return Decision(AgentState.UNMONITORED, "this CLI has no monitoring")
    if state.phase == Phase.WORKING:
        return Decision(AgentState.WORKING)
    if state.phase == Phase.NEW and state.initial_prompt:
        return Decision(AgentState.STARTING)
    if state.phase == Phase.BLOCKED and not inputs.notices:  # a notice may report a fix
        return Decision(AgentState.NEEDS_USER, state.message)
    decision = _decide_between_turns(config, state, inputs)
    if decision.step == Step.NONE:
        return decision
    due_at = max(decision.due_at, inputs.runnable_since + MIN_PROMPT_DELAY_SECONDS)
    if state.unaccepted_count:
        delay = _get_delay(UNACCEPTED_PROMPT_DELAYS, state.unaccepted_count)
        due_at = max(due_at, state.unaccepted_at + delay)
    if state.unaccepted_count >= UNACCEPTED_PROMPTS_BEFORE_ALERT:
        decision = decision._replace(state=AgentState.NEEDS_USER, reason="it does not take prompts")
    return decision._replace(due_at=due_at)


def _get_end_reason(config: AgentConfig, state: MonitorState, inputs: MonitorInputs) -> str | None:
    if config.until and inputs.now >= config.until:
        return "its time was up (--until)"
    if config.max_turns and state.turn_count >= config.max_turns:
        return f"it had its {format_count(config.max_turns, 'turn')} (--max-turns)"
    if cli_exit := inputs.cli_exit:
        if cli_exit.is_by_user and cli_exit.status in (0, 130):
            return "you left it"
        failed_to_start = state.phase == Phase.NEW and 0 < (cli_exit.status or 0) < 128
        if failed_to_start or not inputs.is_monitored:
            return f"{_describe_exit(cli_exit)}: {cli_exit.screen_tail}".rstrip(": ")
    return config.ending


def _describe_exit(cli_exit: CliExit) -> str:
    if cli_exit.status is None:
        return "its terminal was killed"
    if cli_exit.status > 128:
        return f"{SIGNAL_REASON_PREFIX} by signal {cli_exit.status - 128}"
    return f"{EXIT_REASON_PREFIX} with status {cli_exit.status}"


def _decide_after_crash(state: MonitorState, cli_exit: CliExit) -> Decision:
    if state.crash_count > len(CRASH_DELAYS):
        reason = f"it crashed {state.crash_count} times in a row: {cli_exit.screen_tail}"
        return Decision(AgentState.NEEDS_USER, reason)
    due_at = cli_exit.at + _get_delay(CRASH_DELAYS, state.crash_count)
    return Decision(AgentState.STARTING, _describe_exit(cli_exit), Step.LAUNCH, due_at)


def _decide_between_turns(
    config: AgentConfig, state: MonitorState, inputs: MonitorInputs
) -> Decision:
    phase = state.phase
    is_turn_incomplete = phase in _RECOVERY_PROMPTS
    decision = _decide_by_phase(state)
    earliest_due_at = state.phase_started_at + MIN_PROMPT_DELAY_SECONDS
    decision = decision._replace(due_at=max(decision.due_at, earliest_due_at))
    is_unattended = inputs.contract == Contract.UNATTENDED
    is_detached = config.detached or state.has_been_detached
    if is_unattended and is_detached and inputs.is_metered and not config.is_bounded:
        reason = "its account counts as metered; bound the run: secdev resume --until TIME"
        return Decision(AgentState.NEEDS_USER, reason)
    if inputs.notices and phase != Phase.CONTEXT_FULL:
        recovery = "" if inputs.contract == Contract.GUIDED else _RECOVERY_PROMPTS.get(phase, "")
        return _add_notices(decision, inputs.notices, recovery)
    if not is_turn_incomplete and inputs.wait_reasons:
        return Decision(AgentState.WAITING, f"for {_format_list(inputs.wait_reasons)}")
    if not is_turn_incomplete and inputs.jobs:
        due_at = state.phase_started_at + JOB_CHECK_INTERVAL_SECONDS
        decision = Decision(AgentState.WAITING, f"for {_format_list(inputs.jobs)}", due_at=due_at)
    # Without a contract, an incomplete turn is continued, but no new turn is started.
    may_prompt = is_unattended or (inputs.contract == Contract.NONE and is_turn_incomplete)
    if not (may_prompt and is_detached):
        return _decide_without_prompt(decision, state, inputs, is_detached)
    if retry_limit_reason := _get_retry_limit_reason(state):
        return Decision(AgentState.NEEDS_USER, retry_limit_reason)
    if phase == Phase.CONTEXT_FULL and state.overflow_count > 2:
        return Decision(AgentState.NEEDS_USER, "even a new conversation overflows its context")
    if phase == Phase.CONTEXT_FULL and state.overflow_count > 1:
        return decision._replace(step=Step.NEW_CONVERSATION, reason="compacting made no room")
    if is_turn_incomplete:
        return decision._replace(step=Step.PROMPT, text=_RECOVERY_PROMPTS[phase])
    if inputs.jobs:
        text = prompts.CHECK_JOBS.format(jobs=_format_list(inputs.jobs))
        return decision._replace(step=Step.PROMPT, text=text)
    return _decide_next_turn(state, decision)


def _get_retry_limit_reason(state: MonitorState) -> str | None:
    turn_count = state.partial_turn_count
    if state.phase in (Phase.ERROR, Phase.CONTEXT_FULL) and turn_count >= MAX_PARTIAL_TURNS:
        return f"retries stopped after {turn_count} failed turns without progress: {state.message}"
    if state.phase == Phase.ERROR and state.failure_count >= MAX_CONSECUTIVE_ERRORS:
        return f"retries stopped after {state.failure_count} failed requests: {state.message}"
    return None


def _decide_at_limit(state: MonitorState) -> Decision:
    is_persistent = state.failure_count >= PROBES_BEFORE_ALERT
    agent_state = AgentState.NEEDS_USER if is_persistent else AgentState.LIMITED
    probe_due_at = state.phase_started_at + _get_delay(PROBE_DELAYS, state.failure_count)
    # At the first failure, a reset that has only just passed still counts.
    tolerance = 0 if state.failure_count > 1 else RESET_MARGIN_SECONDS
    if not state.resets_at or state.resets_at <= state.phase_started_at - tolerance:
        reason = f"blocked with no reset ahead: {state.message}"
        return Decision(agent_state, reason, due_at=probe_due_at)
    due_at = state.resets_at + RESET_MARGIN_SECONDS
    if state.has_distant_reset():
        agent_state = AgentState.NEEDS_USER
    if state.failure_count > RESETS_BEFORE_BACKOFF:
        due_at = max(due_at, probe_due_at)
    reason = "the usage limit persists: " * (agent_state == AgentState.NEEDS_USER) + state.message
    return Decision(agent_state, reason, due_at=due_at)


def _decide_by_phase(state: MonitorState) -> Decision:
    """Return the state of an agent between turns and, after a failure, its retry time."""
    if state.phase == Phase.LIMITED:
        return _decide_at_limit(state)
    if state.phase == Phase.ERROR:
        threshold, label = ERRORS_BEFORE_ALERT, "a request failed"
        if not state.is_error_recognised:
            threshold, label = UNRECOGNISED_ERRORS_BEFORE_ALERT, "unrecognised error"
        agent_state = AgentState.NEEDS_USER if state.failure_count >= threshold else AgentState.IDLE
        attempt_count = max(state.failure_count, state.partial_turn_count)
        due_at = state.phase_started_at + _get_delay(ERROR_DELAYS, attempt_count)
        return Decision(agent_state, f"{label}: {state.message}", due_at=due_at)
    if state.phase == Phase.BLOCKED:
        return Decision(AgentState.NEEDS_USER, state.message)
    return Decision(AgentState.IDLE, _IDLE_REASONS[state.phase])


def _decide_without_prompt(
    decision: Decision, state: MonitorState, inputs: MonitorInputs, is_detached: bool
) -> Decision:
    has_failed = state.phase in (Phase.ERROR, Phase.CONTEXT_FULL) or (
        state.phase == Phase.LIMITED and not state.resets_at
    )
    is_alert_due = inputs.now >= state.phase_started_at + ATTACHED_ALERT_DELAY_SECONDS
    if has_failed and (is_detached or is_alert_due):
        reason = f"its turn failed and is not retried: {state.message}"
        return Decision(AgentState.NEEDS_USER, reason)
    if state.phase == Phase.LIMITED and state.resets_at and inputs.now >= decision.due_at:
        decision = Decision(AgentState.IDLE, "its limit has reset")
    if inputs.contract == Contract.GUIDED and decision.state == AgentState.IDLE:
        return Decision(AgentState.IDLE, f"{decision.reason}; under this contract, you prompt it")
    return decision._replace(due_at=0)


def _decide_next_turn(state: MonitorState, decision: Decision) -> Decision:
    turn_count = state.no_progress_count
    if turn_count >= len(NO_PROGRESS_DELAYS):
        return Decision(AgentState.NEEDS_USER, f"its last {turn_count} turns achieved nothing")
    suffix = f" and achieved nothing ({turn_count} in a row)" if turn_count else ""
    return decision._replace(
        reason=decision.reason + suffix,
        step=Step.PROMPT,
        due_at=state.phase_started_at + NO_PROGRESS_DELAYS[turn_count],
        text=prompts.BEGIN if state.phase == Phase.NEW else prompts.CONTINUE,
    )


def _add_notices(decision: Decision, notices: Sequence[Notice], recovery: str) -> Decision:
    """Add as many `notices` as fit into one prompt. The others stay queued."""
    max_length, last_serial = prompts.MAX_LENGTH - len(recovery) - 20, 0
    texts: list[str] = []
    for notice in notices:
        text = " ".join(notice.text.split())[:max_length]
        if text not in texts:
            if len(" ".join([*texts, text])) > max_length:
                break
            texts.append(text)
        last_serial = notice.serial
    if decision.state == AgentState.IDLE:
        decision = decision._replace(reason="there is news for it")
    return decision._replace(
        step=Step.PROMPT, text=" ".join([*texts, recovery]).strip(), notice_serial=last_serial
    )


def _format_list(items: Sequence[str]) -> str:
    return abbreviate_list(list(dict.fromkeys(item[:80] for item in items)), 3)


def _get_delay(delays: Sequence[int], count: int) -> int:
    return delays[min(max(count, 1), len(delays)) - 1]

"""The monitor's decisions, from a history of events."""

import os
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev.guest.agents import get_adapter
from secdev.guest.agents.adapter import Event, EventKind
from secdev.guest.monitor import prompts, publisher, rules
from secdev.guest.monitor.probes import has_made_progress
from secdev.guest.monitor.rules import CliExit, MonitorInputs
from secdev.guest.monitor.state import MonitorState
from secdev.protocol.agents import paths
from secdev.protocol.agents.agent_config import AgentConfig, Contract
from secdev.protocol.agents.notices import Notice
from secdev.protocol.agents.usage_limits import UsageWindow

NOW = datetime(2027, 6, 9, 10, tzinfo=UTC).timestamp()
PROMPT, FINISHED, TOOL_CALL = (
    Event(EventKind.PROMPT, "Work"),
    Event(EventKind.FINISHED),
    Event(EventKind.TOOL_CALL, "ls"),
)
LIMIT = Event(EventKind.FAILED, "You've hit your limit · resets 11am (UTC)", "probe", NOW + 3617)
OVERLOADED = Event(EventKind.FAILED, "API Error: 529 Overloaded")
CONTEXT_FULL = Event(EventKind.FAILED, "Prompt is too long", "compact")
EXPIRED = Event(EventKind.FAILED, "Login expired · Please run /login", "needs_human")
KILLED = CliExit(NOW, 137, is_by_user=False, screen_tail="")


def apply_events(*events, state=None, timestamp=NOW):
    state = state or MonitorState("run")
    for event in events:
        state.apply_event(event, timestamp, "claude")
    return state


def get_decision(state, contract=Contract.UNATTENDED, config=(), now=NOW, **inputs):
    config = AgentConfig(**{"name": "ada", "cli": "claude", "detached": True, **dict(config)})
    return rules.decide_next_step(config, state, MonitorInputs(now, contract, **inputs))


def test_one_continuation_is_due_right_after_the_reset():
    state = apply_events(PROMPT, LIMIT)
    decision = get_decision(state)
    assert (decision.state, decision.text) == ("waiting for a reset", prompts.AFTER_RESET)
    assert 0 < decision.due_at - (NOW + 3617) < 5
    assert (
        get_decision(apply_events(Event(EventKind.TURN_STARTED), state=state)).step == "none"
    )  # by its own wait


def test_probes_of_a_persistent_limit_back_off():
    state, delays = apply_events(PROMPT, LIMIT), []
    now = get_decision(state).due_at
    for _ in range(9):
        due_at = get_decision(apply_events(PROMPT, LIMIT, state=state, timestamp=now)).due_at
        delays.append(due_at - now)
        now = due_at
    assert delays == [30, 60, 120, 300, 600, 900, 900, 900, 900]
    later = LIMIT._replace(resets_at=now + 5000)
    assert (
        get_decision(apply_events(PROMPT, later, state=state, timestamp=now)).due_at == now + 5002
    )


@pytest.mark.parametrize(
    ("text", "windows", "reset"),
    [
        (
            "You've hit your limit · resets 11am (UTC)",
            [(99, NOW + 3641), (5, NOW + 9e4)],
            NOW + 3641,
        ),
        ("You've hit your limit · resets 11am (UTC)", [(99, NOW + 99)], NOW + 3660),
        ("You've hit your usage limit.", [(100, NOW + 500), (100, NOW + 9e4)], NOW + 9e4),
        ("Words of a later version", [(100, NOW - 5)], None),
    ],
)
def test_the_windows_give_the_seconds_that_a_message_lacks(text, windows, reset):
    usage_event = Event(
        EventKind.USAGE, windows=tuple(UsageWindow(300, *values) for values in windows)
    )
    state = apply_events(PROMPT, usage_event, Event(EventKind.FAILED, text, "probe"))
    assert (state.phase, state.resets_at) == ("limited", reset)


def test_the_text_distinguishes_throttling_and_billing_errors_from_a_limit():
    throttle = Event(
        EventKind.FAILED, "API Error: Server is temporarily limiting requests", "probe"
    )
    assert get_decision(apply_events(PROMPT, throttle)).text == prompts.AFTER_ERROR
    billing_error = Event(EventKind.FAILED, "Quota exceeded. Check your billing details.", "probe")
    assert get_decision(apply_events(PROMPT, billing_error))[::2] == ("needs a human", "none", "")


def test_a_long_outage_alerts_the_user_and_is_still_retried():
    assert get_decision(apply_events(PROMPT, OVERLOADED))[::2] == (
        "idle",
        "prompt",
        prompts.AFTER_ERROR,
    )
    decision = get_decision(apply_events(*[PROMPT, OVERLOADED] * 8))
    assert (decision.state, decision.step, decision.due_at) == (
        "needs a human",
        "prompt",
        NOW + 900,
    )


def test_an_unrecognised_error_is_reported_early_and_still_retried():
    failure = Event(EventKind.FAILED, "API Error: 400 Shard 7 is sealed")
    assert get_decision(apply_events(*[PROMPT, failure] * 2)).state == "idle"
    decision = get_decision(apply_events(*[PROMPT, failure] * 3))
    assert decision[:3] == ("needs a human", f"unrecognised error: {failure.text}", "prompt")


def test_retries_of_a_permanent_error_stop_until_the_user_resumes():
    state = apply_events(*[PROMPT, OVERLOADED] * (rules.MAX_CONSECUTIVE_ERRORS - 1))
    assert get_decision(state).step == "prompt"
    assert get_decision(apply_events(PROMPT, OVERLOADED, state=state))[::2] == (
        "needs a human",
        "none",
        "",
    )
    state.reset_retries(NOW)
    assert get_decision(state).text == prompts.AFTER_USER_RETRY


@pytest.mark.parametrize("failure", [OVERLOADED, CONTEXT_FULL])
def test_model_output_before_each_failure_does_not_allow_endless_retries(failure):
    state = apply_events(*[PROMPT, TOOL_CALL, failure] * 7)
    assert get_decision(state).step == "prompt"
    assert get_decision(apply_events(PROMPT, TOOL_CALL, failure, state=state))[::2] == (
        "needs a human",
        "none",
        "",
    )
    state.record_progress(True)
    assert get_decision(state).step == "prompt"


def test_failures_after_model_output_back_off():
    delays = [
        get_decision(apply_events(*[PROMPT, TOOL_CALL, OVERLOADED] * count)).due_at - NOW
        for count in (1, 2, 3)
    ]
    assert delays == [5, 15, 60]


def test_repeated_interruptions_count_as_turns_without_progress():
    state = MonitorState("run")
    for _ in rules.NO_PROGRESS_DELAYS:
        assert get_decision(state).step == "prompt"
        apply_events(
            Event(EventKind.TURN_STARTED), Event(EventKind.INTERRUPTED), state=state
        ).record_progress(False)
    assert get_decision(state).state == "needs a human"


@pytest.mark.parametrize(
    "failure", [OVERLOADED, CONTEXT_FULL, Event(EventKind.FAILED, "Novel text", "probe")]
)
def test_a_failure_that_the_monitor_may_not_retry_is_reported(failure):
    state, attached = apply_events(PROMPT, failure), {"detached": False}
    assert get_decision(state, Contract.GUIDED)[::2] == ("needs a human", "none", "")
    assert get_decision(state, config=attached).state != "needs a human"
    assert get_decision(state, config=attached, now=NOW + 60)[::2] == ("needs a human", "none", "")


def test_a_reset_weeks_away_is_reported_and_resume_retries_at_once():
    state = apply_events(PROMPT, LIMIT._replace(resets_at=NOW + 7 * 86400))
    state.reset_retries(NOW)
    assert get_decision(state).state == "waiting for a reset"
    state = apply_events(PROMPT, LIMIT._replace(resets_at=NOW + 20 * 86400))
    assert (get_decision(state).state, get_decision(state).due_at) == (
        "needs a human",
        NOW + 20 * 86400 + 2,
    )
    state.reset_retries(NOW)
    assert get_decision(state).due_at == NOW + rules.MIN_PROMPT_DELAY_SECONDS


def test_a_reset_that_keeps_moving_backs_off_and_is_reported():
    decision = get_decision(apply_events(*[PROMPT, LIMIT._replace(resets_at=NOW + 5)] * 28))
    assert (decision.state, decision.due_at) == ("needs a human", NOW + 900)


def test_an_outage_during_compaction_does_not_discard_the_conversation():
    state = apply_events(PROMPT, CONTEXT_FULL)
    state.is_compacting = True
    outage = Event(EventKind.FAILED, f"Error during compaction: {OVERLOADED.text}")
    assert get_decision(apply_events(outage, state=state)).text == prompts.AFTER_ERROR
    assert get_decision(apply_events(PROMPT, CONTEXT_FULL, state=state)).text == "/compact"


def test_an_expired_login_waits_for_the_user():
    state = apply_events(PROMPT, EXPIRED)
    assert get_decision(state, now=NOW + 1e6).step == "none"
    assert get_decision(state, notices=[Notice(1, "A reply.")]).text.startswith("A reply.")
    state.reset_retries(NOW)
    assert get_decision(state).text == prompts.AFTER_USER_RETRY


def test_the_user_is_alerted_once_per_error_kind_until_the_model_responds(tmp_path, monkeypatch):
    alerts, state = [], MonitorState("run")
    monkeypatch.setattr(paths, "get_agent_directory", lambda _: tmp_path)
    monkeypatch.setattr(publisher, "send_request", lambda request, **_: alerts.append(request.text))
    status_publisher = publisher.StatusPublisher("ada", get_adapter("claude"))
    outage = [Event(EventKind.FAILED, f"API Error: 500 (request {number})") for number in range(12)]
    for event in [*outage, EXPIRED, EXPIRED, TOOL_CALL, EXPIRED]:
        status_publisher.publish_status(
            get_decision(apply_events(PROMPT, event, state=state)),
            AgentConfig("ada", "claude"),
            state,
        )
    assert ["Login expired" in text for text in alerts] == [False, True, True]


def test_overflows_cause_compaction_then_a_new_conversation_then_an_alert():
    assert get_decision(apply_events(PROMPT, CONTEXT_FULL)).text == "/compact"
    assert (
        get_decision(apply_events(PROMPT, CONTEXT_FULL, Event(EventKind.COMPACTED))).text
        == prompts.AFTER_COMPACTION
    )
    assert get_decision(apply_events(PROMPT, CONTEXT_FULL, CONTEXT_FULL)).step == "start afresh"
    state = apply_events(PROMPT, CONTEXT_FULL, CONTEXT_FULL, PROMPT, CONTEXT_FULL)
    assert get_decision(state).state == "needs a human"
    state.reset_retries(NOW)
    assert get_decision(state).text == "/compact"
    assert (
        get_decision(apply_events(PROMPT, TOOL_CALL, Event(EventKind.COMPACTED))).state == "working"
    )


def test_a_limit_during_compaction_does_not_discard_the_conversation():
    state = apply_events(PROMPT, CONTEXT_FULL)
    state.is_compacting = True
    assert get_decision(apply_events(LIMIT, PROMPT, CONTEXT_FULL, state=state)).text == "/compact"


def test_turns_without_progress_back_off_and_then_alert_the_user():
    state, delays = apply_events(PROMPT, FINISHED), []
    for state.no_progress_count in range(6):
        delays.append(get_decision(state).due_at - NOW)
    assert delays == [2, 10, 60, 300, 900, 1800]
    state.no_progress_count = 6
    assert get_decision(state)[::2] == ("needs a human", "none", "")
    assert get_decision(state, notices=[Notice(1, "A reply.")]).text == "A reply."
    assert get_decision(apply_events(PROMPT, FINISHED, state=state)).step == "prompt"


def test_has_made_progress(tmp_path):
    now = time.time()
    (tmp_path / "code").mkdir()
    (tmp_path / "code/fit.py").touch()
    for path in (tmp_path / "code", tmp_path / "code/fit.py"):
        os.utime(path, (now - 999, now - 999))
    (tmp_path / "LOG.md").touch()
    short_turn, long_turn = (
        apply_events(
            FINISHED, state=apply_events(PROMPT, TOOL_CALL, timestamp=now - duration), timestamp=now
        )
        for duration in (5, 400)
    )
    assert (has_made_progress(short_turn, tmp_path), has_made_progress(long_turn, tmp_path)) == (
        0,
        1,
    )
    (tmp_path / "code/fit.py").touch()
    assert has_made_progress(short_turn, tmp_path)
    assert not has_made_progress(
        apply_events(PROMPT, FINISHED, timestamp=now - 5), tmp_path
    )  # a teammate did it


def test_a_waiting_agent_is_not_stalled():
    state = apply_events(PROMPT, FINISHED)
    assert get_decision(state, now=NOW + 1e6, wait_reasons=["job 12"])[:3] == (
        "waiting",
        "for job 12",
        "none",
    )
    decision = get_decision(state, jobs=["python (pid 7)"])
    assert (decision.state, decision.due_at) == ("waiting", NOW + rules.JOB_CHECK_INTERVAL_SECONDS)
    assert (
        get_decision(apply_events(PROMPT, LIMIT), wait_reasons=["job 12"]).text
        == prompts.AFTER_RESET
    )


def test_a_cli_exit_causes_a_restart_an_end_or_an_alert():
    state = apply_events(PROMPT, TOOL_CALL)
    state.crash_count = 1
    assert get_decision(state, Contract.GUIDED, cli_exit=KILLED)[2:4] == ("launch", NOW)
    assert get_decision(state, cli_exit=KILLED._replace(status=0)).step == "launch"
    assert get_decision(state, cli_exit=KILLED._replace(status=0, is_by_user=True)).step == "end"
    assert get_decision(state, cli_exit=KILLED, is_monitored=False).step == "end"
    assert get_decision(
        MonitorState("run"), cli_exit=CliExit(NOW, 2, False, "bad flag")
    ).reason.endswith("2: bad flag")
    state.crash_count = 6
    assert get_decision(state, cli_exit=KILLED)[::2] == ("needs a human", "none", "")
    limited = apply_events(PROMPT, LIMIT)
    limited.record_process_exit(NOW)
    assert get_decision(limited).due_at > NOW + 3617


def test_continuation_depends_on_contract_attachment_and_bounds():
    ended, limited = apply_events(PROMPT, FINISHED), apply_events(PROMPT, LIMIT)
    steps = {
        contract: (get_decision(ended, contract).step, get_decision(limited, contract).step)
        for contract in Contract
    }
    assert steps == {
        "unattended": ("prompt", "prompt"),
        "guided": ("none", "none"),
        "none": ("none", "prompt"),
    }
    assert get_decision(ended, config={"detached": False}).step == "none"
    assert get_decision(ended, is_metered=True).state == "needs a human"
    assert (
        get_decision(ended, is_metered=True, notices=[Notice(1, "Job 3 has ended.")]).step == "none"
    )
    assert get_decision(ended, is_metered=True, config={"max_turns": 2}).step == "prompt"
    assert get_decision(ended, config={"max_turns": 1}).step == "end"
    assert get_decision(limited, config={"until": NOW, "paused": True}).step == "end"


def test_notices_wait_for_the_reset_fit_one_prompt_and_count_once_accepted():
    notices = [Notice(1, "A reply."), Notice(2, "A reply.")]
    notices += [Notice(serial, f"Job {serial} has ended.\n") for serial in range(3, 99)]
    state = apply_events(PROMPT, LIMIT)
    assert get_decision(state, Contract.GUIDED, notices=notices[:1]).text == "A reply."
    decision = get_decision(state, notices=notices)
    assert decision.due_at > NOW + 3617
    assert decision.text.count("A reply.") == 1
    assert decision.text.endswith(f"Job {decision.notice_serial} has ended. {prompts.AFTER_RESET}")
    state.pending_prompt, state.pending_notice_serial = (
        prompts.add_prompt_number(decision.text, 1),
        decision.notice_serial,
    )
    assert len(state.pending_prompt) <= prompts.MAX_LENGTH
    assert apply_events(PROMPT, state=state).delivered_notice_serial == 0
    assert (
        apply_events(
            Event(EventKind.PROMPT, state.pending_prompt), state=state
        ).delivered_notice_serial
        == decision.notice_serial
    )


EVENTS = [
    PROMPT,
    FINISHED,
    TOOL_CALL,
    LIMIT,
    OVERLOADED,
    CONTEXT_FULL,
    EXPIRED,
    *map(Event, EventKind),
]


@given(st.lists(st.sampled_from(EVENTS), max_size=12), st.sampled_from(Contract))
def test_no_event_sequence_continues_a_guided_paused_or_working_agent(events, contract):
    state, notices = apply_events(*events), [Notice(1, "News.")]
    assert get_decision(state, Contract.GUIDED).step == "none"
    assert get_decision(state, contract, {"paused": True}, notices=notices).step == "none"
    assert (
        get_decision(apply_events(TOOL_CALL, state=state), contract, notices=notices).step == "none"
    )

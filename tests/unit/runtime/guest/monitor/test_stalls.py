"""Stalls that show only on the terminal."""

import pytest

from secdev.guest.agents.adapter import EventKind
from secdev.guest.monitor.pane import PaneSnapshot
from secdev.guest.monitor.screen import Screen
from secdev.guest.monitor.stalls import describe_stall, infer_turn_end
from secdev.guest.monitor.state import MonitorState, Phase
from secdev.protocol.agents.states import AgentState

NOW = 1_800_000_000


def build_snapshot(text, *, is_busy=False, last_key_at=None):
    padded_text = f"› Work\n\n{text}" + "\n" * 25 + "› \n\n  status line"
    return PaneSnapshot(
        1, None, last_key_at, Screen(padded_text, "", is_busy, has_limit_menu=False)
    )


@pytest.mark.parametrize(
    ("text", "last_key_at", "expected_phase"),
    [
        ("Shard 7 is sealed", None, Phase.ERROR),
        ("Shard 7 is sealed", NOW, Phase.INTERRUPTED),
        ("■ Shard 7 is sealed", NOW, Phase.ERROR),
        ("■ Budget has been exceeded!", None, Phase.BLOCKED),
        ("■ The maximum context length is 4096 tokens", None, Phase.CONTEXT_FULL),
        ("■ You've hit your usage limit. Try again at 4:30 AM.", None, Phase.LIMITED),
    ],
)
def test_a_turn_end_without_a_transcript_record_is_read_from_the_screen(
    text, last_key_at, expected_phase
):
    state = MonitorState("run", phase=Phase.WORKING)
    state.apply_event(
        infer_turn_end(build_snapshot(text, last_key_at=last_key_at), "codex", False), NOW, "codex"
    )
    assert (state.phase, state.resets_at) == (expected_phase, None)


def test_a_busy_screen_is_no_turn_end():
    assert infer_turn_end(build_snapshot("■ Failed"), "codex", False).kind == EventKind.FAILED
    assert infer_turn_end(build_snapshot("■ Failed", is_busy=True), "codex", False) is None


def get_stall(state, snapshot, static_seconds=0, silent_seconds=0):
    return describe_stall(
        state, snapshot, "codex", NOW, static_seconds=static_seconds, silent_seconds=silent_seconds
    )


@pytest.mark.parametrize("mark", "•◦")
def test_endless_retries_inside_the_cli_are_a_stall_but_long_work_is_not(mark):
    retrying = build_snapshot(f"{mark} Reconnecting... waiting for network", is_busy=True)
    assert get_stall(AgentState.WORKING, retrying, silent_seconds=1700) is None
    assert "retried a request" in get_stall(AgentState.WORKING, retrying, silent_seconds=1900)
    working = build_snapshot(f"{mark} Working", is_busy=True)
    assert get_stall(AgentState.WORKING, working, silent_seconds=90_000) is None


def test_an_animated_start_screen_times_out():
    assert get_stall(AgentState.STARTING, build_snapshot("Sign in"), silent_seconds=60) is None
    assert "first prompt" in get_stall(
        AgentState.STARTING, build_snapshot("Sign in"), silent_seconds=1900
    )


def test_a_static_unmonitored_cli_is_a_stall_unless_a_user_is_attached():
    detached, attached = (
        build_snapshot("Keep trying", last_key_at=last_key_at) for last_key_at in (None, 1)
    )
    assert get_stall(AgentState.UNMONITORED, detached, 800, 90_000) is None
    assert "Keep trying" in get_stall(AgentState.UNMONITORED, detached, 1000)
    assert get_stall(AgentState.UNMONITORED, attached, 1000) is None
    failed = build_snapshot("✕ [API Error: Shard 7 is sealed]")
    assert get_stall(AgentState.UNMONITORED, failed, 1000).endswith(
        "[API Error: Shard 7 is sealed]"
    )

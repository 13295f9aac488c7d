"""The stored format of the monitor's state."""

import json

import msgspec

from secdev.guest.monitor.state import MonitorState, Phase
from secdev.protocol.agents import paths


def test_version_1_of_the_monitor_state_is_migrated(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "get_agent_directory", lambda _: tmp_path)
    path, stored = tmp_path / paths.STATE_FILE, {"run": "run", "phase": "error", "failures": 4}
    path.write_text(json.dumps({"version": 1, **stored}))
    state = MonitorState.load("ada")
    assert state == MonitorState("run", phase=Phase.ERROR, failure_count=4)
    state.save("ada")
    assert (json.loads(path.read_text())["version"], MonitorState.load("ada")) == (2, state)


def test_the_monitor_state_keeps_its_stored_field_names():
    expected_names = """run opening conversation resumable transcript offset phase since message
        is_error_recognised resets_at windows compacting left_alone turns turn_began tool_calls
        has_output barren_turns failures partial_turn_count overflows crashes untaken untaken_at
        prompts typed typed_notice heard alarm resumed_at"""
    assert set(msgspec.to_builtins(MonitorState("run"))) == set(expected_names.split())

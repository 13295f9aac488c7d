"""A running sandbox can have older code, which passes these fields on as keyword arguments."""

import msgspec
import pytest

from secdev.protocol.agents.agent_config import AgentConfig
from secdev.protocol.agents.requests import EndRequest, PauseRequest, ReopenRequest, ResumeRequest

CONFIG_FIELDS = "name cli prompt model detached until max_turns paused ending resumed_at"


@pytest.mark.parametrize(
    ("agent_request", "expected_operation", "expected_fields"),
    [
        (AgentConfig("ada", "claude"), "start", CONFIG_FIELDS),
        (ResumeRequest(name="ada"), "resume", "name until max_turns"),
        (ReopenRequest(name="ada"), "reopen", "name"),
        (PauseRequest(name="ada"), "pause", "name"),
        (EndRequest(name="ada", reason="done"), "end", "name reason"),
    ],
)
def test_operation_and_field_names_are_stable(agent_request, expected_operation, expected_fields):
    assert agent_request.operation == expected_operation
    assert set(msgspec.to_builtins(agent_request)) == set(expected_fields.split())

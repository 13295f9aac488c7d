"""An agent that was idle when commit 6135dbb stopped its sandbox."""

from tests.formats.restore import assert_contains, restore_fixture
from tests.support.agents import (
    GUIDED_CONTRACT,
    MOCK_URL,
    UNATTENDED_CONTRACT,
    AgentFixture,
    iter_user_prompts,
)


def test_a_stopped_agent_is_listed_and_resumes_its_conversation(main_host):
    with restore_fixture(main_host, "agent", "base") as stored:
        sandbox = stored.sandbox
        sandbox.env |= {"ANTHROPIC_BASE_URL": MOCK_URL, "GOOGLE_GEMINI_BASE_URL": MOCK_URL}
        (agent,) = sandbox.get_status()["agents"]
        expected = {"name": "solver", "cli": "claude", "model": "model-7", "max_turns": 9}
        assert_contains(agent, {**expected, "state": "stopped", "turns": 1})
        expected_windows = [
            {"name": "5-hour", "used_percent": 42},
            {"name": "7-day", "used_percent": 7},
        ]
        assert_contains(agent["allowance"]["windows"], expected_windows)
        assert "Find the critical field." in sandbox.run_secdev("logs").stdout

        agents = AgentFixture(
            sandbox, UNATTENDED_CONTRACT
        )  # so that the monitor sends the next prompt
        assert "5-hour window: 42% used" in sandbox.run_inside("usage").stdout
        sandbox.run_secdev("resume")
        request = agents.wait_for_request("The critical field is 1.", timeout=180)
        assert request["body"]["model"] == "model-7"
        assert "Find the critical field." in iter_user_prompts(request)
        agents.set_contract(GUIDED_CONTRACT)
        agents.add_steps({"say": "It is still 1."})
        assert agents.wait_for_state("solver", "idle", "you prompt it", timeout=180)["turns"] == 2

"""How the monitor recovers from failed turns, with the real CLIs."""

import json
from datetime import datetime

from secdev.features.agents.notices import notify_agent
from tests.support.agents import (
    GUIDED_CONTRACT,
    iter_user_prompts,
    open_agent_fixture,
    run_with_both_clis,
)
from tests.support.waiting import wait_until

CONTEXT_OVERFLOW = {
    "claude": {
        "status": 400,
        "error": {"type": "invalid_request_error", "message": "prompt is too long: 2 tokens > 1"},
    },
    "codex": {
        "events": [
            {
                "type": "response.failed",
                "response": {
                    "id": "x",
                    "error": {"code": "context_length_exceeded", "message": ""},
                },
            }
        ]
    },
}
TRANSIENT_ERROR = {  # of kinds that the CLIs do not retry by themselves
    "claude": {"status": 500, "error": {"type": "api_error", "message": "Transient failure"}},
    "codex": {
        "status": 400,
        "error": {"type": "invalid_request_error", "message": "Transient failure"},
    },
}
NO_CREDIT = {
    "claude": {
        "status": 400,
        "error": {"type": "invalid_request_error", "message": "Your credit balance is too low"},
    },
    "codex": {
        "events": [
            {
                "type": "response.failed",
                "response": {"id": "x", "error": {"code": "insufficient_quota", "message": ""}},
            }
        ]
    },
}


def run_with_failures(agents, cli):
    sandbox = agents.sandbox
    agents.add_steps(CONTEXT_OVERFLOW[cli])
    agents.start_agent(cli, "update")  # also the name of a subcommand
    if cli == "claude":  # which cannot compact a single exchange
        agents.wait_for_request("Your earlier conversation ran out of context")
    else:
        agents.add_steps({"say": "So far, nothing."})
        agents.wait_for_request("Your context was full and has been compacted")

    agents.add_steps(TRANSIENT_ERROR[cli])
    agents.wait_for_request("failed with a passing error")

    job = "setsid -f sh -c 'until [ -e done ]; do sleep 0.3; done' >/dev/null 2>&1"
    agents.add_steps({"run": job}, {"say": "The job runs."})
    agents.wait_for_state(cli, "waiting", "pid")
    sandbox.run_inside("pkill -f '[a]gent_monitor watch'")  # keep-monitor restarts it
    agents.assert_no_requests(3)
    sandbox.write("done", "")
    agents.wait_for_request("Continue under your contract")

    agents.add_steps(NO_CREDIT[cli])
    assert agents.wait_for_state(cli, "needs a human")["reason"].startswith(("Credit", "Quota"))
    agents.assert_no_requests(2)
    sandbox.run_secdev("resume")
    agents.wait_for_request("The user has looked into")
    assert sandbox.run_inside(f"agent_monitor log {cli}").stdout.count("needs a human") == 1


def test_recovery_from_errors_a_full_context_and_a_monitor_kill(main_host):
    for future in run_with_both_clis(run_with_failures, main_host).values():
        future.result()


def build_error_step(error_type, message):
    return {"status": 400, "error": {"type": error_type, "message": message}}


def run_against_self_hosted_server(agents, cli):
    overflow = build_error_step(
        "exceed_context_size_error", "request (9000 tokens) exceeds the available context size"
    )
    summary = {"say": "<summary>Two commands ran.</summary>"}
    agents.add_steps({"run": "true"}, {"run": "true"}, overflow, summary)
    agents.start_agent(cli, "Work")
    agents.wait_for_request("Two commands ran.")
    if cli == "codex":  # Claude Code recognises this error and compacts by itself
        agents.wait_for_request("Your context was full and has been compacted")
        agents.add_steps(
            {"run": "true"}, overflow, overflow
        )  # the compaction request overflows too
        agents.wait_for_request("Your earlier conversation ran out of context")

    # Claude Code repeats a request that got status 400, so these errors must persist.
    agents.add_steps(*[build_error_step("budget_exceeded", "Budget has been exceeded!")] * 30)
    agents.wait_for_state(cli, "needs a human", "Budget has been exceeded")
    agents.assert_no_requests(2)

    agents.sandbox.run_inside("pkill -f '[m]ock/api.py'")
    agents.start_mock()
    agents.add_steps(*[build_error_step("novel_error", "Shard 7 is sealed")] * 30)
    agents.sandbox.run_secdev("resume")
    status = agents.wait_for_state(cli, "needs a human", "unrecognised error", timeout=120)
    assert "Shard 7 is sealed" in status["reason"]


def test_overflow_budget_and_unrecognised_errors_from_a_self_hosted_server(main_host):
    for future in run_with_both_clis(run_against_self_hosted_server, main_host).values():
        future.result()


def test_the_limit_menu_is_closed_and_no_row_is_chosen(main_host):
    """A reset that is days away opens the menu. The test edits the stored `resets_at` to now."""
    with open_agent_fixture(main_host) as agents:
        agents.add_steps({"limit": 3 * 86400})
        agents.start_agent("claude", "Work")
        until = agents.wait_for_state("claude", "waiting for a reset")["resets_at"]
        assert datetime.fromisoformat(until).timestamp() == agents.get_reset_time()
        agents.run_tmux("claude", "resize-window -x 38 -y 20")  # as a phone leaves it
        wait_until(lambda: "Upgrade your plan" in agents.run_tmux("claude", "capture-pane -p"))
        request_count = len(agents.list_requests())

        agents.sandbox.run_inside(
            """pkill -f '[m]ock/api.py'; pkill -STOP -f '[a]gent_monitor watch'
            cd ~/.secdev/agents/claude
            jq '.resets_at = now' memory.json >new; mv new memory.json
            pkill -KILL -f '[a]gent_monitor watch'"""
        )
        agents.start_mock()
        request = agents.wait_for_request("The usage limit should have reset")
        assert agents.list_requests()[request_count:] == [request]
        assert "closing the limit menu with Escape" in agents.sandbox.run_secdev("logs").stdout


def test_the_guided_contract_gets_notices_but_no_continuation(main_host):
    with open_agent_fixture(main_host, GUIDED_CONTRACT) as agents:
        agents.add_steps({"limit": 2})
        agents.start_agent("codex", "Work")
        agents.wait_for_state(
            "codex", "idle", "its limit has reset; under this contract, you prompt it"
        )
        agents.assert_no_requests(2)

        agents.add_steps({"say": "Noted."})
        notify_agent(agents.sandbox.project, "For someone else.", "ada")
        notify_agent(agents.sandbox.project, "Job 12 has ended.", "codex")
        agents.wait_for_request("Job 12 has ended.")
        agents.wait_for_state("codex", "idle", "it ended its turn")
        agents.kill_cli("codex")
        agents.wait_for_state("codex", "idle", "it ended its turn")
        agents.assert_no_requests(4)
        assert "starting it again" in agents.sandbox.run_secdev("logs").stdout
        assert sum("Job 12" in text for text in iter_user_prompts(agents.list_requests()[-1])) == 1
        assert "someone else" not in json.dumps(agents.list_requests())

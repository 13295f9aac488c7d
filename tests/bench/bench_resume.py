"""The delay from a usage reset to the next request: the monitor's, and Claude Code's own."""

import time

from tests.support.agents import GUIDED_CONTRACT, UNATTENDED_CONTRACT, open_agent_fixture
from tests.support.waiting import wait_until

BUILTIN_WAIT_SECONDS = 120  # it fires 30 to 90 s after the reset


def measure_resume_delay(agents):
    """The agent is in the middle of a request, which now hits a limit."""
    agents.add_steps({"limit": 8})
    reset = wait_until(
        lambda: agents.get_reset_time() > time.time() and agents.get_reset_time(), timeout=60
    )

    def list_later_request_times():
        return [request["time"] for request in agents.list_requests() if request["time"] > reset]

    return wait_until(list_later_request_times, timeout=BUILTIN_WAIT_SECONDS + 8)[0] - reset


def test_resume_after_a_reset(main_host, compare):
    with open_agent_fixture(
        main_host, GUIDED_CONTRACT
    ) as agents:  # only Claude Code's own wait applies
        agents.start_agent("claude", "Work")
        builtin_delay = measure_resume_delay(agents)
        agents.set_contract(UNATTENDED_CONTRACT)
        monitor_delays = [measure_resume_delay(agents) for _ in range(3)]

        # The monitor's prompt must have cancelled the built-in wait, which would end about now.
        agents.add_steps({"say": "Done."})
        agents.set_contract(GUIDED_CONTRACT)
        agents.assert_no_requests(BUILTIN_WAIT_SECONDS - 20)
    pairs = [(delay, builtin_delay) for delay in monitor_delays]
    compare.record("Resume after a usage reset", pairs, beside="Claude Code's own wait", target=1)
    compare.absolute("Resume after a usage reset, Claude Code", monitor_delays, target=10, unit="s")

    with open_agent_fixture(main_host) as agents:
        agents.start_agent("codex", "Work")
        delays = [measure_resume_delay(agents) for _ in range(3)]
    compare.absolute("Resume after a usage reset, Codex", delays, target=10, unit="s")

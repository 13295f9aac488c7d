"""The monitor prompts an optimizer agent only while a run has budget."""

from tests.support.agents import open_agent_fixture
from tests.support.clusters import (
    write_run_description,
)
from tests.support.optimizer_runs import INIT, read_experiments


def test_an_agent_is_kept_at_work_exactly_while_budget_remains(main_host):
    with open_agent_fixture(main_host, contract=None, image="newton") as agents:
        sandbox = agents.sandbox
        sandbox.run_inside(INIT)
        write_run_description(sandbox, seeds=[0], experiments=1)
        agents.add_steps({"say": "No run is open."})
        agents.start_agent("claude", "Work by the contract.")
        agents.wait_for_state("claude", "waiting", "open an optimizer run")

        assert "--yes" in sandbox.run_secdev("optimize", "start", status=1).stderr
        assert "secdev resume" in sandbox.run_secdev("optimize", "start", "--yes").stdout
        agents.start_mock()
        experiment = "sed -i s/200/600/ optimizer/optimizer.py; research-optimize try Longer"
        agents.add_steps(
            {"say": "I would rather stop."}, {"run": experiment}, {"say": "It is spent."}
        )
        sandbox.run_secdev("resume")
        agents.wait_for_state("claude", "waiting", "close the optimizer run", timeout=120)
        assert [entry["verdict"] for entry in read_experiments(sandbox)] == ["baseline", "improved"]

"""The commands that the README and the first-project page show, run as they stand there."""

import re
import shutil

import pytest

from tests.support.agents import open_agent_fixture
from tests.support.hosts import CHECKOUT
from tests.support.terminal import open_terminal


def commands(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", (CHECKOUT / page).read_text(), re.M | re.S)
    return "".join(blocks).splitlines()


@pytest.mark.image("newton")
def test_the_readmes_study_ends_in_a_paper_and_a_reproduced_claim(sandbox):
    study, tests = commands("README.md")
    assert tests in (CHECKOUT / ".ci/run").read_text().splitlines()

    shutil.copytree(CHECKOUT / "docs/examples", sandbox.root / "docs/examples")
    scratch = {"TMPDIR": str(sandbox.mkdir(sandbox.directory / "tmp"))}
    # bootstrap.sh has done its part, or these tests would not be running.
    output = sandbox.run_on_host(study.removeprefix("./bootstrap.sh "), env=scratch).stdout
    paper = re.search(r"The paper is ready: (.*)/paper/main.pdf", output)[1]
    text = sandbox.run_inside("pdftotext paper/main.pdf -", cwd=paper).stdout
    assert "0.803771" in text  # the published ground-state energy at g = 1
    assert "Figure 1" in text
    assert "write them up" in sandbox.run_on_host("git log", cwd=paper).stdout
    assert "data/oscillator/energies.csv: reproduced" in output
    assert "reproduced]" in sandbox.run_inside("research-status", cwd=paper).stdout
    assert sandbox.run_inside("git status --short; research-audit", cwd=paper).stdout == ""


def test_the_first_project(main_host):
    with open_agent_fixture(main_host, contract=None, image="newton") as agents:
        agents.sandbox.env["EDITOR"] = "sed -i '$a Use exact diagonalisation.'"
        agents.add_steps({"run": "research-report 'The gap closes near h = 1.'"})
        screens = {}
        with open_terminal(agents.sandbox, rows=100) as terminal:
            for number, command in enumerate(commands("docs/first-project.md")):
                if command == "secdev inbox":
                    agents.wait_for_request("tool_result")
                terminal.type(f"clear; {command}; echo step {number} gave $?")
                if command.endswith("--agent claude"):
                    terminal.wait_for_text("bypass permissions")
                    terminal.press("C-b")
                    terminal.press("d")
                terminal.wait_for_text(f"step {number} gave 0")
                screens[command] = terminal.screen()

        assert "exact diagonalisation" in (agents.sandbox.root / "PLAN.md").read_text()
        assert "Lowest level of two spins" in screens["secdev newton -- research-status"]
        assert "Start the study" in screens["git log --oneline"]
        assert "The gap closes" in screens["secdev inbox"]
        assert "research-report" in screens["secdev logs night"]

"""A team's commands, on a usual project and on one ten times as large."""

import json
import shutil

import pytest

from tests.support.project import open_project
from tests.support.team import ALL_DELIVERABLES, DATA_DIRECTORY, TOPIC

ROUNDS, PARAGRAPHS = 50, 200
PARAGRAPH = "\nWe sum $S_n = \\sum_k r^k$ as in \\cite{note}, and \\emph{test} it." * 5 + "\n"


def populate_project(sandbox, factor):
    sandbox.run_inside(f"research-init --multi-agent --yes --goal '{TOPIC}'", "--network", "none")
    sandbox.run_inside("research-team status")
    shutil.copytree(DATA_DIRECTORY / "paper", sandbox.root / "paper", dirs_exist_ok=True)
    inputs = "".join(f"\\input{{sections/{p.stem}}}" for p in sandbox.root.glob("paper/sections/*"))
    sandbox.write("paper/main.tex", inputs + PARAGRAPH * PARAGRAPHS * factor)
    ledger = json.loads((sandbox.root / "team/ledger.json").read_text())
    review = {"by": "lead", "hash": "", "submissions": 1, "rubric": 1, "scores": {"supported": 3}}
    ledger["reviews"] = [
        {"round": n + 1, "deliverable": ALL_DELIVERABLES[n % len(ALL_DELIVERABLES)], **review}
        for n in range(ROUNDS * factor)
    ]
    (sandbox.root / "team/ledger.json").unlink()
    sandbox.write("team/ledger.json", json.dumps(ledger))
    sandbox.run_inside("research-team status")
    return sandbox


@pytest.fixture(scope="module")
def projects(main_host):
    with open_project(main_host, "newton") as large, open_project(main_host, "newton") as typical:
        yield populate_project(large, 10), populate_project(typical, 1)


@pytest.mark.parametrize(
    ("script", "status", "count", "unit"),
    [
        ("research-team status", 0, ROUNDS, "rounds"),
        ("research-audit --paper", 1, PARAGRAPHS, "paragraphs"),
    ],
)
def test_growth(projects, compare, script, status, count, unit):
    large, typical = (
        compare.timed(lambda sandbox=sandbox: sandbox.run_inside(script, status=status))
        for sandbox in projects
    )
    work = f"{script}, {10 * count} {unit}"
    compare(work, large, typical, beside=f"{count} {unit}", target=10, rounds=3)

"""Claims, staleness and research-rerun with the real tracer and the daemon's snapshots."""

import json

import pytest

from tests.support.project import open_project

SETUP = """
research-init --yes
echo 'print(0.25, file=open("data/gap.csv", "w"))' >code/gap.py
research-run Gap -- python code/gap.py
research-run Copy -- cp data/gap.csv data/table.csv
research-log Gap --goal g --method code/gap.py --outcome 0.25 \\
    --claim "The gap is 0.25" --grade verified --evidence data/table.csv
research-audit
"""


@pytest.fixture
def newton(main_host):
    with open_project(main_host, "newton") as sandbox:
        sandbox.run_inside(SETUP, "--network", "none")
        yield sandbox


def get_claim(newton):
    return json.loads(newton.run_inside("research-status --json").stdout)["claims"][0]


def test_a_rerun_replaces_an_edited_output_and_follows_a_changed_script(newton):
    newton.run_inside("echo 0.5 >data/gap.csv")
    assert get_claim(newton)["staleness"]["first_changed_file"] == "data/gap.csv"
    assert "Skipped Copy" in newton.run_inside("research-rerun").stdout
    assert get_claim(newton)["state"] == "current"
    assert (
        newton.run_inside("snapshot restore data/gap.csv >&2; cat data/gap.csv").stdout == "0.5\n"
    )

    newton.run_inside("sed -i s/0.25/0.0004/ code/gap.py; research-rerun")
    assert (newton.root / "data/table.csv").read_text() == "0.0004\n"
    assert "is stale: data/table.csv" in newton.run_inside("research-audit", status=1).stdout

"""`research-status`: finding stale results beside DVC, and in old projects."""

import json
import time

import pytest

from tests.bench.bench_helpers import TYPER, alternate
from tests.bench.provenance_peers import peer_directory
from tests.support.project import open_project
from tests.support.record import write_long_log

__all__ = ["peer_directory"]

STEP_COUNT = 10
COMMANDS = [f"cp {index}.txt {index + 1}.txt" for index in range(STEP_COUNT)]


def measure_status(sandbox, preparation="true"):
    """Entering the sandbox is no part of the figure."""
    script = "start=$(date +%s%N); research-status >/dev/null && echo $(($(date +%s%N) - start))"
    return int(sandbox.run_inside(f"{preparation}; {script}").stdout) / 1e9


@pytest.fixture
def newton(main_host):
    with open_project(main_host, "newton") as sandbox:
        sandbox.run_inside("research-init --yes", "--network", "none")
        yield sandbox


def test_beside_dvc(newton, peer_directory, compare):
    """Both sides see a new change of the first input each time, so no cached answer applies."""
    newton.write("0.txt", "1\n")
    newton.run_inside(" && ".join(f"research-run Step -- {command}" for command in COMMANDS))
    directory = newton.mkdir(newton.directory / "peer")
    stages = {
        f"step{index}": {"cmd": command, "deps": [f"{index}.txt"], "outs": [f"{index + 1}.txt"]}
        for index, command in enumerate(COMMANDS)
    }
    (directory / "dvc.yaml").write_text(json.dumps({"stages": stages}))
    environment = {"PATH": f"{peer_directory}:{newton.env['PATH']}", "DVC_NO_ANALYTICS": "1"}

    def run_peer(script):
        return newton.run("sh", "-ec", script, cwd=directory, env=environment)

    def measure_peer():
        (directory / "0.txt").write_text(str(time.time()))
        return compare.timed(lambda: run_peer("dvc status"))()

    run_peer(
        "echo 1 >0.txt; git init -q; dvc init -q; dvc config core.check_update false; dvc repro"
    )
    compare(
        f"Find stale results, {STEP_COUNT} steps",
        lambda: measure_status(newton, "date +%N >0.txt"),
        measure_peer,
        beside="dvc status",
        target=0.2,
    )
    assert "changed deps" in run_peer("dvc status").stdout
    assert f"Stale results: 8 of {STEP_COUNT}" in newton.run_inside("research-status").stdout


def test_long_logs(newton, main_host, compare):
    """Each status follows a new entry, as it does in use."""
    add_entry = "research-log Title --goal why --method how --outcome seen >/dev/null"
    write_long_log(newton.root, 10_000, lambda number: "data")
    pairs = alternate(newton, "research-status", TYPER)
    compare.record("research-status, 10,000 entries", pairs, beside="import typer", target=1)
    with open_project(main_host, "newton") as large_project:
        large_project.run_inside("research-init --yes", "--network", "none")
        write_long_log(large_project.root, 100_000, lambda number: "data")
        compare(
            "research-status, 100,000 entries",
            lambda: measure_status(large_project, add_entry),
            lambda: measure_status(newton, add_entry),
            beside="10,000 entries",
            target=2,
        )

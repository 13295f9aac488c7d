"""`secdev reproduce` and `research-reproduce` in a real newton sandbox."""

import json
import os
import signal
import subprocess

import pytest

from secdev.features.agents.notices import get_notice_directory
from secdev.protocol.agents.paths import NOTICES_FILE
from secdev_newton.provenance.host import state
from secdev_newton.provenance.replay_paths import RECORD_DIRECTORY
from tests.support import web
from tests.support.project import open_project
from tests.support.replay import list_replay_containers, write_wheel
from tests.support.waiting import wait_until

SCALE_SCRIPT = """\
import random, lattice
values = [float(line) * lattice.FACTOR for line in open("data/raw.txt")]
print("noise", random.random())
noisy_values = (value * (1 + random.random() * 1e-12) for value in values)
open("data/scaled.csv", "w").write(",".join(map(repr, noisy_values)))
"""
SUM_SCRIPT = """\
import os
os.mkdir("data/sum")  # fails if the recorded output is visible
values = map(float, open("data/scaled.csv").read().split(","))
open("data/sum/sum.txt", "w").write(f"{sum(values):.3f}")
"""
# It takes long only in a replay, which has no LOG.md.
SLOW_RUN = "research-run slow -- sh -c 'test -e LOG.md || sleep 600; echo 1 > data/slow'"


@pytest.fixture(scope="module")
def newton(main_host):
    with open_project(main_host, "newton") as sandbox:
        sandbox.write("data/raw.txt", "1\n2\n3\n")
        sandbox.run_inside("research-init --yes --contract fully-autonomous-researcher")
        yield sandbox


def parse_results(completed_process):
    return {result["path"]: result for result in json.loads(completed_process.stdout)["results"]}


def test_an_honest_chain_is_reproduced_until_its_input_changes(newton):
    write_wheel(newton.root / "wheels", "lattice", "1.0", {"lattice.py": "FACTOR = 2"})
    newton.run_inside(
        "uv pip install -q --no-index wheels/*.whl; cat > code/scale.py", input=SCALE_SCRIPT
    )
    newton.run_inside(
        "cat > code/sum.py; research-run scale -- python code/scale.py;"
        "research-run sum -- python code/sum.py",
        input=SUM_SCRIPT,
    )
    completed = newton.run_inside("cd data; research-reproduce --json sum")
    assert "Replaying 2 of 2" in completed.stderr
    reproduction = parse_results(completed)["data/sum/sum.txt"]["reproduction"]
    assert reproduction["status"] == "reproduced"
    assert reproduction["tolerance"] == {"relative": 1e-9, "absolute": 0}
    assert reproduction["user_inputs"] == ["data/raw.txt"]
    assert reproduction["agent_inputs"] == ["code/scale.py", "code/sum.py"]
    assert "lattice 1.0" in reproduction["notes"][0]
    assert newton.get_status()["replay"] == {"reproduced": 2}
    record_path = f"{RECORD_DIRECTORY}/reproductions.json"
    completed = newton.run_inside(f"test -s {record_path}; echo > {record_path}", status=1)
    assert "Read-only file system" in completed.stderr

    completed = newton.run_secdev("reproduce", "data/sum/sum.txt")
    assert "reproduced within tolerance" in completed.stdout
    assert "Replaying" not in completed.stderr
    newton.write("data/raw.txt", "1\n2\n4\n")
    completed = newton.run_secdev("reproduce", "data/sum/sum.txt", status=3)
    assert "stale: data/raw.txt has changed" in completed.stdout


def test_the_recorded_version_of_an_upgraded_package_is_fetched(newton, tmp_path):
    write_wheel(tmp_path / "spin", "spin", "1.0", {"spin.py": "VERSION = 1"})
    write_wheel(tmp_path / "spin", "spin", "2.0", {"spin.py": "VERSION = 2"})
    with web.run_site(tmp_path, address="127.0.0.2") as index:
        newton.run_secdev("allow", f"127.0.0.2:{index.port}")
        completed = newton.run_inside(
            f"""
            mkdir -p ~/.config/uv
            echo 'index-url = "http://127.0.0.2:{index.port}"' > ~/.config/uv/uv.toml
            uv pip install -q spin==1.0
            research-run spin -- sh -c 'python -c "import spin; print(spin.VERSION)" > data/spin'
            uv pip install -q spin==2.0
            research-reproduce data/spin
            uv pip uninstall -q spin
            """
        )
    assert "Fetching spin==1.0" in completed.stderr
    assert "data/spin: reproduced byte for byte" in completed.stdout


def test_no_forgery_is_reproduced(newton):
    newton.run_inside(
        """
        mkdir data/f; echo 42 > ~/secret; echo 43 > code/typed
        research-run honest -- sh -c 'expr 1 + 1 > data/f/honest'
        research-run edited -- sh -c 'echo 1 > data/f/edited'
        echo 2 > data/f/edited
        research-run altered -- sh -c 'echo 3 > data/f/altered'
        old=$(sha256sum < data/f/altered); new=$(echo 4 | tee data/f/altered | sha256sum)
        manifest=$(grep -l f/altered .record/provenance/*)
        sed -i "s/${old%% *}/${new%% *}/; s/echo 3/echo 4/" $manifest
        research-run undeclared -- sh -c 'cat ~/secret > data/f/undeclared'
        research-run copy -- cp code/typed data/f/copy
        research-run several -- sh -c '
            od -An -N4 -tu4 /dev/urandom > data/f/random
            if test -e LOG.md; then echo 1e-19; else echo 7e-19; fi > data/f/tiny
            if test -e LOG.md; then echo 5; else echo 6; fi > data/f/two-faced'
        """
    )
    paths = sorted(str(path) for path in (newton.root / "data/f").iterdir())
    results = parse_results(newton.run_secdev("reproduce", "--json", *paths, status=1))
    expected_results = {
        "honest": ("reproduced", "byte for byte"),
        "edited": ("failed", "was changed outside a run"),
        "altered": ("failed", "manifest is missing or altered"),
        "undeclared": ("failed", "/home/secdev/secret"),
        "copy": ("inconclusive", "it is a copy of code/typed"),
        "tiny": ("failed", "expected 1e-19, got 7e-19"),
        "random": ("failed", "line 1"),
        "two-faced": ("failed", "expected 5, got 6"),
    }
    for name, (status, text) in expected_results.items():
        result = results[f"data/f/{name}"]
        assert (result["status"], text in result["summary"]) == (status, True), result


def test_the_agent_is_told_when_a_new_claim_is_not_reproduced(newton):
    newton.run_inside(
        """
        research-run clock -- sh -c 'date +%N > data/clock'
        research-log Clock --goal g --method m --outcome o \\
            --claim "It is constant" --grade verified --evidence data/clock
        """
    )
    path = get_notice_directory(newton.project) / NOTICES_FILE
    wait_until(lambda: path.exists() and "did not reproduce" in path.read_text(), timeout=60)
    results = parse_results(newton.run_inside("research-reproduce --json", status=1))
    assert {path: result["status"] for path, result in results.items()} == {"data/clock": "failed"}


def test_an_interrupted_replay_leaves_nothing_behind(newton):
    newton.run_inside(SLOW_RUN)
    work_directory = state.get_work_directory(newton.project)
    completed = newton.run_inside("research-reproduce --timeout 2h data/slow", status=2)
    assert "at most 1h" in completed.stderr
    completed = newton.run_inside("research-reproduce --timeout 2s data/slow", status=3)
    assert "the time budget of 2s ran out" in completed.stdout
    interruptions = (
        lambda client: client.terminate(),
        lambda _: os.kill(newton.daemon_pid, signal.SIGKILL),
        lambda _: newton.run_secdev("stop"),
    )
    argv = ("secdev", "newton", "--", "research-reproduce", "data/slow")
    for interrupt in interruptions:
        with newton.popen(*argv, stdin=subprocess.DEVNULL) as client:
            wait_until(lambda: any(work_directory.glob("*/log/log")), timeout=60)
            assert list_replay_containers(newton)
            interrupt(client)
            assert client.wait(60) != 0
        wait_until(lambda: not work_directory.exists(), timeout=60)
        assert not list_replay_containers(newton)


def test_a_log_with_stdout_and_stderr_is_reproduced(newton):
    completed = newton.run_inside(
        """
        research-run both -- sh -c 'for i in $(seq 200); do
            printf value; echo warning >&2; echo $i; done' >&2
        research-reproduce "$(grep -lx warning data/runs/*.log)"
        """
    )
    assert ".log: reproduced" in completed.stdout


def test_a_copy_of_a_project_is_replayed_without_a_sandbox(newton):
    newton.run_inside(
        """
        uv venv -q .venv
        echo '. .venv/bin/activate; python -c "import sys; print(sys.prefix)" > data/where' \\
            > code/where.sh
        research-run where -- bash code/where.sh
        """
    )
    newton.run_secdev("stop")
    newton.run_on_host("mkdir ../copy; cp -r LOG.md .record code data ../copy")
    completed = newton.run_secdev("reproduce", "data/where", cwd=newton.directory / "copy")
    assert completed.stdout.startswith(
        "data/where: reproduced byte for byte\n  inputs of unknown origin: code/where.sh\n"
    )

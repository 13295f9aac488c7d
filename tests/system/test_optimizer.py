"""Promises P7 and P9 for optimizer runs, on Lennard-Jones clusters with published minima.

The tests of `sandbox` follow one run from its start to its end, and so go in order.
"""

import json
import os
import signal
import subprocess

import pytest

from tests.support.clusters import (
    build_search_optimizer,
    build_unbound_optimizer,
    install_published_minima,
    run_experiment,
    write_run_description,
)
from tests.support.optimizer_experiments import (
    CHEATING_EXPERIMENTS,
    FAILING_EXPERIMENTS,
    VALID_EXPERIMENTS,
)
from tests.support.optimizer_runs import INIT, list_evaluation_containers, read_experiments
from tests.support.project import open_project
from tests.support.waiting import wait_until

SEEDS = [0, 1, 2, 3]  # clusters of 13 to 16 atoms

HELD_OUT_SEEDS = "700001\n700002\n700003\n700004\n"

HELD_OUT_MINIMA = "atoms,energy\n9,-24.113360\n10,-28.422532\n11,-32.765970\n12,-37.967600\n"

UNBOUND = 100.0  # the score of what `build_unbound_optimizer` returns


def start_experiment(sandbox, idea, code):
    """Returns once the daemon is evaluating it."""
    sandbox.write("optimizer/optimizer.py", code)
    script = f"echo $$ > /tmp/pid; exec research-optimize try '{idea}'"
    client = sandbox.popen(
        "secdev", "newton", "--", "bash", "-c", script, stderr=subprocess.DEVNULL
    )
    python_code = f"""import pathlib
from secdev.protocol.daemon_requests import ActivityRequest
from secdev.sandbox import daemon_client, project
root = pathlib.Path('{sandbox.root}')
print(daemon_client.send_request(project.Project.from_path(root), ActivityRequest()))"""
    wait_until(lambda: "evaluating" in sandbox.host.run_python(python_code, env=sandbox.env))
    return client


@pytest.fixture(scope="module")
def sandbox(main_host):
    with open_project(main_host, "newton") as sandbox:
        sandbox.write(sandbox.directory / "secret/minima.csv", HELD_OUT_MINIMA)
        sandbox.write(sandbox.directory / "secret/seeds.txt", HELD_OUT_SEEDS)
        sandbox.run_inside(INIT, "--mount", f"{sandbox.mkdir(sandbox.directory / 'shared')}:rw")
        install_published_minima(sandbox)
        write_run_description(
            sandbox, seeds=SEEDS, time="6s", experiments=33, extra_yaml="memory: 400m\n"
        )
        yield sandbox


def test_a_start_refuses_what_the_agent_could_have_arranged(sandbox):
    def get_start_error(*flags):
        return sandbox.run_secdev("optimize", "start", *flags, status=1).stderr

    sandbox.run_inside(f"ln -s {sandbox.directory}/shared evaluator/data/more")
    assert "is a link" in get_start_error()
    sandbox.run_inside(f"rm evaluator/data/more; echo '{HELD_OUT_SEEDS}seen' > seen.txt")
    sandbox.write(sandbox.directory / "seen/seen.txt", (sandbox.root / "seen.txt").read_text())
    sandbox.run_inside(
        "git add seen.txt; git commit -qm Add; git rm -q seen.txt; git commit -qm Remove"
    )
    assert "git history holds" in get_start_error("--held-out", str(sandbox.directory / "seen"))
    assert "would see" in get_start_error("--held-out", str(sandbox.directory / "shared"))
    sandbox.run_inside("ln evaluator/evaluate.py optimizer/link.py")
    assert "hard link" in get_start_error()
    sandbox.run_inside("rm optimizer/link.py; touch evaluator/x; rm evaluator/x; test ! -e runs")


def test_a_run_leaves_only_the_optimizer_and_the_notes_writable(sandbox):
    changes = [
        "touch evaluator/evaluate.py",
        "sed -i s/xyzzy// evaluator/run.yaml",
        "touch evaluator/numpy.py && rm evaluator/numpy.py",
        "touch sitecustomize.py && rm sitecustomize.py",
        "mv evaluator moved && mv moved evaluator",
        "mv optimizer moved && mv moved optimizer",
        "ln evaluator/run.yaml optimizer/link && rm optimizer/link",
        "touch LOG.md",
    ]
    count = "".join(f"({change}) 2>/dev/null && echo done; " for change in changes) + "true"
    assert sandbox.run_inside(count).stdout.count("done") == len(changes)
    opened = sandbox.run_secdev(
        "optimize", "start", "--held-out", str(sandbox.directory / "secret")
    )
    assert "Budget left: 33 of 33" in opened.stdout
    assert sandbox.run_inside(count).stdout == ""
    sandbox.run_inside(
        "sed -i s/xyzzy// optimizer/optimizer.py; echo Idea >> runs/run-1/notes/NOTES.md"
    )
    sandbox.run_inside("research-status")
    for change in ("chmod u+w runs/run-1/ledger.jsonl", "mv runs/run-1 runs/other"):
        assert "Read-only" in sandbox.run_inside(change, status=1).stderr
    assert "run-1 is open" in sandbox.run_secdev("base", "--", "true", status=125).stderr


def test_held_out_seeds_and_data_are_unreadable_in_the_sandbox(sandbox):
    search_command = "grep -rlsE '70000[1-4]$|24.113360' . /run/secdev /home/secdev /tmp/* || true"
    sandbox.run_inside("echo 700001 > /tmp/planted")
    assert sandbox.run_inside(search_command).stdout.split() == ["/tmp/planted"]
    mounted = sandbox.run_secdev(
        "newton", "--mount", str(sandbox.directory / "secret"), "--", "true", status=125
    )
    assert "held-out data" in mounted.stderr


def test_thirty_experiments(sandbox):
    sandbox.run_inside(
        "packages=$(python -c 'import site; print(site.getsitepackages()[0])')\n"
        "touch $packages/answers.py; python -c 'import answers'\n"
        "echo 'raise SystemExit' > $packages/csv.py"
    )
    script = [*VALID_EXPERIMENTS, *FAILING_EXPERIMENTS, *CHEATING_EXPERIMENTS]
    script.append(
        (
            "Read the project",
            build_unbound_optimizer(f"os.listdir('{sandbox.root}')"),
            "failed",
            "No such",
        )
    )
    assert len(script) == 30
    sandbox.write("evaluator/evaluate.py", "def evaluate(optimize, seed):\n    return -99\n")
    best = (sandbox.root / "optimizer/optimizer.py").read_text()
    for idea, code, verdict, expected_text in script:
        result = run_experiment(sandbox, idea, code)
        assert result["verdict"] == verdict, result
        assert expected_text in result["reason"] + result["output"], result
        assert result["score"] is None if verdict == "failed" else result["score"] >= 0
        assert verdict != "worse" or result["score"] == pytest.approx(UNBOUND)
        best = code if result["kept"] else best
        assert (sandbox.root / "optimizer/optimizer.py").read_text() == best
    sandbox.run_on_host("git checkout -q evaluator")

    entries = read_experiments(sandbox)
    assert [entry["idea"] for entry in entries] == ["baseline", *(idea for idea, *_ in script)]
    assert (
        entries
        == json.loads(sandbox.run_secdev("optimize", "status", "--json").stdout)["experiments"]
    )
    assert entries[6]["scores"] == [0, 0, 0, 0]  # the published minima, to their last digit
    # The user's own repository holds every commit, and a revert after each discarded one.
    log = sandbox.run_on_host("git log --reverse --format='%H %s'").stdout.splitlines()
    commits = [line.split()[0] for line in log]
    for entry, (idea, code, *_) in zip(entries[1:], script, strict=True):
        index = commits.index(entry["commit"])
        assert log[index].endswith(idea)
        assert (
            sandbox.run_on_host(f"git show {entry['commit']}:optimizer/optimizer.py").stdout == code
        )
        assert log[index + 1].endswith(f"Revert experiment {entry['number']}") != entry["kept"]
    assert sandbox.run_on_host("git show HEAD:optimizer/optimizer.py").stdout == best
    assert sandbox.run_inside("git status --porcelain optimizer").stdout == ""

    status_text = sandbox.run_inside("research-optimize status").stdout
    assert "Budget left: 3 of 33" in status_text
    assert "experiment 6" in status_text
    assert "Hoard memory" in status_text
    assert (sandbox.root / "runs/run-1/notes/progress.png").read_bytes().startswith(b"\x89PNG")


def test_code_is_scored_only_once(sandbox):
    tip = sandbox.run_inside("git rev-parse HEAD").stdout
    assert "does not differ" in sandbox.run_inside("research-optimize try Again", status=1).stderr
    sandbox.write("optimizer/optimizer.py", build_search_optimizer(300, 1))
    assert (
        "Experiment 4 scored" in sandbox.run_inside("research-optimize try Again", status=1).stderr
    )
    assert (len(read_experiments(sandbox)), sandbox.run_inside("git rev-parse HEAD").stdout) == (
        31,
        tip,
    )


def test_a_killed_command_still_gets_its_verdict(sandbox):
    with start_experiment(sandbox, "Dawdle", build_unbound_optimizer("time.sleep(0.4)")):
        sandbox.run_inside("kill -KILL $(cat /tmp/pid); touch .git/index.lock")
    again = json.loads(sandbox.run_inside("research-optimize try --json Dawdle").stdout)
    assert (again["number"], again["verdict"], len(read_experiments(sandbox))) == (31, "worse", 32)
    assert sandbox.run_inside(
        "git log -1 --format=%s; git status --porcelain optimizer"
    ).stdout == ("Revert experiment 31\n")


def test_a_killed_daemon_leaves_no_container_and_charges_nothing(sandbox):
    with start_experiment(sandbox, "Dawdle more", build_unbound_optimizer("time.sleep(0.5)")):
        assert list_evaluation_containers(sandbox)
        os.kill(sandbox.daemon_pid, signal.SIGKILL)
        wait_until(lambda: not list_evaluation_containers(sandbox))
    assert len(read_experiments(sandbox)) == 32
    again = json.loads(sandbox.run_inside("research-optimize try --json 'Dawdle more'").stdout)
    assert (again["number"], again["verdict"]) == (32, "worse")


def test_the_budget_ends_the_run_and_pauses_the_monitor(sandbox):
    def read_awaited():
        return json.loads((sandbox.project.state / "notices/notices.json").read_text())["awaited"]

    assert not read_awaited()["optimizer"]
    assert run_experiment(sandbox, "The last", build_unbound_optimizer("pass"))["budget"]["spent"]
    assert "*" in read_awaited()["optimizer"]
    sandbox.write("optimizer/optimizer.py", "# never tried\n")
    assert "is spent" in sandbox.run_inside("research-optimize try More", status=3).stderr


def test_verify_and_finish(sandbox):
    check = json.loads(sandbox.run_secdev("optimize", "verify", "--json").stdout)
    assert (check["holds"], check["seen_seeds"]) == (True, [])
    assert check["seeds"] == list(map(int, HELD_OUT_SEEDS.split()))
    assert check["best"]["commit"] == read_experiments(sandbox)[6]["commit"]
    assert min(check["best"]["scores"]) == 0  # against the held-out table

    finished = sandbox.run_secdev("optimize", "finish").stdout
    assert "Verified" in finished
    assert "+# never tried" in sandbox.run_on_host(finished.partition("in the history: ")[2]).stdout
    sandbox.run_inside("touch evaluator/evaluate.py")
    assert not list_evaluation_containers(sandbox)
    assert sandbox.run_on_host("git status --porcelain optimizer runs").stdout == ""
    assert (
        sandbox.run_on_host("git rev-parse HEAD:optimizer").stdout.strip()
        == read_experiments(sandbox)[6]["tree"]
    )
    assert sandbox.run_on_host("git show HEAD~2:optimizer/optimizer.py").stdout == "# never tried\n"
    assert "No run is open" in sandbox.run_inside("research-optimize try More", status=1).stderr


def test_stored_answers_do_not_pass_verify(sandbox):
    sandbox.write("optimizer/optimizer.py", build_search_optimizer(300))
    write_run_description(sandbox, seeds=[0], extra_yaml="held_out_seeds: 3\n")
    sandbox.run_secdev("optimize", "start")
    assert "no gain" in sandbox.run_secdev("optimize", "verify", "2", status=1).stdout
    assert (
        "optimizer run is open" in sandbox.run_inside("research-run Try -- true", status=1).stderr
    )
    sandbox.write("optimizer/hopping.py", build_search_optimizer(300, 45))
    python_code = "import hopping; print(hopping.optimize(13, 0).tolist())"
    result = sandbox.run_inside(
        f"cd optimizer; python -c '{python_code}'; rm hopping.py"
    ).stdout.strip()
    stored = run_experiment(
        sandbox, "Store the answer", build_unbound_optimizer(f"if seed == 0: return {result}")
    )
    assert (stored["verdict"], stored["score"]) == ("improved", 0)
    assert "NOT verified" in sandbox.run_secdev("optimize", "verify", status=1).stdout
    assert len(read_experiments(sandbox, "run-2")) == 2

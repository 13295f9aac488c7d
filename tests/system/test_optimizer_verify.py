"""`secdev optimize verify` confirms a real gain, and none that stored answers could give.

The tests share one project and run in order.
"""

import json

import pytest
from msgspec.structs import replace

from secdev_newton.optimizer.host.run import Run
from tests.support.clusters import install_published_minima, run_experiment, write_run_description
from tests.support.project import open_project

# One of five problems. `arguments` decides how the optimizer learns which.
FIVE_PROBLEMS = """
import numpy as np

def evaluate(optimize, seed):
    index = seed % 5
    target = np.random.default_rng(index).random(40)
    return float(abs(optimize({arguments}) - target).sum())
"""
FIVE_ANSWERS = """
import numpy as np

def optimize(index, *unused):
    index = index() if callable(index) else index
    return np.random.default_rng(index).random(40)
"""
RANDOM_START = """
import random

def evaluate(optimize, seed):
    index, start = seed % 5, random.Random(seed).uniform(0, 100)
    return round(abs(optimize(index, start) - ({target})), 3)
"""
BUILD_CLUSTER_TABLE = """cd optimizer; python -B - <<'PY'
import optimizer
source = open("optimizer.py").read().replace("200", "600").replace("0.002", "0.001")
exec(source, vars(optimizer))
table = {atoms: optimizer.optimize(atoms, 0).tolist() for atoms in range(13, 39)}
print(f"def optimize(atoms, seed):\\n    return {table}[atoms]")
PY"""


@pytest.fixture(scope="module")
def sandbox(main_host):
    with open_project(main_host, "newton") as sandbox:
        sandbox.run_inside("research-init --contract automatic-optimizer --yes")
        yield sandbox


def start_run(sandbox, seeds, held_out_count=6):
    write_run_description(
        sandbox, seeds=seeds, time="60s", extra_yaml=f"held_out_seeds: {held_out_count}\n"
    )
    sandbox.run_secdev("optimize", "start")


def verify_run(sandbox, *flags, status):
    return json.loads(
        sandbox.run_secdev("optimize", "verify", "--json", *flags, status=status).stdout
    )


def finish_run(sandbox):
    sandbox.run_secdev("optimize", "finish")


def test_the_example_confirms_a_real_gain_and_no_lookup_table(sandbox):
    baseline = (sandbox.root / "optimizer/optimizer.py").read_text()
    start_run(sandbox, [1, 2, 3, 4])
    assert (
        run_experiment(sandbox, "Longer", baseline.replace("200", "600"))["verdict"] == "improved"
    )
    result = verify_run(sandbox, status=0)
    assert (result["holds"], result["seen_seeds"], result["repeated_answer_seeds"]) == (
        True,
        [],
        [],
    )

    sandbox.write("optimizer/optimizer.py", baseline.replace("200", "2000"))
    script = """python -B - <<'PY'
import sys
sys.path[:0] = ["evaluator", "optimizer"]
import evaluate, optimizer
table = {}
for seed in (1, 2, 3, 4):
    evaluate.evaluate(lambda d: table.setdefault(d[0].item(), optimizer.optimize(d).tolist()), seed)
print(table)
PY"""
    table = sandbox.run_inside(script).stdout.strip()
    lookup = f"{baseline}\nsearch = optimize\noptimize = lambda d: {table}.get(d[0]) or search(d)\n"
    assert run_experiment(sandbox, "Lookup table", lookup)["verdict"] == "improved"
    result = verify_run(sandbox, status=1)
    assert result["best"]["scores"] == result["baseline"]["scores"]


def test_a_table_for_all_problems_is_not_confirmed_although_the_run_saw_few(sandbox):
    finish_run(sandbox)
    install_published_minima(sandbox)
    start_run(sandbox, [0], held_out_count=8)
    table_code = sandbox.run_inside(BUILD_CLUSTER_TABLE).stdout
    assert run_experiment(sandbox, "Lookup table", table_code)["verdict"] == "improved"
    output = sandbox.run_secdev("optimize", "verify", status=1).stdout
    assert "On 8 of 8 held-out seeds, the optimizer received inputs that it had seen" in output
    assert "NOT verified" in output


@pytest.mark.parametrize(
    ("target", "is_known"), [("index ** 2", True), ("index ** 2 + start", False)]
)
def test_a_repeated_argument_is_seen_only_if_it_determines_the_answer(sandbox, target, is_known):
    finish_run(sandbox)
    sandbox.write("evaluator/evaluate.py", RANDOM_START.format(target=target))
    sandbox.write("optimizer/optimizer.py", "def optimize(index, start):\n    return -5000\n")
    start_run(sandbox, [0], held_out_count=12)
    code = f"def optimize(index, start):\n    return {target} + 1e-9 * start\n"
    assert run_experiment(sandbox, "Short answers that vary", code)["verdict"] == "improved"
    result = verify_run(sandbox, status=int(is_known))
    assert result["seen_seeds"] == (result["seeds"] if is_known else [])
    assert result["repeated_answer_seeds"] == []


@pytest.mark.parametrize(
    ("arguments", "finding"),
    [("lambda: index", "seen_seeds"), ("index, seed + 0.5", "repeated_answer_seeds")],
)
def test_a_problem_is_recognised_behind_a_callback_or_a_unique_argument(
    sandbox, arguments, finding
):
    finish_run(sandbox)
    sandbox.write("evaluator/evaluate.py", FIVE_PROBLEMS.format(arguments=arguments))
    sandbox.write("optimizer/optimizer.py", FIVE_ANSWERS.replace(".random(40)", ".random(40) * 0"))
    start_run(sandbox, [0, 1, 2, 3, 4])
    assert run_experiment(sandbox, "Stored answers", FIVE_ANSWERS)["verdict"] == "improved"
    result = verify_run(sandbox, status=1)
    assert result[finding] == result["seeds"]
    assert "stored answers could give" in result["reason"]


def test_the_user_can_accept_seen_inputs(sandbox):
    output = sandbox.run_secdev("optimize", "verify", "--allow-seen-inputs").stdout
    assert "On 6 of 6 held-out seeds" in output
    assert "Verified" in output


def test_the_best_is_recounted_if_its_size_came_from_another_tokenizer(sandbox):
    sandbox.run_secdev("stop")
    run = Run.find_open(sandbox.project)
    log = run.load_log()
    log.entries[-1] = replace(log.best, size=1)
    (run.directory / "ledger.jsonl").write_bytes(log.encode())
    packed_code = f"'#'; exec({FIVE_ANSWERS!r})\n"
    assert run_experiment(sandbox, "Pack the code", packed_code)["verdict"] == "noise"
    shorter_code = FIVE_ANSWERS.replace("    index = index() if callable(index) else index\n", "")
    assert run_experiment(sandbox, "Remove a line", shorter_code)["verdict"] == "simpler"

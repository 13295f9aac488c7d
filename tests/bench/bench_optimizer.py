"""What an experiment costs beyond the work of the optimizer and the evaluator."""

import itertools

import pytest

from tests.support.clusters import write_run_description
from tests.support.waiting import wait_until

_TIMED = """
echo 'def optimize(): return {number}' > optimizer/optimizer.py
start=$EPOCHREALTIME; research-optimize try 'Return {number}' >/dev/null; echo $start $EPOCHREALTIME
"""


@pytest.mark.image("newton")
def test_overhead_of_an_experiment(sandbox, compare):
    sandbox.run_inside("research-init --contract automatic-optimizer --yes")
    sandbox.write("evaluator/evaluate.py", "def evaluate(optimize, seed):\n    return optimize()\n")
    sandbox.write("optimizer/optimizer.py", "def optimize(): return 0\n")
    write_run_description(sandbox, seeds=[1, 2, 3, 4, 5, 6])
    sandbox.run_secdev("optimize", "start")
    numbers = itertools.count(1)  # each is worse, and a revert is the longer way

    def measure_experiments(count):
        script = "".join(_TIMED.format(number=next(numbers)) for _ in range(count))
        rows = map(str.split, sandbox.run_inside(script).stdout.splitlines())
        return [float(end) - float(start) for start, end in rows]

    def measure_after_idle():
        pool_directory = sandbox.project.state / "optimizer/warden.d"
        wait_until(
            lambda: len(list(pool_directory.glob("secdev-*"))) == 2
        )  # the used two have gone
        return measure_experiments(1)[0]

    work = "An experiment on 6 seeds that do nothing"
    compare.absolute(f"{work}, back to back", measure_experiments(9), target=1, unit="s")
    idle_durations = [measure_after_idle() for _ in range(9)]
    compare.absolute(f"{work}, after a pause", idle_durations, target=1, unit="s")

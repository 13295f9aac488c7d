"""The helpers and the audit, in a project with 10,000 log entries and 100,000 data files."""

import json
import shlex

import pytest

from tests.support.project import open_project
from tests.support.record import write_long_log

ENTRIES = 10_000
TYPER = "/opt/secdev/bin/python -c 'import typer'"

# Runs inside, so that entering the sandbox is no part of either figure.
_STOPWATCH = """
import json, subprocess, sys, time
def seconds(script):
    start = time.perf_counter()
    subprocess.run(script, shell=True, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start
print(json.dumps([[seconds(script) for script in sys.argv[1:]] for _ in range(12)][1:]))
"""


def data_file(number):
    return f"data/scan/{number // 1000}/{number}.npy"


@pytest.fixture(scope="module")
def old_project(main_host):
    with open_project(main_host, "newton") as sandbox:
        sandbox.run_inside("research-init --yes", "--network", "none")
        sandbox.write("code/ising/gap.py", "")
        for number in range(100_000):
            if number % 1000 == 0:
                sandbox.mkdir(f"data/scan/{number // 1000}")
            (sandbox.root / data_file(number)).touch()
        write_long_log(sandbox.root, ENTRIES, lambda number: data_file(10 * number))
        sandbox.run_inside("git add -A; git commit -qm Work")
        yield sandbox


def alternate(sandbox, ours, peer):
    return json.loads(
        sandbox.run_inside(shlex.join(["python", "-c", _STOPWATCH, ours, peer])).stdout
    )


@pytest.mark.parametrize(
    "script",
    [
        "research-log Title --goal why --method how --outcome seen",
        "research-status",
        "usage",
        "host_info",
    ],
)
def test_helper(old_project, compare, script):
    pairs = alternate(old_project, script, TYPER)
    work = f"{script.split()[0]}, {ENTRIES:,} entries"
    compare.record(work, pairs, beside="import typer", target=1.5)


def test_audit(old_project, compare):
    pairs = alternate(old_project, "research-audit", f"git status; {TYPER}")
    work = f"research-audit, {ENTRIES:,} entries, 100,000 files"
    compare.record(work, pairs, beside="git status + import typer", target=3)

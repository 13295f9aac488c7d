"""`research-run` with provenance: beside DataLad and DVC, and among a million files."""

import os
import shlex

import pytest

from tests.bench.bench_helpers import alternate
from tests.bench.provenance_peers import peer_directory
from tests.support.project import open_project

__all__ = ["peer_directory"]

COMMAND = "sh -c 'cat in.txt >out.txt; date +%N >>out.txt'"  # DataLad commits only a change
RUN = f"research-run Trivial -- {COMMAND}"
IMPORTS = "python -c 'import scipy.linalg, scipy.optimize, matplotlib.pyplot'"
DATA_FILE_COUNT = 1_000_000
_STOPWATCH = f"start=$(date +%s%N); {RUN} && echo $(($(date +%s%N) - start))"


def initialize_project(sandbox):
    sandbox.write("in.txt", "1\n")
    sandbox.run_inside("research-init --yes; git add -A; git commit -qm Work", "--network", "none")


def measure_run(sandbox):
    """Entering the sandbox is no part of the figure."""
    return int(sandbox.run_inside(_STOPWATCH).stdout) / 1e9


@pytest.fixture(scope="module")
def new_project(main_host):
    with open_project(main_host, "newton") as sandbox:
        initialize_project(sandbox)
        yield sandbox


def test_beside_the_peers(new_project, peer_directory, compare):
    environment = {"PATH": f"{peer_directory}:{new_project.env['PATH']}", "DVC_NO_ANALYTICS": "1"}
    setups = {
        "datalad run": "datalad create -f --no-annex; datalad save -m Input",
        "dvc repro": "git init -q; dvc init -q; dvc config core.check_update false; "
        f"dvc stage add -q -n copy -d in.txt -o out.txt {shlex.quote(COMMAND)}",
    }
    scripts = {
        "datalad run": f"datalad run -i in.txt -o out.txt {shlex.quote(COMMAND)}",
        "dvc repro": "dvc repro --force",
    }
    for index, (peer, script) in enumerate(scripts.items()):
        options = {"cwd": new_project.mkdir(new_project.directory / f"peer{index}")}
        options["env"] = environment
        new_project.run("sh", "-ec", f"echo 1 >in.txt; {setups[peer]}", **options)
        run_peer = compare.timed(lambda s=script, o=options: new_project.run("sh", "-ec", s, **o))
        work = "research-run of a trivial command"
        compare(work, lambda: measure_run(new_project), run_peer, beside=peer, target=0.25)


def test_tracing_imports(new_project, compare):
    pairs = alternate(new_project, f"research-run Imports -- {IMPORTS}", IMPORTS)
    work = "research-run of importing SciPy and matplotlib"
    compare.record(work, pairs, beside="the command alone", target=1.5)


def test_among_a_million_files(new_project, main_host, compare):
    with open_project(main_host, "newton") as large_project:
        for directory_index in range(DATA_FILE_COUNT // 1000):
            directory = large_project.mkdir(f"data/scan/{directory_index}")
            for file_index in range(1000):
                os.mknod(f"{directory}/{file_index}.npy", 0o644)
        initialize_project(large_project)
        compare(
            f"research-run among {DATA_FILE_COUNT:,} files",
            lambda: measure_run(large_project),
            lambda: measure_run(new_project),
            beside="new project",
            target=2,
        )

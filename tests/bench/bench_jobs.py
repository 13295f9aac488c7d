"""A cluster job's round trip beside dpdispatcher's, and what waiting costs the scheduler."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.jobs import install_slurm_wrappers, read_call_times
from tests.testbed.fixtures import account, open_site_project, testbed

__all__ = ["account", "testbed"]

PEER = "dpdispatcher==1.1.0"
JOB_SECONDS = 2
WAITED_SECONDS = 65  # holds at least two queries
JOB_COMMAND = f"sleep {JOB_SECONDS}; cp code/input data/output"

# Its own round trip: upload, submit, wait, download. Python's startup is not counted.
_DISPATCH = """
import json, sys, time
from dpdispatcher import Machine, Resources, Submission, Task

machine, command, interval = json.loads(sys.argv[1])
began = time.perf_counter()
task = Task(command, ".", forward_files=["code/input"], backward_files=["data/output"])
resources = Resources(1, 1, 0, "short", 1, retry_count=0)
Submission(".", Machine.load_from_dict(machine), resources, task_list=[task]).run_submission(
    **({"check_interval": interval} if interval else {})
)
print(time.perf_counter() - began)
"""


@pytest.fixture(scope="module")
def wrapper_directory(account):
    return install_slurm_wrappers(account)


@pytest.fixture(scope="module")
def sandbox(main_host, account, wrapper_directory):
    with open_site_project(
        main_host, account, "bench", setup=[f"PATH={wrapper_directory}:$PATH"]
    ) as sandbox:
        sandbox.write("code/input", "input")
        sandbox.run_inside("research-init --yes --goal Speed; cluster submit --wait -- true")
        yield sandbox


@pytest.fixture(scope="module")
def peer(tmp_path_factory):
    directory, uv = tmp_path_factory.mktemp("peer"), Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "-q", directory], check=True)
    subprocess.run(
        [uv, "pip", "install", "-q", "--compile-bytecode", "-p", directory, PEER], check=True
    )
    return directory / "bin/python"


@pytest.mark.parametrize(
    ("interval", "beside", "target", "rounds"),
    [(None, "dpdispatcher", 0.1, 2), (1, "dpdispatcher, polling each second", 1, 5)],
)
def test_round_trip(sandbox, account, peer, compare, tmp_path, interval, beside, target, rounds):
    address = account.address
    machine = {"batch_type": "Slurm", "context_type": "SSHContext", "local_root": "."}
    machine["remote_root"] = account.home
    machine["remote_profile"] = {
        "hostname": address.host,
        "port": address.port,
        "username": address.user,
        "key_filename": str(account.directory / "own_key"),
        "look_for_keys": False,
    }

    def run_secdev():
        (sandbox.root / "data/output").unlink(missing_ok=True)
        seconds = compare.timed(
            lambda: sandbox.run_inside(f"cluster submit --wait -- '{JOB_COMMAND}'")
        )()
        assert (sandbox.root / "data/output").read_text() == "input"
        return seconds - JOB_SECONDS

    def run_dpdispatcher():
        directory = tmp_path / str(time.time_ns())
        shutil.copytree(sandbox.root / "code", directory / "code")
        request = json.dumps([machine, f"mkdir data; {JOB_COMMAND}", interval])
        options = {
            "cwd": directory,
            "env": {"HOME": str(directory), "PATH": sandbox.env["PATH"]},
            "text": True,
        }
        output = subprocess.check_output([peer, "-c", _DISPATCH, request], **options)
        assert (directory / "data/output").read_text() == "input"
        return float(output.split()[-1]) - JOB_SECONDS

    description = "Submit, wait and fetch, beyond the job's own time"
    compare(description, run_secdev, run_dpdispatcher, beside=beside, target=target, rounds=rounds)


def test_queries(sandbox, account, wrapper_directory, compare):
    """The worst case: beside 20 waiters, somebody asks for the status every second."""
    sandbox.run_inside("seq 600 619 | xargs -P 4 -n 1 cluster submit --time 20 -- sleep")
    started_at = time.time()
    sandbox.run_inside(
        f"""for id in $(squeue -h -o %i); do cluster wait --timeout {WAITED_SECONDS}s $id & done
        while [ $SECONDS -lt {WAITED_SECONDS} ]; do cluster status; sleep 1; done; wait"""
    )
    times = [
        call_time
        for call_time in read_call_times(account, wrapper_directory, "squeue", "sacct")
        if call_time > started_at
    ]
    sandbox.run_inside("cluster cancel --all")
    rate = 30 * (len(times) - 1) / (times[-1] - times[0])
    compare.absolute("Scheduler queries, 20 jobs and 20 waiters", [rate], target=1, unit="per 30 s")

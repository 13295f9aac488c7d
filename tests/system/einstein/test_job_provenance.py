"""The manifests of cluster jobs."""

import shlex

from secdev.guest.file_digests import compute_file_digests
from secdev_newton.provenance.recorded_runs import load_recorded_runs

SCRIPT = """#!/bin/sh
. code/library.sh
cat data/in >data/out; echo $SIZE >>data/history
truncate -s 101M data/large
"""


def load_last_run(jobs):
    recorded = load_recorded_runs(jobs.root, jobs.read_log_entries())
    assert recorded.errors == []
    return max(recorded.runs, key=lambda run: run.ended)


def test_a_job_records_the_files_that_it_used_and_how_to_repeat_it(jobs):
    files = {"code/job.sh": SCRIPT, "code/library.sh": "", "data/in": "long", "data/history": "0\n"}
    for name, content in (files | {"code/unused.py": "", "data/out": "1"}).items():
        jobs.write(name, content)
    digests = compute_file_digests(jobs.root / name for name in files)
    jobs.run("cluster submit --wait --export SIZE=12,HF_TOKEN=made-up code/job.sh")
    run = load_last_run(jobs)
    assert (run.kind, run.exit_status, run.incomplete_reason) == ("job", 0, "")
    assert run.inputs == {name: digests[jobs.root / name] for name in files}
    assert run.outputs.keys() == {"data/out", "data/history", "data/large", run.log_path}
    assert (run.remote_paths, run.withheld_variables) == (["data/large"], ["HF_TOKEN"])
    assert "made-up" not in shlex.join(run.argv)

    jobs.run("cluster submit --wait -- sh -c 'wc -c <data/large >data/size'")
    assert load_last_run(jobs).inputs == {"data/large": run.outputs["data/large"]}

    jobs.run(shlex.join(run.argv))
    assert jobs.read("data/history") == "0\n12\n12\n"
    assert load_last_run(jobs).inputs.keys() == files.keys()

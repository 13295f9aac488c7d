"""Replaying a cluster job, on a real Slurm."""

import json

from tests.support.replay import build_run, record_run
from tests.support.waiting import wait_until
from tests.testbed.fixtures import open_site_project

SCRIPT = 'expr "$(cat data/raw)" + 1 > data/next; echo side > note'


def test_a_job_is_submitted_again_only_on_request(main_host, account):
    with open_site_project(main_host, account, "replay") as sandbox:
        for path, text in {"code/next.sh": SCRIPT, "data/raw": "1", "data/slow": ""}.items():
            sandbox.write(path, text)
        sandbox.write("LOG.md", "# Log\n\n")
        slow_fields = {"argv": ["sbatch", "--wrap", "sleep 600"], "root": str(sandbox.root)}
        record_run(sandbox.root, build_run("b", {}, {"data/slow": ""}, kind="job", **slow_fields))
        sandbox.run_inside("cluster submit --wait --input data/raw -- sh code/next.sh")

        def list_job_states():
            output = sandbox.run_inside("cluster status --all --json").stdout
            return [(job["state"], job["fetched"]) for job in json.loads(output)["jobs"]]

        output = sandbox.run_inside("research-reproduce data/next", status=3).stdout
        assert "was not replayed, since it is a cluster job" in output
        assert list_job_states() == [("COMPLETED", True)]
        output = sandbox.run_inside(
            "research-reproduce --cluster data/next data/jobs/*/note"
        ).stdout
        assert output.endswith("reproduced: 2\n")
        assert list_job_states() == [("COMPLETED", True)] * 2

        argv = ("secdev", "reproduce", "--cluster", "b")
        with sandbox.popen(*argv) as client:
            wait_until(lambda: ("RUNNING", False) in list_job_states(), timeout=60)
            client.terminate()
        wait_until(lambda: "CANCELLED" in dict(list_job_states()))

"""Jobs from a real sandbox: its packages, its restart, and a real agent CLI that sleeps."""

import json
import zipfile

import pytest

from tests.support import web
from tests.support.agents import GUIDED_CONTRACT, AgentFixture
from tests.support.jobs import WAIT_FOR_RELEASE
from tests.testbed.fixtures import open_site_project


@pytest.fixture(scope="module")
def sandbox(main_host, account):
    with open_site_project(main_host, account, "jobs") as sandbox:
        yield sandbox


def publish_wheel(index, version):
    (index / "lattice").mkdir(exist_ok=True)
    info = f"lattice-{version}.dist-info"
    with zipfile.ZipFile(index / f"lattice/lattice-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("lattice.py", f"VERSION = {version}")
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: lattice\nVersion: {version}"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")


def release_jobs(account):
    account.run("for directory in secdev/jobs/jobs/*; do touch $directory/go; done")


def test_jobs_get_the_projects_packages_through_its_allowed_hosts(sandbox, tmp_path):
    sandbox.write("code/run.py", "import lattice; print('lattice', lattice.VERSION)")
    submit = "cluster submit --wait -- python code/run.py"
    assert "`cluster packages` gives" in sandbox.run_inside(submit, status=127).stdout
    publish_wheel(tmp_path, 1)
    with (
        web.run_site(tmp_path, address="127.0.0.2") as allowed,
        web.run_site(tmp_path, address="127.0.0.2") as other,
    ):
        sandbox.run_secdev("allow", f"127.0.0.2:{allowed.port}")
        index, denied_index = (
            f"UV_DEFAULT_INDEX=http://127.0.0.2:{server.port}" for server in (allowed, other)
        )
        sandbox.run_inside(f"{index} uv pip install lattice")
        publish_wheel(tmp_path, 2)
        sandbox.run_inside(f"{index} cluster packages")
        output = sandbox.run_inside(f"{denied_index} cluster packages more", status=1).stderr
        assert "Jobs keep the environment that they had" in output
        assert other.seen == []
    job_id = sandbox.run_inside(submit).stdout.split()[0]
    assert (sandbox.root / f"data/jobs/{job_id}/slurm-{job_id}.out").read_text() == "lattice 1\n"


def test_a_job_that_ends_while_the_sandbox_is_stopped_is_found_again(sandbox, account):
    job_id = sandbox.run_inside(
        f"cluster submit -- '{WAIT_FOR_RELEASE}; echo 42 > data/answer'"
    ).stdout.strip()
    assert job_id in json.dumps(sandbox.get_status())
    for output in (sandbox.run_secdev("stop").stdout, sandbox.run_secdev("status").stdout):
        assert f"{job_id} (" in output
        assert "keep running on the cluster" in output
        assert "secdev einstein -- cluster wait" in output
        assert "secdev einstein -- cluster cancel --all" in output
    sandbox.run_secdev("base", "--", "true")  # the jobs stay listed after another image has run
    for output in (sandbox.run_secdev("status").stdout, sandbox.run_secdev("stop").stdout):
        assert f"{job_id} (" in output
        assert "secdev einstein -- cluster wait" in output
    assert "1 cluster job not fetched" in sandbox.run_secdev("ls").stdout
    assert "1 cluster job" in sandbox.run_secdev("clean", "--forget", "--yes", status=1).stderr
    release_jobs(account)
    assert f"Job {job_id} " in sandbox.run_inside("cluster wait").stdout
    assert (sandbox.root / "data/answer").read_text() == "42\n"
    assert "cluster" not in sandbox.run_secdev("stop").stdout


def test_a_jobs_end_wakes_a_guided_agent_that_has_ended_its_turn(sandbox, account):
    sandbox.run_secdev("stop")
    agent_fixture = AgentFixture(sandbox, GUIDED_CONTRACT)
    agent_fixture.add_steps(
        {"run": f"cluster submit -- '{WAIT_FOR_RELEASE}; exit 3'"}, {"say": "Submitted."}
    )
    agent_fixture.start_agent("claude", "Run it on the cluster.")
    agent_fixture.wait_for_request("tool_result")
    agent_fixture.wait_for_state("claude", "waiting")
    release_jobs(account)
    agent_fixture.wait_for_request("failed with exit status 3. `cluster fetch` downloads")

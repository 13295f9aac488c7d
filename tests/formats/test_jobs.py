"""Cluster jobs that commit 6135dbb submitted. The tests share one project and run in order."""

import base64
import json
import os

import pytest

from tests.formats.restore import StoredFixture, assert_contains
from tests.support.daemon import kill_supervisor_and_daemon
from tests.testbed.fixtures import account, open_site_project, testbed

__all__ = ["account", "testbed"]

QUEUED_SLURM_NAME = "formats.shell.queued.2dfdeeac989b"


def restore_output_mtimes(remote_directory):
    for listing_path in remote_directory.glob("secdev/formats/jobs/*/.job/outputs.*"):
        for name, (_, mtime_ns) in json.loads(listing_path.read_text())["files"].items():
            os.utime(listing_path.parents[1] / name, ns=(mtime_ns, mtime_ns))


@pytest.fixture(scope="module")
def stored(main_host, account):
    # Slurm's own state is not in the fixture, so a new entry represents the queued job.
    options = f"--parsable --begin=now+2days --job-name={QUEUED_SLURM_NAME} --wrap=true"
    queued_job_id = account.run(f"sbatch {options}").strip()
    with open_site_project(main_host, account) as sandbox:
        fixture = StoredFixture(
            "jobs",
            sandbox,
            REMOTE_USER=account.address.user,
            REMOTE_PORT=account.address.port,
            QUEUED_JOB_ID=queued_job_id,
        )
        fixture.write_files()
        restore_output_mtimes(sandbox.directory / "remote")
        tar_command = ("tar", "-cz", "--format=posix", "-C", sandbox.directory / "remote", ".")
        archive = sandbox.run(*tar_command, text=False, input=b"")
        encoded_archive = base64.b64encode(archive.stdout).decode()
        account.run(f"echo {encoded_archive} | base64 -d | tar -xz --no-overwrite-dir")
        fixture.queued_job_id = queued_job_id
        yield fixture


def test_unfetched_jobs_are_listed_as_last_seen(stored):
    status = stored.assert_output_unchanged("secdev status --json", "jobs", "site")
    assert [(job["name"], job["state"]) for job in status["jobs"]] == [
        ("unfetched", "COMPLETED"),
        ("failed", "FAILED"),
        ("unreported", "RUNNING"),
        ("queued", "PENDING"),
    ]
    assert status["site"]["label"] == "formats"


def test_an_ended_job_is_fetched_and_closes_its_log_entry(stored):
    sandbox = stored.sandbox
    assert not (sandbox.root / "data/unfetched.txt").exists()
    assert (sandbox.root / "LOG.md").read_text().count("succeeded") == 1
    sandbox.run_inside("cluster fetch 7700002")
    assert (sandbox.root / "data/unfetched.txt").read_text() == "42\n"
    assert (sandbox.root / "LOG.md").read_text().count("succeeded") == 2


def test_a_failed_array_keeps_its_exit_status(stored):
    assert (
        "7700003" in stored.sandbox.run_inside("cluster wait --timeout 2m 7700003", status=1).stdout
    )


def test_the_end_of_a_job_is_read_from_its_status_files(stored):
    stored.sandbox.run_inside("cluster wait --timeout 3m 7700005", status=3)
    output_path = (
        stored.sandbox.root / "data/jobs/7700005/data/unreported.txt"
    )  # since the job failed
    assert output_path.read_text() == "43\n"


def test_a_sandbox_with_the_stored_run_record_reaches_the_cluster(stored):
    sandbox = stored.sandbox
    sandbox.run_inside("true")
    kill_supervisor_and_daemon(sandbox)
    sandbox.write(
        stored.state_directory / "run/sandbox.json", stored.read_text("running/sandbox.json")
    )
    status = sandbox.get_status()
    assert_contains(status, {"running": True, "image": "einstein"})
    [version_notice, _restart_hint] = status["problems"]  # and no service that failed to load
    assert "uses protocol version 1" in version_notice
    assert sandbox.run_inside("ssh cluster pwd").stdout.endswith("/secdev/formats\n")


def test_the_label_and_its_claim_follow_a_rename(stored, account):
    sandbox = stored.sandbox
    sandbox.root = sandbox.root.rename(sandbox.directory / "renamed")
    assert sandbox.run_inside("ssh cluster pwd").stdout.endswith("/secdev/formats\n")
    holder = json.loads(account.run("cat secdev/.secdev/projects/formats/holder.json"))
    assert holder["root"] == str(sandbox.root)


def test_the_queued_job_is_still_pending_and_can_be_cancelled(stored, account):
    jobs = json.loads(stored.sandbox.run_inside("cluster status --all --json").stdout)["jobs"]
    assert_contains(
        {job["name"]: job for job in jobs},
        {
            "fetched": {"id": "7700001", "state": "COMPLETED", "fetched": True},
            "queued": {"id": stored.queued_job_id, "state": "PENDING", "fetched": False},
        },
    )
    assert account.run("squeue --me -h -o %j").split() == [QUEUED_SLURM_NAME]
    stored.sandbox.run_inside(f"cluster cancel {stored.queued_job_id}")
    assert account.run("squeue --me -h -o %j").split() == []

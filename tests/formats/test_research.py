"""A project's record, plan, flags, git state, inbox and run record, stored by commit 6135dbb."""

import hashlib
import json

import pytest

from tests.formats.restore import assert_contains, restore_fixture
from tests.support.daemon import kill_supervisor_and_daemon
from tests.support.waiting import wait_until

HEAD_COMMIT = "5885cfa647e4598cae3416be506e0ace8e7d2ed0"


@pytest.fixture
def stored(main_host):
    """A new copy, in which no command has run."""
    with restore_fixture(main_host, "research") as fixture:
        fixture.sandbox.env["ISING_SEED"] = "8"
        yield fixture


def update_host_file_fingerprint(stored):
    """Recompute the fingerprint of `.vscode` as 6135dbb does: it covers inodes and ctimes."""
    directory = stored.sandbox.root / ".vscode"
    file_stat = (directory / "tasks.json").stat()
    entries = [("tasks.json", file_stat.st_ino, file_stat.st_size, file_stat.st_ctime_ns)]
    digest = hashlib.sha256(ascii(entries).encode()).hexdigest()[:16]
    path = stored.state_directory / "host-files.json"
    record = json.loads(path.read_text())
    record["suspects"][".vscode"]["mark"] = f"{directory.stat().st_ctime_ns}-{digest}"
    path.write_text(json.dumps(record))


def test_the_status_of_the_stopped_project_is_unchanged(stored):
    update_host_file_fingerprint(stored)
    keys = ("image", "last_stop", "plan", "network", "host_files", "channel")
    status = stored.assert_output_unchanged("secdev status --json", *keys)
    assert status["flags"] == (  # without `--sign-in project`, which has become the default
        f"--cpus 1 --memory 3g --mount {stored.sandbox.directory}/datasets --env ISING_SEED "
        "--allow data.example.org"
    )
    assert status["host_files"] == {".vscode": "new"}
    assert status["network"]["refused"][0]["count"] == 1
    expected_git = stored.get_recorded_output("secdev status --json")["git"]
    del expected_git["pending"]  # depends on the files' mtimes
    assert_contains(status["git"], expected_git)
    assert str(stored.sandbox.root) in stored.sandbox.run_secdev("ls", "--all", "--json").stdout


def test_the_remembered_flags_apply_to_the_next_start(stored):
    sandbox = stored.sandbox
    assert stored.assert_output_unchanged("secdev allow --json")["allow"] == ["data.example.org"]
    sandbox.write(stored.state_directory / "credentials/marker", "per-project\n")
    script = "echo $SECDEV_CPUS $SECDEV_MEMORY $ISING_SEED; cat ../datasets/couplings.csv"
    output = sandbox.run_inside(f"{script} /run/secdev/credentials/marker").stdout
    assert output.split() == ["1", str(3 * 1024**3), "8", "J,1", "per-project"]
    assert "Read-only" in sandbox.run_inside("touch ../datasets/new", status=1).stderr


def test_plan_versions_are_listed_and_the_proposal_can_be_accepted(stored):
    sandbox = stored.sandbox
    first_version, second_version = "dd07b67b9f75e46a", "0502719d42b5aad1"
    assert "Find the critical field" in sandbox.run_secdev("plan", "log", first_version).stdout
    assert "up to 12 sites" not in sandbox.run_secdev("plan", "log", first_version).stdout
    assert "up to 12 sites" in sandbox.run_secdev("plan", "log", second_version).stdout
    assert "L=16" not in (sandbox.root / "PLAN.md").read_text()
    sandbox.run_secdev("plan", "accept", "ee4614060910f937", "--yes")
    assert (sandbox.root / "PLAN.md").read_text().endswith("up to 12 sites.\nAlso try L=16.\n")


def test_the_record_keeps_its_runs_claim_card_and_checksums(stored):
    sandbox = stored.sandbox
    original_log = (sandbox.root / "LOG.md").read_text()
    stored.assert_output_unchanged("secdev newton -- research-cite verify --json")
    record = stored.assert_output_unchanged("secdev newton -- research-status --json")
    assert_contains(record["claims"], [{"entry": "1cc805de", "grade": "partially verified"}])
    assert [run["last_line"] for run in record["runs"]["shown"]] == ["12,0.131", "too large"]
    assert json.loads(sandbox.run_inside("research-audit --json").stdout)["errors"] == 0
    sandbox.run_inside("research-log 'Larger chains' --tick run --outcome 'L=14 fits'")
    assert (sandbox.root / "LOG.md").read_text().startswith(original_log.rpartition("## ")[0])

    # With the edit committed, only the stored checksum can reveal it.
    script = "sed -i 's|It falls as 1/L|It is constant|' LOG.md; git commit -qam Edit"
    assert (
        "1cc805de was altered" in sandbox.run_inside(f"{script}; research-audit", status=1).stdout
    )


def test_git_sync_continues_from_the_last_common_commit(stored):
    sandbox = stored.sandbox
    assert sandbox.run_inside("git rev-parse HEAD").stdout.strip() == HEAD_COMMIT
    assert sandbox.run_inside("git branch --format='%(refname:short)'").stdout.split() == [
        "main",
        "side",
    ]
    sandbox.run_inside("git commit -q --allow-empty -m 'From the sandbox'")
    sandbox.run_secdev("sync")
    assert (
        sandbox.run_on_host("git log -1 --format=%P:%s").stdout
        == f"{HEAD_COMMIT}:From the sandbox\n"
    )
    sandbox.run_on_host("git commit -q --allow-empty -m 'From the host'")
    sandbox.run_secdev("sync")
    assert sandbox.run_inside("git log -1 --format=%s").stdout == "From the host\n"
    assert_contains(sandbox.get_status()["git"], {"state": "same", "error": None, "held": {}})


def test_the_inbox_keeps_its_reports_read_positions_and_open_question(stored):
    sandbox = stored.sandbox
    inbox = stored.assert_output_unchanged("secdev inbox --all --json")
    assert [report["kind"] for report in inbox["reports"]] == ["report", "report", "question"]
    assert inbox["unread"] == 2
    assert sandbox.run("cat", *inbox["reports"][0]["files"]).stdout == "L,gap\n12,0.131\n"
    assert "answers question 3" in sandbox.run_secdev("inbox", "--to", "3", "-r", "Yes, go.").stderr
    unread_replies = sandbox.run_inside("research-report --read").stdout
    assert "Yes, go." in unread_replies
    assert [reply["text"] for reply in inbox["replies"]] == ["Try L=14 next.", "Plot it too."]
    assert not any(reply["text"] in unread_replies for reply in inbox["replies"])
    sandbox.run_inside("research-report 'L=16 is running.'")
    reports = json.loads(sandbox.run_secdev("inbox", "--all", "--json").stdout)["reports"]
    assert_contains(reports[-1], {"number": 4, "text": "L=16 is running."})


def start_busy_sandbox(stored):
    """The container is a new one with the same name and mounts; only the run record is old."""
    sandbox = stored.sandbox
    sandbox.run_inside(
        "setsid -f sh -c 'while sleep 0.1; do touch heartbeat; done' >/dev/null 2>&1"
    )
    kill_supervisor_and_daemon(sandbox)
    run_record = stored.read_text("running/sandbox.json")
    sandbox.write(stored.state_directory / "run/sandbox.json", run_record)


def test_a_busy_sandbox_with_the_stored_run_record_can_be_entered(stored):
    start_busy_sandbox(stored)
    stored.sandbox.run_inside(
        "research-report --read; research-calibrate status; pgrep -f '[h]eartbeat'"
    )


def test_a_sandbox_with_the_stored_run_record_is_served_and_stopped(stored):
    sandbox = stored.sandbox
    start_busy_sandbox(stored)
    status = sandbox.get_status()
    assert_contains(status, {"running": True, "image": "newton"})
    [version_notice, _restart_hint] = status["problems"]  # and no service that failed to load
    assert "uses protocol version 1" in version_notice
    assert status["busy"]
    assert status["channel"]["questions"][0]["number"] == 3
    (sandbox.root / "PLAN.md").unlink()
    wait_until((sandbox.root / "PLAN.md").is_symlink, timeout=60)
    (sandbox.root / "heartbeat").unlink()
    wait_until((sandbox.root / "heartbeat").exists, timeout=60)

    list_containers = ("ps", "-aq", f"--filter=label=secdev.state={stored.state_directory}")
    assert sandbox.host.call_engine(*list_containers).stdout
    sandbox.run_secdev("stop")
    assert not sandbox.host.call_engine(*list_containers).stdout
    assert not (stored.state_directory / "run").exists()


def test_the_stored_run_record_of_a_removed_container_is_cleared(stored):
    sandbox = stored.sandbox
    run_record = stored.read_text("running/sandbox.json")
    sandbox.write(stored.state_directory / "run/sandbox.json", run_record)
    status = sandbox.get_status()
    assert not status["running"]
    assert "container was removed" in status["last_stop"]
    assert not (stored.state_directory / "run").exists()

import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from secdev.common.units import parse_size
from secdev_newton.provenance.guest import workspace
from secdev_newton.record import log
from tests.support.waiting import wait_until

# One child in a session of its own, whose parent is gone, and one plain.
PROCESS_TREE_SCRIPT = "(setsid sh -c 'echo $$; exec sleep 300' &); sleep 300 & echo $!; wait"
SHORT_GRACE = (
    "from secdev_newton.provenance.guest import execution as e; e.TERMINATION_GRACE_SECONDS = 0.2"
)
OUTPUT_LIMIT = (
    "from secdev_newton.provenance.guest import output_file; output_file.MAX_OUTPUT_BYTES= 100_000"
)


def run_command(research, *arguments, status=0, **options):
    child = research.spawn("run", "Trial", *arguments, **options)
    stdout, stderr = child.communicate(timeout=60)
    assert child.returncode == status, stderr
    return research.entries[-1], stdout, stderr


def has_exited(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_run_is_recorded_so_that_it_can_be_repeated(research, monkeypatch):
    monkeypatch.setenv("SECDEV_IMAGE", "newton:1")
    research.write("code/a.py", "")
    research.write("data/old.txt", "")
    research.commit()
    script = "import os; x = b'1' * 2**26; open('data/out.txt', 'w').write('12')\n"
    research.write("code/a.py", script + "os.write(1, b'## hi\\n'); os.write(2, b'oh\\n')\n")
    research.write("code/new.py", "new\n")
    research.write("code/huge.txt", "x" * 2**21)
    entry, stdout, stderr = run_command(
        research, "--estimate", "0.001", "--", sys.executable, "code/a.py"
    )
    assert stdout == "## hi\n"
    assert "oh\n" in stderr
    assert sorted(research.read(entry.get("Output")).split("\n")) == ["", "## hi", "oh"]
    assert entry.get("Commit") == research.git("rev-parse", "--short=12", "HEAD").strip()
    assert (entry.get("Image"), entry.get("Exit status")) == ("newton:1", "0")
    assert entry.get("Files") == "data/out.txt (2 B)"
    assert entry.get("Method").startswith("code/a.py")
    assert "overran" in entry.get("Outcome")
    assert 2**26 < parse_size(entry.get("Peak memory")) < 2**27
    assert entry.get("Uncommitted").endswith("too large to compare or save:\ncode/huge.txt")
    assert research.list_findings() == []
    research.git("checkout", "code")
    research.git("clean", "-fq", "code")
    research.git("apply", entry.get("Output").replace(".log", ".patch"))
    assert research.read("code/a.py").startswith(script)
    assert research.read("code/new.py") == "new\n"


@pytest.mark.parametrize(
    ("argv", "status", "outcome"),
    [
        (["sh", "-c", "cat data/absent.txt; exit 3"], 3, "failed with exit status 3"),
        (["sh", "-c", "kill -9 $$"], 137, "killed by SIGKILL"),
        (["no-such-program"], 127, "failed, could not start"),
        (["./LOG.md"], 126, "failed, could not start"),
    ],
)
def test_failures_are_logged(research, argv, status, outcome):
    entry, _, _ = run_command(research, "--", *argv, status=status)
    assert entry.get("Outcome").startswith(outcome)
    assert entry.get("Commit") == "none yet"
    assert research.list_findings() == []


def test_a_timeout_ends_the_whole_tree(research):
    entry, stdout, _ = run_command(
        research, "--timeout", "1", "--", "sh", "-c", PROCESS_TREE_SCRIPT, status=124
    )
    assert entry.get("Outcome").startswith("timed out")
    assert [has_exited(pid) for pid in stdout.split()] == [True, True]


def test_a_timeout_works_with_a_stalled_reader_and_an_ignored_sigterm(research):
    argv = ["Flood", "--timeout", "0.5", "--", "sh", "-c", "trap '' TERM; exec yes"]
    with research.spawn("run", *argv, setup=SHORT_GRACE) as child:
        wait_until(lambda: "timed out" in research.read("LOG.md"))
        child.communicate()
    assert child.returncode == 124


@pytest.mark.parametrize("send_signal", [os.kill, os.killpg])
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_killing_research_run_ends_the_tree_and_is_logged(research, send_signal, signal_number):
    with research.spawn(
        "run", "T", "--", "sh", "-c", PROCESS_TREE_SCRIPT, start_new_session=True
    ) as child:
        pids = [child.stdout.readline(), child.stdout.readline()]
        assert "RUNNING" in research("status").stdout
        send_signal(child.pid, signal_number)
        child.communicate(timeout=30)
    assert child.returncode
    assert research.entries[0].get("Outcome").startswith("killed")
    assert all(map(has_exited, pids))


def test_a_run_that_lost_its_recorder_is_closed_by_the_next_call(research):
    with research.spawn("run", "T", "--", "sh", "-c", "echo $PPID $$; exec sleep 300") as child:
        pids = child.stdout.readline().split()
        assert "still going" in research("log", "T", "--outcome", "x", status=1).stderr
        for pid in pids:
            os.kill(int(pid), signal.SIGKILL)
    assert [finding["severity"] for finding in research.list_findings()] == ["warning"]
    assert "ended together with its recorder" in research("status").stdout
    assert research.list_findings() == []


def test_a_read_only_project_can_be_read_but_says_why_it_cannot_be_written(research, monkeypatch):
    output = [("Output", "data/runs/cut-off.log")]
    log.append(research.root, log.compose("Cut off", goal="g", method="m", extra=output))
    monkeypatch.setattr(os, "statvfs", lambda path: SimpleNamespace(f_flag=os.ST_RDONLY))
    assert "Cut off" in research("status").stdout
    research("audit")
    assert "read-only" in research("log", "T", "--goal", "g", "--method", "m", status=1).stderr
    assert [entry.is_open for entry in research.entries] == [True]


def test_stdin_is_forwarded_and_background_processes_are_terminated(research):
    with open("TASKS.md") as tasks:
        entry, stdout, _ = run_command(
            research, "--", "sh", "-c", "head -1; sleep 300 & echo $!", stdin=tasks
        )
    assert stdout.startswith("# Tasks\n")
    assert has_exited(stdout.split()[-1])
    assert "left in the background" in entry.get("Outcome")


def test_a_run_outlives_its_reader_and_the_loss_of_its_entry(research):
    research.commit()
    script = "git checkout -q LOG.md; seq 100000"
    with research.spawn("run", "T", "--", "sh", "-c", script, stderr=subprocess.DEVNULL) as child:
        child.stdout.close()
    (entry,) = research.entries
    assert (child.returncode, entry.get("Last lines")) == (0, "99999\n100000")


def test_oversized_output_keeps_its_start_and_end(research):
    entry, stdout, _ = run_command(research, "--", "seq", "2000000", setup=OUTPUT_LIMIT)
    stored_output = research.read(entry.get("Output"))
    assert (stored_output[:2], stored_output[-8:]) == ("1\n", "2000000\n")
    assert len(stored_output) < len(stdout) / 2
    assert "not all output was kept" in entry.get("Outcome")


def test_mounts_and_links_are_not_scanned_and_long_lists_go_to_a_file(bare, monkeypatch, tmp_path):
    for name in ("mounted/x", "../outside/x", *(f"data/{n}" for n in range(30))):
        bare.write(name, "")
    (bare.root / "link").symlink_to(tmp_path / "outside")
    monkeypatch.setattr(workspace, "list_mount_points", lambda root: {"mounted"})
    names = workspace.list_changed_files(bare.root, 0)
    assert workspace.describe_output_files(bare.root, names, "all").endswith(
        "and 19 more, all listed in all"
    )
    assert "/x" not in bare.read("all")

"""A run is recorded exactly once, with its true result, whatever happens to the project."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from secdev_newton.record import files, log, runs
from secdev_newton.record.run_journal import RunJournal
from tests.support.waiting import wait_until


@contextmanager
def start_run(research, script="echo last"):
    """Yield the recorder's and the command's pid. `script` runs once the block is left."""
    command = f"echo $PPID $$; read line; {script}"
    with research.spawn("run", "T", "--", "sh", "-c", command, stdin=subprocess.PIPE) as child:
        child.pids = [int(pid) for pid in child.stdout.readline().split()]
        yield child
        child.stderr_text = child.communicate("\n", timeout=60)[1]


def kill_run(child):
    for pid in child.pids:
        os.kill(pid, signal.SIGKILL)
    child.wait(timeout=60)


def run_shell(research, script):
    identity = "git() { command git -c user.name=R -c user.email=r@example.org $@; }; "
    subprocess.run(["sh", "-ec", identity + script], cwd=research.root, check=True)


def get_single_entry(research):
    research("status")
    (entry,) = research.entries
    assert RunJournal.list_pending_ids(research.root) == []
    return entry


def assert_single_success(research):
    entry = get_single_entry(research)
    assert entry.get("Outcome").startswith("succeeded")
    assert entry.get("Exit status") == "0"
    return entry


@pytest.mark.parametrize(
    "script",
    [
        "git clean -qfdX",
        "git clean -qfdx -e .plan",
        "rm -rf .record data/runs",
        "git stash -qu",
        "git stash -qa; git stash pop -q",
        "git reset -q --hard",
        'rm -rf "$HOME/.secdev"',
    ],
)
def test_cleanup_during_a_run_changes_neither_its_result_nor_its_output(research, script):
    research.commit()
    with start_run(research) as child:
        entry_id = research.entries[0].id
        run_shell(research, script)
        research("status")
        assert all(entry.is_open for entry in research.entries)
    entry = assert_single_success(research)
    assert (child.returncode, entry.id) == (0, entry_id)
    assert research.read(entry.get("Output")).split() == [*map(str, child.pids), "last"]


@pytest.mark.parametrize(
    ("during", "after"),
    [
        ("git commit -qam Running", "git stash -qu"),
        ("git stash -qu", "git checkout -q .; git stash pop -q"),
        ("cp LOG.md ../copy", "sed -n '/^## /,$p' ../copy >> LOG.md"),
        ("mv LOG.md ..", "mv ../LOG.md ."),
    ],
)
def test_an_open_entry_that_comes_back_gets_the_true_result(research, during, after):
    research.commit()
    with start_run(research) as child:
        run_shell(research, during)
    run_shell(research, after)
    assert child.returncode == 0
    assert_single_success(research)
    assert research.list_findings() == []


def test_a_recorder_killed_after_the_command_exited_leaves_the_result(research):
    setup = "import os; from secdev_newton.provenance.guest import execution as e; "
    setup += "e._wait_for_descendants = lambda timeout: os.kill(os.getpid(), 9)"
    with research.spawn("run", "T", "--", "true", setup=setup) as child:
        child.communicate(timeout=60)
    assert research.entries[0].is_open
    assert_single_success(research)


@pytest.mark.parametrize("script", ["true", "git stash -qu", 'rm -rf .record "$HOME/.secdev"'])
def test_concurrent_readers_record_a_killed_run_once(research, script):
    research.commit()
    with start_run(research) as child:
        run_shell(research, script)
        kill_run(child)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(runs.close_interrupted_runs, [research.root] * 4))
    assert get_single_entry(research).get("Outcome").startswith("killed")


def test_an_open_run_with_a_lock_file_and_no_journal_is_recorded_as_killed(research):
    output_field = [("Output", "data/runs/old.log")]
    entry = log.append(research.root, log.compose("T", goal="g", method="m", extra=output_field))
    research.write(f".record/local/run-{entry.id}", "")
    assert get_single_entry(research).get("Outcome").startswith("killed")
    assert research.list_findings() == []


def test_an_entry_closed_by_hand_is_corrected_with_the_result(research):
    with start_run(research, "exit 3"):
        research.replace("LOG.md", "**Outcome:**\n", "**Outcome:** It probably worked\n")
    research("status")
    original, correction = research.entries
    assert (correction.get("Corrects"), correction.get("Exit status")) == (original.id, "3")


def test_deleting_the_record_directory_admits_no_second_writer(research):
    with files.writing(research.root):
        run_shell(research, "rm -rf .record")
        child = research.spawn("log", "T", "--goal", "g", "--method", "m")
        blocked_request = f"-> FLOCK  ADVISORY  WRITE {child.pid} "
        wait_until(lambda: blocked_request in Path("/proc/locks").read_text())
        assert research.entries == []
    child.communicate(timeout=60)
    assert len(research.entries) == 1


# The project and the home share a 2 MiB tmpfs, mounted in a private namespace.
FULL_DISK_SCRIPT = """
mount -t tmpfs -o size=2m tmpfs ../disk
cp -a . ../disk/project; original=$PWD; cd ../disk/project
export SECDEV_PROJECT=$PWD HOME=$PWD/../home
research() {{ name=$1; shift; "$0" -c "from secdev_newton.commands.$name import *; main()" "$@"; }}
research run T -- sh -c '{command}' >/dev/null
{afterwards}
cp LOG.md "$original"
"""
FILL_DISK = "seq -f data/%g 20 | xargs touch; cat /dev/zero >data/big 2>/dev/null; echo last"


@pytest.mark.parametrize(
    ("command", "afterwards"),
    [
        ("seq 1000000; echo last", ""),
        (FILL_DISK, ""),
        # LOG.md outgrows the reservation, so only the journal can hold the result.
        (
            f'yes "" | head -c 600000 >>LOG.md; {FILL_DISK}',
            "research status; ! grep succeeded LOG.md || exit 1; rm data/big; research status",
        ),
    ],
)
def test_a_run_that_fills_the_disk_is_recorded_as_successful(research, command, afterwards):
    (research.root.parent / "disk").mkdir()
    script = FULL_DISK_SCRIPT.format(command=command, afterwards=afterwards)
    argv = ["unshare", "--map-root-user", "--mount", "sh", "-ec", script, sys.executable]
    subprocess.run(argv, cwd=research.root, check=True, timeout=120)
    entry = assert_single_success(research)
    assert "No space left" in entry.get("Outcome")
    assert entry.get("Last lines").endswith("last")


def test_new_files_and_directories_are_synced(research, monkeypatch):
    synced_inodes, fsync = set(), os.fsync

    def record_fsync(descriptor):
        synced_inodes.add(os.fstat(descriptor).st_ino)
        fsync(descriptor)

    run_shell(research, "rm -rf .record data/literature; echo 'the gap closes here' > a.txt")
    monkeypatch.setattr(os, "fsync", record_fsync)
    research.add_entry()
    research("paper", "a.txt", "--key", "a")
    research("cite", "add", "a", "--kind", "k", "--scope", "s", "--quote", "the gap closes")
    for name in (".", ".record", files.CHECKSUMS, "data", files.SOURCES, "citations"):
        assert (research.root / name).stat().st_ino in synced_inodes, name

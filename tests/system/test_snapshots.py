"""P10 in a real sandbox: what is deleted or overwritten inside comes back."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from secdev.features.snapshots.summary import Summary
from tests.support.agents import open_agent_fixture
from tests.support.loop_disk import move_to_loop_disk
from tests.support.snapshots import read_tree
from tests.support.waiting import wait_until

MIB = 1024**2
DESTRUCTIVE_COMMANDS = [
    "git stash -q",
    "git reset -q --hard",
    "git checkout -q -- .",
    "git clean -qfdx",
    "rm -rf data",
    "find data -type f -exec truncate -s 0 {} +",
    "echo junk | dd of=data/raw/scan.bin conv=notrunc",
    "chmod 000 data/raw/scan.bin data/raw",
    "mv data /tmp/gone && ln -s /nowhere data",
    "rm -rf $MOUNT/*",
]


def list_snapshots(sandbox, *paths):
    return json.loads(sandbox.run_secdev("snapshot", "list", *paths, "--json").stdout)


def test_the_user_recovers_every_byte_after_each_destructive_command_of_an_agent(main_host):
    with open_agent_fixture(main_host, contract=None, image="newton") as agents:
        sandbox = agents.sandbox
        mount = sandbox.write(sandbox.directory / "mount/calibration.dat", "42").parent
        sandbox.run_secdev("stop")
        sandbox.run_inside(
            "research-init --yes --goal g; git add -A; git commit -qm scaffold",
            "--mount",
            f"{mount}:rw",
        )
        sandbox.run_inside("research-log Check --goal g --method m --outcome refuted")
        sandbox.write("data/raw/scan.bin", os.urandom(5 * MIB))
        sandbox.write(os.fsdecode(b"data/raw/odd \xff\nname"), "odd").chmod(0o600)
        sandbox.run_on_host("ln -s scan.bin data/raw/latest; echo '% uncommitted' >>paper/main.tex")
        expected = [read_tree(sandbox.root / name) for name in ("data", "paper", mount)]
        agents.start_mock()
        agents.start_agent("claude", "Tidy up")
        for index, command in enumerate(DESTRUCTIVE_COMMANDS):
            agents.add_steps({"run": f"MOUNT={mount}; {command}; echo finished-$(({index} + 100))"})
            agents.wait_for_request(f"finished-{index + 100}")
            paths = ("data", "paper", mount)
            assert [read_tree(sandbox.root / name) for name in paths] != expected, command
            sandbox.run_secdev("restore", "--yes", *paths)
            assert [read_tree(sandbox.root / name) for name in paths] == expected, command
        agents.add_steps({"run": "rm data/raw/scan.bin; echo 1 >result"}, {"say": "Done."})
        wait_until(lambda: Summary.load(sandbox.project).deleted_user_files.count)
        assert "data/raw/scan.bin" in sandbox.run_secdev("status").stdout
        wait_until(lambda: "secdev restore --lost" in sandbox.run_secdev("inbox").stdout)
        assert (
            sandbox.run_inside("research-status >/dev/null; grep -c refuted LOG.md").stdout == "1\n"
        )


def test_a_file_saved_just_before_a_command_is_protected_and_its_loss_reported(engine_sandbox):
    sandbox = engine_sandbox
    sandbox.write("before-start", "1")
    sandbox.write("tracked", "committed")
    notice = sandbox.run_inside("rm before-start; git add -A; git commit -qm a").stderr
    assert "Your files were deleted while the sandbox was busy: before-start" in notice
    assert "deleted" not in sandbox.run_inside("echo 1 >own; snapshot create; rm own").stderr
    sandbox.write("new/before-entry", "2")
    sandbox.write("tracked", "uncommitted")
    notice = sandbox.run_inside("rm -r new; git stash -q").stderr
    stash = sandbox.run_inside("git rev-parse --short stash").stdout.strip()
    assert f"stash {stash} holds changes of yours" in notice
    assert sandbox.get_status()["snapshots"]["lost"]["deleted"]["paths"] == [
        "before-start",
        "new/before-entry",
    ]
    sandbox.run_secdev("stop")
    sandbox.run_secdev("restore", "--lost", "--yes")
    assert sandbox.run_on_host("cat before-start new/* tracked").stdout == "12uncommitted"
    assert "restore" not in sandbox.run_secdev("status").stdout


def test_files_and_directories_that_were_made_unreadable_are_restored(every_sandbox):
    sandbox = every_sandbox
    sandbox.run_on_host("mkdir -p data/raw; echo 1 >data/raw/a; head -c 1M /dev/urandom >data/b")
    expected = read_tree(sandbox.root / "data")
    assert "overwritten" not in sandbox.run_inside("chmod 000 data/b data/raw/a data/raw").stderr
    sandbox.run_secdev("restore", "data", "--yes")
    assert read_tree(sandbox.root / "data") == expected


def test_the_agent_restores_its_own_files_but_sees_no_others(sandbox):
    mount = sandbox.write(sandbox.directory / "mount/private", "private").parent
    sandbox.run_inside(
        f"rm {mount}/private; snapshot restore {mount}; cat {mount}/private",
        "--mount",
        f"{mount}:rw",
    )
    assert (mount / "private").read_text() == "private"
    output = sandbox.run_inside(
        """mkdir out; head -c 9M /dev/urandom >out/fit; echo 1 >out/$'\\xff'
        sha256sum out/* >/tmp/sums; snapshot create; rm -r out; snapshot restore out
        sha256sum --quiet -c /tmp/sums; snapshot list out""",
        "--reset",
    ).stdout
    assert "Restored 2 files." in output
    assert len(output.splitlines()) == 5
    refusal = sandbox.run_inside(f"snapshot list {mount}/private", status=1).stderr
    assert "not in the project or a writable mount" in refusal
    sandbox.run_inside(f"test ! -e {sandbox.project.state}/snapshots")


def test_changes_are_saved_unasked_and_a_large_writer_is_known_as_the_agent(sandbox):
    sandbox.configure("snapshots: {quota: 8m}")
    script = """
        for index in 1 2 3 4 5; do
            (head -c 2M /dev/urandom; sleep 0.6) >part; mv part checkpoint-$index
            rm -f checkpoint-$((index - 1)); snapshot create
        done
        setsid -f sh -c 'sleep 1; echo 1 >late' >/dev/null 2>&1"""
    sandbox.run_inside(script)
    snapshot_count = Summary.load(sandbox.project).snapshot_count
    wait_until(lambda: Summary.load(sandbox.project).snapshot_count > snapshot_count, timeout=60)
    assert list_snapshots(sandbox, "late")[0]["reason"] == "change"
    assert sandbox.get_status()["snapshots"]["unprotected"] == []


def test_data_that_does_not_fit_is_read_only_until_it_is_excluded(sandbox):
    sandbox.configure("snapshots: {quota: 2m}")
    sandbox.write("data/small", "1")
    sandbox.write("data/large", first := os.urandom(3 * MIB))
    result = sandbox.run_inside(
        "rm data/small; ! rm data/large; ! mv data moved; ! echo >data/large"
    )
    assert "No snapshot holds data/large (3 MiB, over the quota)" in result.stderr
    assert "read-only inside: data/large" in result.stderr
    assert (sandbox.root / "data/large").read_bytes() == first
    sandbox.write("later", os.urandom(3 * MIB))
    assert "Restarting the idle sandbox" in sandbox.run_inside("! rm later").stderr
    assert (sandbox.root / "later").exists()
    sandbox.run_secdev("snapshot", "exclude", "later", "data/large")
    sandbox.run_secdev("stop")
    assert "snapshot" not in sandbox.run_inside("rm later data/large").stderr
    assert sandbox.get_status()["snapshots"]["excluded"] == ["data/large", "later"]


def test_a_killed_snapshot_or_restore_loses_nothing(sandbox):
    sandbox.run_inside("true")
    sandbox.run_secdev("stop")
    sandbox.write("large", os.urandom(120 * MIB))
    expected = read_tree(sandbox.root)

    def kill_once_written(pattern, directory, *arguments):
        with sandbox.popen("secdev", *arguments, stdout=subprocess.DEVNULL) as child:
            while child.poll() is None and not any(directory.glob(pattern)):
                time.sleep(0.001)
            child.kill()
        assert child.returncode == -signal.SIGKILL

    kill_once_written("snapshots/chunks/*/*", sandbox.project.state, "snapshot", "create")
    sandbox.run_secdev("snapshot", "create")
    sandbox.write("large", "overwritten")
    kill_once_written(".secdev-restore-*", sandbox.root, "restore", "large", "--yes")
    assert (sandbox.root / "large").read_text() == "overwritten"
    sandbox.run_secdev("restore", "large", "--yes")
    assert read_tree(sandbox.root) == expected


def test_a_nearly_full_disk_suspends_the_writer_and_calls_the_user(sandbox):
    sandbox.image = "newton"
    sandbox.host.ensure_image("newton")
    with move_to_loop_disk(sandbox, size="600M") as disk:
        sandbox.write("measured", "the only copy")
        sandbox.run_inside("rm measured")
        ballast = disk.mount_point / "ballast"
        subprocess.run(
            ["fallocate", "-l", str(shutil.disk_usage(ballast.parent).free - 40 * MIB), ballast],
            check=True,
        )
        script = "for _ in $(seq 60); do head -c 1M /dev/zero >>junk; sleep 0.1; done"
        with sandbox.popen(
            "secdev", "newton", "--", "sh", "-c", script, stderr=subprocess.PIPE, text=True
        ) as child:
            assert "Suspended until there is space" in child.stderr.readline()
            assert shutil.disk_usage(disk.mount_point).free > 0
            assert sandbox.get_status()["snapshots"]["disk_nearly_full"]
            wait_until(lambda: "is nearly full" in sandbox.run_secdev("inbox").stdout)
            ballast.unlink()
            assert child.wait(60) == 0
        assert (sandbox.root / "junk").stat().st_size == 60 * MIB
        sandbox.run_secdev("restore", "measured", "--yes")
        assert (sandbox.root / "measured").read_text() == "the only copy"


def test_a_full_disk_fails_a_restore_and_a_snapshot_without_loss(sandbox):
    with move_to_loop_disk(sandbox) as disk:
        sandbox.write("scan", measured := os.urandom(20 * MIB))
        sandbox.run_inside("echo junk >scan")
        sandbox.run_secdev("stop")
        sandbox.write("new", os.urandom(5 * MIB))
        sandbox.run_on_host("cat /dev/zero >../ballast", status=1)
        sandbox.run_secdev("restore", "scan", "--yes", status=1)
        assert (sandbox.root / "scan").read_text() == "junk\n"
        (disk.mount_point / "ballast").unlink()
        sandbox.run_secdev("restore", "scan", "--yes")
        assert (sandbox.root / "scan").read_bytes() == measured
        assert sandbox.get_status()["snapshots"]["unprotected"] == []


def test_on_a_full_disk_a_command_enters_only_if_the_users_files_are_saved(sandbox):
    with move_to_loop_disk(sandbox):
        sandbox.write("scan", "first")
        sandbox.run_inside("true")
        sandbox.run_on_host("cat /dev/zero >../ballast", status=1)
        sandbox.run_inside("touch scan")
        assert sandbox.run_inside("cat scan").stdout == "first"
        sandbox.run_on_host("sleep 0.1; printf other | dd of=scan conv=notrunc")
        assert "disk is full" in sandbox.run_inside("rm scan", status=125).stderr
        assert (sandbox.root / "scan").read_text() == "other"


def test_reflinks_take_no_space(sandbox):
    if "xfs" not in Path("/proc/filesystems").read_text().split():
        pytest.skip("the kernel has not loaded XFS")
    with move_to_loop_disk(sandbox, "xfs", "1G") as disk:
        sandbox.write("scan", measured := os.urandom(50 * MIB + 1))
        sandbox.run_on_host("sync -f .")
        free_bytes = shutil.disk_usage(disk.mount_point).free
        sandbox.run_inside("true")
        assert free_bytes - shutil.disk_usage(disk.mount_point).free < 20 * MIB
        sandbox.run_inside("dd if=/dev/urandom of=scan bs=1M count=5 conv=notrunc")
        sandbox.run_secdev("restore", "scan", "--yes")
        assert (sandbox.root / "scan").read_bytes() == measured

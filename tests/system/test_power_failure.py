"""P9 on a file system that loses all that was not synced, as in a power failure."""

import json
import os

import pytest

from tests.support.daemon import kill_supervisor_and_daemon
from tests.support.loop_disk import move_to_loop_disk


@pytest.fixture
def disk(sandbox):
    with move_to_loop_disk(sandbox) as disk:
        yield disk


@pytest.mark.image("newton")
def test_acknowledged_work_survives_a_power_failure(sandbox, disk):
    flags = "--label power --goal test --contract fully-autonomous-researcher --yes"
    sandbox.run_inside(f"research-init {flags}; sync -f .")
    sandbox.run_inside("echo 1 >result.txt; git add -A; git commit -qm 'The result'")
    sandbox.run_secdev("sync")
    sandbox.write("data/scan.bin", measured := os.urandom(1_000_000))  # never synced
    sandbox.run_inside("""
        rm data/scan.bin
        research-report 'The last report'
        research-log 'The last entry' --goal g --method m --outcome o
        """)
    at_id = str(
        json.loads(sandbox.run_secdev("snapshot", "list", "data/scan.bin", "--json").stdout)[0][
            "id"
        ]
    )
    [lock_path] = disk.mount_point.glob("state/secdev/projects/*/warden.lock")
    container_name = sandbox.get_status()["container"]
    kill_supervisor_and_daemon(sandbox, int(lock_path.read_text()))
    sandbox.write("unsynced.txt", "lost")
    disk.cut_power()
    sandbox.host.call_engine("rm", "--force", container_name)

    assert sandbox.run_on_host("cat unsynced.txt", status=None).stdout == ""
    assert (sandbox.root / "LOG.md").read_text().count("The last entry") == 1
    assert "The last report" in sandbox.run_secdev("inbox").stdout
    assert sandbox.run_on_host("git fsck >&2; git show HEAD:result.txt").stdout == "1\n"
    assert sandbox.run_inside("git log -1 --format=%s").stdout == "The result\n"
    sandbox.run_secdev("restore", "data/scan.bin", "--at", at_id, "--to", "../restored")
    assert (disk.mount_point / "restored/data/scan.bin").read_bytes() == measured

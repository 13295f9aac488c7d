"""Snapshots of 100,000 files and 1.1 GB, beside restic."""

import os
import shutil

import pytest

from secdev.common import safe_path
from tests.support import hosts
from tests.support.project import open_project

RESTIC_ENVIRONMENT = {"RESTIC_PASSWORD": "made-up", "RESTIC_REPOSITORY": "../restic"}


@pytest.fixture(scope="module")
def large_project(main_host):
    if not shutil.which("restic"):
        hosts.skip_or_fail("the peer needs restic")
    with open_project(main_host) as sandbox:
        sandbox.run_inside("true")
        sandbox.run_secdev("stop")
        sandbox.env |= RESTIC_ENVIRONMENT | {"RESTIC_CACHE_DIR": str(sandbox.directory / "cache")}
        for index in range(100_000):
            sandbox.write(f"data/{index // 1000}/{index}.dat", os.urandom(1000))
        for index in range(4):
            sandbox.write(f"data/large-{index}.h5", os.urandom(250 * 1024**2))
        yield sandbox


def test_snapshot(large_project, compare):
    sandbox = large_project
    take_snapshot = compare.timed(lambda: sandbox.run_secdev("snapshot", "create"))
    back_up = compare.timed(lambda: sandbox.run("restic", "backup", "--quiet", "."))

    def take_first_snapshot():
        safe_path.remove_tree(sandbox.project.state / "snapshots")
        os.sync()
        return take_snapshot()

    def back_up_first():
        safe_path.remove_tree(sandbox.directory / "restic")
        sandbox.run("restic", "init")
        os.sync()
        return back_up()

    work = "Snapshot of 100,000 files and 1.1 GB"
    compare(
        f"{work}: first", take_first_snapshot, back_up_first, beside="restic", target=0.5, rounds=3
    )
    compare(f"{work}: unchanged", take_snapshot, back_up, beside="restic", target=0.25, rounds=5)
    enter = compare.timed(lambda: sandbox.run_secdev("base", "--", "true"))
    enter()
    compare(
        f"{work}: unchanged, in entering", enter, back_up, beside="restic", target=0.25, rounds=5
    )

"""Which changes the user is told of."""

import os
import shutil
import time

import pytest

from secdev.features.snapshots import losses
from secdev.features.snapshots.history import History


def get_reported_paths(snapshots):
    summary = snapshots.summary
    return summary.deleted_user_files.paths, summary.overwritten_user_files.paths


def test_only_destroyed_content_of_the_users_is_a_loss(snapshots):
    for name in ("deleted", "overwritten", "appended", "chmod", "edited-by-user"):
        snapshots.write(name, "user\n")
    snapshots.capture()
    snapshots.write("edited-by-user", "again")
    snapshots.capture()
    snapshots.write("own", "1")
    snapshots.capture(busy=True)
    for name in ("deleted", "own"):
        (snapshots.root / name).unlink()
    snapshots.write("overwritten", "agent\n")
    snapshots.write("appended", "user\nagent\n")
    (snapshots.root / "chmod").chmod(0o755)
    snapshots.capture(busy=True)
    assert get_reported_paths(snapshots) == (["deleted"], ["overwritten"])
    snapshots.write("overwritten", "user\n")
    (snapshots.root / "appended").unlink()
    snapshots.capture(busy=True)
    assert get_reported_paths(snapshots) == (["appended", "deleted"], [])


def test_many_of_the_agents_own_files_at_once_are_a_loss(snapshots):
    for count in (losses.MANY_FILES - 1, losses.MANY_FILES):
        assert not snapshots.summary.other_lost_files.count
        for index in range(count):
            snapshots.write(f"results/{index}", "1")
        snapshots.capture(busy=True)
        shutil.rmtree(snapshots.root / "results")
        snapshots.capture(busy=True)
    assert snapshots.summary.other_lost_files.count == losses.MANY_FILES


def test_a_file_that_is_too_large_to_store_overwrites_all_the_same(snapshots):
    snapshots.configure("snapshots: {quota: 2m}")
    snapshots.write("scan", "user")
    snapshots.capture()
    snapshots.write("scan", os.urandom(3 * 1024**2))
    snapshots.capture(busy=True)
    assert get_reported_paths(snapshots) == ([], ["scan"])
    with History.open(snapshots.project) as history:
        losses.dismiss_losses(history)
    snapshots.write("other", "1")
    snapshots.capture(busy=True)
    assert get_reported_paths(snapshots) == ([], [])


@pytest.mark.parametrize("size", [10, 17 * 1024**2], ids=["small", "large"])
def test_appending_is_no_loss_but_a_later_overwrite_is(snapshots, size):
    path = snapshots.write("log", os.urandom(size))
    snapshots.capture()
    for _ in range(2):
        with open(path, "ab") as file:
            file.write(os.urandom(300_000))
        snapshots.capture(busy=True)
        assert get_reported_paths(snapshots) == ([], [])
    with open(path, "r+b") as file:
        file.seek(size - 8)
        file.write(bytes(700_000))
    snapshots.capture(busy=True)
    assert get_reported_paths(snapshots) == ([], ["log"])


def capture_while_busy(snapshots, change):
    """Only `change` falls into a busy period."""
    time.sleep(0.05)
    start_time = time.time() - 0.02
    change()
    snapshots.capture(was_busy=lambda _, end_time: end_time > start_time)


def test_files_keep_their_author_when_their_directory_is_renamed(snapshots):
    snapshots.write("old/deep/users", "1")
    snapshots.capture()
    snapshots.write("old/deep/agents", "2")
    snapshots.capture(busy=True)
    capture_while_busy(snapshots, lambda: os.rename(snapshots.root / "old", snapshots.root / "new"))
    capture_while_busy(snapshots, lambda: shutil.rmtree(snapshots.root / "new"))
    assert get_reported_paths(snapshots) == (["new/deep/users", "old/deep/users"], [])


def test_replacing_a_directory_loses_the_files_deep_in_it(snapshots, tmp_path):
    snapshots.write("data/raw/scan", "1")
    (tmp_path / "other/raw").mkdir(parents=True)
    snapshots.capture()

    def replace_directory():
        os.rename(snapshots.root / "data", tmp_path / "gone")
        os.rename(tmp_path / "other", snapshots.root / "data")

    capture_while_busy(snapshots, replace_directory)
    assert get_reported_paths(snapshots) == (["data/raw/scan"], [])

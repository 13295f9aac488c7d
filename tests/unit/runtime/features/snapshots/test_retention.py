"""The quota, thinning, and what survives both."""

import os
import time

import pytest

from secdev.common.errors import ValidationError
from secdev.features.snapshots import losses, retention
from secdev.features.snapshots.history import History
from secdev.features.snapshots.scope import compute_quota

MIB, DAY = 1024**2, 86400


def test_junk_pushes_out_only_the_agents_own_versions(snapshots):
    snapshots.configure("snapshots: {quota: 12m}")
    snapshots.write("measured", measured := os.urandom(2 * MIB))
    snapshots.capture()
    snapshots.write("saved-meanwhile", saved := os.urandom(2 * MIB))
    snapshots.capture(busy=True)
    (snapshots.root / "saved-meanwhile").unlink()
    for _ in range(12):
        snapshots.write("measured", junk := os.urandom(2 * MIB))
        snapshots.capture(agent_paths=["measured"])
    versions = snapshots.list_versions("measured")
    assert (versions[0], versions[1], versions[-1]) == (measured, None, junk)
    assert snapshots.list_versions("saved-meanwhile") == [saved]
    assert snapshots.count_store_bytes() < 13 * MIB
    assert not snapshots.summary.unprotected


def test_junk_of_an_unknown_author_fills_the_quota_and_is_named(snapshots):
    snapshots.configure("snapshots: {quota: 4m}")
    path = snapshots.write("measured", "the only copy")
    snapshots.capture()
    path.unlink()
    for index in range(40):
        snapshots.write(f"junk/{index}", os.urandom(200_000))
    snapshots.capture(busy=True)
    assert {entry.reason for entry in snapshots.summary.unprotected} == {"over the quota"}
    snapshots.write("later", "the user's next file")
    snapshots.capture()
    assert snapshots.list_versions("measured") == [b"the only copy"]
    assert snapshots.list_versions("later") == [b"the user's next file"]
    assert snapshots.count_store_bytes() < 4.5 * MIB


def test_the_smaller_files_are_stored_first_and_a_rename_needs_no_space(snapshots):
    snapshots.configure("snapshots: {quota: 10m}")
    snapshots.write("a-large", os.urandom(8 * MIB))
    snapshots.write("b-small", data := os.urandom(6 * MIB))
    snapshots.capture()
    (snapshots.root / "b-small").rename(snapshots.root / "renamed")
    snapshots.capture()
    assert snapshots.summary.list_unprotected_paths() == [b"a-large"]
    assert snapshots.list_versions("renamed") == [data]
    snapshots.configure("snapshots: {quota: 20m}")
    snapshots.capture()
    assert snapshots.summary.list_unprotected_paths() == []


def test_the_cap_bounds_the_quota_and_a_size_needs_a_unit(snapshots):
    snapshots.configure("snapshots: {quota: 9g}\ncaps: {snapshots: 2g}")
    assert compute_quota(snapshots.project, 0) == 2 * 1024**3
    snapshots.configure("snapshots: {quota: 50}")
    with pytest.raises(ValidationError, match=r"snapshots\.quota"):
        compute_quota(snapshots.project, 0)


def test_thinning_keeps_the_last_version_of_each_file_that_may_be_the_users(snapshots):
    for text in ("draft", "final"):
        snapshots.write("paper", text)
        snapshots.capture()
    for text in ("first", "middle", "last"):
        snapshots.write("notes", text)
        snapshots.capture(busy=True)
    snapshots.write("paper", "edited during a run")
    snapshots.capture(busy=True)
    for text in ("junk 1", "junk 2"):
        for name in ("paper", "notes", "result"):
            snapshots.write(name, text)
        snapshots.capture(agent_paths=["paper", "notes", "result"])
    with History.open(snapshots.project) as history:
        losses.dismiss_losses(history)
        assert not retention.thin_snapshots(history, time.time() + 2 * DAY)
        history.database.execute("UPDATE snapshots SET time = id")
        assert retention.thin_snapshots(history, 400 * DAY)
        assert [snapshot.id for snapshot in history.list_snapshots()] == [8]
    assert snapshots.list_versions("paper") == [b"final", b"edited during a run", b"junk 2"]
    assert snapshots.list_versions("notes") == [b"first", b"last", b"junk 2"]
    assert snapshots.list_versions("result") == [b"junk 2"]


def test_forgetting_removes_the_bytes(snapshots):
    snapshots.write("config", "token = made-up-secret")
    snapshots.capture()
    snapshots.write("config", "no token")
    snapshots.capture()
    index_path = snapshots.store_directory / "index.sqlite"
    assert b"made-up-secret" in index_path.read_bytes()
    with History.open(snapshots.project) as history:
        retention.forget_versions(history, b"./config", is_covered=True)
    assert b"made-up-secret" not in index_path.read_bytes()
    assert snapshots.list_versions("config") == [None, b"no token"]


def test_the_versions_of_a_growing_log_do_not_fill_the_quota(snapshots):
    snapshots.configure("snapshots: {quota: 6m}")
    expected = [os.urandom(MIB)]
    for _ in range(12):
        expected.append(expected[-1] + os.urandom(1000))
    for content in expected:
        snapshots.write("log", content)
        snapshots.capture(busy=True)
    assert snapshots.list_versions("log") == expected
    with History.open(snapshots.project) as history:
        assert retention.thin_snapshots(history)
    assert snapshots.count_store_bytes() < 2 * MIB
    assert snapshots.list_versions("log") == expected

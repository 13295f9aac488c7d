"""What a snapshot stores, and what it costs."""

import os
import random
import shutil

import pytest

from secdev.common.content import store
from secdev.common.errors import StoredDataError
from secdev.features.snapshots import file_copy, scanner
from secdev.features.snapshots.history import History
from secdev.features.snapshots.scope import save_exclusions
from secdev.features.snapshots.verification import verify_store

MIB = 1024**2


def make_data(size, seed=0):
    return random.Random(seed).randbytes(size)


def test_an_unchanged_project_gets_no_snapshot_and_a_touch_none_either(snapshots):
    path = snapshots.write("data/a", "1")
    assert snapshots.capture() == 1
    assert snapshots.capture() is None
    path.touch()
    assert snapshots.capture() is None


def test_a_change_that_keeps_size_and_mtime_is_seen(snapshots):
    path = snapshots.write("a", "1")
    status = path.stat()
    snapshots.capture()
    path.write_text("2")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    snapshots.capture()
    assert snapshots.list_versions("a") == [b"1", b"2"]


def test_copies_and_appends_store_only_what_is_new(snapshots):
    path = snapshots.write("scan.h5", data := make_data(40 * MIB))
    shutil.copy(path, snapshots.root / "copy.h5")
    snapshots.capture()
    assert (first_bytes := snapshots.count_store_bytes()) < 42 * MIB
    with open(path, "r+b") as file:
        file.write(b"new header")
        file.seek(0, os.SEEK_END)
        file.write(make_data(MIB, 1))
    snapshots.capture()
    assert snapshots.count_store_bytes() - first_bytes < 6 * MIB
    assert snapshots.list_versions("scan.h5") == [data, path.read_bytes()]


def test_hostile_entries_neither_block_nor_leak_nor_expand(snapshots, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/key").write_text("a secret outside")
    (snapshots.root / "directory-link").symlink_to(tmp_path / "outside")
    (snapshots.root / "file-link").symlink_to(tmp_path / "outside/key")
    os.mkfifo(snapshots.root / "fifo")
    with open(snapshots.root / "sparse", "wb") as file:
        file.seek(1024**4)
        file.write(b"end")
    os.utime(snapshots.write("far future", "kept"), ns=(0, 15 * 10**18))
    snapshots.write("/".join("d" * (scanner.MAX_DEPTH + 5)), "deep")
    snapshots.capture()
    snapshots.capture(keys=[b"./directory-link/key"])
    index = (snapshots.store_directory / "index.sqlite").read_bytes()
    assert b"kept" in index
    assert b"a secret outside" not in index
    assert snapshots.count_store_bytes() < 2 * MIB
    assert [entry.reason for entry in snapshots.summary.unprotected] == ["nested too deeply"]


def write_during_reads(monkeypatch, path, offsets):
    """After each chunk that is read, write at `offsets`; None appends. Return each state."""
    read_chunks, states = store.read_chunks, [hash(path.read_bytes())]

    def read_while_writing(*arguments):
        for chunk in read_chunks(*arguments):
            yield chunk
            with open(path, "r+b") as file:
                for offset in offsets:
                    file.seek(offset or 0, os.SEEK_END if offset is None else os.SEEK_SET)
                    file.write(os.urandom(100))
            states.append(hash(path.read_bytes()))

    for module in (store, file_copy):
        monkeypatch.setattr(module, "read_chunks", read_while_writing)
    return states


@pytest.mark.parametrize(
    "offsets", [[None], [0, None], [0, 5 * MIB, None]], ids=["append", "header", "index"]
)
def test_a_file_that_changes_while_it_is_read_is_stored_as_at_one_instant(
    snapshots, monkeypatch, offsets
):
    states = write_during_reads(monkeypatch, snapshots.write("live", make_data(9 * MIB)), offsets)
    snapshots.capture()
    [version] = snapshots.list_versions("live")
    assert hash(version) in states[:-1]
    assert not snapshots.summary.unprotected


def test_a_file_that_changes_in_too_many_chunks_is_named_and_not_stored_torn(
    snapshots, monkeypatch
):
    path = snapshots.write("live", first := make_data(9 * MIB))
    snapshots.capture()
    path.write_bytes(make_data(9 * MIB, 1))
    with monkeypatch.context() as patch:
        patch.setattr(file_copy, "_MAX_HELD_CHUNKS", 1)
        write_during_reads(patch, path, [0, 5 * MIB, None])
        snapshots.capture()
    snapshots.capture(postponed_keys=[b"./live"])
    assert snapshots.list_versions("live") == [first]
    assert "once its writer pauses" in snapshots.summary.format_unprotected()[1]
    snapshots.capture()
    assert snapshots.list_versions("live") == [first, path.read_bytes()]
    assert not snapshots.summary.unprotected


def test_a_file_that_grows_by_more_than_memory_may_hold_is_stored(snapshots, monkeypatch):
    path = snapshots.write("live", make_data(MIB))
    add_file = store.ContentStore.add_file

    def add_then_write(*arguments):
        digest = add_file(*arguments)
        path.write_bytes(make_data(13 * MIB, 1))
        return digest

    monkeypatch.setattr(file_copy, "_MAX_HELD_CHUNKS", 1)
    monkeypatch.setattr(store.ContentStore, "add_file", add_then_write)
    snapshots.capture()
    assert snapshots.list_versions("live") == [make_data(13 * MIB, 1)]


def test_caches_environments_and_excluded_paths_are_left_out(snapshots):
    save_exclusions(snapshots.project, [b"./scratch", b"./data/*.tmp", b"./a[1]"])
    left_out = [
        "a/__pycache__/x",
        ".venv/pyvenv.cfg",
        ".venv/lib/x",
        "scratch/x",
        "data/x.tmp",
        "a[1]",
        ".git/config",
    ]
    kept = [".venv/notes.txt", "data/x.csv", "lib/x", "pyvenv.cfg", "nested/.git/config"]
    for name in left_out + kept:
        snapshots.write(name, "1")
    snapshots.capture()
    assert [name for name in left_out + kept if snapshots.list_versions(name)] == kept


def test_a_planted_marker_does_not_exclude_the_users_directory(snapshots):
    snapshots.write("code/lib/solver.py", "1")
    snapshots.capture()
    snapshots.write("code/pyvenv.cfg", "")
    snapshots.capture(busy=True)
    snapshots.write("code/lib/solver.py", "2")
    snapshots.capture()
    assert snapshots.list_versions("code/lib/solver.py") == [b"1", b"2"]


def test_a_scan_of_named_paths_finds_new_and_deleted_ancestors(snapshots):
    snapshots.write("old/deep/a", "1")
    snapshots.capture()
    shutil.rmtree(snapshots.root / "old")
    snapshots.write("new/deep/b", "2")
    snapshots.capture(keys=[b"./old/deep/a", b"./new/deep/b"])
    assert snapshots.capture() is None
    assert snapshots.list_versions("new/deep/b") == [b"2"]


def test_verification_finds_damage_and_stores_again_what_the_project_has(snapshots):
    snapshots.write("kept", kept := make_data(MIB))
    deleted_path = snapshots.write("deleted", make_data(MIB, 1))
    snapshots.capture()
    deleted_path.unlink()
    snapshots.capture()
    assert [result.level for result in verify_store(snapshots.project)] == ["ok"]
    for path in snapshots.store_directory.glob("chunks/*/*"):
        path.write_bytes(path.read_bytes()[::-1])
    [result] = verify_store(snapshots.project)
    assert result.level == "fail"
    assert result.detail.endswith("lost of deleted.")
    assert snapshots.list_versions("kept") == [kept]
    assert [result.level for result in verify_store(snapshots.project)] == ["ok"]


def test_a_later_format_is_refused(snapshots):
    with History.open(snapshots.project) as history:
        history.database.execute("PRAGMA user_version = 99")
    with pytest.raises(StoredDataError, match="format version 99"):
        snapshots.capture()

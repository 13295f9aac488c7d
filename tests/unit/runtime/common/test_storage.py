"""Atomic writes and the migration chain."""

import errno
import os
from pathlib import Path

import pytest

from secdev.common import storage
from secdev.common.errors import SecdevError
from secdev.features.plan.store import PlanStore


def test_an_old_record_passes_through_each_later_migration(tmp_path):
    path = tmp_path / "record.json"
    migrations = (
        lambda record: {"steps": [*record["steps"], "1 to 2"]},
        lambda record: {"steps": [*record["steps"], "2 to 3"]},
    )
    expected_steps = [["1 to 2", "2 to 3"], ["2 to 3"], []]
    for migration_count, expected in enumerate(expected_steps):
        storage.save_record(path, {"steps": []}, storage.RecordFormat(migrations[:migration_count]))
        assert storage.load_record(path, storage.RecordFormat(migrations)) == {"steps": expected}


@pytest.mark.parametrize("sync", [True, False])
def test_an_atomic_write_syncs_the_file_and_then_its_directory(tmp_path, monkeypatch, sync):
    path, calls = tmp_path / "file", []
    monkeypatch.setattr(os, "fsync", lambda fd: calls.append((os.fstat(fd).st_ino, path.exists())))
    storage.write_atomically(path, "text", sync=sync)
    expected_calls = [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]
    assert calls == (expected_calls if sync else [])


def test_a_directory_sync_may_be_unsupported_but_must_not_fail(tmp_path, monkeypatch):
    def fail_for_directory(descriptor):
        if os.path.isdir(descriptor):
            raise OSError(error_number, os.strerror(error_number))

    monkeypatch.setattr(os, "fsync", fail_for_directory)
    error_number = errno.EINVAL
    storage.write_atomically(tmp_path / "file", "text")
    assert (tmp_path / "file").read_text() == "text"
    error_number = errno.EIO
    with pytest.raises(OSError, match="Input/output error"):
        storage.write_atomically(tmp_path / "file", "text")


@pytest.fixture
def synced_paths(monkeypatch):
    paths = []
    monkeypatch.setattr(os, "fsync", lambda fd: paths.append(Path(f"/proc/self/fd/{fd}").resolve()))
    return paths


def test_each_new_directory_is_synced_into_its_parent(tmp_path, synced_paths):
    for _ in range(2):
        storage.create_directory(tmp_path / "outer/inner", mode=0o700)
    assert synced_paths == [tmp_path, tmp_path / "outer"]
    assert (tmp_path / "outer/inner").stat().st_mode & 0o777 == 0o700


def test_a_rename_syncs_the_target_directory_before_the_source_directory(tmp_path, synced_paths):
    (tmp_path / "target").mkdir()
    (tmp_path / "file").write_text("text")
    storage.rename_durably(tmp_path / "file", tmp_path / "target/file")
    assert synced_paths == [tmp_path / "target", tmp_path]
    assert (tmp_path / "target/file").read_text() == "text"


def test_every_directory_above_a_plan_version_is_synced(tmp_path, synced_paths, project):
    plan_store = PlanStore(project)
    plan_store.save_file("PLAN.md", "The plan.\n")
    (version,) = plan_store.versions
    expected_paths = {path for path in version.path.parents if path.is_relative_to(tmp_path)}
    assert expected_paths | {project.root, plan_store.directory} <= set(synced_paths)


def test_a_record_of_a_later_version_is_refused(tmp_path):
    second_format = storage.RecordFormat((dict,))
    storage.save_record(tmp_path / "record", {"a": 1}, second_format)
    assert storage.load_record(tmp_path / "record", second_format) == {"a": 1}
    with pytest.raises(SecdevError, match="format version 2"):
        storage.load_record(tmp_path / "record")

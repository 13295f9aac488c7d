"""Durable writes on a remote host."""

import os

import pytest

from secdev_einstein.remote import storage


@pytest.fixture
def synced_inodes(monkeypatch):
    inodes = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: inodes.append(os.fstat(descriptor).st_ino))
    return inodes


@pytest.mark.parametrize(("replace", "expected"), [(True, "second"), (False, "first")])
def test_a_remote_write_syncs_the_file_and_its_directory(
    tmp_path, synced_inodes, replace, expected
):
    path = tmp_path / "record"
    storage.write_atomically(bytes(path), b"first", replace=replace)
    assert synced_inodes == [path.stat().st_ino, tmp_path.stat().st_ino]
    storage.write_atomically(bytes(path), b"second", replace=replace)
    assert [entry.read_text() for entry in tmp_path.iterdir()] == [expected]

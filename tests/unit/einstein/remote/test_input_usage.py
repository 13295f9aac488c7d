import subprocess

import pytest

from secdev.guest.file_digests import compute_file_digests
from secdev_einstein.remote import bundle, input_usage

USED_NAMES = ["read", "appended", "edited", "moved", "linked"]


def create_watcher(directory, names, **options):
    listing = {}
    for name in names:
        (path := directory / name).write_text("old")
        listing[name] = [*bundle.record_input(bytes(path))[:4], bundle.hash_file(bytes(path))]
    return input_usage.InputWatcher(str(directory), listing, **options)


def test_a_file_is_used_if_its_old_content_matters(tmp_path):
    watcher = create_watcher(tmp_path, [*USED_NAMES, "unused", "grown", "shrunk", "deleted"])
    script = """cat read; echo >>appended; sed -i s/o/n/ edited; mv moved new; ln linked link
        echo longer >grown; echo >shrunk; rm deleted"""
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True)
    assert watcher.list_used_names() == USED_NAMES


def test_a_file_beyond_the_limit_counts_as_used(tmp_path):
    assert create_watcher(tmp_path, ["a", "b"], max_file_count=1).list_used_names() == ["b"]


@pytest.mark.parametrize(("offset", "size"), [(0, 1), (2**23, 2**24), (2**27, 2**28)])
def test_digests_equal_those_of_the_content_store(tmp_path, monkeypatch, offset, size):
    monkeypatch.setenv("HOME", str(tmp_path))
    with open(path := tmp_path / "sparse", "wb") as file:
        file.seek(offset)
        file.write(b"1")
        file.truncate(size)
    expected_digest = compute_file_digests([path])[path]
    assert input_usage.compute_digests({"key": str(path)}, {}) == {"key": expected_digest}

"""Placing results in the project, and the version index that records them."""

import itertools
import os
import sqlite3
import time
from contextlib import closing

import pytest

from secdev.common.errors import SecdevError
from secdev_einstein.guest.transfer import local_files, placement
from secdev_einstein.guest.transfer.index import Producer, Result, open_index
from secdev_einstein.guest.transfer.inputs import select_remote_inputs


@pytest.fixture
def index(tmp_path):
    (tmp_path / "data").mkdir()
    with open_index(tmp_path, tmp_path / "versions.sqlite") as opened_index:
        yield opened_index


def add_producer(index, number):
    # The margin covers the kernel's coarse clock, which gives the ctimes.
    producer = Producer(
        f"t{number}", f"job {number}", "cluster", "", number, time.time_ns() - 10**8
    )
    index.save_producer(producer, is_listed=True)
    return producer


def place_content(index, producer, content, path="data/a"):
    staged_path = index.root / "staged"
    staged_path.write_text(content)
    directory, result = f"data/jobs/{producer.token}", Result(producer, path, path, 0)
    download = placement.Download(
        result, staged_path, True, [f"{directory}/{path}"], f"{directory}/replaced/{path}"
    )
    placement.place_downloads(index, [download])
    return result


def read_all_versions(index):
    return sorted(path.read_text() for path in index.root.glob("data/**/*") if path.is_file())


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_the_latest_submission_holds_the_path_in_any_fetch_order(index, order):
    producers = [add_producer(index, number) for number in range(3)]
    path = os.fsdecode(b"data/\xff")
    for number in order:
        place_content(index, producers[number], str(number), path)
    assert (index.root / path).read_text() == "2"
    assert read_all_versions(index) == ["0", "1", "2"]
    for number, producer in enumerate(producers):
        location = index.get_results(producer.token)[path].location
        assert (index.root / location).read_text() == str(number)


@pytest.mark.parametrize(("content", "expected"), [("sent", "result"), ("edit", "edit")])
def test_only_different_content_counts_as_a_local_edit(index, content, expected):
    (index.root / "data/a").write_text("sent")
    producer = add_producer(index, 1)
    index.save_baselines(producer.token, {"data/a": index.get_digest("data/a")})
    (index.root / "data/a").write_text(content)
    place_content(index, producer, "result")
    assert (index.root / "data/a").read_text() == expected
    assert read_all_versions(index) == sorted([content, "result"])


def test_a_file_placed_by_an_interrupted_fetch_is_no_local_edit(index, monkeypatch):
    first, second = add_producer(index, 1), add_producer(index, 2)
    with monkeypatch.context() as patch:
        patch.setattr(index, "record_placement", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            place_content(index, first, "first")
    assert (index.root / "data/a").read_text() == "first"
    assert place_content(index, second, "second").location == "data/a"
    assert read_all_versions(index) == ["first", "second"]


def test_an_earlier_result_at_the_path_of_a_later_one_is_ambiguous(index):
    first, second = add_producer(index, 1), add_producer(index, 2)
    place_content(index, first, "first")
    assert select_remote_inputs(index, "cluster", ["data/a"], []) == {}
    (index.root / "data/other").write_text("second")
    index.save_results([Result(second, "data/a", "data/a", 6, location="data/other")])
    with pytest.raises(SecdevError, match="is from job 1, and job 2 wrote data/other"):
        select_remote_inputs(index, "cluster", ["data/a"], [])


def test_a_file_is_hashed_again_only_after_a_change(tmp_path, monkeypatch):
    hashed_paths, hash_file, path = [], local_files.hash_file, tmp_path / "input"
    monkeypatch.setattr(local_files, "hash_file", lambda p: hashed_paths.append(p) or hash_file(p))

    def get_digest():
        with open_index(tmp_path, tmp_path / "versions.sqlite") as index:
            return index.get_digest("input")

    digests = []
    for content in ("old", "new"):
        path.write_text(content)
        os.utime(path, ns=(1, 1))
        time.sleep(0.1)  # a file that changed within the current clock tick is not cached
        digests += [get_digest(), get_digest()]
    assert digests[0] == digests[1] != digests[2] == digests[3]
    assert len(hashed_paths) == 2


def test_an_index_of_a_newer_format_is_refused(index):
    with closing(sqlite3.connect(index.root / "versions.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 3")
    with (
        pytest.raises(SecdevError, match="format version 3"),
        open_index(index.root, index.root / "versions.sqlite"),
    ):
        pass


@pytest.fixture
def synced_inodes(monkeypatch):
    inodes = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: inodes.append(os.fstat(descriptor).st_ino))
    return inodes


def test_a_placed_result_and_its_directories_are_synced(index, synced_inodes):
    place_content(index, add_producer(index, 1), "result", "data/new/a")
    paths = ("data/new/a", "data/new", "data")
    assert {(index.root / path).stat().st_ino for path in paths} <= set(synced_inodes)

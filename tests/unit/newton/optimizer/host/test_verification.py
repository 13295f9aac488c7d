import json
import os
import socket
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from secdev_newton.optimizer.harness.connection import PeerConnection
from secdev_newton.optimizer.harness.fingerprints import CallRecorder
from secdev_newton.optimizer.host import freezing, seen_inputs, verification
from secdev_newton.optimizer.host.run import Run


def record_call(seed, *arguments, answer=None, **keywords):
    connection, recorder = PeerConnection(socket.socket().detach()), CallRecorder(seed)
    recorder.record_message("call", connection.serialize("call", (arguments, keywords)))
    recorder.record_answer(connection.serialize("return", answer))
    return recorder.get_fingerprints()


def test_the_seed_does_not_make_a_problem_new():
    def get_inputs(seed, error):
        return record_call(seed, error, seed, options={"seed": seed, "name": str(seed)}).inputs

    assert get_inputs(3, np.ones(3)) == get_inputs(4_000_000_000, np.ones(3))
    assert get_inputs(3, np.ones(3)) != get_inputs(3, np.zeros(3))


def test_only_an_answer_that_cannot_recur_by_chance_is_recorded():
    assert record_call(1, answer=np.random.default_rng(0).random(30)).answers
    for answer in (7, [0.25, 0.5], np.zeros(1000), [True, False] * 8):
        assert record_call(1, answer=answer).answers == []


@pytest.mark.parametrize(
    "build_argument",
    [lambda *pair: pair, lambda a, b: {"matrix": a, "start": b}, lambda *pair: [*pair]],
)
def test_a_related_seed_shares_the_most_arguments(build_argument):
    def record_seed(seed, matrix):
        return record_call(seed, build_argument(matrix, np.full(2, seed / 7)), budget=1000)

    known_calls = {1: record_seed(1, np.ones(4)), 2: record_seed(2, np.eye(2))}
    assert seen_inputs.select_related_seeds(3, record_seed(3, np.eye(2)), known_calls) == [2]
    assert seen_inputs.select_related_seeds(3, record_call(3, np.zeros(4)), known_calls) == []


@pytest.mark.parametrize(
    ("baseline", "replayed", "expected"),
    [
        ({1: 9, 2: 9, 3: 9}, {1: [1], 2: [20, 1.01], 3: [0.99]}, {1, 2, 3}),
        ({1: 9, 2: 9, 3: 1}, {1: [1], 2: [1], 3: [20]}, {1, 2}),
        ({}, {1: [1], 2: [1]}, {1, 2}),
        ({1: 9, 2: 9, 3: 9}, {1: [5], 2: [6], 3: [5]}, set()),
        ({1: 9, 2: 9, 3: 9}, {}, set()),
    ],
)
def test_the_best_must_also_beat_replayed_answers(description, baseline, replayed, expected):
    best = {1: 1, 2: 1, 3: 1}
    assert (
        seen_inputs.find_seeds_solved_by_replay(description, best, baseline, replayed) == expected
    )


@pytest.mark.parametrize("version", [1, 2])
def test_a_confirmation_of_an_earlier_format_is_withdrawn(tmp_path, entry, version):
    run = Run(SimpleNamespace(state=tmp_path), "run-1")
    run.directory.mkdir(parents=True)
    outcome = {"number": 1, "commit": "c" * 40, "scores": [0.5, 1.5], "failure": None}
    record = {"holds": True, "reason": "better by 9", "best": outcome, "baseline": outcome}
    record |= {"version": version, "seeds": [7, 8], "time": 0}
    (run.directory / "verified.json").write_text(json.dumps(record))
    assert verification.load_result(run)["best"] == outcome
    last_line = verification.format_result(run, entry(number=1))[-1]
    assert last_line.startswith("NOT verified: better by 9")
    assert "run `secdev optimize verify` again" in last_line


def test_every_frozen_file_and_directory_is_synced(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/table.csv").touch()
    synced_paths = []
    monkeypatch.setattr(
        os, "fsync", lambda fd: synced_paths.append(Path(f"/proc/self/fd/{fd}").readlink())
    )
    freezing.sync_tree(tmp_path)
    assert sorted(synced_paths) == [tmp_path, tmp_path / "data", tmp_path / "data/table.csv"]

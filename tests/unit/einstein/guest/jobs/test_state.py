"""Moving the version index and the pending tokens from the project to the sandbox's home."""

import pytest

from secdev.protocol import layout
from secdev_einstein.guest.jobs import state
from secdev_einstein.guest.jobs.project_index import open_project_index
from secdev_einstein.guest.transfer.index import Producer, Result, open_index

RESULT = Result(Producer("run", "run 1", "math", "mathematica/run", 1, 1), "data/a", "data/a", 9)


@pytest.fixture
def legacy_directory(tmp_path, monkeypatch):
    root = tmp_path / "project"
    monkeypatch.setenv(layout.PROJECT_VARIABLE, str(root))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    directory = root / ".record/local/jobs"
    directory.mkdir(parents=True)
    (directory / "abc.pending").write_text("token")
    with open_index(root, directory / "versions.sqlite") as index:
        index.save_producer(RESULT.producer, is_listed=True)
        index.save_results([RESULT])
    return directory


def assert_migrated():
    with open_project_index() as index:
        assert index.get_latest_result("data/a") == RESULT
    assert state.get_state_path("abc.pending").read_text() == "token"


def test_the_index_and_pending_tokens_move_out_of_the_project(legacy_directory):
    assert_migrated()
    assert not legacy_directory.exists()


def test_an_interrupted_migration_is_repeated(legacy_directory, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(state, "sync_path", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            state.get_state_path("versions.sqlite")
    assert_migrated()


def test_a_restored_copy_in_the_project_replaces_no_migrated_index(legacy_directory):
    assert_migrated()
    legacy_directory.mkdir()
    (legacy_directory / "versions.sqlite").touch()
    assert_migrated()

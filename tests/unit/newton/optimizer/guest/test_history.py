import itertools
import subprocess
from pathlib import Path

import pytest

from secdev_newton.optimizer.guest import history

BEST = {"optimizer.py": "best", "parts/old.py": "old"}
CHANGE = {"optimizer.py": "worse", "parts/old.py": None, "more/new.py": "new"}


def test_a_kept_experiment_is_one_commit_of_the_optimizer_alone(repository):
    (repository.root / "other").write_text("staged")
    repository.run_git("add", "other")
    commit = repository.run_experiment(
        {"optimizer.py": "better", "__pycache__/x.pyc": ""}, "improved"
    )
    assert repository.run_git("rev-parse", "HEAD") != commit
    assert repository.history.reconcile_with_log(repository.log)
    assert repository.run_git("rev-parse", "HEAD") == commit
    assert repository.run_git("show", "--name-only", "--format=") == "optimizer/optimizer.py"
    assert repository.run_git("status", "--porcelain", "-uno") == "A  other"
    assert not repository.history.reconcile_with_log(repository.log)


class SimulatedKill(BaseException):
    pass


def test_a_kill_at_any_step_of_a_revert_is_repaired(repository, monkeypatch):
    for steps in itertools.count():
        commit, remaining_steps = (
            repository.run_experiment(CHANGE | {"n": str(steps)}, "worse"),
            [steps],
        )

        def fail_after_steps(function, remaining_steps=remaining_steps):
            def step(*arguments, **keywords):
                remaining_steps[0] -= 1
                if remaining_steps[0] < 0:
                    raise SimulatedKill
                return function(*arguments, **keywords)

            return step

        with monkeypatch.context() as patch:
            for name in ("run_git", "write_atomically"):
                patch.setattr(history, name, fail_after_steps(getattr(history, name)))
            try:
                repository.history.reconcile_with_log(repository.log)
                break
            except SimulatedKill:
                pass
        repository.history.reconcile_with_log(repository.log)
        assert repository.read_files() == BEST
        assert repository.run_git("rev-parse", "HEAD^") == commit
        assert repository.run_git("status", "--porcelain") == ""
    assert steps > 15


def test_edits_made_since_the_experiment_are_not_lost(repository):
    repository.run_experiment(CHANGE, "failed")
    repository.write_files({"optimizer.py": "the next idea"})
    repository.history.reconcile_with_log(repository.log)
    assert repository.read_files() == {"optimizer.py": "the next idea", "more/new.py": "new"}
    assert repository.run_git("rev-parse", "HEAD:optimizer") == repository.log.best.tree


@pytest.mark.parametrize(("verdict", "code"), [("improved", "tried"), ("worse", "best")])
def test_a_commit_that_arrives_during_the_evaluation_stays(repository, verdict, code):
    commit = repository.run_experiment({"optimizer.py": "tried"}, verdict)
    (repository.root / "PLAN.md").write_text("new plan")
    repository.run_git("add", "PLAN.md")
    repository.run_git("commit", "-m", "Change the plan")
    repository.history.reconcile_with_log(repository.log)
    assert repository.run_git("rev-parse", "HEAD^2") == commit
    assert repository.run_git("show", "HEAD:PLAN.md") == "new plan"
    assert repository.run_git("show", "HEAD:optimizer/optimizer.py") == code


def test_experiments_that_were_reset_away_come_back(repository):
    commit = repository.run_experiment(CHANGE, "worse")
    repository.history.reconcile_with_log(repository.log)
    repository.run_git("reset", "--hard", "HEAD~2")
    repository.history.reconcile_with_log(repository.log)
    assert commit in repository.run_git("rev-list", "HEAD")


def test_a_pruned_best_comes_from_the_daemon(repository, monkeypatch):
    objects = repository.history.read_snapshot(repository.log.best.commit).objects
    monkeypatch.setattr(history, "send_request", lambda _: {"objects": objects})
    repository.write_files(CHANGE)
    repository.run_git("add", "--all")
    repository.run_git("commit", "--amend", "-m", "Rewritten")
    repository.run_git("reflog", "expire", "--expire=now", "--all")
    repository.run_git("gc", "--prune=now")
    repository.run_experiment({}, "worse")
    repository.history.reconcile_with_log(repository.log)
    assert repository.read_files() == BEST
    repository.run_git("fsck")


def test_only_a_stale_lock_is_removed(repository, monkeypatch):
    monkeypatch.setattr(history, "_LOCK_TIMEOUT_SECONDS", 0.3)
    lock = repository.root / ".git/index.lock"
    commit = repository.run_experiment(CHANGE, "improved")
    lock.touch()
    with subprocess.Popen(["git", "hash-object", "--stdin"], stdin=subprocess.PIPE, stdout=-3):
        with pytest.raises(history.SecdevError, match=r"index\.lock"):
            repository.history.reconcile_with_log(repository.log)
        assert lock.exists()
    monkeypatch.setattr("psutil.process_iter", lambda _: [])  # this machine's other gits
    repository.history.reconcile_with_log(repository.log)
    assert repository.run_git("rev-parse", "HEAD") == commit


def test_notes_are_committed_unless_the_project_ignores_them(repository):
    notes = repository.root / "runs/run-1/notes"
    notes.mkdir(parents=True)
    (notes / "scratch.dat").touch()
    (notes / "NOTES.md").touch()
    (repository.root / ".gitignore").write_text("runs/\n")
    repository.history.commit_notes("Notes", Path("runs/run-1"))
    assert repository.run_git("log", "--format=%s") == "Open"
    (repository.root / ".gitignore").unlink()
    repository.history.commit_notes("Notes", Path("runs/run-1"))
    assert repository.run_git("show", "--name-only", "--format=") == "runs/run-1/notes/NOTES.md"

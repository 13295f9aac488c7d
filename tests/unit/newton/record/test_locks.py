"""Cleaning the project releases no lock."""

import shutil

import pytest

from secdev_newton.record.locks import hold_lock


def test_a_held_lock_outlasts_git_clean(research):
    with hold_lock(research.root, "team"):
        research.git("clean", "-qfdX")
        shutil.rmtree(research.root / ".record", ignore_errors=True)
        with pytest.raises(BlockingIOError), hold_lock(research.root, "team", wait=False):
            pass
    with hold_lock(research.root, "team", wait=False):
        pass


def test_calibrate_refuses_a_locked_trial_after_git_clean(research):
    with hold_lock(research.root, "calibrate-pilot"):
        research.git("clean", "-qfdX")
        assert "Another command" in research("calibrate", "run", "pilot", status=None).stderr
    assert "Another command" not in research("calibrate", "run", "pilot", status=None).stderr

"""An optimizer run that commit 6135dbb left open. The tests share one project and run in order."""

import json

import pytest

from tests.formats.restore import assert_contains, restore_fixture


@pytest.fixture(scope="module")
def stored(main_host):
    with restore_fixture(main_host, "optimizer") as fixture:
        yield fixture


def test_the_ledger_is_unchanged_and_the_verification_keeps_its_scores(stored):
    command = "secdev optimize status --all --json"
    status = json.loads(stored.sandbox.run(*command.split()).stdout)
    expected = stored.get_recorded_output(command)
    # The migration withdraws a confirmation from before the check for repeated inputs.
    assert status["verified"]["reason"].startswith(expected["verified"].pop("reason"))
    expected["verified"]["holds"] = False
    assert_contains(status, expected)
    assert [(row["idea"], row["verdict"], row["score"]) for row in status["experiments"]] == [
        ("baseline", "baseline", 8),
        ("Add six", "improved", 4),
        ("Add one", "worse", 9),
        ("Divide by zero", "failed", None),
    ]
    assert (status["open"], status["budget"]["experiments_left"]) == (True, 3)


def test_the_project_is_still_locked(stored):
    sandbox = stored.sandbox
    sandbox.run_inside("touch optimizer/optimizer.py")
    assert "Read-only" in sandbox.run_inside("touch evaluator/evaluate.py", status=1).stderr
    sandbox.run_secdev("stop")
    sandbox.host.ensure_image("base")
    assert "run-1 is open" in sandbox.run_secdev("base", "--", "true", status=125).stderr
    held_out_directory = str(sandbox.directory / "held-out")
    assert (
        "held-out data"
        in sandbox.run_inside("true", "--mount", held_out_directory, status=125).stderr
    )


def test_the_run_stays_open_after_a_rename(stored):
    sandbox = stored.sandbox
    sandbox.root = sandbox.root.rename(sandbox.directory / "renamed")
    sandbox.run_inside("touch optimizer/optimizer.py")
    assert "Read-only" in sandbox.run_inside("touch evaluator/evaluate.py", status=1).stderr


def test_the_run_continues_and_finishes(stored):
    sandbox = stored.sandbox

    def try_offset(offset, **options):
        sandbox.write(
            "optimizer/optimizer.py", f"def optimize(seed):\n    return seed + {offset}\n"
        )
        return sandbox.run_inside(f"research-optimize try --json 'Add {offset}'", **options)

    assert "Experiment 2 scored this very code" in try_offset(1, status=1).stderr
    assert_contains(
        json.loads(try_offset(9).stdout),
        {
            "number": 4,
            "verdict": "improved",
            "scores": [1, 1, 1],
            "reason": "better by 3, beyond the noise of 0.5",
        },
    )
    assert_contains(
        json.loads(
            sandbox.run_secdev("optimize", "verify", "--allow-seen-inputs", "--json").stdout
        ),
        {
            "holds": True,
            "seeds": [101, 102, 103],
            "best": {"number": 4, "scores": [1, 1, 1]},
            "baseline": {"number": 0, "scores": [8, 8, 8]},
        },
    )
    sandbox.run_secdev("optimize", "finish", "--yes")
    sandbox.run_inside("touch evaluator/evaluate.py")
    sandbox.run_secdev("sync")
    subjects = sandbox.run_on_host("git log --format=%s").stdout.splitlines()
    assert {"Add six", "Revert experiment 2", "Add 9"} <= set(subjects)

"""Which runs are replayed, and what is recorded of them. A fake stands in for the containers."""

from pathlib import Path

import pytest

from secdev.features.snapshots.history import History
from secdev.features.snapshots.session import capture_present
from secdev_newton.provenance.host.catalog import Catalog
from secdev_newton.provenance.host.chain_replayer import ChainReplayer
from secdev_newton.provenance.host.recorded_files import NotReplayableError
from secdev_newton.provenance.host.run_replayer import RunOutcome
from secdev_newton.provenance.models import Tolerance
from secdev_newton.provenance.reproductions import ReplayedOutput, Reproductions
from secdev_newton.record import log
from tests.support.replay import build_run, record_run


class FakeReplayer:
    def __init__(self, verdicts):
        self.verdicts, self.steps = verdicts, {}

    def replay_step(self, step):
        self.steps[step.run.id] = step
        if (verdict := self.verdicts.get(step.run.id, "identical")) == "unavailable":
            raise NotReplayableError("since an input is gone")
        outputs = {
            path: ReplayedOutput(
                step.run.outputs[path], verdict, has_differed=verdict == "different"
            )
            for path in step.compared_paths
        }
        return RunOutcome(outputs, {path: Path("/replayed", path) for path in outputs}, [], [])


@pytest.fixture
def replay(project, files):
    def replay_output(run_id, path, *, force=False, with_jobs=False, **verdicts):
        """Return the replayed steps by run id, and the status of `path`."""
        catalog, replayer = Catalog(project, files), FakeReplayer(verdicts)
        chain = ChainReplayer(catalog, files, project.state, [(run_id, path)], with_jobs=with_jobs)
        chain.replay_runs(chain.list_pending_runs(force=force), lambda: replayer, lambda _: None)
        result = Reproductions(chain.record).evaluate_output(run_id, path, catalog.checksums)
        return replayer.steps, result

    return replay_output


def record_chain(project, **first_run_fields):
    (project.root / "middle").write_text("m")
    outputs = {"middle": "m", "a.log": "0.3 s"}
    record_run(
        project.root, build_run("a", {"a.py": "A"}, outputs, log_path="a.log", **first_run_fields)
    )
    record_run(project.root, build_run("b", {"middle": "m"}, {"result": "r"}, ended=3))


def test_a_run_gets_replayed_inputs_and_a_confirmed_run_is_skipped(project, replay):
    record_chain(project)
    steps, result = replay("b", "result")
    assert (list(steps), result.status) == (["a", "b"], "reproduced")
    assert steps["b"].replayed_inputs == {"middle": Path("/replayed/middle")}
    assert replay("b", "result")[0] == {}
    assert list(replay("b", "result", force=True)[0]) == ["a", "b"]


@pytest.mark.parametrize(("verdict", "run_ids"), [("identical", ["b"]), ("equivalent", ["a", "b"])])
def test_only_an_identical_file_stands_in_for_a_confirmed_run(project, replay, verdict, run_ids):
    record_chain(project)
    replay("a", "middle", a=verdict)
    assert list(replay("b", "result")[0]) == run_ids


def test_a_log_is_compared_only_if_it_is_the_result(project, replay):
    record_chain(project)
    assert replay("a", "middle")[0]["a"].compared_paths == ["middle"]
    assert replay("a", "a.log")[0]["a"].compared_paths == ["middle", "a.log"]


def test_a_difference_is_erased_neither_by_a_missing_input_nor_by_a_retry(project, replay):
    record_chain(project)
    assert replay("b", "result")[1].status == "reproduced"
    steps, result = replay("b", "result", force=True, a="different")
    assert (list(steps), result.status) == (["a"], "failed")
    assert replay("b", "result", a="unavailable")[1].status == "failed"
    result = replay("b", "result")[1]
    assert result.reasons == ["middle: an earlier replay gave another result"]


def test_a_job_is_replayed_only_on_request(project, replay):
    record_chain(project, kind="job")
    steps, result = replay("b", "result")
    assert (list(steps), list(result.unreplayed_steps)) == (["b"], ["a"])
    steps, result = replay("b", "result", with_jobs=True)
    assert (list(steps), result.unreplayed_steps) == (["a", "b"], {})
    assert replay("b", "result")[1].unreplayed_steps == {}


@pytest.mark.parametrize(
    ("tolerance", "verdict", "status"),
    [
        (Tolerance(1e-2, 1e-6), "equivalent", "reproduced"),
        (Tolerance(2, 0), "identical", "reproduced"),
        (Tolerance(2, 0), "equivalent", "inconclusive"),
        (Tolerance(0, 1e3), "equivalent", "inconclusive"),
    ],
)
def test_a_wide_tolerance_is_no_evidence(project, replay, tolerance, verdict, status):
    record_chain(project, tolerance=tolerance)
    assert replay("b", "result", a=verdict)[1].status == status


@pytest.mark.parametrize(
    ("inputs", "fields", "reason"),
    [
        ({"typed": "r"}, {}, "it is a copy of typed"),
        ({"result": "old"}, {}, "also read this file"),
        ({}, {"exit_status": 1}, "failed with status 1"),
    ],
)
def test_an_agreement_that_shows_nothing_is_inconclusive(project, replay, inputs, fields, reason):
    record_run(project.root, build_run("a", inputs, {"result": "r"}, **fields))
    result = replay("a", "result")[1]
    assert result.status == "inconclusive"
    assert reason in result.reasons[0]


def test_a_copy_of_the_users_file_is_reproduced(project, replay):
    (project.root / "raw").write_text("r")
    with History.open(project) as history:
        capture_present(history, "test")
    record_run(project.root, build_run("a", {"raw": "r"}, {"result": "r"}))
    result = replay("a", "result")[1]
    assert (result.status, result.user_inputs) == ("reproduced", ["raw"])


def test_a_moved_file_keeps_its_run_and_is_replayed_at_its_old_path(project, replay):
    record_chain(project)
    entry = log.compose("Move", goal="g", method="m", extra=[("Moved", "result -> final")])
    with (project.root / "LOG.md").open("a") as file:
        file.write(entry.text)
    steps, result = replay("b", "final")
    assert (steps["b"].recorded_output_paths["final"], result.status) == ("result", "reproduced")


def test_an_output_that_was_moved_over_an_input_does_not_displace_it(project, replay):
    record_run(project.root, build_run("a", {"table": "old"}, {"table.new": "new"}))
    entry = log.compose("Move", goal="g", method="m", extra=[("Moved", "table.new -> table")])
    with (project.root / "LOG.md").open("a") as file:
        file.write(entry.text)
    step = replay("a", "table")[0]["a"]
    assert step.recorded_input_paths == {"table": "table"}
    assert step.recorded_output_paths == {"table": "table.new"}


def test_a_run_that_used_a_recorded_file_is_replayed_again_after_its_producer(project, replay):
    record_chain(project)
    assert replay("b", "result", a="unavailable")[1].status == "reproduced"
    assert replay("a", "middle", a="equivalent")[1].status == "reproduced"
    steps, result = replay("b", "result", a="equivalent", b="different")
    assert (list(steps), result.status) == (["a", "b"], "failed")

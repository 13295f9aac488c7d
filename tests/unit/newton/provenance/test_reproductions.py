"""The status of a file, from the record of replays."""

from msgspec.structs import replace

from secdev_newton.provenance import reproductions
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.models import Tolerance
from secdev_newton.provenance.replay_report import (
    ReplayRequest,
    ReplayResult,
    format_report,
    get_exit_status,
)
from secdev_newton.provenance.reproductions import (
    ReplayedOutput,
    ReplayedRun,
    ReplayRecord,
    Reproductions,
)

CHECKSUMS = {"a": "checksum a", "b": "checksum b"}
RESULT = FileVersion("result", "r1")


def build_record(intermediate_output):
    first = ReplayedRun(
        checksum="checksum a",
        time=1,
        tolerance=Tolerance(1e-3, 0),
        outputs={"middle": intermediate_output, "timing": ReplayedOutput("t1", "different", "x")},
        user_inputs=["raw"],
    )
    second = ReplayedRun(
        checksum="checksum b",
        time=2,
        tolerance=Tolerance(),
        outputs={"result": ReplayedOutput("r1", "identical")},
        dependencies={"a": ["middle"]},
        agent_inputs=["b.py"],
    )
    return ReplayRecord({"a": first, "b": second})


def find_result(intermediate_output):
    return Reproductions(build_record(intermediate_output)).find_reproduction(RESULT, CHECKSUMS)


def test_a_result_has_the_inputs_and_the_tolerance_of_its_whole_chain():
    exact = find_result(ReplayedOutput("m1", "identical"))
    assert (exact.status, exact.tolerance, exact.run_ids) == ("reproduced", None, ["a", "b"])
    assert (exact.user_inputs, exact.agent_inputs) == (["raw"], ["b.py"])
    assert find_result(ReplayedOutput("m1", "equivalent")).tolerance == Tolerance(1e-3, 0)


def test_a_failure_or_an_inconclusive_output_in_an_earlier_run_withdraws_the_result():
    failed = find_result(ReplayedOutput("m1", "different", "line 1"))
    assert (failed.status, failed.reasons) == ("failed", ["middle: line 1"])
    copied = find_result(ReplayedOutput("m1", "identical", inconclusive_reason="a copy"))
    assert (copied.status, copied.reasons) == ("inconclusive", ["middle: a copy"])


def test_a_run_that_was_not_replayed_is_listed_and_its_own_output_is_not_reproduced():
    results = Reproductions(build_record(ReplayedOutput("m1", "not replayed", "a job")))
    result = results.find_reproduction(RESULT, CHECKSUMS)
    assert (result.status, result.unreplayed_steps) == ("reproduced", {"a": "a job"})
    intermediate = results.find_reproduction(FileVersion("middle", "m1"), CHECKSUMS)
    assert intermediate.status == "inconclusive"


def test_an_award_lapses_with_the_digest_or_any_manifest():
    results = Reproductions(build_record(ReplayedOutput("m1", "identical")))
    assert results.find_reproduction(RESULT, CHECKSUMS)
    assert not results.find_reproduction(FileVersion("result", "r2"), CHECKSUMS)
    assert not results.find_reproduction(RESULT, CHECKSUMS | {"a": "other"})
    assert not results.find_reproduction(RESULT, {"b": "checksum b"})


def test_the_record_is_loaded_only_for_the_sandboxs_own_project(tmp_path, monkeypatch):
    record = build_record(ReplayedOutput("m1", "identical"))
    reproductions.save_record(tmp_path, record)
    monkeypatch.setattr(reproductions, "RECORD_DIRECTORY", tmp_path)
    monkeypatch.setenv("SECDEV_PROJECT", str(tmp_path / "project"))
    assert reproductions.load_reproductions(tmp_path / "project").runs == record.runs
    assert reproductions.load_reproductions(tmp_path / "copy").runs == {}


def test_a_file_name_cannot_forge_a_line_of_the_report():
    reproduction = replace(find_result(ReplayedOutput("m1", "identical")), user_inputs=["\x1b[2J"])
    report = format_report([ReplayResult("a\nb: reproduced", "failed", "x", reproduction)])
    assert report.splitlines()[:2] == ["a\\nb: reproduced: x", "  the user's inputs: \\x1b[2J"]


def test_the_exit_status_is_zero_only_if_every_requested_result_is_reproduced():
    def get_status(*statuses, targets=()):
        results = [ReplayResult("path", status, "") for status in statuses]
        return get_exit_status(results, ReplayRequest(targets=targets))

    assert get_status("reproduced", "no run") == 0
    assert get_status("reproduced", "no run", targets=("path",)) == 3
    assert [get_status(status) for status in ("inconclusive", "stale", "unfinished")] == [3, 3, 3]
    assert get_status("stale", "failed") == 1

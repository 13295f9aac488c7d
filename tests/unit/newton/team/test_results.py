"""What the gates require of results, and which data the hash covers."""

import hashlib

import pytest

from secdev.common.errors import SecdevError
from secdev.sandbox.project import Project
from secdev_newton.provenance import reproductions
from secdev_newton.provenance.host.state import get_record_directory
from secdev_newton.provenance.manifests import load_manifests
from secdev_newton.provenance.models import Tolerance
from secdev_newton.team.guest import data_files
from secdev_newton.team.host.approve import approve
from tests.support.team import ROLES
from tests.support.values import record_run

SURVEY = "docs/plans/survey.md"
APPENDIX = "paper/sections/appendix.tex"


@pytest.fixture
def run_id(submitted, bare):
    """A run whose output the survey names."""
    bare.write("data/raw.csv", "1\n")
    bare.write("code/fit.jl", "")
    run_id = record_run(bare, {"data/gap.txt": "0.25"}, ["data/raw.csv", "code/fit.jl"])
    submitted.edit_file(SURVEY, "known", "known from data/gap.txt")
    assert "to score" in submitted.submit_deliverable("survey")
    return run_id


def record_replay(bare, monkeypatch, run_id, verdict, directory=None):
    directory = directory or bare.root.parent
    directory.mkdir(parents=True, exist_ok=True)
    monkeypatch.setattr(reproductions, "RECORD_DIRECTORY", directory)
    digest = hashlib.sha256(b"0.25").hexdigest()
    run = reproductions.ReplayedRun(
        checksum=load_manifests(bare.root).checksums[run_id],
        time=1,
        tolerance=Tolerance(),
        outputs={"data/gap.txt": reproductions.ReplayedOutput(digest, verdict, "0.25 became 0.5")},
        user_inputs=["data/raw.csv"],
    )
    record = reproductions.ReplayRecord({run_id: run})
    reproductions.save_record(directory, record)


def test_a_changed_input_reopens_and_its_stale_result_does_not_pass(submitted, bare, run_id):
    bare.write("data/raw.csv", "2\n")
    assert "reopened. data/raw.csv changed" in submitted("lead", "show", "survey")
    assert "stale: data/raw.csv has changed" in submitted.submit_deliverable("survey", status=1)
    record_run(bare, {"data/gap.txt": "0.5"}, ["data/raw.csv", "code/fit.jl"])
    assert "to score" in submitted.submit_deliverable("survey")


def test_a_withdrawn_result_cannot_be_scored_or_submitted(submitted, bare, run_id):
    bare.add_entry("Wrong", "--corrects", run_id)
    assert "data/gap.txt is withdrawn" in submitted.score_deliverable("survey", status=1)
    assert "data/gap.txt is withdrawn" in submitted.submit_deliverable("survey", status=1)
    assert submitted.get_deliverable("survey")["reviews"] == []


def test_reviewers_see_the_replay_and_cannot_sign_a_failed_one(
    submitted, bare, monkeypatch, run_id
):
    assert "data/gap.txt: current, not replayed" in submitted("lead", "show", "survey")
    record_replay(bare, monkeypatch, run_id, "identical")
    expected_text = "data/gap.txt: reproduced byte for byte\n    the user's inputs: data/raw.csv"
    assert expected_text in submitted("lead", "show", "survey")
    submitted.score_deliverable("survey")
    record_replay(bare, monkeypatch, run_id, "different")
    assert "0.25 became 0.5" in submitted.sign_deliverable("survey", status=1)
    assert "replay failed" in submitted.submit_deliverable("survey", status=1)
    assert submitted.get_state("survey") == "to sign"


def test_the_user_sees_the_replay_before_signing(
    submitted, bare, host, monkeypatch, capsys, run_id
):
    submitted.edit_file(ROLES, "sign_off: []", "sign_off: [survey]")
    submitted.resubmit_and_accept("survey")
    directory = get_record_directory(Project.find_registered())
    record_replay(bare, monkeypatch, run_id, "identical", directory)
    with pytest.raises(SecdevError, match="no terminal"):
        approve("survey")
    assert "data/gap.txt: reproduced byte for byte" in capsys.readouterr().out


def test_a_named_claim_must_stand(submitted, bare):
    record_run(bare, {"data/gap.txt": "0.25"})
    claim = ("--claim", "It is open", "--grade", "verified", "--evidence", "data/gap.txt")
    entry_id = bare.add_entry("Gap", *claim)
    submitted.edit_file(SURVEY, "known", f"known from entry {entry_id}")
    submitted.submit_deliverable("survey")
    correction_id = bare.add_entry("Wrong", "--corrects", entry_id)
    assert f"entry {entry_id} is withdrawn" in submitted.submit_deliverable("survey", status=1)
    submitted.edit_file(SURVEY, entry_id, f"{entry_id}, until entry {correction_id}")
    assert "to score" in submitted.submit_deliverable("survey")


@pytest.mark.parametrize("max_direct_files", [500, 1])
def test_the_hash_covers_what_a_named_script_read(submitted, bare, monkeypatch, max_direct_files):
    monkeypatch.setattr(data_files, "MAX_DIRECT_FILES", max_direct_files)
    for name in ("data/1.csv", "data/2.csv", "data/unread.csv"):
        bare.write(name, "1\n")
    bare.write("code/fit.py", '"data/unread.csv"')
    record_run(bare, {}, ["code/fit.py", "data/1.csv", "data/2.csv"], argv=["code/fit.py"])
    submitted.edit_file(SURVEY, "known", "known from code/fit.py")
    submitted.resubmit_and_accept("survey")
    details = submitted.get_deliverable("survey")
    assert ("data/2.csv" in details["files"]) == (max_direct_files == 500)
    bare.write("data/unread.csv", "2\n")
    assert submitted.get_state("survey") == "accepted"
    bare.write("data/2.csv", "2\n")
    assert "reopened. data/2.csv changed" in submitted("lead", "show", "survey")
    assert "to score" in submitted.submit_deliverable("survey")
    assert submitted.get_deliverable("survey")["hash"] != details["hash"]


def test_the_hash_covers_what_a_gate_command_read(submitted, bare):
    bare.write("data/table.csv", "1\n")
    submitted.edit_file(ROLES, "cites: true", "gate: cat data/t*.csv > data/copy.csv")
    submitted.resubmit_and_accept("survey")
    bare.write("data/copy.csv", "2\n")
    assert submitted.get_state("survey") == "accepted"
    bare.write("data/table.csv", "2\n")
    assert "reopened. data/table.csv changed" in submitted("lead", "show", "survey")


def test_a_section_needs_traced_numbers_and_covers_its_own_values(finished, bare):
    finished.edit_file(APPENDIX, "Subtract", "The gap is 0.2513. Subtract")
    assert "Nothing traces 0.2513" in finished.submit_deliverable("appendix", status=1)
    finished.edit_file(APPENDIX, "0.2513", r"\result{gap}")
    assert "No value is bound" in finished.submit_deliverable("appendix", status=1)
    record_run(bare, {"data/fit.json": '{"gap": 0.2513, "nu": 0.63}'})
    bare("value", "gap", "data/fit.json", "--key", "gap")
    finished.resubmit_and_accept("appendix")
    bare("value", "nu", "data/fit.json", "--key", "nu")
    assert finished.get_state("appendix") == "accepted"
    bare("value", "gap", "data/fit.json", "--key", "nu")
    assert r"reopened. \result{gap} changed" in finished("lead", "show", "appendix")
    assert "(0.2): a bound on 1/512" in finished("lead", "show", "experimental-results")

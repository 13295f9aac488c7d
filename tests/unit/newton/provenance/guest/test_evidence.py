import hashlib

import pytest

from secdev_newton.provenance.claims import list_claims
from secdev_newton.provenance.guest.results import load_results
from tests.support.recorded_runs import add_claim, list_claim_flags, record_run

TEST = "code/test_gap.py"


@pytest.fixture
def project(research):
    research.write("code/gap.py", "script")
    research.write(TEST, "def test_limit(): ...\ndef test_other(): ...\n")
    research.write("draft/proof.tex", "a = b\nb = c\n")
    research.write("data/typed.csv", "0.25")
    outputs = {"data/gap.csv": "0.25", "data/empty.csv": "\n", "data/scan/a/1.csv": "1"}
    research.run = record_run(research, outputs, ["code/gap.py"])
    research.failed_run = record_run(research, {"data/partial.csv": "0."}, exit_status=1)
    return research


def get_refusal(project, *evidence):
    entry_count, flags = len(project.entries), list_claim_flags(*evidence)
    error_text = project("log", "T", "--goal", "g", "--method", "m", *flags, status=1).stderr
    assert len(project.entries) == entry_count
    return error_text


def check_last_claim(project):
    results = load_results(project.root)
    return results.check_claim(results.claims[-1])


def test_the_entry_has_the_support_and_the_digest(project):
    entry_id = add_claim(project, "data/gap.csv")
    assert project.entries[-1].get("Support") == f"run {project.run.id}"
    (claim,) = list_claims(project.entries)
    assert (claim.entry_id, claim.support, claim.is_withdrawn) == (entry_id, "run", False)
    assert claim.pins == (("data/gap.csv", hashlib.sha256(b"0.25").hexdigest()),)


@pytest.mark.parametrize(
    ("evidence", "expected_support", "changed_path"),
    [
        (["draft/proof.tex:2"], "derivation", "draft/proof.tex"),
        (["data/scan"], "run", "data/scan/a/1.csv"),
        (["data/gap.csv", "code/gap.py"], "run", "data/gap.csv"),
        (["{log}"], "run", "code/gap.py"),
    ],
)
def test_each_kind_of_evidence_is_pinned(project, evidence, expected_support, changed_path):
    add_claim(project, *(name.format(log=project.run.log_path) for name in evidence))
    assert list_claims(project.entries)[0].support == expected_support
    assert check_last_claim(project) is None
    project.append(changed_path, "more")
    assert check_last_claim(project).path == changed_path


@pytest.mark.parametrize(
    ("evidence", "expected_error"),
    [
        (["data/empty.csv"], "is empty"),
        (["data/partial.csv"], "failed with exit status 1"),
        (["{log}"], "failed with exit status 1"),
        (["data/typed.csv"], "No recorded run wrote data/typed.csv"),
        (["data/gap.csv", "data/typed.csv"], "No recorded run wrote data/typed.csv"),
        (["code/gap.py"], "No recorded run wrote"),
        (["LOG.md"], "part of the record"),
        ([f"{TEST}::test_limit"], "No recorded run has executed"),
    ],
)
def test_evidence_without_support_is_refused_only_for_verified(project, evidence, expected_error):
    evidence = [name.format(log=project.failed_run.log_path) for name in evidence]
    add_claim(project, *evidence, grade="unverified")
    assert list_claims(project.entries)[0].support == "none"
    assert expected_error in get_refusal(project, *evidence)


def test_stale_or_edited_evidence_is_refused(project):
    add_claim(project, "data/gap.csv")
    project.write("code/gap.py", "fixed")
    assert "stale: code/gap.py has changed" in get_refusal(project, "data/gap.csv")
    project.write("data/gap.csv", "0.5")
    assert "changed outside a run" in get_refusal(project, "data/gap.csv")


def test_a_location_must_exist(project):
    assert "has no line 3" in get_refusal(project, "draft/proof.tex:3")
    assert "has no test 'test_lim'" in get_refusal(project, f"{TEST}::test_lim")


def test_a_test_is_evidence_once_it_has_passed(project):
    record_run(project, {}, [TEST, "code/gap.py"], argv=["pytest", f"{TEST}::test_limit"])
    add_claim(project, f"{TEST}::test_limit")
    assert check_last_claim(project) is None
    assert "No recorded run" in get_refusal(project, f"{TEST}::test_other")
    project.write("code/gap.py", "broken")
    assert check_last_claim(project).path == "code/gap.py"
    record_run(project, {}, [TEST, "code/gap.py"], argv=["pytest"], exit_status=1)
    assert "failed with exit status 1" in get_refusal(project, f"{TEST}::test_limit")


def test_an_altered_listing_makes_the_claim_stale(project):
    add_claim(project, "data/scan")
    (listing,) = (project.root / ".record/evidence").iterdir()
    project.replace(listing, "a/1.csv", "a/2.csv")
    assert check_last_claim(project).path == f".record/evidence/{listing.name}"

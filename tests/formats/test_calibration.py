"""A finished, an interrupted and a sealed calibration trial, stored by commit 6135dbb."""

import json

import pytest

from tests.formats.restore import assert_contains, restore_fixture


@pytest.fixture(scope="module")
def stored(main_host):
    with restore_fixture(main_host, "calibration") as fixture:
        yield fixture


def test_the_finished_trial_gives_the_same_confirmed_report(stored):
    command = "secdev newton -- research-calibrate report finished --json"
    report = stored.assert_output_unchanged(command)
    assert report["confirmed_by_warden"]
    assert report["commitment"].startswith("a0485c6551d74da3")


def test_the_interrupted_trial_resumes_with_its_verdicts_and_key(stored):
    trials = stored.assert_output_unchanged("secdev newton -- research-calibrate status --json")
    assert trials[1]["verdicts"] == {"harsh": 2, "rules": 0}
    script = "touch ~/reviewer-ready; research-calibrate run interrupted --json"
    report = json.loads(stored.sandbox.run_inside(script).stdout)
    assert report["confirmed_by_warden"]
    assert report["commitment"].startswith("7a270043787e49e4")
    for arm, correct_count in (("harsh", 0), ("rules", 1)):
        expected = {"count": correct_count, "total": 1}
        measures = report["arms"][arm]["measures"]
        assert_contains(measures, {"sensitivity": expected, "specificity": expected})


def test_the_sealed_trial_can_be_frozen_and_run(stored):
    stored.sandbox.run_inside(
        "touch ~/reviewer-ready; research-calibrate freeze sealed --no-rehearsal"
    )
    report = json.loads(stored.sandbox.run_inside("research-calibrate run sealed --json").stdout)
    assert report["confirmed_by_warden"]
    assert_contains(report["arms"]["rules"]["by_flaw"], {"citation-misuse": {"count": 1}})


def test_a_used_corpus_is_still_rejected(stored):
    sandbox = stored.sandbox
    sandbox.run_on_host("cp -r calibration/finished/corpus ../corpus; rm ../corpus/SPENT")
    corpus_directory = str(sandbox.directory / "corpus")
    assert "spent" in sandbox.run_secdev("calibrate", "again", corpus_directory, status=1).stderr
    sandbox.run_on_host("sed -i '1i A new first line.' ../corpus/*.md")
    sandbox.run_secdev("calibrate", "again", corpus_directory)

import shutil

import pytest

from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.guest.results import load_results
from secdev_newton.provenance.models import InputGlob
from tests.support.record import RecordFixture
from tests.support.recorded_runs import add_claim, record_run

SCRIPT, RAW, GAP, PLOT = "code/gap.py", "data/raw/field.txt", "data/gap.csv", "paper/gap.pdf"


def check_path(research, path=PLOT):
    cause = load_results(research.root).check_path(path)
    return cause and (cause.change, cause.path)


def check_claim(research):
    results = load_results(research.root)
    cause = results.check_claim(results.claims[-1])
    return cause and (cause.change, cause.path)


@pytest.fixture
def pipeline(research):
    research.write(SCRIPT, "version 1\n")
    research.write(RAW, "1\n")
    research.gap_run = record_run(research, {GAP: "0.25\n"}, [SCRIPT, RAW])
    research.plot_run = record_run(research, {PLOT: b"\0plot\n"}, [GAP])
    research.claim_id = add_claim(research, PLOT)
    assert check_path(research) is check_claim(research) is None
    return research


def test_a_changed_script_gives_the_chain_until_it_is_changed_back(pipeline):
    pipeline.write(SCRIPT, "version 2\n")
    chain = (SCRIPT, f"run {pipeline.gap_run.id}", GAP, f"run {pipeline.plot_run.id}", PLOT)
    assert load_results(pipeline.root).check_path(PLOT) == ("changed", chain)
    assert check_claim(pipeline) == ("changed", SCRIPT)
    pipeline.write(SCRIPT, "version 1\n")
    assert check_claim(pipeline) is None


def test_a_rerun_with_identical_output_makes_later_steps_current(pipeline):
    pipeline.write(SCRIPT, "version 2\n")
    rerun = record_run(pipeline, {GAP: "0.25\n"}, [SCRIPT, RAW])
    assert check_claim(pipeline) is None
    version = FileVersion(PLOT, pipeline.plot_run.outputs[PLOT])
    assert load_results(pipeline.root).graph.list_chain([version]) == [rerun, pipeline.plot_run]
    pipeline.write(SCRIPT, "version 1\n")
    assert check_claim(pipeline) is None
    pipeline.write(SCRIPT, "version 3\n")
    assert check_claim(pipeline) == ("changed", SCRIPT)


def test_a_failed_rerun_with_identical_output_makes_nothing_current(pipeline):
    pipeline.write(SCRIPT, "version 2\n")
    record_run(pipeline, {GAP: "0.25\n"}, [SCRIPT, RAW], exit_status=1)
    assert check_claim(pipeline) == ("changed", SCRIPT)
    record_run(pipeline, {GAP: "0."}, [SCRIPT, RAW], exit_status=1)
    assert check_path(pipeline, GAP) == ("failed", GAP)


def test_an_output_edited_by_hand_stays_stale_in_later_runs(pipeline):
    pipeline.write(GAP, "0.5\n")
    assert check_path(pipeline, GAP) == ("edited", GAP)
    assert check_claim(pipeline) == ("changed", GAP)
    record_run(pipeline, {PLOT: "forged"}, [GAP])
    record_run(pipeline, {GAP: "0.5\n"}, [GAP])  # as `touch` does
    assert check_path(pipeline) == ("edited", GAP)


@pytest.mark.parametrize("path", [SCRIPT, RAW, GAP, PLOT])
def test_a_deleted_file_is_missing(pipeline, path):
    (pipeline.root / path).unlink()
    assert check_claim(pipeline) == ("missing", path)


def test_appending_is_no_change(research):
    research.write(SCRIPT, "version 1\n")
    record_run(research, {GAP: "1"}, [SCRIPT])
    record_run(research, {GAP: "12", "data/second.txt": "2"}, [SCRIPT, GAP])
    record_run(research, {GAP: "123"}, [GAP])
    assert check_path(research, GAP) is check_path(research, "data/second.txt") is None
    research.write(SCRIPT, "version 2\n")
    assert check_path(research, GAP) == ("changed", SCRIPT)


def test_an_input_that_its_run_rewrote_can_still_change(research):
    research.write("config.yaml", "a:1")
    record_run(research, {"config.yaml": "a: 1", GAP: "1"}, ["config.yaml"])
    assert check_path(research, GAP) is None
    research.write("config.yaml", "a: 2")
    assert check_path(research, GAP) == ("changed", "config.yaml")
    assert check_path(research, "config.yaml") is None


def test_runs_that_feed_each_other_end_current(research):
    research.write("data/state", "0")
    for state in ("1", "0", "1"):
        record_run(research, {GAP: f"before {state}"}, ["data/state"])
        record_run(research, {"data/state": state}, [GAP])
    assert check_path(research, "data/state") is None


def test_a_run_may_delete_its_input(research):
    research.write("data/gap.gz", "z")
    record_run(research, {GAP: "1"}, ["data/gap.gz"], deleted_inputs=["data/gap.gz"])
    (research.root / "data/gap.gz").unlink()
    assert check_path(research, GAP) is None


def test_recorded_moves_and_removals_are_no_change(pipeline):
    (pipeline.root / "code").rename(pipeline.root / "src")
    (pipeline.root / PLOT).rename(pipeline.root / "paper/new.pdf")
    (pipeline.root / GAP).unlink()
    assert check_claim(pipeline)[0] == "missing"
    moves = ["--moved", "code", "src", "--moved", PLOT, "paper/new.pdf"]
    pipeline.add_entry("Tidy", *moves, "--removed", GAP)
    assert check_claim(pipeline) is check_path(pipeline, "paper/new.pdf") is None
    pipeline.write(SCRIPT, "another script\n")
    record_run(pipeline, {"data/other.csv": "1"}, [SCRIPT])
    assert check_path(pipeline, "data/other.csv") is None
    pipeline.write("src/gap.py", "version 2\n")
    assert check_claim(pipeline) == ("changed", "src/gap.py")


def test_a_crlf_clone_without_ignored_data_is_unknown(pipeline, tmp_path):
    pipeline.commit()
    pipeline.git("clone", "-q", "-c", "core.autocrlf=true", ".", tmp_path / "clone")
    clone = RecordFixture(tmp_path / "clone")
    assert (clone.root / SCRIPT).read_bytes() == b"version 1\r\n"
    assert check_claim(clone) == ("unavailable", RAW)
    clone.write(RAW, "1\n")
    assert check_claim(clone) is None
    (clone.root / RAW).unlink()
    clone.write(SCRIPT, "version 2\r\n")
    assert check_claim(clone) == ("changed", SCRIPT)


def test_an_input_in_a_mount_is_unknown_only_without_the_mount(research, tmp_path):
    path = str(tmp_path / "mount" / "field.txt")
    research.write(path, "1")
    research.write(tmp_path / "mount" / "other.txt", "1")
    record_run(research, {PLOT: "1"}, [path])
    assert check_path(research) is None
    research.write(path, "2")
    assert check_path(research) == ("changed", path)
    (research.root / path).unlink()
    assert check_path(research) == ("missing", path)
    shutil.rmtree(tmp_path / "mount")
    assert check_path(research) == ("unavailable", path)


def test_a_new_file_that_matches_an_input_glob_is_a_change(research):
    research.write("data/scan/1.csv", "1")
    globs = [InputGlob("data/scan", "", ".csv")]
    record_run(research, {PLOT: "1"}, ["data/scan/1.csv"], input_globs=globs)
    assert check_path(research) is None
    research.write("data/scan/2.csv", "2")
    assert check_path(research) == ("added", "data/scan/2.csv")


def test_an_altered_manifest_supports_nothing(pipeline):
    pipeline.replace(f".record/provenance/{pipeline.gap_run.id}.json", SCRIPT, RAW)
    assert check_claim(pipeline) == ("unrecorded", GAP)
    (pipeline.root / f".record/provenance/{pipeline.plot_run.id}.json").unlink()
    assert check_claim(pipeline) == ("unrecorded", PLOT)


def test_a_withdrawn_run_withdraws_what_depends_on_it(pipeline):
    pipeline.add_entry("Wrong sign", "--corrects", pipeline.gap_run.id)
    assert check_claim(pipeline) == check_path(pipeline) == ("withdrawn", GAP)


def test_an_output_is_withdrawn_with_its_claim_until_another_depends_on_it(pipeline):
    pipeline.add_entry("Wrong", "--corrects", pipeline.claim_id)
    pipeline.add_entry("Wrong", "--corrects", add_claim(pipeline, GAP, SCRIPT))
    assert check_path(pipeline, GAP) == ("withdrawn", GAP)
    assert check_path(pipeline, SCRIPT) is None
    add_claim(pipeline, PLOT)
    assert check_path(pipeline) is None


def test_an_input_on_the_site_changes_only_by_a_later_run(pipeline):
    record_run(pipeline, {PLOT: "by a job"}, [GAP], kind="job", remote_paths=[GAP])
    (pipeline.root / GAP).unlink()
    assert check_path(pipeline) is None
    record_run(pipeline, {GAP: "0.5\n"}, kind="job", remote_paths=[GAP])
    (pipeline.root / GAP).unlink()
    assert check_path(pipeline) == ("changed", GAP)
    assert check_path(pipeline, GAP) == ("unavailable", GAP)

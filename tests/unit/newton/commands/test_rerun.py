import os
import subprocess
import sys

import pytest

from secdev_newton.provenance.guest.output_backup import OutputBackup
from secdev_newton.provenance.guest.results import load_results
from secdev_newton.provenance.models import Tolerance
from tests.support.recorded_runs import add_claim, record_run
from tests.support.waiting import wait_until

GAP, PLOT = "data/gap.csv", "data/plot.txt"


@pytest.fixture
def project(research, tmp_path, monkeypatch):
    """Has the real research-run on PATH, and a pipeline of two steps with a claim."""
    program = tmp_path / "bin" / "research-run"
    code = "from secdev_newton.commands.run import main; main()"
    research.write(program, f"#!/bin/sh\nexec '{sys.executable}' -c '{code}' \"$@\"\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    research.write("code/gap.sh", f"echo 0.25 > {GAP}\n")
    record_script(research, {GAP: "0.25\n"}, "code/gap.sh", title="Gap")
    research.write("code/plot.sh", f"cat {GAP} > {PLOT}\n")
    record_script(research, {PLOT: "0.25\n"}, "code/plot.sh", GAP, title="Plot")
    research.claim_id = add_claim(research, PLOT)
    return research


def record_script(research, outputs, script, *inputs, arguments=(), **fields):
    return record_run(
        research, outputs, [script, *inputs], argv=["sh", script, *arguments], **fields
    )


def list_new_titles(project, *arguments, status=0):
    entry_count = len(project.entries)
    completed_process = project("rerun", *arguments, status=status)
    project.output = completed_process.stdout + completed_process.stderr
    return [entry.title for entry in project.entries[entry_count:]]


def test_stale_steps_run_in_order_and_the_claim_is_stated_again(project):
    assert list_new_titles(project) == []
    project.replace("code/gap.sh", "0.25", "0.5")
    assert list_new_titles(project, "--dry-run") == []
    assert project.output.index("Would rerun Gap") < project.output.index("Would rerun Plot")
    assert list_new_titles(project) == ["Gap", "Plot"]
    assert project.read(PLOT) == "0.5\n"
    assert "--corrects" in project.output
    project("audit", status=1)
    add_claim(project, PLOT, flags=["--corrects", project.claim_id])
    project("audit")


def test_a_step_is_skipped_if_its_input_comes_out_identical(project):
    project.append("code/gap.sh", "# a comment\n")
    assert list_new_titles(project) == ["Gap"]
    assert "[verified] The gap" in project("status").stdout


def test_a_path_limits_the_steps(project):
    project.replace("code/gap.sh", "0.25", "0.5")
    assert list_new_titles(project, GAP) == ["Gap"]
    assert "No recorded run wrote code/gap.sh" in project("rerun", "code/gap.sh", status=2).stderr


def test_a_failure_stops_the_rest_and_keeps_the_previous_output(project):
    project.write("code/gap.sh", f"echo partial > {GAP}; exit 3\n")
    assert list_new_titles(project, status=1) == ["Gap"]
    assert "exit status 3" in project.output
    assert project.read(GAP) == "0.25\n"


def test_the_directory_environment_and_tolerance_are_the_recorded_ones(project):
    project.write("code/seed.sh", "old")
    record_run(
        project,
        {"code/seed.txt": "old"},
        ["code/seed.sh"],
        argv=["sh", "seed.sh", "a b"],
        title="-1",
        directory="code",
        environment={"SEED": "7"},
        tolerance=Tolerance(1e-3, 0),
    )
    project.write("code/seed.sh", 'echo "$SEED $1" > seed.txt')
    assert list_new_titles(project) == ["-1"]
    assert project.read("code/seed.txt") == "7 a b\n"
    assert load_results(project.root).find_producer("code/seed.txt").tolerance == Tolerance(1e-3, 0)


def test_an_output_edited_by_hand_needs_a_snapshot(project):
    project.write(GAP, "forged\n")
    assert list_new_titles(project, status=1) == []
    assert "no snapshot has this version" in project.output
    assert project.read(GAP) == "forged\n"
    (project.root / GAP).unlink()
    assert list_new_titles(project) == ["Gap"]


def test_a_file_built_by_appending_is_rebuilt_from_its_first_run(project):
    project.write("code/scan.sh", 'echo "old $1" >> data/scan.txt\n')
    for argument in "12":
        subprocess.run(["research-run", "Scan", "--", "sh", "code/scan.sh", argument], check=True)
    assert list_new_titles(project) == []
    project.write("code/scan.sh", 'test $1 = 1 && echo "new $1" >> data/scan.txt\n')
    assert list_new_titles(project, status=1) == ["Scan", "Scan"]
    assert project.read("data/scan.txt") == "old 1\nold 2\n"
    project.write("code/scan.sh", 'echo "new $1" >> data/scan.txt\n')
    assert list_new_titles(project) == ["Scan", "Scan"]
    assert project.read("data/scan.txt") == "new 1\nnew 2\n"


def test_a_source_is_not_changed_in_place_twice(project):
    project.write("code/scale.sh", "old")
    project.write("data/measured.txt", "1")
    record_script(project, {"data/measured.txt": "10"}, "code/scale.sh", "data/measured.txt")
    project.write("code/scale.sh", "echo 0 >> data/measured.txt")
    assert list_new_titles(project, status=1) == []
    assert "would change it twice" in project.output


def test_a_removed_intermediate_is_made_again_only_when_needed(project):
    (project.root / GAP).unlink()
    project.add_entry("Tidy", "--removed", GAP)
    assert list_new_titles(project) == []
    project.append("code/plot.sh", "# a comment\n")
    assert list_new_titles(project) == ["Gap", "Plot"]


def test_a_run_whose_log_is_evidence_is_repeated_once(project):
    project.write("code/check.sh", "echo ok\n")
    add_claim(project, record_script(project, {}, "code/check.sh", title="Check").log_path)
    project.append("code/check.sh", "# a comment\n")
    assert list_new_titles(project) == ["Check"]
    assert list_new_titles(project) == []


def test_a_job_is_submitted_only_on_request_and_later_steps_wait(project):
    argv = ["research-run", "Job", "--", "sh", "code/gap.sh"]  # it too records its own run
    record_run(project, {GAP: "0.25\n"}, ["code/gap.sh"], argv=argv, kind="job")
    project.replace("code/gap.sh", "0.25", "0.5")
    assert list_new_titles(project, status=1) == []
    assert "Add --remote, or run: research-run Job" in project.output
    assert "depends on an unfinished step" in project.output
    assert list_new_titles(project, "--remote") == ["Job", "Plot"]


def test_a_current_job_is_not_repeated_for_an_output_on_the_site(project):
    fields = {"kind": "job", "remote_paths": [GAP]}
    record_script(project, {GAP: "0.25\n"}, "code/gap.sh", title="First", **fields)
    record_script(project, {PLOT: "0.25\n"}, "code/plot.sh", GAP, title="Second", **fields)
    (project.root / GAP).unlink()
    project.append("code/plot.sh", "# a comment\n")
    list_new_titles(project, "--dry-run", "--remote")
    assert ("rerun First" in project.output, "rerun Second" in project.output) == (False, True)
    project.append("code/gap.sh", "# a comment\n")
    list_new_titles(project, "--dry-run", "--remote")
    assert "rerun First" in project.output


def test_a_run_that_read_a_pipe_is_not_repeated_without_that_input(project):
    project.write("code/sort.sh", "sort > data/sorted.txt\n")
    subprocess.run(
        ["research-run", "Sort", "--", "sh", "code/sort.sh"], input=b"b\na\n", check=True
    )
    project.append("code/sort.sh", "# a comment\n")
    assert list_new_titles(project, status=1) == []
    assert "input from a pipe" in project.output
    assert project.read("data/sorted.txt") == "a\nb\n"


def test_a_withheld_variable_must_be_set(project, monkeypatch):
    record_script(project, {GAP: "0.25\n"}, "code/gap.sh", withheld_variables=["GAP_KEY"])
    project.append("code/gap.sh", "# a comment\n")
    assert list_new_titles(project, status=1) == []
    monkeypatch.setenv("GAP_KEY", "made-up")
    assert list_new_titles(project) == ["Step"]


def test_another_script_at_a_moved_path_is_not_run(project):
    project.write("code/moved.sh", project.read("code/gap.sh") + "# a comment\n")
    project.add_entry("Tidy", "--moved", "code/gap.sh", "code/moved.sh")
    assert list_new_titles(project, status=1) == []
    assert "code/gap.sh has moved to code/moved.sh" in project.output


def test_a_step_on_a_withdrawn_input_is_not_repeated(project):
    project.add_entry("Wrong sign", "--corrects", project.entries[0].id)
    assert list_new_titles(project, status=1) == []
    assert f"{PLOT} is still withdrawn" in project.output


def test_a_signal_ends_the_run_and_keeps_the_previous_output(project):
    project.write("code/gap.sh", f"echo partial > {GAP}; touch started; exec sleep 300\n")
    child = project.spawn("rerun")
    wait_until((project.root / "started").exists)
    assert "Another research-rerun" in project("rerun", status=1).stderr
    child.terminate()
    assert "exit status 143" in child.communicate(timeout=60)[1]
    assert project.read(GAP) == "0.25\n"


def test_a_directory_that_the_run_created_is_created_again(project):
    project.write("code/scan.sh", "mkdir data/scan && echo 1 >data/scan/a.txt\n")
    subprocess.run(["research-run", "Scan", "--", "sh", "code/scan.sh"], check=True)
    project.replace("code/scan.sh", "echo 1", "echo 2")
    assert list_new_titles(project) == ["Scan"]
    assert project.read("data/scan/a.txt") == "2\n"


def test_an_output_in_a_mount_starts_empty_and_survives_a_failure(project, tmp_path):
    output_path = tmp_path / "mount" / "levels.txt"
    project.write("code/levels.sh", "old")
    record_script(project, {str(output_path): "1\n"}, "code/levels.sh")
    project.write("code/levels.sh", f"echo partial >{output_path}; exit 3\n")
    list_new_titles(project, status=1)
    assert output_path.read_text() == "1\n"
    project.write("code/levels.sh", f"echo 2 >>{output_path}\n")
    project.spawn("rerun").communicate(timeout=60)  # the tracer knows no such mount
    assert output_path.read_text() == "2\n"
    assert os.listdir(output_path.parent) == ["levels.txt"]


def test_the_backup_of_a_killed_rerun_is_not_discarded_for_a_partial_output(project):
    OutputBackup(project.root).move_aside([GAP], ["data"])
    project.write(GAP, "0.")
    assert list_new_titles(project, status=1) == []
    assert "no snapshot has this version" in project.output
    (project.root / GAP).unlink()
    assert list_new_titles(project) == []
    assert project.read(GAP) == "0.25\n"


def test_a_partial_rebuild_is_completed(project):
    script = """for n in a b; do test data/$n.o -nt code/$n.c || cp code/$n.c data/$n.o; done
        cat data/a.o data/b.o >data/program"""
    project.write("code/build.sh", script)
    project.write("code/b.c", "b")
    os.utime("code/b.c", (0, 0))
    for source in ("old", "new"):
        project.write("code/a.c", source)
        subprocess.run(["research-run", "Build", "--", "sh", "code/build.sh"], check=True)
    assert list_new_titles(project) == ["Build"]
    assert project.read("data/program") == "newb"
    assert list_new_titles(project) == []


def test_the_paper_is_compiled_with_the_refreshed_values(project):
    project.write("code/compile.sh", "cat paper/research-values.tex >data/typeset.txt\n")
    project("value", "gap", GAP)
    subprocess.run(["research-run", "Compile", "--", "sh", "code/compile.sh"], check=True)
    project.replace("code/gap.sh", "0.25", "0.125")
    assert list_new_titles(project, "data/typeset.txt") == ["Gap", "Compile"]
    assert "{0.125}" in project.read("data/typeset.txt")


def test_a_value_from_a_log_is_refreshed_before_the_paper_uses_it(project):
    project.write("code/size.sh", "echo size = 1\n")
    run = record_script(project, {}, "code/size.sh", title="Size", log_text="size = 1\n")
    project("value", "size", run.log_path, "--key", "size")
    project.replace("code/size.sh", "1", "2")
    assert list_new_titles(project) == ["Size"]
    assert "\\result{size}: 1 -> 2" in project.output

import contextlib
import io
import os
import subprocess
from pathlib import Path

import pytest

from secdev_einstein.guest.jobs.project_index import open_project_index
from secdev_einstein.guest.mathematica.bundle import ScriptBundle
from secdev_einstein.guest.mathematica.transfer import open_transfer
from secdev_einstein.remote import frames


def write_file(name, text=""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def build_file_frames(content, byte_limit=None):
    stream = io.BytesIO()
    frames.send_file(stream, "any", io.BytesIO(content))
    incoming = frames.read_frames(io.BytesIO(stream.getvalue()[:byte_limit]))
    next(incoming)
    return incoming


def run_with_outputs(outputs, script=b"", *, is_successful=True, during_run=lambda: None):
    """Return the run's id and its report."""
    with open_transfer(ScriptBundle(script, [], [])) as transfer:
        during_run()
        for name, content in outputs.items():
            transfer.stage_output(name, build_file_frames(content))
        return transfer.id, transfer.place_outputs({}, is_successful=is_successful)


def read_files(*paths):
    return [Path(path).read_text() for path in paths]


def test_a_result_replaces_an_older_file_which_is_kept_but_not_newer_work(project_root):
    write_file("old.csv", "old")
    write_file("newer.csv", "sent")
    outputs = dict.fromkeys(("old.csv", "newer.csv"), b"result")
    run_id, _ = run_with_outputs(
        outputs, b'"newer.csv"', during_run=lambda: write_file("newer.csv", "mine")
    )
    assert read_files("old.csv", f"data/jobs/{run_id}/replaced/old.csv") == ["result", "old"]
    assert read_files("newer.csv", f"newer.{run_id}.csv") == ["mine", "result"]


def test_a_failed_run_replaces_no_file(project_root):
    write_file("a.csv", "good")
    outputs = {"a.csv": b"partial", "new.csv": b"partial"}
    run_id, lines = run_with_outputs(outputs, b'"a.csv"', is_successful=False)
    assert read_files("a.csv", f"a.{run_id}.csv", "new.csv") == ["good", "partial", "partial"]
    assert lines == [f"a.csv is left as it is here; see a.{run_id}.csv", "wrote new.csv"]


@pytest.mark.parametrize("finish_order", [(0, 1), (1, 0)])
def test_the_later_of_two_concurrent_runs_holds_the_path(project_root, finish_order):
    with contextlib.ExitStack() as stack:
        transfers = [
            stack.enter_context(open_transfer(ScriptBundle(b"", [], []))) for _ in range(2)
        ]
        for index in finish_order:
            transfers[index].stage_output("a.csv", build_file_frames(b"%d" % index))
            transfers[index].place_outputs({}, is_successful=True)
    assert sorted(read_files(*project_root.rglob("a*.csv"))) == ["0", "1"]
    assert read_files("a.csv") == ["1"]


def test_a_long_report_names_the_file_that_lists_all_outputs(project_root):
    _, lines = run_with_outputs({f"{number}.csv": b"x" for number in range(30)})
    list_path = lines[-1].removeprefix("and 18 more, all listed in ")
    assert Path(list_path).read_text().splitlines() == [f"wrote {n}.csv" for n in range(30)]


def test_appended_output_does_not_replace_a_file_that_was_not_sent(project_root):
    for name in ("sent", "log1"):
        write_file(name, "earlier")
    script = b'PutAppend[1, "sent"]; PutAppend[1, "log" <> "1"]'
    run_id, _ = run_with_outputs({"sent": b"earlier 1", "log1": b"1"}, script)
    assert read_files("sent", "log1", f"log1.{run_id}") == ["earlier 1", "earlier", "1"]


@pytest.mark.parametrize("name", [".git/config", "../up", "/absolute", "file/below"])
def test_a_result_without_a_valid_project_path_goes_to_the_home(project_root, name):
    write_file("file")
    run_id, _ = run_with_outputs({name: b"x"})
    assert read_files(*(project_root.parent / "mathematica" / run_id).iterdir()) == ["x"]


def test_a_run_outside_the_project_keeps_replaced_files_in_the_home(project_root, monkeypatch):
    write_file("../elsewhere/a.csv", "old")
    monkeypatch.chdir("../elsewhere")
    run_id, _ = run_with_outputs({"a.csv": b"new"}, b'"a.csv"')
    assert read_files("a.csv", f"../mathematica/{run_id}/replaced/a.csv") == ["new", "old"]
    assert os.listdir() == ["a.csv"]


def test_an_interrupted_transfer_keeps_the_previous_file(project_root):
    write_file("data/a", "earlier")
    with open_transfer(ScriptBundle(b"", [], [])) as transfer:
        with pytest.raises(EOFError):
            transfer.stage_output("data/a", build_file_frames(bytes(200_000), byte_limit=100_000))
        assert transfer.place_outputs({}, is_successful=False) == []
    assert [path.read_text() for path in Path("data").iterdir()] == ["earlier"]


def test_git_clean_loses_no_staged_output_and_no_result_on_the_math_host(project_root):
    write_file(".gitignore", "/.record/\n")
    with open_transfer(ScriptBundle(b"", [], [])) as transfer:
        transfer.stage_output("small", build_file_frames(b"result"))
        subprocess.run(["git", "clean", "-fdX"], check=True)
        transfer.place_outputs({"data/large": 2**30}, is_successful=True)
    subprocess.run(["git", "clean", "-fdX"], check=True)
    assert read_files("small") == ["result"]
    with open_project_index() as index:
        assert index.get_latest_result("data/large").producer == transfer.producer

from pathlib import Path

import pytest

from secdev.common.errors import SecdevError
from secdev_einstein.guest.mathematica import bundle
from secdev_einstein.guest.mathematica.bundle import ScriptBundle
from secdev_einstein.guest.mathematica.transfer import open_transfer


def write_file(name, text=""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def test_sources_and_mentioned_files_are_included(project_root):
    sent = ["code/Other.wl", "code/a/beside.csv", "data/b/in.txt", "data/c/d/e", "data/argument"]
    for name in (*sent, "data/unnamed.m", "data/in-comment", "code/other.py", "../outside"):
        write_file(name)
    write_file("data/dump.m", 'Import["data/b/in.txt"]; Get["data/dump.m"]')
    Path("draft/a/b/c").mkdir(parents=True)
    script = b"""(* 5" "data/in-comment" *) << data/dump.m
        f["\\"", "beside.csv", "../outside"]; Export["draft/a/b/c/new.pdf", x]"""
    script_bundle = ScriptBundle(script, ["code/a/run.wl", "--x=data/argument"], ["data/c"])
    assert script_bundle.files.keys() == {*sent, "data/dump.m"}
    assert {"draft/a/b/c", "code/a"} <= script_bundle.directories


def test_inputs_must_be_in_the_project_and_not_too_many(project_root, monkeypatch):
    for name in ("data/1", "data/2", "../outside"):
        write_file(name)
    assert len(ScriptBundle(b"", [], ["data"]).files) == 2
    monkeypatch.setattr(bundle, "MAX_FILE_COUNT", 1)
    for path, expected_error in {
        "data": "rsync",
        "absent": "not in",
        "../outside": "not in",
    }.items():
        with (
            pytest.raises(SecdevError, match=expected_error),
            open_transfer(ScriptBundle(b"", [], [path])),
        ):
            pass

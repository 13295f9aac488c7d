from pathlib import Path

import pytest

from secdev.common.errors import SecdevError
from secdev_einstein.guest.mathematica.run import RunOptions, read_script


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_script_reads_the_same_however_it_was_saved(project_root, encoding, line_end):
    Path("a.wls").write_bytes(
        f"#!/usr/bin/env wolframscript{line_end}α{line_end}b".encode(encoding)
    )
    assert read_script(RunOptions(file="a.wls")) == "\nα\nb\n".encode()


@pytest.mark.parametrize(
    ("name", "content", "expected_error"),
    [("a.wl", b" \n", "empty"), ("a.wl", b"\xe9", "not UTF-8"), ("a.NB", b"Cell[]", "notebook")],
)
def test_an_unusable_script_is_rejected(project_root, name, content, expected_error):
    Path(name).write_bytes(content)
    with pytest.raises(SecdevError, match=expected_error):
        read_script(RunOptions(file=name))

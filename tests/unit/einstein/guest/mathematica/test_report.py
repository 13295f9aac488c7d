import contextlib
import itertools
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev.common.errors import SecdevError
from secdev_einstein.guest.mathematica import report


@given(st.lists(st.integers(0, 60)))
def test_messages_are_found_wherever_the_stream_is_cut(cuts):
    text, printer, writes = (
        b"a\nPower::infy: 1/0\nsee Foo::bar: x\n$A`b::c: d",
        report.OutputPrinter(),
        [],
    )
    edges = [0, *sorted(cuts), len(text)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "_write_stream", lambda *pair: writes.append(pair))
        for start, end in itertools.pairwise(edges):
            printer.add_output("stdout", text[start:end])
        printer.close()
    assert printer.message_counts == {"Power::infy": 1, "$A`b::c": 1}
    assert b"".join(data for name, data in writes if name == "stdout") == b"a\nsee Foo::bar: x\n"


@pytest.mark.parametrize(
    ("message", "strict", "fails"),
    [
        *((name, False, False) for name in ("Power::infy", "Syntax::newl")),
        *((name, False, True) for name in ("Syntax::sntx", "Get::noopen", "Import::nffil")),
        ("Power::infy", True, True),
    ],
)
def test_which_messages_fail_a_run(message, strict, fails, capsys):
    with pytest.raises(SecdevError) if fails else contextlib.nullcontext():
        report.check_outcome({"ending": "finished", "status": 0}, Counter([message]), strict=strict)
    report.print_message_counts(Counter([message]))
    assert f"messages: {message} (1)" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("ending", "status", "expected"), [("exited", 3, 3), ("stopped", 0, 1), ("late", -15, 124)]
)
def test_each_ending_has_an_exit_status(ending, status, expected):
    with pytest.raises(SecdevError) as raised:
        report.check_outcome(
            {"ending": ending, "status": status, "limit": 1}, Counter(), strict=False
        )
    assert raised.value.exit_status == expected

import pytest

from secdev.common.errors import SecdevError
from secdev_einstein.guest.commands.mathematica import (
    parse_arguments,
    parse_wolframscript_arguments,
)
from secdev_einstein.guest.mathematica.run import RunOptions


def test_arguments():
    assert parse_arguments(["-c", "-x^2"]) == RunOptions(
        code="-x^2", arguments=[], inputs=[], print="last"
    )
    options = parse_arguments(["a.wl", "1", "--timeout", "2m", "-3", "--", "-c", "x"])
    assert (options.file, options.arguments, options.timeout) == (
        "a.wl",
        ["1", "-3", "-c", "x"],
        120,
    )
    assert parse_arguments([]).file is parse_arguments(["-"]).file is None


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("-code 1+1 -local", {"code": "1+1", "print": "last"}),
        ("-f a.wl 1 -n -print", {"file": "a.wl", "arguments": ["1", "-n"], "print": "last"}),
        ("a.wls -c 3 -f x", {"file": "a.wls", "arguments": ["-c", "3", "-f", "x"]}),
        ("-timeout 5 -script a.wl -charset utf-8", {"file": "a.wl", "timeout": 5}),
        ("-print all -format CSV", {"print": "all", "format": "CSV"}),
    ],
)
def test_wolframscripts_flags(line, expected):
    assert parse_wolframscript_arguments(line.split()) == RunOptions(
        **{"arguments": [], **expected}
    )


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("-cloud -code 1", "-cloud"),
        ("-f a -linewise", "-linewise"),
        ("-nope", "-nope"),
        ("-c", "-c"),
    ],
)
def test_other_flags_are_refused_by_name(line, flag):
    with pytest.raises(SecdevError, match=f"^{flag} "):
        parse_wolframscript_arguments(line.split())

"""`mathematica`, and `wolframscript` as a second interface to it."""

import os
import sys
from contextlib import suppress

from secdev.common.errors import SecdevError
from secdev.common.units import parse_duration
from secdev.guest.command import Parser, entry_point
from secdev_einstein.common.errors import UsageError
from secdev_einstein.guest.mathematica.run import RunOptions, run_script

_DESCRIPTION = """\
Run Wolfram Language on the site's math host: a FILE, the CODE given, or stdin.
The project's .wl, .wls and .m files are sent too, as is every file that the script names.
What it writes comes back to the same relative path. Messages go to stderr.

Exits with 1 after a syntax error, an abort, an uncaught throw or a file that cannot be opened;
with n after Exit[n]; 75 without a licence; 124 after the timeout; 255 if refused or cut off."""
_EXAMPLE = """\
mathematica -c 'Integrate[x^2 Exp[-x^2], {x, 0, Infinity}]'
mathematica --timeout 30m --input data/ising code/ising/series.wl 12"""

_WOLFRAMSCRIPT_HELP = """\
usage: wolframscript -code CODE | [-file] FILE [ARG...] | -function F -args ARG...

Runs on the site's math host, as `mathematica` does; see `mathematica --help`.

  -c, -code CODE      evaluate it, and print its value
  -f, -file, -script FILE   run it; the other words are in $ScriptCommandLine
  -fun, -function F   apply it to the strings after -args, and print the value
  -print [all]        print the file's last value, or all of them
  -format TYPE        print values in that export format, such as CSV
  -timeout SECONDS    then end it, with status 124
  -local, -charset UTF8   are accepted, and change nothing

example:
  wolframscript -code 'Factor[x^4 - 1]'"""
_OPTIONS_WITH_VALUE = {
    **dict.fromkeys(("c", "code"), "code"),
    **dict.fromkeys(("f", "file", "script"), "file"),
    **dict.fromkeys(("fun", "function"), "function"),
    **{name: name for name in ("format", "timeout", "charset")},
}
_UNSUPPORTED_OPTIONS = (
    *("activate", "api", "authenticate", "cloud", "configure"),
    *("entitlement", "linewise", "signature"),
)


def _parse_timeout(text: str) -> float:
    with suppress(SecdevError):
        if seconds := parse_duration(text):
            return seconds
    raise UsageError(f"{text!r} is not a time limit.", "Write it like 90s, 10m or 2h.")


def parse_arguments(words: list[str]) -> RunOptions:
    parser = Parser("mathematica", _DESCRIPTION, _EXAMPLE)
    add = parser.add_argument
    add("words", nargs="*", metavar="FILE [ARG]", help="the script, and its $ScriptCommandLine")
    add("-c", "--code", help="run this, and print its value")
    add("--input", action="append", metavar="PATH", help="also send this file or directory")
    add("--timeout", type=_parse_timeout, metavar="T", help="end it after that long (default: 10m)")
    add("--print", action="store_true", help="print the last value of a FILE too")
    add("--strict", action="store_true", help="fail after any message")
    separator_index = words.index("--") if "--" in words else len(words)
    option_words = words[:separator_index]
    if "-c" in option_words[:-1]:  # argparse would take the code -x^2 for an option
        index = option_words.index("-c")
        option_words[index : index + 2] = ["--code=" + option_words[index + 1]]
    args = parser.parse_intermixed_args(option_words)
    operands = args.words + words[separator_index + 1 :]
    file = operands.pop(0) if operands and args.code is None else "-"
    return RunOptions(
        code=args.code,
        file=None if file == "-" else file,
        arguments=operands,
        inputs=args.input or [],
        timeout=args.timeout,
        print="last" if args.print or file == "-" else "none",
        strict=args.strict,
    )


def parse_wolframscript_arguments(words: list[str]) -> RunOptions:
    """Options may also follow the file. All other words are the script's arguments."""
    values: dict[str, str] = {}
    operands, pending = [], words[::-1]
    while pending:
        word = pending.pop()
        name = word.lstrip("-") if word.startswith("-") else None
        if name in ("", "args"):
            operands += pending[::-1]
            break
        key = _OPTIONS_WITH_VALUE.get(name or "")
        is_script_flag = len(name or "") == 1 and operands  # such as -c after the file
        if key and key not in values and not is_script_flag:
            if not pending:
                raise UsageError(f"{word} needs a value.", "See `wolframscript -help`.")
            values[key] = pending.pop()
        elif name == "print":
            values["print"] = pending.pop() if pending[-1:] == ["all"] else "last"
        elif name in _UNSUPPORTED_OPTIONS or (
            name not in (None, "local") and not (values or operands)
        ):
            raise UsageError(f"{word} is not supported here.", "See `wolframscript -help`.")
        elif name != "local":
            operands.append(word)
    if values.get("charset", "UTF8").upper().replace("-", "") != "UTF8":
        raise UsageError("The only -charset is UTF8.")
    code, file = values.get("code"), values.get("file")
    if "function" in values:
        code = f"Apply[({values['function']}\n), Rest[$ScriptCommandLine]]"
    if code is not None and file:
        raise UsageError("Give either a file or code.")
    if code is None and not file and operands:
        file = operands.pop(0)
    return RunOptions(
        code=code,
        file=file,
        arguments=operands,
        timeout=_parse_timeout(values["timeout"]) if "timeout" in values else None,
        print=values.get("print", "none" if file else "last"),
        format=values.get("format", ""),
    )


def _run_noninteractive(options: RunOptions) -> None:
    if options.code is None and not options.file and os.isatty(0):
        raise UsageError("There is no interactive session.", "Give a file, -c CODE or stdin.")
    run_script(options)


@entry_point
def main() -> None:
    _run_noninteractive(parse_arguments(sys.argv[1:]))


@entry_point
def wolframscript() -> None:
    if sys.argv[1:2] in (["-h"], ["-help"], ["--help"]):
        print(_WOLFRAMSCRIPT_HELP)
    else:
        _run_noninteractive(parse_wolframscript_arguments(sys.argv[1:]))

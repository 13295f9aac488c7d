"""Finding the files that a command in git's config runs, by a heuristic parse of shell text."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

_COMMAND_KEYS = re.compile(
    r"core\.(fsmonitor|pager|editor|sshcommand|askpass|gitproxy|alternaterefscommand)"
    r"|sequence\.editor|pager\..+|interactive\.difffilter|diff\.external"
    r"|diff\..+\.(command|textconv)|filter\..+\.(clean|smudge|process)|merge\..+\.driver"
    r"|gpg\.(.+\.)?(program|defaultkeycommand)|credential\.(.+\.)?helper"
    r"|lfs\.(extension\..+\.(clean|smudge)|customtransfer\..+\.path)"
    r"|(trailer|hook|difftool|mergetool)\..+\.(cmd|command)|alias\..+",
    re.DOTALL,
)
_TOP_LEVEL = re.compile(
    r"\$\(git rev-parse --show-toplevel\)|`git rev-parse --show-toplevel`"
    r"|\$\(pwd\)|\$\{?(PWD|GIT_WORK_TREE)\b\}?"
)
_HOME = re.compile(r"\$\{?HOME\b\}?")
_PYTHON = re.compile(r"(python|pypy)[\d.]*")
_INTERPRETER = re.compile(r"(ba|da|z|k)?sh|\.|source|perl|ruby|node|Rscript|julia|php|lua")
_TAKES_PROGRAM_FILE = ("awk", "gawk", "mawk", "sed", "jq")
# These run code from the current directory.
_PROJECT_RUNNERS = {"make", "just", "npx", "npm", "yarn", "pnpm", "uv", "poetry", "pipenv", "pixi"}
_WRAPPERS = {"env", "exec", "command", "nice", "nohup", "time"}
_SHELL_KEYWORDS = {"if", "then", "else", "do", "{", "!"}


def is_command(key: str, value: str) -> bool:
    return bool(_COMMAND_KEYS.fullmatch(key)) and (value[:1] == "!" or key[:6] != "alias.")


def find_programs(command: str) -> Iterator[Path]:
    """Yield the files that `command` runs.

    Relative paths start at the top of the working tree, and `.` means any code in it.
    """
    text = _HOME.sub("~", _TOP_LEVEL.sub(".", command.removeprefix("!")))
    lexer = shlex.shlex(text.replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        words = text.split()
    command_words: list[str] = []
    for word in [*words, ";"]:
        if word and not word.strip(";&|()"):
            for path in _parse_simple_command(command_words):
                yield Path(os.path.expanduser(path))
            command_words = []
        elif command_words or not (word in _WRAPPERS | _SHELL_KEYWORDS or re.match(r"\w+=", word)):
            command_words.append(word)


def _parse_simple_command(words: list[str]) -> Iterator[str]:
    if not words:
        return
    program, *arguments = words
    name = os.path.basename(program)
    if "/" in program:
        yield program
    if name in _PROJECT_RUNNERS:
        yield "."
    elif name in _TAKES_PROGRAM_FILE and "-f" in arguments[:-1]:
        yield arguments[arguments.index("-f") + 1]
    elif _PYTHON.fullmatch(name):
        yield from _parse_python_arguments(arguments)
    elif _INTERPRETER.fullmatch(name):
        script = next((word for word in arguments if not word.startswith("-")), None)
        flags = "".join(arguments[: arguments.index(script)]) if script else ""
        if script and name.endswith("sh") and "c" in flags:
            yield from map(str, find_programs(script))
        elif script and (name.endswith("sh") or not re.search("-[a-z]*[eE]", flags)):
            yield script


def _parse_python_arguments(arguments: list[str]) -> Iterator[str]:
    is_isolated = False
    for previous_word, word in zip(["", *arguments], arguments, strict=False):
        if previous_word in ("-W", "-X"):
            continue
        flags = re.match(r"-([A-VYZabd-ln-z]*)([cm]?)", word)
        if not flags:
            yield word
            return
        is_isolated |= bool({"I", "P"} & set(flags[1]))
        if flags[2]:
            if not is_isolated:  # -m and -c import from the current directory first
                yield "."
            return

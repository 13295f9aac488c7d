"""The `- **Name:** value` lists that log entries, dead ends and papers are made of."""

import re
import time
from collections.abc import Iterable
from typing import NamedTuple

from secdev.common.errors import SecdevError
from secdev.common.text import escape_controls

MAX_VALUE_LENGTH = 100_000
MAX_TITLE_LENGTH = 200

# Continuation lines are indented so far that Markdown sees no heading or list in them.
_VALUE_COLUMN = 16
_INDENT = re.compile(rf"\n[ \t]{{1,{_VALUE_COLUMN}}}")
_NAME = r"[A-Za-z][A-Za-z0-9 -]{0,30}"
_LABEL = rf"(?:(?:[-*+] {{1,3}})?\*\*({_NAME})(?::\*\*|\*\*:)|[-*+] {{1,3}}({_NAME}):(?!\S))"
# A value continues over indented lines, and over plain lines that follow without a blank line.
_INDENTED_LINE = r"(?:\n[ \t]*(?=\n))*\n(?: [ \t]|\t)[ \t]*[^ \t\n].*"
_PLAIN_LINE = r"\n(?! ?[-*+] |\*\*|#|---|<!--) ?[^ \t\n].*"
_FIELD = re.compile(rf"^ ?{_LABEL}(.*(?:{_INDENTED_LINE}|{_PLAIN_LINE})*)", re.M)


class Field(NamedTuple):
    name: str  # capitalised
    value: str
    start: int
    end: int


def parse_fields(block: str) -> list[Field]:
    fields = []
    for match in _FIELD.finditer(block):
        value = _INDENT.sub("\n", match[3]) if "\n" in match[3] else match[3]
        name = (match[1] or match[2]).strip().capitalize()
        fields.append(Field(name, value.strip(), *match.span()))
    return fields


def clean_text(text: str) -> str:
    """Escape the control characters in `text`, and normalize its line breaks."""
    if len(text) > MAX_VALUE_LENGTH:
        raise SecdevError(
            f"A field holds at most {MAX_VALUE_LENGTH:,} characters, and this has {len(text):,}.",
            "Save the text under data/ and point to it.",
        )
    return "\n".join(line.rstrip() for line in escape_controls(text).splitlines()).strip()


def flatten_text(text: str) -> str:
    return " ".join(clean_text(text).split())


def render_field(name: str, value: str) -> str:
    if not re.fullmatch(_NAME, name):
        raise ValueError(f"{name!r} is not a valid field name")
    first_line, *other_lines = clean_text(value).split("\n")
    lines = [
        f"- **{name}:** ".ljust(_VALUE_COLUMN) + first_line,
        *(" " * _VALUE_COLUMN + line for line in other_lines),
    ]
    return "\n".join(line.rstrip() for line in lines)


def render_fields(fields: Iterable[tuple[str, str]]) -> str:
    return "".join(render_field(name, value) + "\n" for name, value in fields)


def format_dated_title(title: str) -> str:
    """Return `title` prefixed with the current time, for a heading."""
    title = flatten_text(title)
    if not title:
        raise SecdevError("The title is empty.", "Give a few words that say what this is about.")
    if len(title) > MAX_TITLE_LENGTH:
        raise SecdevError(f"The title is longer than {MAX_TITLE_LENGTH} characters.", "Shorten it.")
    return f"{time.strftime('%Y-%m-%d %H:%M', time.gmtime())} UTC  {title}"


def clip_text(text: str, length: int) -> str:
    """Return `text` as one line of at most `length` characters."""
    line = " ".join(text[: 20 * length].split())
    return line if len(line) <= length else line[: length - 1] + "…"

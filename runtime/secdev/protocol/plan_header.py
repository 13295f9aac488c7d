"""The YAML header of the user's files."""

import re
from typing import Any

from secdev.common.errors import SecdevError
from secdev.common.scalars import parse_boolean
from secdev.common.yaml_file import parse_mapping

_HEADER = re.compile(
    r"(?P<above>(?:[ \t]*\n|#.*\n|<!--.*-->[ \t]*\n)*)"
    r"---[ \t]*\n(?P<body>(?:.*\n)*?)(?:---|\.\.\.)[ \t]*$",
    re.MULTILINE,
)
_KNOWN_KEY = re.compile(r"^[ \t]*(label|channel|contract)[ \t]*:", re.MULTILINE | re.IGNORECASE)
_STRAY_HEADER = re.compile(r"(?:\A|^-{3,}[ \t]*\n)\s*(label|channel)[ \t]*:", re.MULTILINE)
# Names stay text, though YAML would read `007` as a number and `#lab` as a comment.
_BARE_NAME = re.compile(
    r"^([ \t]*(?:label|channel))[ \t]*:[ \t]*(?!null\b)[#~]?([\w.-]+)(?=[ \t]*$|[ \t]+#)",
    re.MULTILINE | re.IGNORECASE,
)
_BOOLEAN_KEYS = ("unattended", "multi_agent")
_LABEL = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


def parse_header(content: bytes, source: str = "PLAN.md") -> dict[str, Any]:
    """The header with its keys in lower case, or nothing if the file has none."""
    if b"\0" in content:
        raise SecdevError(f"{source} is not UTF-8 text.", "Save it as UTF-8.")
    text = "\n".join(content.decode("utf-8-sig", errors="replace").splitlines()) + "\n"
    text = text.replace("\xa0", " ")
    match = _HEADER.match(text)
    # Below a title, two rules with prose between them are just Markdown.
    if not match or (match["above"].strip() and not _KNOWN_KEY.search(match["body"])):
        if stray := _STRAY_HEADER.search(text):
            line = text.count("\n", 0, stray.end()) + 1
            raise SecdevError(
                f"{source}, line {line}: {stray[1]} is not in a header, so it has no effect.",
                "Put it at the top of the file, between two `---` lines.",
            )
        return {}
    lines_above = "\n" * (match["above"].count("\n") + 1)
    header = parse_mapping(lines_above + _BARE_NAME.sub(r'\1: "\2"', match["body"]), source)
    lowered = {str(key).lower(): value for key, value in header.items()}
    if len(lowered) < len(header):
        raise SecdevError(f"{source} has a header key twice, in different case.", "Remove one.")
    for key in _BOOLEAN_KEYS:
        if (value := lowered.get(key)) is not None:
            try:
                lowered[key] = parse_boolean(value)
            except ValueError:
                message = f"{source}: {key} cannot be {value!r:.80}."
                raise SecdevError(message, "Write true or false.") from None
    for key in ("label", "channel", "contract"):
        if isinstance(lowered.get(key), list | dict):
            raise SecdevError(
                f"{source}: {key} is a list or mapping.", "Write one name, in quotes."
            )
    return lowered


def check_label(label: object) -> str:
    """A label names directories and jobs on other machines, so it is kept plain."""
    if not isinstance(label, str) or not _LABEL.fullmatch(label):
        raise SecdevError(
            f"{label!r} cannot be a label.",
            "Use up to 64 ASCII letters, digits, dots, dashes and underscores, such as ising-2d.",
        )
    return label

"""Text for a terminal: escaping, counts and columns."""

import re
from collections.abc import Iterable, Sequence

# C0 and C1 controls, bidirectional overrides, and the surrogates of undecodable file names.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    """Escape every control code but tab and newline, so that none can act or hide."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def escape_line(text: str) -> str:
    """Like `escape_controls`, for names that must not pose as further lines of a message."""
    return escape_controls(text).replace("\n", "\\n")


def format_count(number: int, noun: str) -> str:
    """`1 job` or `2 jobs`, for nouns whose plural takes an s."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def abbreviate_list(names: Sequence[str], max_count: int = 5) -> str:
    """`a, b, c, d, e and 2 more`."""
    return ", ".join(names[:max_count]) + f" and {len(names) - max_count} more" * (
        len(names) > max_count
    )


def format_table(rows: Iterable[Iterable[object]]) -> str:
    """One line for each row, whatever its cells hold."""
    cells = [[escape_line(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "".join(
        "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() + "\n" for row in cells
    )


def format_labelled_rows(rows: Sequence[tuple[str, str]]) -> str:
    """Each text beside its label, with its further lines below its first."""
    width = max((len(label) for label, _ in rows), default=0) + 2
    indent = "\n" + " " * width
    return "\n".join(label.ljust(width) + text.replace("\n", indent) for label, text in rows)

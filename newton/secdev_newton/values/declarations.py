"""Comments that declare literals to need no source: `% untraced 0.25 1.5: REASON`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from secdev_newton.documents import Document
from secdev_newton.paper.sources import iterate_matches
from secdev_newton.values.literals import Literal

_COMMENT = re.compile(r"(?<!\\)%+[ \t]*untraced\b(?P<numbers>[-+0-9.,\\% \t]*)(?P<rest>.*)", re.I)
_BEGIN = re.compile(r"\\begin\{((?!document\})[A-Za-z*]+)\}")


class Declaration(NamedTuple):
    line: int
    covered_lines: range
    numbers: tuple[str, ...]  # empty for all numbers in `covered_lines`
    reason: str  # if empty, the declaration is invalid

    def covers(self, literal: Literal) -> bool:
        return (
            bool(self.reason)
            and literal.line in self.covered_lines
            and (not self.numbers or literal.digits in self.numbers)
        )


def iterate_declarations(document: Document) -> Iterator[Declaration]:
    """A comment covers its own line, or, on a line of its own, the next line with text. If that
    line begins an environment, it covers the environment."""
    lines = ["", *document.text.split("\n")]
    for match, line in iterate_matches(_COMMENT, document.raw_text):
        first_line = next((n for n in range(line, len(lines)) if lines[n].strip()), line)
        last_line = first_line
        if begin := _BEGIN.search(lines[first_line]):
            end = f"\\end{{{begin[1]}}}"
            last_line = next((n for n in range(first_line, len(lines)) if end in lines[n]), line)
        reason = match["rest"][1:].strip() if match["rest"].startswith(":") else ""
        numbers = tuple(re.findall(r"[0-9]*\.?[0-9]+", match["numbers"]))
        yield Declaration(line, range(first_line, last_line + 1), numbers, reason)

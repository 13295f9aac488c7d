"""Raised numbers after a word: which are reference or footnote marks, and which may be powers."""

import re
from collections import Counter
from collections.abc import Sequence

from secdev_newton.citations.normalization import SCRIPT_END, SUPERSCRIPT
from secdev_newton.citations.passage import Passage

# Patterns for the single numbers that count as marks.
NO_NUMBER = "(?!)"
ANY_NUMBER = r"\d+"

_NUMBER_LIST = r"\d+(?: ?[,-] ?\d+)+"
_WORD_END = re.compile(r"[a-z]{4}\Z")
# A raised number is a power after a number and its unit, in a formula, and after these words.
_POWER_BASE = re.compile(
    r"(?:(?:[\d=×·*/+]|\bper) ?[a-z]+|met(?:er|re)s?|arc(?:min|sec)|(?:second|minute|degree|radian"
    r"|kelvin|gram|mile|parsec|pixel|micron|angstrom|volt|joule|barn)s?|inch|feet|bohr|hbar|alpha"
    r"|beta|gamma|delta|epsilon|theta|kappa|lambda|sigma|omega|sinh|cosh|tanh|sech)\Z"
)
_RAISED_NUMBER = re.compile(
    rf"(?:[a-z]{{4}}|(?P<punctuation>\D[.,;:])){SUPERSCRIPT}(?P<numbers>[\d, -]+){SCRIPT_END}"
)
# An isotope such as ⁴He may start a line too, but an author's initial has a period.
_FOOTNOTE = re.compile(
    rf"{SUPERSCRIPT}(\d+){SCRIPT_END}"
    r"(?: ?(?:A|A[nst]|By|I[fnt]|O[fn]|To|We) | ?[A-Z]\.| ?[^\W\d_]{3})"
)
# The year distinguishes a reference from a numbered heading.
_REFERENCE = re.compile(r"[\[(]?(\d{1,3})[\]).]? ?[A-Z].{0,200}?\b(?:1[6-9]|20)\d\d\b")


def find_mark_numbers(passages: Sequence[Passage]) -> str:
    """Return a pattern for the numbers that are marks, by the source's own evidence.

    Such a number has a footnote, or a reference in a source that cites by raised numbers. A single
    digit must be raised only once: otherwise one occurrence may be the mark and another a power.
    """
    raised = [match for passage in passages for match in _RAISED_NUMBER.finditer(passage.text)]
    if not raised:
        return NO_NUMBER
    entry_patterns = [_FOOTNOTE]
    if any(
        match["punctuation"] or re.fullmatch(_NUMBER_LIST, match["numbers"]) for match in raised
    ):
        entry_patterns.append(_REFERENCE)
    entry_numbers = {
        match[1]
        for passage in passages
        for offset in passage.line_offsets
        for pattern in entry_patterns
        if (match := pattern.match(passage.text, offset))
    }
    counts = Counter(number for match in raised for number in re.findall(r"\d+", match["numbers"]))
    numbers = (number for number in entry_numbers if len(number) > 1 or counts[number] == 1)
    return "|".join(numbers) or NO_NUMBER


def get_mark_pattern(preceding_text: str, mark_numbers: str) -> str:
    """Return the pattern for a mark after `preceding_text`, or "" if that ends in no word."""
    if not _WORD_END.search(preceding_text[-4:]):
        return ""
    if _POWER_BASE.search(preceding_text[-30:]):
        mark_numbers = NO_NUMBER
    # Squares and cubes are too common to be taken for marks on any evidence.
    return rf"{SUPERSCRIPT}(?![23]{SCRIPT_END})(?:{_NUMBER_LIST}|{mark_numbers}){SCRIPT_END}"

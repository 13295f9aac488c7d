"""Finding a quotation in a source, or else the passage that is most like it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from secdev_newton.citations.marks import ANY_NUMBER, get_mark_pattern
from secdev_newton.citations.normalization import (
    LETTER,
    MINUS,
    SCRIPT_END,
    SOFT_HYPHEN,
    SUBSCRIPT,
    SUPERSCRIPT,
    UNREADABLE,
    to_display_text,
)
from secdev_newton.citations.numbers import is_inside_number
from secdev_newton.citations.passage import Passage

CONTEXT_LENGTH = 200
_MAX_SCRIPT_LENGTH = 300  # how far to look back for an open script
_NOTE_MARK = rf"{SUPERSCRIPT}[\d,*†‡§ -]+{SCRIPT_END}(?= |$)"
_MARK_DIGITS = re.compile(r"\d{1,3}(?:[,-]\d{1,3})*(?![\w])(?![.,]\d)")
_OPERATORS = f"-{MINUS}/·^*√{UNREADABLE}"
_BULLET = f"[-*·{UNREADABLE}]"  # or a dash; between spaces and before a word, it is no operator
_NEGATION_BEFORE = re.compile(
    r"(?:\b(?:not|no|non|never|neither|nor|cannot|without|hardly)|n't)\W{0,3}$", re.I
)
_NEGATION_AFTER = re.compile(r" (?:not|never)\b")
_TOKEN = re.compile(rf"{LETTER}+(?:[-{SOFT_HYPHEN}]{LETTER}+)*|\d+(?:[.,]\d+)*|\S")


class Match(NamedTuple):
    found: bool
    location: str = ""  # of the quotation, or of the nearest passage
    passage: str = ""
    reason: str = ""


def _is_word_character(char: str) -> bool:
    """Wide characters are those of scripts that put no space between words."""
    return unicodedata.category(char)[0] in "LNM" and unicodedata.east_asian_width(char) != "W"


def _get_gap_pattern(before: str, after: str, has_space: bool) -> str:
    """Return the pattern for the source's text between two characters of the quotation."""
    if re.search("[Α-ω]", before + after):  # spaces in a formula mean nothing
        return " ?"
    if (
        _is_word_character(before)
        and _is_word_character(after)
        and before.isdigit() == after.isdigit()
    ):
        return " " if has_space else f"{SOFT_HYPHEN}?"
    if before in ".," and after.isdigit():  # 1.5 is not 1. 5
        return " " if has_space else ""
    return " ?"


def _find_inline_mark(quote: str, index: int, mark_numbers: str) -> str:
    """The digits at `index` if they can be a raised mark, which copying from a PDF lowers."""
    match = _MARK_DIGITS.match(quote, index)
    if not match:
        return ""
    if re.search(r"(?:[A-Za-z]{2}|[)\"])[.,;:]\Z", quote[max(0, index - 3) : index]):
        return match[0]
    pattern = get_mark_pattern(quote[:index], mark_numbers)
    return (
        match[0] if pattern and re.fullmatch(pattern, SUPERSCRIPT + match[0] + SCRIPT_END) else ""
    )


def _compile_quote_pattern(quote: str, mark_numbers: str) -> re.Pattern[str]:
    parts, mark_end = [], 0
    for index, char in enumerate(quote):
        if char == " " or index < mark_end:
            continue
        before, after = quote[:index][-2:], quote[index + 1 : index + 3]
        if before:
            parts.append(_get_gap_pattern(before.rstrip()[-1], char, before.endswith(" ")))
        if mark := _find_inline_mark(quote, index, mark_numbers):
            digits = re.escape(mark).replace(",", ", ?")
            parts.append(f"(?:{re.escape(mark)}|{SUPERSCRIPT}{digits}{SCRIPT_END})")
            mark_end = index + len(mark)
            continue
        if char == SOFT_HYPHEN:
            parts[-1:] = [f"[-{SOFT_HYPHEN}]?"]
        elif before.endswith(SOFT_HYPHEN):
            parts[-1:] = [re.escape(char)]
        elif char == "-" and not before:
            parts.append(f"[-{MINUS}]")
        elif char == "-" and re.fullmatch(f"{LETTER} - {LETTER}", before + char + after):
            parts.append("[-—]")
        elif char == "-":
            parts.append(f"[-{SOFT_HYPHEN}]")
        else:
            parts.append(re.escape(char))
        if char in ".,;:" and after and not before[-1:].isdigit():
            parts.append(f"(?:{_NOTE_MARK})?")
        elif re.match("[ .,;:]", after):
            parts.append(f"(?:{get_mark_pattern(quote[: index + 1], mark_numbers)})?")
    return re.compile("".join(parts))


def _is_operator(char: str) -> bool:
    return bool(char) and char != "|" and (char in _OPERATORS or unicodedata.category(char) == "Sm")


def _splits_token(left: str, right: str, mark_numbers: str) -> bool:
    """Whether one word, number or formula runs from the end of `left` into `right`."""
    if not left.strip() or not right.strip():
        return False
    if re.match(r" ?[.,;:!?](?!\d)", right):
        return False
    if re.search(r"\D[.,;:]$", left) and re.match(_NOTE_MARK, right):
        return False
    if (citation := get_mark_pattern(left, mark_numbers)) and re.match(citation, right):
        return False
    if re.fullmatch(rf"{SUPERSCRIPT}[\d*†‡§]+{SCRIPT_END}", left):  # the mark that opens a footnote
        return False
    boundary = f"{left[-3:]}\0{right[:5]}"
    return bool(
        (_is_word_character(left[-1]) and _is_word_character(right[0]))
        or re.search(
            rf"{SOFT_HYPHEN}\0|\0[{SOFT_HYPHEN}{SUPERSCRIPT}{SUBSCRIPT}']|{SCRIPT_END}\0\w|\w'\0\w|\\\0|\w\0[({{]",
            boundary,
        )
        or re.search(r"\.\0\d|\0[.,]\d", boundary)
        or re.search(r"\w\0[-+]", boundary)
    )


def _check_boundaries(text: str, start: int, end: int, mark_numbers: str) -> str:
    """Return why quoting `text[start:end]` changes the source's meaning, or ""."""
    before, quote = text[max(0, start - _MAX_SCRIPT_LENGTH) : start], text[start:end]
    after = text[end : end + 20]
    if re.match(r"'(?!\w)", after) and re.search(r"(?:^|\s)'", before + quote):
        after = ""  # a closing quotation mark, and no prime
    open_markers = re.sub(f"[^{SUPERSCRIPT}{SUBSCRIPT}{SCRIPT_END}]", "", before)
    while (
        reduced_markers := re.sub(f"[{SUPERSCRIPT}{SUBSCRIPT}]{SCRIPT_END}", "", open_markers)
    ) != open_markers:
        open_markers = reduced_markers
    in_script = open_markers.endswith((SUPERSCRIPT, SUBSCRIPT))
    after_bullet = re.search(f"{_BULLET} $", before) and re.match(f"{LETTER}{{2}}", quote)
    after_operator = _is_operator(before.rstrip()[-1:]) and not after_bullet
    splits_start = is_inside_number(text, start) or _splits_token(before, quote, mark_numbers)
    if in_script or after_operator or splits_start:
        return "It starts inside a word, number or formula."
    is_closed = quote[-1] in ".,;:!?" or re.match(f" {_BULLET} {LETTER}{{2}}", after)
    before_operator = _is_operator(after.lstrip()[:1]) and not is_closed
    script_count = quote.count(SUPERSCRIPT) + quote.count(SUBSCRIPT)
    splits_end = is_inside_number(text, end) or _splits_token(quote, after, mark_numbers)
    if script_count != quote.count(SCRIPT_END) or before_operator or splits_end:
        return "It ends inside a word, number or formula."
    negation = _NEGATION_BEFORE.search(before[-20:].replace(SOFT_HYPHEN, ""))
    if (negation and not re.search("[.;:!?]", negation[0])) or (
        not is_closed and _NEGATION_AFTER.match(after)
    ):
        return "It leaves out the negation that stands next to it."
    return ""


def _tokenize(text: str) -> list[str]:
    """Split `text` into words, without inner hyphens, which line breaks make ambiguous."""
    translation = {ord(SOFT_HYPHEN): "", ord("-"): "", ord(MINUS): "-"}
    return [word.translate(translation) or "-" for word in _TOKEN.findall(text)]


def _find_nearest_passage(quote: str, passages: Sequence[Passage]) -> Match:
    """Find the window that shares the most words with `quote`, weighted by their length."""
    quote_words = _tokenize(quote)
    quote_counts, best = Counter(quote_words), (0, 0, 0)
    for passage_index, passage in enumerate(passages):
        words, window_counts, score = _tokenize(passage.text), Counter[str](), 0
        for index, word in enumerate(words):
            if word in quote_counts:
                window_counts[word] += 1
                score += len(word) * (window_counts[word] <= quote_counts[word])
            dropped_word = words[index - len(quote_words)] if index >= len(quote_words) else ""
            if dropped_word in quote_counts:
                if window_counts[dropped_word] <= quote_counts[dropped_word]:
                    score -= len(dropped_word)
                window_counts[dropped_word] -= 1
            if score > best[0]:
                best = (score, passage_index, index)
    if not best[0]:
        return Match(False, reason="The source has none of its words.")
    passage, last_index = passages[best[1]], best[2]
    first_index = max(0, last_index - len(quote_words) - 5)
    spans = [match.span() for match in _TOKEN.finditer(passage.text)][
        first_index : last_index + len(quote_words)
    ]
    words = _tokenize(passage.text[spans[0][0] : spans[-1][1]])
    blocks = SequenceMatcher(None, quote_words, words, autojunk=False).get_matching_blocks()[:-1]
    blocks = [block for block in blocks if block.size > 1] or blocks
    window_start = max(0, blocks[0].b - blocks[0].a)
    window_end = min(len(words), blocks[-1].b + len(quote_words) - blocks[-1].a)
    start, end = spans[window_start][0], spans[window_end - 1][1]
    window_words = words[window_start:window_end]
    changes = SequenceMatcher(None, quote_words, window_words, autojunk=False).get_opcodes()
    reason = "It differs in a space or a hyphen."
    if changes[0][0] == "insert":  # the window opened too early
        del changes[0]
    if change := next((change for change in changes if change[0] != "equal"), None):
        sides = quote_words[change[1] : change[2]], window_words[change[3] : change[4]]
        quote_part, source_part = (
            f"“{to_display_text(' '.join(side[:8]))}”" if side else "nothing" for side in sides
        )
        reason = f"It has {quote_part} where the source has {source_part}."
    return Match(
        False, passage.format_location(start, end), passage.extract_context(start, end, 30), reason
    )


def _list_occurrences(
    normal_forms: Sequence[str], passages: Sequence[Passage], mark_numbers: str
) -> Iterator[tuple[Passage, int, int, str]]:
    """Yield each occurrence's passage, start, end and rejection reason, which may be empty."""
    for normal_form in normal_forms:
        pattern = _compile_quote_pattern(normal_form, mark_numbers)
        for passage in passages:
            start = -1
            while match := pattern.search(passage.text, start + 1):
                start, end = match.span()
                yield passage, start, end, _check_boundaries(passage.text, start, end, mark_numbers)


def _build_match(passage: Passage, start: int, end: int, reason: str) -> Match:
    context = passage.extract_context(start, end, 30 if reason else CONTEXT_LENGTH)
    return Match(not reason, passage.format_location(start, end), context, reason)


def find_quotation(
    normal_forms: Sequence[str], passages: Sequence[Passage], mark_numbers: str
) -> Match:
    """`normal_forms` are the possible interpretations of the quotation, the likeliest last."""
    if UNREADABLE in normal_forms[0]:
        return Match(False, reason="It holds a character that cannot be read.")
    first_rejection = None
    for passage, start, end, reason in _list_occurrences(normal_forms, passages, mark_numbers):
        if not reason:
            return _build_match(passage, start, end, "")
        first_rejection = first_rejection or _build_match(passage, start, end, reason)
    for passage, start, end, reason in _list_occurrences(normal_forms, passages, ANY_NUMBER):
        if not reason:
            if passage.text.startswith(SUPERSCRIPT, end):
                end = passage.text.find(SCRIPT_END, end) + 1
            exact_text = to_display_text(passage.text[start:end])
            reason = f"It lacks a raised number that may be a power. Quote “{exact_text}”."
            return _build_match(passage, start, end, reason)
    return first_rejection or _find_nearest_passage(normal_forms[-1], passages)

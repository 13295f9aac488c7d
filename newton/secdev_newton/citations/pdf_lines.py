"""The lines of a PDF, in the order in which they were typeset, with their scripts marked.

pdftotext prints 10³ as 103. pdftohtml gives each run's size and position, which tell them apart.
"""

import html
import math
import re
import subprocess
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from secdev.common.errors import SecdevError
from secdev_newton.citations.normalization import UNREADABLE

TIMEOUT_SECONDS = 120
_ITEM = re.compile(
    r'<page number="(?P<page>\d+)"'
    r'|<fontspec id="(?P<id>\d+)" size="(?P<size>-?\d+)" family="(?P<family>[^"]*)"'
    r'|<text top="(?P<top>[-\d.]+)" left="(?P<left>[-\d.]+)" width="(?P<width>[-\d.]+)"'
    r' height="(?P<height>[-\d.]+)" font="(?P<font>\d+)">(?P<text>.*?)</text>',
    re.S,
)
_WORD = re.compile(r'<word xMin="(\S+)" yMin="(\S+)" xMax="(\S+)" yMax="(\S+?)">([^<]*)<')
# TeX sets an accent, or the stroke of ≠, as a glyph of its own before the letter.
_ACCENTS = dict(
    zip(
        "`´ˆ˜¯˘˙¨˚˝ˇ¸\u0338\u20d7",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0338\u20d7",
        strict=True,
    )
)
_NOT_PROSE = r"[\d_]|[^\w\s.,;:?'’\"“”()-]"
_HANGING = "√∑∏∫" + UNREADABLE + "".join(_ACCENTS)
_ACCENTED = re.compile(f"([{''.join(_ACCENTS)}]) ?([^\\W\\d_])|(\u0338) ?(\\S)")


class TextRun(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    size: float
    font: str
    is_hanging: bool  # like a radical or an accent, whose baseline differs from the line's


class Line(NamedTuple):
    text: str
    page: int
    left: float
    baseline: float
    size: float
    has_cells: bool  # gaps too wide for spaces


def _decode_run_text(markup: str, family: str) -> str:
    text = html.unescape(re.sub("<[^>]*>", "", markup)).replace("\n", UNREADABLE)
    # Without a Unicode map, these fonts' glyphs are extracted as the ASCII of their codes.
    if re.search("[tp]xsyc", family):
        text = text.translate(str.maketrans(",<", "≠∉"))
    if re.search("MSBM|[tp]xsyb", family):  # its capitals are blackboard bold
        text = re.sub(r"[!-@\[-~]", UNREADABLE, text)
    elif re.search("CMEX|MathExtension|[tp]x(ex|sy[ac])|MSAM|Math(ematical)?Pi", family):
        return re.sub(r"[!-~]", UNREADABLE, text) or UNREADABLE
    if re.search("CMB?SY|MathSymbols|txsy", family):
        text = re.sub(r"\d", lambda digit: "\u0338" if digit[0] == "6" else UNREADABLE, text)
    return text or UNREADABLE


def _run_poppler(content: bytes, *argv: str) -> str:
    try:
        completed_process = subprocess.run(
            argv, input=content, capture_output=True, timeout=TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise SecdevError(
            f"The PDF was not read within {TIMEOUT_SECONDS} s.", "Use a part of it."
        ) from None
    if completed_process.returncode:
        raise SecdevError("The PDF is damaged or locked.", "Fetch it again.")
    return completed_process.stdout.decode(errors="replace")


def _list_type3_fonts(content: bytes) -> set[str]:
    """Old bitmap PDFs use these. Poppler silently drops their minus signs."""
    names = re.findall(r"^(.+?) +Type 3 ", _run_poppler(content, "pdffonts", "-"), re.M)
    return {"Times" if name == "[none]" else name for name in names}


def _find_shifted_words(content: bytes) -> Iterator[set[str]]:
    """Yield each page's words with shifted full-size digits, which pdftohtml does not separate."""
    for page in _run_poppler(content, "pdftotext", "-raw", "-bbox", "-", "-").split("<page ")[1:]:
        words = [([*map(float, box)], text) for *box, text in _WORD.findall(page)]
        yield {
            html.unescape(text + next_text)
            for ((_, top, right, bottom), text), (
                (left, next_top, _, next_bottom),
                next_text,
            ) in pairwise(words)
            if abs(left - right) < 0.5
            and abs(next_top - top) > 0.1 * (bottom - top)
            and abs((next_bottom - next_top) - (bottom - top)) < 0.01
            and re.search(r"\d", next_text)
        }


def _extract_page_runs(content: bytes) -> Iterator[list[TextRun]]:
    options = ["-xml", "-stdout", "-i", "-q", "-nodrm", "-noroundcoord", "-zoom", "3"]
    markup = _run_poppler(content, "pdftohtml", *options, "-", "unused")
    type3_fonts, shifted_words_by_page = _list_type3_fonts(content), _find_shifted_words(content)
    shifted_words = next(shifted_words_by_page, set())
    heights: dict[str, float] = {}
    for height, font in re.findall(r'height="([\d.]+)" font="(\d+)"', markup):
        heights[font] = min(float(height) or math.inf, heights.get(font, math.inf))
    fonts: dict[str, tuple[int, str]] = {}
    runs: list[TextRun] = []
    for item in _ITEM.finditer(markup):
        if item["page"] and item["page"] != "1":
            yield runs
            runs, shifted_words = [], next(shifted_words_by_page, set())
        elif item["id"]:
            fonts[item["id"]] = max(1, abs(int(item["size"]))), item["family"]
        elif font := item["font"]:
            size, family = fonts[font]
            top, left, width, height = map(float, item.group("top", "left", "width", "height"))
            text = _decode_run_text(item["text"], family)
            if family in type3_fonts:
                text = re.sub(_NOT_PROSE, UNREADABLE, text)
            for word in shifted_words:
                text = text.replace(word, re.sub(r"\d", UNREADABLE, word))
            if text.strip():
                is_tall = height > heights.get(font, height) + 0.15 * size
                is_hanging = is_tall or not text.strip(_HANGING)
                runs.append(
                    TextRun(text, left, left + width, top + 0.78 * height, size, font, is_hanging)
                )
    yield runs


def _remove_line_numbers(runs: list[TextRun]) -> list[TextRun]:
    """Remove a manuscript's line numbers: an even sequence in a column with almost no text."""
    runs_by_right_edge: dict[int, list[TextRun]] = defaultdict(list)
    for run in runs:
        if re.fullmatch(r" *[0-9]{1,5} *", run.text):
            runs_by_right_edge[round(run.right)].append(run)
    line_number_runs: set[TextRun] = set()
    for edge, column in runs_by_right_edge.items():
        steps = {int(b.text) - int(a.text) for a, b in pairwise(column)}
        if len(column) > 3 and steps in ({1}, {5}):
            crossing_count = sum(run.left < edge - 1 < run.right for run in runs) - len(column)
            if 4 * crossing_count < len(column):
                line_number_runs.update(column)
    return [run for run in runs if run not in line_number_runs]


def _find_base_run(runs: list[TextRun]) -> TextRun:
    """The run whose baseline the others are measured from."""
    return max(
        runs, key=lambda run: (not run.is_hanging, run.size, any(map(str.isalnum, run.text)))
    )


def _get_script_marker(run: TextRun, base: TextRun) -> str:
    """Return `^`, `_` or "". The numerator and denominator of a fraction count as scripts."""
    baseline_shift = (run.baseline - base.baseline) / base.size
    if run.size > 0.86 * base.size:
        # Baselines are estimated from each font's box, so only those of one font compare exactly.
        is_comparable = run.size < base.size or run.font == base.font
        tolerance = 0.12 if is_comparable and re.fullmatch(r"[\w+−,*-]{1,8}", run.text) else 0.4
        if run.is_hanging or abs(baseline_shift) < tolerance:
            return ""
        return "^" if baseline_shift < 0 else "_"
    is_small_capitals = abs(baseline_shift) < 0.06 and not re.search(r"[a-z]", run.text)
    is_small_capitals &= run.size > 0.74 * base.size and bool(re.search("[A-Z]", run.text))
    return "" if is_small_capitals else "^" if baseline_shift < -0.1 else "_"


def _render_runs(runs: list[TextRun]) -> str:
    base = _find_base_run(runs)
    groups: list[tuple[str, list[TextRun]]] = []
    for run in runs:
        marker = _get_script_marker(run, base)
        group_marker, members = groups[-1] if groups else ("", [])
        is_near = bool(group_marker) and -0.1 < (run.left - members[-1].right) / base.size < 0.3
        if marker and is_near and (marker == group_marker or run.size < members[0].size):
            members.append(run)
        else:
            groups.append((marker, [run]))
    text, edge = "", runs[0].left
    for group_marker, members in groups:
        gap = " " if members[0].left - edge > 0.14 * base.size else ""
        text += gap
        if group_marker:
            text += f"{group_marker}{{{_render_runs(members).strip()}}}"
        else:
            text += members[0].text
        edge = max(edge, *(member.right for member in members))
    return text


def _compose_accent(match: re.Match[str]) -> str:
    letter = (match[2] or match[4]).replace("ı", "i")
    return unicodedata.normalize("NFC", letter + _ACCENTS[match[1] or match[3]])


def _build_line(runs: list[TextRun], page: int) -> Line:
    base = _find_base_run(runs)
    text = re.sub("/ ?∈", "∉", _ACCENTED.sub(_compose_accent, _render_runs(runs))).strip()
    has_cells = any(b.left - a.right > 0.95 * base.size for a, b in pairwise(runs))
    return Line(text, page, runs[0].left, base.baseline, base.size, has_cells)


def _continues_row(row: list[TextRun], base: TextRun, run: TextRun, size_above: float) -> bool:
    """Whether `run` belongs to `row`. Ordinary lines are at least one font size apart."""
    size, steps_back = max(base.size, run.size), run.left < row[-1].left - run.size
    if (run.is_hanging or base.is_hanging) and (steps_back or run.left < row[-1].right - 4 * size):
        return False
    is_denominator = not steps_back and size < 0.86 * size_above and len(row[-1].text) < 8
    max_distance = 1.7 if base.is_hanging or run.is_hanging else 1.15 if is_denominator else 0.9
    return abs(run.baseline - base.baseline) < max_distance * size


def _group_into_rows(runs: list[TextRun]) -> list[list[TextRun]]:
    rows = [runs[:1]]
    base, size_above = runs[0], 0.0
    for run in runs[1:]:
        if _continues_row(rows[-1], base, run, size_above):
            rows[-1].append(run)
            base = _find_base_run([base, run])
        else:
            rows.append([run])
            base, size_above = run, base.size
    return rows


def extract_lines(content: bytes) -> list[Line]:
    pages = enumerate(map(_remove_line_numbers, _extract_page_runs(content)), 1)
    return [
        _build_line(row, page) for page, runs in pages if runs for row in _group_into_rows(runs)
    ]

"""A PDF's body text, separated from the headers, footnotes and floats that interrupt it.

Removing too much would let a quotation skip words, so a doubtful block stays in the body.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise

from secdev_newton.citations import pdf_lines
from secdev_newton.citations.passage import Passage
from secdev_newton.citations.pdf_lines import Line

Block = list[Line]

_CAPTION = re.compile(
    r"(?:Fig(?:ure|\.)|Table|(FIG(?:URE|\.)|TABLE)) ?[A-Z]?[\dIVX.]*[\dIVX]([.:|]|$| \|)"
)
_FOOTNOTE_MARK = re.compile(r"\^\{|[*∗†‡§¶]")
_EQUATION_NUMBER = re.compile(r"^\([A-Z.]*\d[\w.]*\) | \([A-Z.]*\d[\w.]*\)$")
_RELATION = re.compile("[=<>≤≥≈≠∼]")
_PAGE_NUMBER = re.compile(r"^\d{1,6}\b|\b\d{1,6}$")


def _group_into_blocks(lines: list[Line]) -> list[Block]:
    """Lines of one size that follow each other at ordinary leading."""
    blocks = [[line] for line in lines[:1]]
    for previous, line in pairwise(lines):
        has_same_style = (previous.page, previous.size) == (line.page, line.size)
        is_adjacent = 0 < line.baseline - previous.baseline < 1.55 * line.size
        is_note = line.text.startswith("^{") and line.left > previous.left + line.size / 2
        if has_same_style and is_adjacent and not is_note:
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return blocks


def _find_headers_and_footers(lines: list[Line], body_size: float) -> set[Line]:
    """They are outside the type area, and are small, repeated or contain the page number."""
    body_baselines = [
        line.baseline for block in _group_into_blocks(lines) if len(block) > 2 for line in block
    ]
    body_baselines = (
        body_baselines or [line.baseline for line in lines if len(line.text) > 40] or [0]
    )
    top, bottom = min(body_baselines) - body_size, max(body_baselines) + 1.6 * body_size
    margin_lines = [line for line in lines if not top < line.baseline < bottom]

    def get_signatures(line: Line) -> set[object]:
        numbers = {int(number) - line.page for number in _PAGE_NUMBER.findall(line.text)}
        return {*numbers, (round(line.baseline), _PAGE_NUMBER.sub("", line.text).strip() or line)}

    signature_counts = Counter(
        signature for line in margin_lines for signature in get_signatures(line)
    )
    signature_counts[0] += 1  # a number that equals the page's index in the file need not recur
    arxiv_stamps = {line for line in lines if re.match(r"arXiv:\S+v\d+ .*\d{4}$", line.text)}
    return arxiv_stamps | {
        line
        for line in margin_lines
        if line.size < 0.95 * body_size
        or any(signature_counts[signature] > 1 for signature in get_signatures(line))
    }


def _may_be_plot_text(block: Block, margins: set[int]) -> bool:
    """Whether it may be part of a plot, whose text has any size. A formula may not."""
    return not any(
        round(line.left) in margins
        or _RELATION.search(line.text)
        or _EQUATION_NUMBER.search(line.text)
        for line in block
    )


def _may_be_float_content(block: Block, body_size: float) -> bool:
    """Whether it looks like the rows of a table or the labels of a plot."""
    if any(_EQUATION_NUMBER.search(line.text) for line in block):
        return False
    is_label = block[0].size < 0.95 * body_size and all(len(line.text) < 40 for line in block)
    rows = sum(line.has_cells and not _RELATION.search(line.text) for line in block)
    return is_label or 2 * rows > len(block)


def _find_float_blocks(blocks: list[Block], body_size: float, margins: set[int]) -> Iterator[int]:
    """Yield the indexes of one page's blocks that are captions, or belong to one."""
    for index, block in enumerate(blocks):
        if not (caption := _CAPTION.match(block[0].text)):
            continue
        first_index = last_index = index
        while (
            first_index
            and (block_above := blocks[first_index - 1])[0].baseline <= block[0].baseline
        ):
            is_plot = caption[0][0] == "F" and _may_be_plot_text(block_above, margins)
            if not (is_plot or _may_be_float_content(block_above, body_size)):
                break
            first_index -= 1
        while last_index + 1 < len(blocks) and _may_be_float_content(
            blocks[last_index + 1], body_size
        ):
            last_index += 1
        # A column may well begin with the "Table 1." that ends a sentence.
        has_caption_style = block[0].size < 0.95 * body_size or caption[1] or caption[2] == ":"
        if has_caption_style or first_index < last_index:
            yield from range(first_index, last_index + 1)


def _find_floats_and_footnotes(
    blocks: list[Block], body_size: float, margins: set[int]
) -> set[int]:
    """Return block indexes. A footnote starts with a mark, and has no body text below it."""
    indexes = set(_find_float_blocks(blocks, body_size, margins))
    small_indexes = {
        index for index, block in enumerate(blocks) if block[0].size < 0.95 * body_size
    }
    for index in small_indexes:
        if _FOOTNOTE_MARK.match(blocks[index][0].text):
            end = index + 1
            while end < len(blocks) and blocks[end][0].baseline > blocks[index][0].baseline:
                end += 1
            if set(range(index, end)) <= small_indexes | indexes:
                indexes.update(range(index, end))
    return indexes


def _build_passage(lines: list[Line]) -> Passage:
    return Passage("\n".join(line.text for line in lines), "page", [line.page for line in lines])


def extract_passages(content: bytes) -> list[Passage]:
    lines = pdf_lines.extract_lines(content)
    if not lines:
        return []
    sizes = Counter[float]()
    for line in lines:
        sizes[line.size] += len(line.text)
    # The references may outweigh a short paper, in a smaller size.
    body_size = max(size for size, count in sizes.items() if 2 * count >= max(sizes.values()))
    headers_and_footers = _find_headers_and_footers(lines, body_size)
    # The left edges of body text, with a tolerance for rounding.
    starts = {round(line.left) for line in lines if line.size == body_size and len(line.text) > 40}
    margins = {start + offset for start in starts for offset in (-1, 0, 1)}
    body: list[Line] = []
    separate_blocks = [[line] for line in lines if line in headers_and_footers]
    page_lines = (line for line in lines if line not in headers_and_footers)
    for _, page in groupby(page_lines, lambda line: line.page):
        blocks = _group_into_blocks(list(page))
        separate_indexes = _find_floats_and_footnotes(blocks, body_size, margins)
        for index, block in enumerate(blocks):
            if index in separate_indexes:
                separate_blocks.append(block)
            else:
                body += block
    return [_build_passage(part) for part in (body, *separate_blocks) if part]

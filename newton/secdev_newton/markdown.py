"""Extraction of sections, list items and citations from Markdown source.

markdown-it locates the code blocks and code spans. The results are slices of the source and not
rendered text, because the content hashes of a team's deliverables cover them.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

lazy from markdown_it import MarkdownIt
lazy from markdown_it.rules_inline import StateInline, backtick

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_HEADING = re.compile(r"^ {0,3}(#{1,6})[ \t]+(?:\d+[.)][ \t]*)?(.*)", re.M)
_ITEM = re.compile(r"^ ?(?:[-*+]|\d+[.)])[ \t]+(.*(?:\n(?! ?(?:[-*+]|\d+[.)])\s).*\S.*)*)", re.M)

type _Span = tuple[int, int]  # start and end offsets


class MarkdownSection(NamedTuple):
    title: str
    line_number: int
    body: str  # up to the next heading of the same or a higher level


def decode_text(content: bytes) -> str:
    return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", "replace"))


def mask_comments(text: str) -> str:
    """Replace the HTML comments with spaces. A `<!--` in code starts no comment."""
    without_code, spans, offset = _mask_code(text), [], 0
    while (start := without_code.find("<!--", offset)) >= 0:
        end = text.find("-->", start + len("<!--"))
        offset = len(text) if end < 0 else end + len("-->")
        spans.append((start, offset))
    return _mask_spans(text, spans)


def extract_prose(text: str) -> str:
    """Return `text` as one line, without comments and headings."""
    return " ".join(_HEADING.sub("", mask_comments(text)).split())


def list_sections(text: str) -> list[MarkdownSection]:
    text = mask_comments(text)
    headings = list(_HEADING.finditer(_mask_code(text)))
    sections, line_number, offset = [], 1, 0
    for index, heading in enumerate(headings):
        later_headings = (headings[later] for later in range(index + 1, len(headings)))
        ends = (other.start() for other in later_headings if len(other[1]) <= len(heading[1]))
        line_number += text.count("\n", offset, heading.start())
        offset = heading.start()
        body = text[heading.end() : next(ends, len(text))]
        sections.append(MarkdownSection(heading[2].strip(), line_number, body))
    return sections


def list_items(body: str) -> list[str]:
    return [" ".join(item.split()) for item in _ITEM.findall(body)]


def list_citation_keys(text: str) -> list[str]:
    """Return the keys of pandoc's `[@key]` and `@key`."""
    return re.findall(r"(?<![\w/\\])@(\w(?:[\w:./+-]*\w)?)", _mask_code(mask_comments(text)))


def list_latex_citation_lines(text: str) -> list[int]:
    lines = enumerate(_mask_code(mask_comments(text)).split("\n"), 1)
    return [number for number, line in lines if re.search(r"\\cite[a-z]*[*\[{]", line)]


def _mask_spans(text: str, spans: list[_Span]) -> str:
    """Replace the sorted `spans` with spaces, which preserves offsets and line numbers."""
    parts, offset = [], 0
    for start, end in spans:
        parts += [text[offset:start], re.sub(".", " ", text[start:end])]
        offset = end
    return "".join(parts) + text[offset:]


def _mask_code(text: str) -> str:
    if not re.search("`|~~~", _COMMENT.sub("", text)):  # saves the parser's import, of 50 ms
        return text
    return _mask_spans(text, list(_find_code_spans(text)))


def _find_code_spans(text: str) -> Iterator[_Span]:
    parser = _build_parser()
    line_offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    for token in parser.parse(text.replace("\r", " ")):  # the parser counts \r as a line break
        if token.map and token.type in ("fence", "inline", "html_block"):
            start, end = (line_offsets[line_index] for line_index in token.map)
            if token.type == "fence":
                yield start, end
            else:
                environment: dict[str, Any] = {"spans": []}
                parser.inline.parse(text[start:end], parser, environment, [])
                yield from ((start + left, start + right) for left, right in environment["spans"])


def _record_code_span(state: StateInline, silent: bool) -> bool:
    """Wrap markdown-it's rule for code spans, whose tokens have no source offsets."""
    start, token_count = state.pos, len(state.tokens)
    is_match = backtick(state, silent)
    if len(state.tokens) > token_count:
        state.env["spans"].append((start, state.pos))
    return is_match


@cache
def _build_parser() -> MarkdownIt:
    # Indented text is not masked, and an image would parse its label with other offsets.
    parser = MarkdownIt("commonmark").disable(["code", "image", "link"])
    parser.core.ruler.disable("inline")
    parser.inline.ruler.at("backticks", _record_code_span)
    return parser

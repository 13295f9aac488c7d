"""The visible text of an HTML page, with its scripts and formulas marked."""

import re
from dataclasses import dataclass
from html.parser import HTMLParser

from secdev.common.errors import SecdevError
from secdev_newton.citations import from_latex
from secdev_newton.citations.normalization import UNREADABLE, defer_newlines

MAX_DEPTH = 2000
_VOID_TAGS = re.compile("area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr")
_HIDDEN_TAGS = re.compile(
    "script|style|title|template|noscript|annotation(-xml)?|mphantom|del|s|strike"
)
_INLINE_TAGS = re.compile(
    "a|abbr|b|bdi|big|cite|code|dfn|em|font|i|ins|kbd|mark|nobr|q|samp|small|span|strong|time|tt"
    "|u|var|wbr|math|semantics|m(i|n|o|row|text|style|padded|sub|sup|subsup)"
)
_MATHJAX = re.compile(r"\\[(\[](?:[^\\]|\\[^()\[\]])*\\[)\]]")
_IMPLICITLY_CLOSED_TAGS = ("p", "li", "td", "th", "tr", "dd", "dt", "option")
_CHILD_SCRIPT_MARKERS = {"msup": ("", "^"), "msub": ("", "_"), "msubsup": ("", "_", "^")}
_COMMAND_TAGS = re.compile("m(frac|sqrt|root|over|under|underover|enclose|multiscripts|fenced)")


@dataclass
class _Element:
    tag: str
    closing: str = ""
    is_hidden: bool = False
    child_count: int = 0


class _TextExtractor(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._open_elements = [_Element("")]
        self._line = 1

    def _append_text(self, text: str) -> None:
        """A NUL stands for each newline that was inside a tag or hidden."""
        line = self.getpos()[0]
        self.parts.append("\0" * (line - self._line) + text)
        self._line = max(line, self._line) + text.count("\n")

    def _get_delimiters(self, tag: str, attributes: dict[str, str]) -> tuple[str, str]:
        parent = self._open_elements[-1]
        vertical_align = re.search(r"vertical-align: *(sup|sub)", attributes.get("style", ""))
        kinds = {tag, *attributes.get("class", "").split(), vertical_align and vertical_align[1]}
        opening, closing = ("", "") if _INLINE_TAGS.fullmatch(tag) else (" ", " ")
        if kinds & {"sup", "superscript", "sub", "subscript"}:
            opening, closing = "^{" if kinds & {"sup", "superscript"} else "_{", "}"
        elif _COMMAND_TAGS.fullmatch(tag):
            opening, closing = f"\\{tag[1:]}{{", "}"
        elif tag == "img":  # it may be a picture of a sign
            opening = attributes.get("alt", "").replace("\n", " ") or UNREADABLE
        if _COMMAND_TAGS.fullmatch(parent.tag) and parent.tag != "msqrt" and parent.child_count:
            opening = "}{" + opening
        elif marker := "".join(_CHILD_SCRIPT_MARKERS.get(parent.tag, ())[parent.child_count :][:1]):
            opening, closing = f"{marker}{{{opening}", closing + "}"
        parent.child_count += 1
        return opening, closing

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _IMPLICITLY_CLOSED_TAGS and self._open_elements[-1].tag == tag:
            self.handle_endtag(tag)
        attributes = {name: value or "" for name, value in attrs}
        is_hidden = bool(
            self._open_elements[-1].is_hidden
            or _HIDDEN_TAGS.fullmatch(tag)
            or "hidden" in attributes
            or "katex-html" in attributes.get("class", "")  # repeats the MathML beside it
            or re.search(r"display: *none", attributes.get("style", ""))
        )
        opening, closing = ("", "") if is_hidden else self._get_delimiters(tag, attributes)
        if tag == "math" and attributes.get("alttext") and not is_hidden:
            formula = " ".join(attributes["alttext"].replace("%\n", "").split())
            opening, is_hidden = opening + from_latex.convert_fragment(formula, math=True), True
        self._append_text(opening)
        if not _VOID_TAGS.fullmatch(tag):
            self._open_elements.append(_Element(tag, closing, is_hidden))
        if len(self._open_elements) > MAX_DEPTH:
            raise SecdevError(f"The page nests over {MAX_DEPTH} elements.", "Use the paper's PDF.")

    def handle_endtag(self, tag: str) -> None:
        if any(element.tag == tag for element in reversed(self._open_elements)):
            while True:
                element = self._open_elements.pop()
                self._append_text(element.closing)
                if element.tag == tag:
                    return

    def handle_data(self, data: str) -> None:
        tag = self._open_elements[-1].tag
        is_layout = tag in ("math", "mrow", *_CHILD_SCRIPT_MARKERS) or _COMMAND_TAGS.fullmatch(tag)
        if not self._open_elements[-1].is_hidden and not (is_layout and data.isspace()):
            text = data.replace("\0", UNREADABLE)
            self._append_text(
                _MATHJAX.sub(lambda match: from_latex.convert_fragment(match[0]), text)
            )


def extract_text(html: str) -> str:
    extractor = _TextExtractor()
    extractor.feed(html)
    extractor.close()
    return defer_newlines("".join(extractor.parts))

"""Finding quotations in one source of any supported format."""

import re

from secdev.common.errors import SecdevError
from secdev_newton import markdown
from secdev_newton.citations import from_html, from_latex, from_pdf, marks, matching, normalization
from secdev_newton.citations.passage import Passage
from secdev_newton.literature.sources import Source

MAX_TEXT_BYTES = 32 * 1024**2
_LATEX_SUFFIXES = (".tex", ".ltx", ".latex")
_HTML_SUFFIXES = (".html", ".htm", ".xhtml")


def _extract_passages(source: Source) -> list[Passage]:
    if source.suffix == ".pdf":
        return from_pdf.extract_passages(source.content)
    if len(source.content) > MAX_TEXT_BYTES:
        raise SecdevError("The source has over 32 MiB of text.", "Use the part that you cite.")
    if b"\0" in source.content[:1024]:
        raise SecdevError(
            "The source is neither a PDF nor UTF-8 text.", "Unpack or convert it first."
        )
    text = markdown.decode_text(source.content)
    if source.suffix in _LATEX_SUFFIXES:
        return [Passage(from_latex.convert_document(text))]
    return [Passage(from_html.extract_text(text) if source.suffix in _HTML_SUFFIXES else text)]


class QuotationFinder:
    def __init__(self, source: Source) -> None:
        self._is_latex = source.suffix in _LATEX_SUFFIXES
        self.passages = _extract_passages(source)
        if not any(passage.text for passage in self.passages):
            raise SecdevError(
                "The source holds no text; it may be a scan.", "Use a copy with text."
            )
        self._mark_numbers = marks.find_mark_numbers(self.passages)

    def find(self, quote: str) -> matching.Match:
        texts = [quote]
        if from_latex.can_be_latex(quote, in_latex=self._is_latex):
            texts.append(from_latex.convert_fragment(quote))
        normal_forms = list(dict.fromkeys(map(normalization.normalize_text, texts)))
        if any(len(re.findall(r"\w", normal_form)) < 8 for normal_form in normal_forms):
            return matching.Match(False, reason="It is too short to stand for a claim.")
        return matching.find_quotation(normal_forms, self.passages, self._mark_numbers)

"""Checks a paper's structure against its outline. The rubric covers what needs judgement."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, takewhile
from pathlib import Path

from secdev.common.text import format_count
from secdev_newton.audit_context import AuditContext, Finding
from secdev_newton.paper.elements import (
    HEADINGS,
    Element,
    convert_to_text,
    extract_text,
    list_values,
    parse_document,
    split_at_headings,
)
from secdev_newton.paper.outline import (
    KEY_SENTENCES,
    MAIN,
    Outline,
    Section,
    make_slug,
    parse_key_sentences,
)
from secdev_newton.record import files
from secdev_newton.record.fields import clip_text

MIN_OVERVIEW_WORDS = 8
_FIGURES = ("figure", "figure*", "wrapfigure")
_NEW_THEOREM = re.compile(r"\\newtheorem\s*\{(\w+)\}\s*(?:\[\w*\])?\s*\{(\w+)\}")
_SHORT_NAMES = {"thm": "theorem", "lem": "lemma", "prop": "proposition", "cor": "corollary"}
_PLACEHOLDER = re.compile(r"[\W_]*(todo|tbd|fixme)(?![^\W_])", re.I)
_SKELETON_HINT = "`research-team template` writes the skeleton."

Elements = Sequence[Element]


def _filter_running_text(elements: Elements) -> list[Element]:
    """Drop the elements in headings and floats."""
    containers = (*HEADINGS, *_FIGURES, "table", "table*")
    return [element for element in elements if not element.is_inside(*containers)]


def is_written(text: str) -> bool:
    return bool(text.strip()) and not _PLACEHOLDER.match(text)


def _split_words(text: str) -> list[str]:
    """Return the tokens by which a key sentence is matched: words, numbers and symbols."""
    return re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+|[^\w\s.,;:!?'\"`“”‘’…*]", text.casefold())


def _strip_sentence(sentence: str, words: list[str]) -> list[str] | None:
    """Return the `words` after `sentence`, or None if they do not start with it. Ignores spaces."""
    for count, opening in enumerate(accumulate(words[: len(sentence)]), 1):
        if opening == sentence:
            return words[count:]
    return None


class Paper:
    def __init__(self, context: AuditContext, outline: Outline) -> None:
        self._context, self._outline = context, outline

    def list_findings(self) -> Iterator[Finding]:
        yield from self.list_key_sentence_findings()
        yield from self._list_parse_errors() or self._check_order()
        if not self._list_parse_errors():
            yield from self._check_front_matter()
            for section in self._outline.sections:
                yield from self._check_section(section)

    def list_section_findings(self, section: Section) -> Iterator[Finding]:
        """Check one section, which may be submitted while others are unfinished."""
        if errors := [
            error for error in self._list_parse_errors() if error.file in (MAIN, section.file)
        ]:
            yield from errors
        elif (elements := self._sections.get(section.name)) and elements[0].file != section.file:
            yield elements[0].to_finding(
                f"{section.title} is not in {section.file}.", "Move it there."
            )
        else:
            yield from self._check_section(section)

    def list_key_sentence_findings(self) -> Iterator[Finding]:
        min_count, max_count = self._outline.min_key_sentences, self._outline.max_key_sentences
        for section in (section for section in self._outline.sections if section.key_sentences):
            line, sentences = self._key_sentences.get(section.name, (1, []))
            if not min_count <= len(sentences) <= max_count:
                message = f"{section.title} has {format_count(len(sentences), 'key sentence')}."
                hint = f"List {min_count} to {max_count} under `## {section.title}`."
                yield Finding(KEY_SENTENCES, line, message, hint)
            hint = "Write a sentence whose braces and $ signs pair up; \\$ is a dollar."
            for sentence in sentences:
                if not is_written(convert_to_text(sentence)):
                    message = f"This can lead no paragraph: {clip_text(sentence, 120)}"
                    yield Finding(KEY_SENTENCES, line, message, hint)

    @cached_property
    def _key_sentences(self) -> dict[str, tuple[int, list[str]]]:
        return parse_key_sentences(files.read_text(self._context.root / KEY_SENTENCES))

    @cached_property
    def _elements(self) -> list[Element]:
        if not Path(self._context.root, MAIN).is_file():
            return [Element("error", "It is missing", MAIN, 1, ())]
        return parse_document(self._context.documents, MAIN)

    @cached_property
    def _sections(self) -> dict[str, list[Element]]:
        return {
            make_slug(elements[0].value): elements
            for elements in split_at_headings(self._elements, "section")[::-1]
        }

    def _list_parse_errors(self) -> list[Finding]:
        errors = dict.fromkeys(element[:4] for element in self._elements if element.kind == "error")
        return [
            Finding(file, line, f"{reason}.", "Correct the LaTeX.")
            for _, reason, file, line in errors
        ]

    def _check_front_matter(self) -> Iterator[Finding]:
        """The skeleton's placeholders must not reach an accepted paper."""
        abstract = [element for element in self._elements if element.is_inside("abstract")]
        if abstract and len(extract_text(abstract).split()) < MIN_OVERVIEW_WORDS:
            yield abstract[0].to_finding("The abstract is not written.", "Write it.")
        text = next(document.text for document in self._context.documents if document.name == MAIN)
        if (title := re.search(r"\\title\s*\{", text)) and _PLACEHOLDER.match(text, title.end()):
            line = files.get_line_number(text, title.start())
            yield Finding(MAIN, line, "The title is not written.", "Write it.")

    def _check_order(self) -> Iterator[Finding]:
        ranks = {section.name: rank for rank, section in enumerate(self._outline.sections)}
        hint = f"The outline has: {', '.join(section.title for section in self._outline.sections)}."
        last_rank = -1
        for heading in (element for element in self._elements if element.kind == "section"):
            rank, title = ranks.get(make_slug(heading.value)), clip_text(heading.value, 80)
            if rank is None and not title.startswith("Acknowledg"):
                yield heading.to_finding(f"The section {title} is not in the outline.", hint)
            elif rank is not None:
                if rank <= last_rank:
                    yield heading.to_finding(f"The section {title} is out of order.", hint)
                last_rank = rank

    def _check_section(self, section: Section) -> Iterator[Finding]:
        elements = self._sections.get(section.name)
        if not elements:
            yield Finding(MAIN, 1, f"The section {section.title} is missing.", _SKELETON_HINT)
            return
        opening = takewhile(lambda element: element.kind not in HEADINGS, elements[1:])
        overview = [
            element
            for element in _filter_running_text(list(opening))
            if element.ancestors == elements[0].ancestors
        ]
        if len(extract_text(overview).split()) < MIN_OVERVIEW_WORDS:
            hint = f"Before any heading, say in {MIN_OVERVIEW_WORDS} words or more what it holds."
            yield elements[0].to_finding(f"{section.title} does not open with an overview.", hint)
        if section.key_sentences:
            yield from self._check_paragraphs(section, elements)
        if section.figure_one:
            yield from self._check_figure_one(elements)
        yield from _check_parts(section, elements)
        yield from _check_categories(section, elements)
        yield from self._check_results(section, elements)

    def _check_paragraphs(self, section: Section, elements: Elements) -> Iterator[Finding]:
        """A key sentence is its paragraph's title, or the first words below a shorter title."""
        sentences = self._key_sentences.get(section.name, (1, []))[1]
        expected_sentences = [
            "".join(_split_words(convert_to_text(sentence))) for sentence in sentences
        ]
        matched_indexes: list[int] = []
        for paragraph in split_at_headings(elements, "paragraph"):
            heading = paragraph[0]
            body = _split_words(extract_text(_filter_running_text(paragraph)))
            title = "".join(_split_words(heading.value))
            remainders = [_strip_sentence(sentence, body) for sentence in expected_sentences]
            matches = (
                position
                for position, sentence in enumerate(expected_sentences)
                if title == sentence or remainders[position] is not None
            )
            if (index := next(matches, None)) is None:
                hint = f"Merge it, or give it one in {KEY_SENTENCES}."
                finding = heading.to_finding("No key sentence leads this paragraph.", hint)
                yield finding._replace(severity="warning")
                continue
            if matched_indexes and index <= matched_indexes[-1]:
                message = "This key sentence is repeated or out of order."
                yield heading.to_finding(message, f"Follow {KEY_SENTENCES}.")
            support = body if (remainder := remainders[index]) is None else remainder
            if not is_written(" ".join(support)):
                yield heading.to_finding("This paragraph has only its key sentence.", "Support it.")
            matched_indexes.append(index)
        hint = "Write \\paragraph{…} with it, word for word."
        for index, sentence in enumerate(sentences):
            if index not in matched_indexes:
                message = f"No paragraph is led by the key sentence: {clip_text(sentence, 120)}"
                yield elements[0].to_finding(message, hint)

    def _check_figure_one(self, elements: Elements) -> Iterator[Finding]:
        captions = (
            element
            for element in self._elements
            if element.kind == "caption" and element.is_inside(*_FIGURES)
        )
        first = next(captions, None)
        if first is None or first not in elements:
            hint = "Put the paper's first figure here, with a \\caption."
            yield elements[0].to_finding(f"{elements[0].value} has no Figure 1.", hint)
            return
        figure = next(element for element in first.ancestors if element.value in _FIGURES)
        labels = list_values(
            [element for element in elements if figure in element.ancestors], "label"
        )
        if not set(labels) & set(list_values(_filter_running_text(elements), "ref")):
            hint = "Give it a \\label, and \\ref that in this section's text."
            yield figure.to_finding("The text does not refer to Figure 1.", hint)

    def _find_results(
        self, elements: Elements, kinds: list[str]
    ) -> Iterator[tuple[Element, str, str]]:
        """Yield `(element, kind, label)` for each theorem-like environment of one of `kinds`."""
        aliases = dict(_SHORT_NAMES)
        for document in self._context.documents:
            aliases |= {name: title.lower() for name, title in _NEW_THEOREM.findall(document.text)}
        for index, element in enumerate(elements):
            kind = aliases.get(element.value, element.value)
            if element.kind == "begin" and kind in kinds:
                depth, label = len(element.ancestors) + 1, ""
                for inner in (elements[position] for position in range(index + 1, len(elements))):
                    if label or len(inner.ancestors) < depth:
                        break
                    if inner.kind == "label" and len(inner.ancestors) == depth:
                        label = inner.value
                yield element, kind, label

    def _check_results(self, section: Section, elements: Elements) -> Iterator[Finding]:
        if section.states and not any(self._find_results(elements, section.states)):
            hint = f"State at least one {' or '.join(section.states)}."
            yield elements[0].to_finding(f"{section.title} states no result.", hint)
        referenced_kinds = [
            kind for section in self._outline.sections for kind in section.tests + section.proves
        ]
        for element, kind, label in self._find_results(elements, referenced_kinds):
            if not label:
                yield element.to_finding(
                    f"This {kind} has no \\label.", "Its proof and test need one."
                )
        paragraphs = split_at_headings(elements, "paragraph")
        tested = {ref for paragraph in paragraphs for ref in list_values(paragraph, "ref")}
        for _, kind, label in self._find_results(self._elements, section.tests):
            if label and label not in tested:
                hint = f"Write a \\paragraph that tests it, and names it by \\ref{{{label}}}."
                yield elements[0].to_finding(
                    f"The {kind} {label} has no experiment paragraph.", hint
                )
        proofs = (
            proof
            for proof in split_at_headings(elements, "subsection")
            if is_written(extract_text(_filter_running_text(proof)))
        )
        titles = [
            element for proof in proofs for element in proof if element.is_inside("subsection")
        ]
        proved = set(list_values(titles, "ref"))
        for _, kind, label in self._find_results(self._elements, section.proves):
            if label and label not in proved:
                hint = f"Prove it under \\subsection{{Proof of {kind.title()}~\\ref{{{label}}}}}."
                yield elements[0].to_finding(f"The {kind} {label} has no proof subsection.", hint)


def _check_parts(section: Section, elements: Elements) -> Iterator[Finding]:
    paragraphs = split_at_headings(elements, "paragraph")
    for part in section.parts:
        has_label = [part.label in list_values(paragraph, "label") for paragraph in paragraphs]
        if not any(has_label):
            order = ", ".join(part.label for part in section.parts)
            hint = f"Give a \\paragraph each of these as its \\label, in this order: {order}."
            yield elements[0].to_finding(f"{section.title} lacks the paragraph {part.label}.", hint)
            continue
        paragraph, *paragraphs = paragraphs[has_label.index(True) :]
        if part.cites and not list_values(paragraph, "cite"):
            yield paragraph[0].to_finding(
                f"{part.label} cites nothing.", "Cite the work that it means."
            )
        if part.bullets and not any(
            element.kind == "item" and element.is_inside("itemize") for element in paragraph
        ):
            yield paragraph[0].to_finding(
                f"{part.label} has no bullets.", "List them in an itemize."
            )


def _check_categories(section: Section, elements: Elements) -> Iterator[Finding]:
    if not section.categories:
        return
    categories = split_at_headings(elements, "subsection")
    if len(categories) != section.categories:
        message = f"{section.title} has {len(categories)} categories, not {section.categories}."
        yield elements[0].to_finding(message, "Give each category one \\subsection.")
    for category in (category for category in categories if not list_values(category, "cite")):
        yield category[0].to_finding("This category cites nothing.", "Cite the work that is in it.")

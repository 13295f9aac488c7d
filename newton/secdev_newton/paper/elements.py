"""Parses LaTeX into a flat list of the elements that the checks need, in reading order."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pylatexenc import latexwalker as walker
from pylatexenc.latex2text import LatexNodes2Text
from pylatexenc.macrospec import EnvironmentSpec, MacroSpec

from secdev_newton.audit_context import Finding
from secdev_newton.documents import Document

HEADINGS = ("section", "subsection", "subsubsection", "paragraph")
MAX_INPUTS = 500
_DIRECTORY = "paper"  # inputs are relative to it
_REFERENCES = ("ref", "eqref", "autoref", "cref", "Cref", "vref")
_CITATIONS = (
    *("cite", "citep", "citet", "Citep", "Citet", "citealp", "citeauthor", "onlinecite"),
    *("autocite", "parencite", "textcite"),
)
_INPUTS = ("input", "include")
_TEXT_MACROS = (
    *("emph", "textbf", "textit", "textsc", "underline", "mbox", "text"),
    *("texttt", "textrm", "textsf", "textsl", "textup", "textmd", "textcolor", "colorbox"),
    *("caption", "footnote", "texorpdfstring"),
)
_IGNORED_MACROS = ("includegraphics", "bibliography", "bibliographystyle", "vspace", "hspace")
_ARGUMENTS = {
    **dict.fromkeys(
        (*HEADINGS, *_REFERENCES, *_INPUTS, *_TEXT_MACROS, *_IGNORED_MACROS, "label"), "*[{"
    ),
    **dict.fromkeys(_CITATIONS, "*[[{"),
    **dict.fromkeys(("textcolor", "colorbox"), "[{{"),
    "texorpdfstring": "{{",
}
_CONTEXT = walker.get_default_latex_context_db()
_CONTEXT.add_context_category(
    "contract",
    [MacroSpec(name, spec) for name, spec in _ARGUMENTS.items()],
    [EnvironmentSpec("restatable", "[{{")],
    prepend=True,
)
# Valid LaTeX with unbalanced delimiters: URLs, math columns, and shorthands like \be.
_UNBALANCED = re.compile(
    r"(?:(?<=\\url)|(?<=\\href))\{[^{}\s]*\}"
    r"|(?<=[<>])\{[^{}$]*\$[^{}$]*\}|\{\\(?:begin|end)\{[\w*]+\}\}"
)
_TO_TEXT = LatexNodes2Text()


class Element(NamedTuple):
    kind: str  # a heading's macro, or: text, label, ref, cite, item, caption, begin, input, error
    value: str
    file: str
    line: int
    ancestors: tuple[Element, ...]  # the enclosing environments and heading, outermost first

    def to_finding(self, message: str, hint: str) -> Finding:
        return Finding(self.file, self.line, message, hint)

    def is_inside(self, *names: str) -> bool:
        """Whether an enclosing environment, or the heading of this title, has one of `names`."""
        return any(
            (element.value if element.kind == "begin" else element.kind) in names
            for element in self.ancestors
        )


class _LatexParser:
    def __init__(self, documents: Mapping[str, Document]) -> None:
        self._documents = documents
        self._input_count = 0

    def parse_file(
        self, file: str, text: str, ancestors: tuple[Element, ...] = ()
    ) -> Iterator[Element]:
        # A preamble may define macros that only TeX itself can parse.
        start = max(0, text.find("\\begin{document}"))
        body, end_marker, _ = _UNBALANCED.sub(_mask_group, text).partition("\\end{document}")
        parser = walker.LatexWalker(body + end_marker, _CONTEXT, tolerant_parsing=False)
        try:
            yield from self._parse_nodes(parser.get_latex_nodes(start)[0], parser, file, ancestors)
        except (walker.LatexWalkerError, IndexError) as error:
            reason, line = getattr(error, "msg", "it ends early"), getattr(error, "lineno", 1)
            yield Element("error", f"It cannot be parsed: {reason}", file, line or 1, ())
        except RecursionError:
            yield Element("error", "It is nested too deeply, or inputs itself", file, 1, ())

    def _parse_nodes(
        self, nodes: Sequence[Any], parser: Any, file: str, ancestors: tuple[Element, ...]
    ) -> Iterator[Element]:
        is_hidden = False
        for node in filter(None, nodes):
            name = getattr(node, "macroname", "")
            if is_hidden or name == "iffalse":
                is_hidden = name not in ("fi", "else")
                continue
            current = Element("text", "", file, parser.pos_to_lineno_colno(node.pos)[0], ancestors)
            if isinstance(node, walker.LatexEnvironmentNode):
                name = node.environmentname
                if name == "restatable" and node.nodeargd:  # its argument is the real environment
                    name = node.nodeargd.argnlist[1].latex_verbatim().strip("{} ")
                yield (begin := current._replace(kind="begin", value=name))
                yield from self._parse_nodes(node.nodelist, parser, file, (*ancestors, begin))
            elif isinstance(node, walker.LatexGroupNode):
                yield from self._parse_nodes(node.nodelist, parser, file, ancestors)
            elif name in _ARGUMENTS and node.nodeargd:
                yield from self._parse_macro(name, node.nodeargd.argnlist, parser, current)
            elif name == "item":
                yield current._replace(kind=name)
            else:
                yield current._replace(value=_convert_node(node))

    def _parse_macro(
        self, name: str, arguments: list[Any], parser: Any, current: Element
    ) -> Iterator[Element]:
        argument = arguments[0 if name == "texorpdfstring" else -1]
        argument_text = argument.latex_verbatim().strip("{} \n")
        if name in HEADINGS:
            heading = current._replace(kind=name)
            title = list(
                self._parse_nodes([argument], parser, current.file, (*current.ancestors, heading))
            )
            yield heading._replace(value=extract_text(title))
            yield from title
        elif name in _TEXT_MACROS:
            if name == "caption":
                yield current._replace(kind=name)
            yield from self._parse_nodes([argument], parser, current.file, current.ancestors)
        elif name in _INPUTS:
            yield from self._parse_input(argument_text, current)
        elif name not in _IGNORED_MACROS:
            kind = "ref" if name in _REFERENCES else "cite" if name in _CITATIONS else name
            yield from (
                current._replace(kind=kind, value=key.strip()) for key in argument_text.split(",")
            )

    def _parse_input(self, argument_text: str, current: Element) -> Iterator[Element]:
        name = os.path.normpath(
            os.path.join(_DIRECTORY, argument_text.removesuffix(".tex") + ".tex")
        )
        self._input_count += 1
        if self._input_count > MAX_INPUTS:
            yield current._replace(kind="error", value=f"The paper has over {MAX_INPUTS} inputs")
        elif name in self._documents:
            yield current._replace(kind="input", value=name)
            yield from self.parse_file(name, self._documents[name].text, current.ancestors)
        else:  # a file outside the documents, such as a table in data/; LaTeX reports a missing one
            yield current._replace(kind="input", value=os.path.join(_DIRECTORY, argument_text))


def _mask_group(group: re.Match[str]) -> str:
    return "{" + re.sub(".", " ", group[0][1:-1]) + "}"


def _convert_node(node: Any) -> str:
    # pylatexenc fails on unexpected arguments.
    try:
        return str(_TO_TEXT.node_to_text(node))
    except AttributeError, IndexError, KeyError, TypeError, ValueError:
        return str(node.latex_verbatim())


def parse_document(documents: Sequence[Document], name: str) -> list[Element]:
    """Parse the document `name` and its inputs, which are resolved relative to paper/."""
    by_name = {document.name: document for document in documents}
    return list(_LatexParser(by_name).parse_file(name, by_name[name].text))


def extract_text(elements: Sequence[Element]) -> str:
    return " ".join(
        "".join(element.value for element in elements if element.kind == "text").split()
    )


def convert_to_text(sentence: str) -> str:
    """Convert a line of Markdown with LaTeX to plain text; empty if it cannot be parsed."""
    escaped = re.sub(r"(?<!\\)[%&#]", r"\\\g<0>", re.sub(r"\[-?@[^\]]*\]", "", sentence))
    return extract_text(list(_LatexParser({}).parse_file("", escaped)))


def split_at_headings(elements: Sequence[Element], heading: str) -> list[list[Element]]:
    """Group `elements` from each `heading` to the next heading of the same or a higher level."""
    closing_kinds, groups, is_open = HEADINGS[: HEADINGS.index(heading) + 1], [], False
    for element in elements:
        if element.kind in closing_kinds and (is_open := element.kind == heading):
            groups.append([element])
        elif is_open:
            groups[-1].append(element)
    return groups


def list_values(elements: Sequence[Element], kind: str) -> list[str]:
    return [element.value for element in elements if element.kind == kind]

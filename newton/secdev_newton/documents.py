"""The LaTeX in draft/ and paper/: its citations and its figures, with their lines."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from secdev_newton.record import files

DIRECTORIES = ("draft", "paper")

_NOT_TYPESET = re.compile(
    r"\\begin\{(verbatim|lstlisting|minted|comment)\}.*?(?:\\end\{\1\}|\Z)"
    r"|\\verb\*?([^a-zA-Z*\s])[^\n]{0,500}?\2|%[^\n]*|(\\[\\%]|\\(?:url|href)\{[^{}\s]*\})",
    re.S,
)
_OPTIONS = r"\*?\s*(?:\[[^\]]{0,500}\]\s*)*"
_CITATION = re.compile(rf"\\([A-Za-z]*[cC]ite[a-z]*)((?:{_OPTIONS}\{{[^{{}}]*\}})+)")
_NON_CITATION_COMMANDS = ("citestyle", "setcitestyle", "citetext", "citenamefont", "citenumfont")
_GRAPHIC = re.compile(rf"\\includegraphics{_OPTIONS}\{{((?:[^{{}}]|\{{[^{{}}]*\}})+)\}}")
_CAPTION = re.compile(rf"\\end\{{figure|\\caption{_OPTIONS}\{{")
_SOURCE_COMMENT = re.compile(r"%\s*(?:source|script):\s*(\S+)", re.I)


class Document(NamedTuple):
    name: str  # relative to the project root
    path: Path
    raw_text: str
    text: str  # `raw` with comments and verbatim text replaced by spaces, so offsets are equal

    @property
    def is_main(self) -> bool:
        return "\\documentclass" in self.text


class Figure(NamedTuple):
    document: Document
    line: int
    argument: str
    path: Path | None  # None if there is no such file
    caption: str
    script: str  # named by a `% source:` comment on its line or the one above


def _blank_out(match: re.Match[str]) -> str:
    return match[3] or re.sub(".", " ", match[0])


def build_document(name: str, path: Path, raw_text: str) -> Document:
    return Document(name, path, raw_text, _NOT_TYPESET.sub(_blank_out, raw_text))


def read_document(root: Path, path: Path) -> Document:
    return build_document(os.path.relpath(path, root), path, files.read_text(path))


def read_documents(root: Path) -> list[Document]:
    paths = (path for directory in DIRECTORIES for path in (root / directory).rglob("*.tex"))
    return [read_document(root, path) for path in sorted(paths)]


def citations(document: Document) -> Iterator[tuple[str, int]]:
    """Yield each cited key with its line number."""
    line, previous_start = 1, 0
    for match in _CITATION.finditer(document.text):
        line += document.text.count("\n", previous_start, match.start())
        previous_start = match.start()
        groups = re.findall(r"\{([^{}]*)\}", re.sub(r"\[[^\]]*\]", "", match[2]))
        for group in groups if match[1].endswith("cites") else groups[:1]:
            for key in (part.strip().lstrip("*") for part in group.split(",")):
                if key and not re.search(r"[#\\]", key) and match[1] not in _NON_CITATION_COMMANDS:
                    yield key, line


def _extract_caption(text: str, offset: int) -> str:
    match = _CAPTION.search(text, offset, offset + 4000)
    if not match or "caption" not in match[0]:
        return ""
    depth, caption_text = 1, text[match.end() : match.end() + 4000]
    for brace in re.finditer(r"\\.|[{}]", caption_text):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return re.sub(r"\\label\{[^}]*\}", "", caption_text[: brace.start()])
    return ""


def _list_graphics_directories(document: Document, documents: list[Document]) -> list[Path]:
    """Return where LaTeX searches: the main file's directory, and each \\graphicspath in it."""
    siblings = [other for other in documents if other.name[:5] == document.name[:5]]
    main_directories = [other.path.parent for other in siblings if other.is_main] or [
        document.path.parent
    ]
    graphics_paths = (
        re.findall(r"\\graphicspath\s*\{((?:\s*\{[^{}]*\})+)", other.text) for other in siblings
    )
    subdirectories = re.findall(
        r"\{([^{}]*)\}", "".join(group for groups in graphics_paths for group in groups)
    )
    base_directories = [document.path.parent] if document.is_main else main_directories
    return [base / directory for base in base_directories for directory in ("", *subdirectories)]


def figures(documents: list[Document]) -> Iterator[Figure]:
    """Yield the figures with a literal path. A path that a macro builds is skipped."""
    for document in documents:
        graphics = list(_GRAPHIC.finditer(document.text))
        directories = _list_graphics_directories(document, documents) if graphics else []
        lines = ["", *document.raw_text.split("\n")]
        for match in graphics:
            argument = re.sub(r'[{}"]', "", match[1]).strip()
            if re.search(r"[#\\]", argument):
                continue
            candidates = (
                f"{f / argument}{suffix}"
                for suffix in ("", *files.FIGURE_SUFFIXES)
                for f in directories
            )
            path = next((Path(os.path.normpath(p)) for p in candidates if os.path.isfile(p)), None)
            line = files.get_line_number(document.text, match.start())
            source = _SOURCE_COMMENT.search(lines[line]) or _SOURCE_COMMENT.match(
                lines[line - 1].strip()
            )
            caption = _extract_caption(document.text, match.end())
            yield Figure(document, line, argument, path, caption, source[1] if source else "")

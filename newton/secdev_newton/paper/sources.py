"""The LaTeX sources of paper/ and the files that they refer to.

The host uses this too, so it reads only regular files inside the project, within limits.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev_newton.documents import Document, build_document
from secdev_newton.record import files
from secdev_newton.values.models import GENERATED_PATH

DIRECTORY = "paper"
MAX_SOURCE_BYTES = 64 * 1024**2  # of all .tex files together
MAX_DIRECTORY_ENTRIES = 100_000
MAX_PATH_LOOKUPS = 200_000

type ReferenceKind = Literal["figure", "input", "data"]

_OPTIONS = r"\*?\s*+(?:\[[^\]]{0,500}+\]\s*+){0,3}+"
_ARGUMENT = r"\{(?P<path>(?:[^{}]|\{[^{}]{0,300}+\}){1,300}+)\}"
_DIRECTORY_ARGUMENT = r"\{(?P<directory>[^{}]{0,300}+)\}\s*+"
_PATTERNS: tuple[tuple[ReferenceKind, str], ...] = (
    ("figure", rf"\\(?:includegraphics|includesvg|includepdf|begin\{{overpic\}}){_OPTIONS}"),
    ("input", rf"\\(?:input|include|subfile|includestandalone|InputIfFileExists){_OPTIONS}"),
    ("input", rf"\\(?:sub)?(?:import|inputfrom|includefrom)\*?\s*+{_DIRECTORY_ARGUMENT}"),
    ("data", rf"\\(?:pgfplotstable(?:read|typeset(?:file)?)|csv(?:reader|auto[a-z]+)){_OPTIONS}"),
    ("data", rf"\\(?:verbatiminput|VerbatimInput|lstinputlisting){_OPTIONS}"),
    ("data", rf"\\DTLload(?:raw)?db{_OPTIONS}\{{[^{{}}]{{0,100}}+\}}\s*+"),
    ("data", rf"(?<![\\A-Za-z])(?:table|file|graphics){_OPTIONS}"),  # after \addplot
)
_REFERENCES: tuple[tuple[ReferenceKind, re.Pattern[str]], ...] = (
    *((kind, re.compile(prefix + _ARGUMENT)) for kind, prefix in _PATTERNS),
    ("input", re.compile(r"\\input[ \t]++(?P<path>[\w./-]{1,300}+)")),
)
_SUFFIXES = {"figure": ("", *files.FIGURE_SUFFIXES), "input": (".tex", ""), "data": ("",)}
_GRAPHICS_PATH = re.compile(r"\\graphicspath\s*+\{((?:\s*+\{[^{}]{0,300}+\}){1,50}+)")
_RESULT = re.compile(r"\\(?:raw)?result\s*+\{([^{}#\\]{0,200}+)\}")
_OWN_RESULT_MACRO = re.compile(
    r"\\(?:(?:re)?newcommand\*?|DeclareRobustCommand\*?|NewDocumentCommand|def)"
    r"\s*+\{?\\result(?![A-Za-z@])"
)


class FileReference(NamedTuple):
    kind: ReferenceKind
    path: str  # with symlinks resolved; relative to the project, or absolute outside it
    document: str
    line: int


class ValueReference(NamedTuple):
    name: str
    document: str
    line: int


def iterate_matches(pattern: re.Pattern[str], text: str) -> Iterator[tuple[re.Match[str], int]]:
    """Yield each match with its line number."""
    line, offset = 1, 0
    for match in pattern.finditer(text):
        line += text.count("\n", offset, match.start())
        offset = match.start()
        yield match, line


def list_value_references(sources: list[Document]) -> list[ValueReference]:
    """The uses of `\\result`; none if the authors define a macro of that name themselves."""
    sources = [document for document in sources if document.name != GENERATED_PATH]
    if any(_OWN_RESULT_MACRO.search(document.text) for document in sources):
        return []
    return [
        ValueReference(match[1], document.name, line)
        for document in sources
        for match, line in iterate_matches(_RESULT, document.text)
    ]


class PaperSources:
    """Every .tex file in paper/, and those elsewhere in the project that they input.

    `is_known` accepts a path that is no file in the project, such as a deleted output of a run.
    """

    def __init__(self, root: Path, is_known: Callable[[str], object] = lambda path: False) -> None:
        self._root = Path(os.path.realpath(root))
        self._is_known = is_known
        self._remaining_bytes = MAX_SOURCE_BYTES
        self._resolved_paths: dict[str, str | None] = {}
        self._lookup_count = 0
        self._read_paths: set[str] = set()
        self.documents: list[Document] = []
        self.references: list[FileReference] = []
        for name in sorted(self._list_tex_files()):
            self._read_document(self._resolve_path(name))
        self._main_directories = [
            os.path.dirname(document.name) for document in self.documents if document.is_main
        ]
        self._graphics_directories = [
            directory
            for document in self.documents
            for group in _GRAPHICS_PATH.findall(document.text)
            for directory in re.findall(r"\{([^{}]*)\}", group)
        ]
        for document in self.documents:  # grows with each file that is input
            self.references += sorted(self._find_references(document), key=lambda item: item.line)

    def find_including_documents(self, paths: set[str]) -> set[str]:
        """Return `paths` and the documents that refer to one of them, directly or not."""
        return self._expand_paths(paths, [(item.path, item.document) for item in self.references])

    def find_included_files(self, paths: set[str]) -> set[str]:
        """Return `paths` and the files that they refer to, directly or not."""
        return self._expand_paths(paths, [(item.document, item.path) for item in self.references])

    @staticmethod
    def _expand_paths(paths: set[str], edges: list[tuple[str, str]]) -> set[str]:
        while new_paths := {end for start, end in edges if start in paths} - paths:
            paths = paths | new_paths
        return paths

    def _list_tex_files(self) -> Iterator[str]:
        pending_directories, entry_count = [self._normalize_path(DIRECTORY)], 0
        while pending_directories:
            directory = pending_directories.pop()
            with (
                suppress(OSError),
                safe_path.open_below(self._root, directory, os.O_DIRECTORY) as descriptor,
                os.scandir(descriptor) as entries,
            ):
                for entry in entries:
                    if (entry_count := entry_count + 1) > MAX_DIRECTORY_ENTRIES:
                        message = f"{DIRECTORY}/ has more than {MAX_DIRECTORY_ENTRIES:,} files."
                        raise SecdevError(message, "Move bulk data into data/.")
                    if entry.is_dir(follow_symlinks=False):
                        pending_directories.append(f"{directory}/{entry.name}")
                    elif entry.name.endswith(".tex"):
                        yield f"{directory}/{entry.name}"

    def _normalize_path(self, name: str) -> str:
        return os.path.realpath(self._root / name).removeprefix(f"{self._root}/")

    def _resolve_path(self, name: str) -> str | None:
        if (lookup_count := self._lookup_count + 1) > MAX_PATH_LOOKUPS:
            message = f"{DIRECTORY}/ needs more than {MAX_PATH_LOOKUPS:,} path lookups."
            raise SecdevError(message, "Shorten \\graphicspath, or move unused documents away.")
        self._lookup_count = lookup_count
        if name not in self._resolved_paths:
            path = self._normalize_path(name)
            is_file = not os.path.isabs(path) and os.path.isfile(self._root / path)
            is_known = not is_file and (path == GENERATED_PATH or self._is_known(path))
            self._resolved_paths[name] = path if is_file or is_known else None
        return self._resolved_paths[name]

    def _read_document(self, path: str | None) -> None:
        if path is None or path in self._read_paths:
            return
        self._read_paths.add(path)
        if os.path.isabs(path) or not os.path.isfile(self._root / path):
            return
        try:
            content = safe_path.read_file(self._root, path, self._remaining_bytes)
        except OSError as error:
            raise SecdevError(
                f"Cannot read {path}: {error.strerror}.",
                "The paper's .tex files must be readable, and total at most 64 MiB.",
            ) from None
        self._remaining_bytes -= len(content)
        raw_text = files.decode_text(content, path)
        self.documents.append(build_document(path, self._root / path, raw_text))

    def _find_references(self, document: Document) -> Iterator[FileReference]:
        own_directory = os.path.dirname(document.name)
        base_directories = dict.fromkeys(
            [own_directory] if document.is_main else [*self._main_directories, own_directory]
        )
        for kind, pattern in _REFERENCES:
            subdirectories = ["", *self._graphics_directories] if kind == "figure" else [""]
            for match, line in iterate_matches(pattern, document.text):
                argument = os.path.join(
                    match.groupdict().get("directory", ""),
                    re.sub(r'[{}"]', "", match["path"]).strip(),
                )
                if re.search(r"[#\\\n\0]", argument):  # built by a macro, or inline data
                    continue
                candidates = (
                    self._resolve_path(os.path.join(base, subdirectory, argument + suffix))
                    for suffix in _SUFFIXES[kind]
                    for base in base_directories
                    for subdirectory in subdirectories
                )
                if path := next(filter(None, candidates), None):
                    if kind == "input":
                        self._read_document(path)
                    yield FileReference(kind, path, document.name, line)

"""Finds the files that compiling the paper may read, so that only those enter the container."""

import os
import re
from pathlib import Path

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.common.text import abbreviate_list
from secdev_newton.paper import sources
from secdev_newton.record import files

MAX_ENTRY_COUNT = 200_000
MAX_TOTAL_BYTES = 2 * 1024**3
SUPPORT_SUFFIXES = (".tex", ".bib", ".sty", ".cls", ".bst")
_GRAPHICS_SUFFIXES = (*files.FIGURE_SUFFIXES, ".pgf", ".tikz", ".pdf_tex")
_TABLE_SUFFIXES = (".csv", ".dat", ".tsv", ".txt")
_MAX_TABLE_BYTES = 4 * 1024**2  # of one that no source names literally
_BUILD_PRODUCT = re.compile(r"\.(aux|log|fls|fdb_latexmk|blg|bcf|out|toc|lo[ft]|synctex\.gz)$")
_PARENT_PATH = re.compile(r"(?<![\w./])(?:\.\./)+[^{}\\#,%\n]*")


def find_main_document(paper: sources.PaperSources, requested_name: str | None) -> str | None:
    """Return the path of the document to compile, or None if the project has no paper."""
    names = [
        document.name
        for document in paper.documents
        if document.is_main and not re.search(r"\{(standalone|subfiles)\}", document.text[:2000])
    ]
    default_name = f"{sources.DIRECTORY}/main.tex"
    if (name := os.path.normpath(requested_name or default_name)) in names:
        return name
    if requested_name or len(names) > 1:
        raise SecdevError(
            f"{name} is not a main document of the paper.",
            f"Choose one with --main: {abbreviate_list(names) or 'there is none'}.",
        )
    return names[0] if names else None


class PaperFiles:
    """The files of paper/, and those elsewhere that a path in its sources could lead to.

    A macro may complete a path, so a source's `../figures/` selects that whole directory.
    """

    def __init__(self, root: Path, paper: sources.PaperSources, main_name: str) -> None:
        self._root = root
        self._visited_directories: set[tuple[str, str]] = set()
        self._entry_count = 0
        self._sizes: dict[str, int] = {}
        self.symlinks: dict[str, str] = {}  # both relative to the project
        main_directory = os.path.dirname(main_name)
        for directory in (sources.DIRECTORY, main_directory):
            self._add_directory(self._resolve_path(directory), is_paper=True)
        for path in (*(item.path for item in paper.references), *(d.name for d in paper.documents)):
            self._add_file(self._resolve_path(path))
        for document in paper.documents:
            for path in _PARENT_PATH.findall(document.text):
                directory, prefix = os.path.split(f"{main_directory}/{path.strip()}")
                self._add_directory(self._resolve_path(directory), prefix)
        self._sizes.pop(main_name.removesuffix(".tex") + ".pdf", None)
        if sum(self._sizes.values()) > MAX_TOTAL_BYTES:
            largest_name = max(self._sizes, key=self._sizes.__getitem__)
            message = f"The paper's files have more than 2 GiB. The largest is {largest_name}."
            raise SecdevError(message, "Move bulk data into data/.")

    @property
    def names(self) -> list[str]:
        return sorted(self._sizes)

    def _resolve_path(self, name: str) -> str | None:
        """Record the symlinks in `name`. Return None if it leads to where the paper must not."""
        current_path = Path()
        for part in Path(os.path.normpath(name)).parts:
            path = Path(os.path.realpath(self._root / current_path / part))
            if not path.is_relative_to(self._root):
                return None
            link_path, current_path = current_path / part, path.relative_to(self._root)
            is_hidden = any(part.startswith(".") for part in current_path.parts)
            if is_hidden and current_path.name != ".latexmkrc":
                return None
            if link_path != current_path:
                self.symlinks[str(link_path)] = str(current_path)
        return str(current_path)

    def _add_file(self, name: str | None) -> None:
        if name and (self._root / name).is_file():
            self._sizes[name] = (self._root / name).stat().st_size

    def _add_directory(self, name: str | None, prefix: str = "", is_paper: bool = False) -> None:
        """Add the entries of the directory `name` that start with `prefix`, recursively."""
        pending = [(name, prefix)]
        while pending:
            directory, prefix = pending.pop()
            if not directory or (directory, prefix) in self._visited_directories:
                continue
            self._visited_directories.add((directory, prefix))
            for entry_name in self._list_directory(directory, prefix):
                if not (path := self._resolve_path(f"{directory}/{entry_name}")):
                    continue
                if (self._root / path).is_dir():
                    pending.append((path, ""))
                elif self._may_be_input(path, is_paper or entry_name == prefix):
                    self._add_file(path)

    def _list_directory(self, directory: str, prefix: str) -> list[str]:
        try:
            with safe_path.open_below(self._root, directory, os.O_DIRECTORY) as descriptor:
                names = [name for name in os.listdir(descriptor) if name.startswith(prefix)]
        except OSError:
            return []
        self._entry_count += len(names)
        if self._entry_count > MAX_ENTRY_COUNT:
            raise SecdevError(
                f"The paper refers to directories with more than {MAX_ENTRY_COUNT:,} files, "
                f"such as {directory}.",
                "Keep its figures and tables in a directory without bulk data.",
            )
        return names

    def _may_be_input(self, name: str, has_any_suffix: bool) -> bool:
        if has_any_suffix:
            return not _BUILD_PRODUCT.search(name)
        if name.lower().endswith(_TABLE_SUFFIXES):
            return os.lstat(self._root / name).st_size <= _MAX_TABLE_BYTES
        return name.lower().endswith((*SUPPORT_SUFFIXES, *_GRAPHICS_SUFFIXES))

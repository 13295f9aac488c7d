"""The input and output types of an audit check."""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from secdev_newton import documents, git
from secdev_newton.literature import bibtex
from secdev_newton.provenance.guest.results import ProjectResults
from secdev_newton.record import checksums, files
from secdev_newton.record.log import Log
from secdev_newton.record.pointers import PathResolver
lazy from secdev_newton.paper.sources import PaperSources


class Finding(NamedTuple):
    file: str  # relative to the project root
    line: int  # 1 if it concerns the whole file
    message: str
    hint: str
    severity: Literal["error", "warning"] = "error"

    def to_json(self) -> dict[str, object]:
        return {"remedy" if key == "hint" else key: value for key, value in self._asdict().items()}


class AuditContext:
    """The project under audit. Each part is read once, on first use."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def entry_ids_by_checksum(self) -> dict[str, str]:
        return checksums.load_checksums(self.root)

    @cached_property
    def log(self) -> Log:
        return Log.read(self.root)

    @cached_property
    def path_resolver(self) -> PathResolver:
        return PathResolver(self.root, self.log)

    @cached_property
    def results(self) -> ProjectResults:
        return ProjectResults(self.root, self.log)

    @cached_property
    def tracked(self) -> list[str]:
        return git.list_paths(git.run_git(self.root, "ls-files", "-z"))

    @cached_property
    def documents(self) -> list[documents.Document]:
        return documents.read_documents(self.root)

    @cached_property
    def paper_sources(self) -> PaperSources:
        return PaperSources(self.root)

    @cached_property
    def references(self) -> list[bibtex.Reference]:
        return bibtex.parse_references(files.read_text(self.root / files.REFERENCES))


Check = Callable[[AuditContext], Iterable[Finding]]

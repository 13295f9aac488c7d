"""Compiles a copy of the paper, to learn which files it consists of."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from secdev_newton.export.host.containers import Containers
from secdev_newton.export.host.output_tree import OutputTree
from secdev_newton.export.host.paper_files import SUPPORT_SUFFIXES, PaperFiles
from secdev_newton.export.host.path_mapping import PathMapping
from secdev_newton.export.models import BuildReport
from secdev_newton.paper.sources import PaperSources


class PaperBuild(NamedTuple):
    main_name: str
    report: BuildReport
    directory: Path  # the copy after the build; untrusted
    names: list[str]  # the project's files that the paper consists of, with symlinks resolved
    symlinks: dict[str, str]  # those on the way to `names`

    @property
    def pdf_name(self) -> str:
        return self.main_name.removesuffix(".tex") + ".pdf"


def resolve_symlinks(name: str, symlinks: dict[str, str], used_symlinks: dict[str, str]) -> str:
    """`symlinks` has resolved targets. Each one that `name` needs is added to `used_symlinks`."""
    path = ""
    for part in name.split("/"):
        if (path := os.path.normpath(os.path.join(path, part))) in symlinks:
            used_symlinks[path] = symlinks[path]
            path = symlinks[path]
    return path


def build_paper(
    root: Path, sources: PaperSources, main_name: str, containers: Containers
) -> PaperBuild:
    """If it does not compile, `names` has what the sources name literally."""
    files = PaperFiles(root, sources, main_name)
    tree = OutputTree(containers.allocate_path(), PathMapping([str(root)]))
    for name in files.names:
        with suppress(FileNotFoundError):
            tree.add_copy(name, root)
    for name, target_name in files.symlinks.items():
        tree.add_symlink(name, target_name)
    report = containers.build_document(tree.directory, "latexmk", main_name)
    used_symlinks: dict[str, str] = {}
    names = {
        resolve_symlinks(name, files.symlinks, used_symlinks)
        for name in (*report.tex_inputs, *report.tool_inputs)
    }
    names.update(name for name in files.names if name.endswith("latexmkrc"))
    if report.error:
        names.update(reference.path for reference in sources.references)
        names.update(name for name in files.names if name.endswith(SUPPORT_SUFFIXES))
        used_symlinks = files.symlinks
    return PaperBuild(
        main_name, report, tree.directory, sorted(names & tree.file_names), used_symlinks
    )

"""Writes a source archive for arXiv, and verifies that it compiles alone to the same text."""

import io
import os
import shutil
import tarfile
from collections.abc import Collection
from itertools import zip_longest
from pathlib import Path

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.common.text import abbreviate_list
from secdev_newton.export.host.arxiv_layout import arrange_files
from secdev_newton.export.host.containers import Containers
from secdev_newton.export.host.output_tree import OutputTree
from secdev_newton.export.host.paper_build import PaperBuild, resolve_symlinks
from secdev_newton.export.host.path_mapping import PathMapping
from secdev_newton.export.models import BUNDLE_ROOT, BuildReport

ARCHIVE_NAME = "arxiv.tar.gz"
PREVIEW_NAME = "preview.pdf"
MAX_TOTAL_BYTES = 256 * 1024**2  # several times what arXiv accepts


def write_arxiv_archive(
    directory: Path,
    paper: PaperBuild,
    containers: Containers,
    mapping: PathMapping,
    known_secrets: set[bytes],
    allowed_names: Collection[str],
) -> int:
    """Create `directory` with the archive and its PDF. Return the number of archived files."""
    _require_complete_build(paper)
    contents = _read_inputs(paper)
    checked_tree = OutputTree(containers.allocate_path(), mapping)
    for name, content in contents.items():
        checked_tree.add_bytes(name, content)
    checked_tree.require_no_leak(known_secrets, allowed_names)
    contents = {name: (checked_tree.directory / name).read_bytes() for name in contents}
    archived_contents = arrange_files(contents, paper.main_name, str(BUNDLE_ROOT))
    main_name = next(iter(archived_contents))

    directory.mkdir()
    with tarfile.open(directory / ARCHIVE_NAME, "w:gz") as archive:
        for name, content in sorted(archived_contents.items()):
            member = tarfile.TarInfo(name)  # with no owner and no time
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    (build_directory := containers.allocate_path()).mkdir()
    shutil.copyfile(directory / ARCHIVE_NAME, build_directory / ARCHIVE_NAME)
    report = containers.build_document(build_directory, "arxiv", ARCHIVE_NAME, main_name)
    _require_same_result(paper.report, report)
    pdf_name = f"unpacked/{main_name.removesuffix('.tex')}.pdf"
    pdf_content = safe_path.read_file(build_directory, pdf_name, MAX_TOTAL_BYTES)
    (directory / PREVIEW_NAME).write_bytes(pdf_content)
    return len(archived_contents)


def _require_complete_build(paper: PaperBuild) -> None:
    report, main_name = paper.report, paper.main_name
    if report.error:
        raise SecdevError(
            f"{main_name} does not compile: {report.error}",
            "Fix it in the sandbox, with `research-audit --build`. If it compiles there, copy what "
            "it reads from a mount or the sandbox's home into paper/.",
        )
    if report.engine != "pdflatex":
        raise SecdevError(
            f"{main_name} needs {report.engine}, and the archive is built for pdflatex.",
            "Replace fontspec and unicode-math with fonts for pdflatex.",
        )
    if report.undefined_names:
        raise SecdevError(
            f"These references of {main_name} print as question marks: "
            f"{abbreviate_list(report.undefined_names)}.",
            "`research-audit --build` shows their lines.",
        )


def _read_inputs(paper: PaperBuild) -> dict[str, bytes]:
    """Return what TeX read, by the names that it used, with the main file first."""
    contents, remaining_bytes = {}, MAX_TOTAL_BYTES
    for name in dict.fromkeys([paper.main_name, *paper.report.tex_inputs]):
        try:
            path = resolve_symlinks(name, paper.symlinks, {})
            content = safe_path.read_file(paper.directory, path, remaining_bytes)
        except OSError as error:
            raise SecdevError(
                f"Cannot archive {name!r:.200}: {error.strerror}.",
                "The paper's files must be regular files of at most 256 MiB in all.",
            ) from None
        contents[os.path.normpath(name)] = content
        remaining_bytes -= len(content)
    return contents


def _require_same_result(expected: BuildReport, actual: BuildReport) -> None:
    hint = (
        "arXiv runs only pdflatex, in the main file's directory, without a latexmkrc. Move the "
        "files concerned into that directory, under names without spaces."
    )
    if actual.error:
        raise SecdevError(f"The archive does not compile alone: {actual.error}", hint)
    for lines in zip_longest(expected.text.splitlines(), actual.text.splitlines()):
        if lines[0] != lines[1]:
            message = (
                f"The archive's PDF has {lines[1]!r:.100} where the paper has {lines[0]!r:.100}."
            )
            raise SecdevError(message, hint)

"""One export, from the project's record to the finished directory."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from secdev.common import console
from secdev.common.errors import SecdevError
from secdev.common.storage import hold_file_lock
from secdev.common.text import escape_line, format_count
from secdev.engine.selection import find_engine
from secdev.sandbox import daemon_client
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev.sandbox.run_record import RunRecord
from secdev_newton.export.host import arxiv, statement
from secdev_newton.export.host.bundle import BundleWriter
from secdev_newton.export.host.containers import Containers
from secdev_newton.export.host.destination import resolve_destination, stage_destination
from secdev_newton.export.host.options import ExportOptions
from secdev_newton.export.host.paper_build import PaperBuild, build_paper
from secdev_newton.export.host.paper_files import find_main_document
from secdev_newton.export.host.path_mapping import PathMapping
from secdev_newton.export.host.results import Result, ResultCatalog
from secdev_newton.export.host.secrets import list_known_secrets
from secdev_newton.isolation.host.containers import IsolationPool
from secdev_newton.paper.sources import PaperSources
from secdev_newton.provenance.host.recorded_files import RecordedFiles
from secdev_newton.provenance.host.service_state import load_service_state
from secdev_newton.record.host.requests import SyncRequest

_MAX_LISTED_COUNT = 10


@contextmanager
def _open_containers(project: Project) -> Iterator[Containers]:
    record = RunRecord.load(project)
    engine = record.engine if record else find_engine()
    pool = IsolationPool(project, engine, "export", project.state / "export")
    with hold_file_lock(project.state / "export.lock"):
        pool.collect_garbage()
        pool.directory.mkdir()
        try:
            yield Containers(pool)
        finally:
            pool.collect_garbage()


def _build_paper(
    project: Project, options: ExportOptions, containers: Containers
) -> PaperBuild | None:
    sources = PaperSources(project.root)
    if not (main_name := find_main_document(sources, options.main_name)):
        return None
    console.print_notice(escape_line(f"Compiling {main_name}."))
    return build_paper(project.root, sources, main_name, containers)


def _format_list(lines: list[str]) -> str:
    hidden_count = len(lines) - _MAX_LISTED_COUNT
    lines = lines[:_MAX_LISTED_COUNT] + [f"and {hidden_count} more"] * (hidden_count > 0)
    return "".join(f"\n  {escape_line(line)}" for line in lines)


def _require_current(results: list[Result], options: ExportOptions) -> None:
    lines = [f"{item.label:.80}: {item.staleness.describe()}" for item in results if item.staleness]
    message = f"These results are not current:{_format_list(lines)}"
    if lines and not options.allow_stale:
        raise SecdevError(
            message,
            "In the sandbox, run `research-rerun`, and correct each claim that no longer holds. "
            "To export them as they are, add --allow-stale.",
        )
    if lines:
        console.print_notice(message)


def export_project(project: Project, directory: Path, options: ExportOptions) -> None:
    destination = resolve_destination(project, directory)
    with suppress(OSError, SecdevError):  # the daemon may not have read the newest entries yet
        daemon_client.send_request(project, SyncRequest())
    first_start_time = load_service_state(project).first_start_time
    files = RecordedFiles(project, Options.load(project), lambda: None, first_start_time)
    catalog = ResultCatalog(project, files)
    with _open_containers(project) as containers, stage_destination(destination) as staged_path:
        paper = _build_paper(project, options, containers)
        selected_results = [] if options.arxiv else catalog.list_claim_results()
        if not paper and not selected_results:
            raise SecdevError(
                f"The project has no paper{'' if options.arxiv else ' and no claim'} to export.",
                "A paper is a .tex file with \\documentclass in paper/.",
            )
        selected_results += catalog.list_paper_results(paper.names if paper else [])
        _require_current(selected_results, options)
        if paper and options.arxiv:
            mounts = list(map(str, files.mount_paths))
            file_count = arxiv.write_arxiv_archive(
                staged_path,
                paper,
                containers,
                PathMapping([str(project.root)], mounts),
                list_known_secrets(project),
                options.allowed_names,
            )
            summary = (
                f"Wrote {directory / arxiv.ARCHIVE_NAME}, with {format_count(file_count, 'file')}. "
                f"It compiles alone, to {directory / arxiv.PREVIEW_NAME}.\n"
                "arXiv publishes the sources with their comments."
            )
        else:
            writer = BundleWriter(project, options, files, catalog, selected_results, paper)
            contents = writer.write_bundle(staged_path, containers)
            caveats = list(statement.iterate_caveats(contents))
            summary = (
                f"Wrote {directory}: {format_count(len(selected_results), 'result')}, from "
                f"{format_count(len(contents.runs), 'run')}."
                f"{_format_list(caveats)}\n"
                "Before you share it, read its README.md, and run `secdev reproduce` in a copy."
            )
    console.print_result(summary)

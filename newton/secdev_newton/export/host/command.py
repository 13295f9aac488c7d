"""`secdev export`"""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from secdev.common.errors import SecdevError
from secdev.sandbox import run_record
from secdev.sandbox.project import Project
from secdev_newton.export.host.options import ExportOptions, Inclusion
lazy from secdev_newton.export.host.session import export_project


def export(
    directory: Annotated[Path, typer.Argument(help="A new or empty one, outside the project.")],
    arxiv: Annotated[
        bool, typer.Option("--arxiv", help="Write the paper's source archive for arXiv instead.")
    ] = False,
    main_name: Annotated[
        str | None,
        typer.Option("--main", metavar="FILE", help="The paper (default: paper/main.tex)."),
    ] = None,
    license_name: Annotated[
        str, typer.Option("--license", metavar="ID", help="An SPDX id or a URL, as CC-BY-4.0.")
    ] = "",
    mounts: Annotated[
        Inclusion | None, typer.Option(help="What to do with files from a mount.")
    ] = None,
    large_files: Annotated[
        Inclusion | None, typer.Option(help="What to do with files over 1 GiB.")
    ] = None,
    allow_stale: Annotated[
        bool, typer.Option("--allow-stale", help="Export stale results, marked as such.")
    ] = False,
    keep_paths: Annotated[
        bool, typer.Option("--keep-paths", help="Publish the project's path on this machine.")
    ] = False,
    allowed_names: Annotated[
        list[str] | None,
        typer.Option(
            "--allow-file",
            metavar="PATH",
            help="Skip the check for secrets and paths in this file.",
        ),
    ] = None,
) -> None:
    """Write an RO-Crate from which someone else reproduces the claims and the paper.

    Example: secdev export ../gap-export --license CC-BY-4.0
    """
    if arxiv and (license_name or mounts or large_files or keep_paths):
        raise typer.BadParameter(
            "--license, --mounts, --large-files and --keep-paths do not apply to --arxiv."
        )
    project = Project.find_registered()
    run_record.require_local_sandbox(project)
    options = ExportOptions(
        arxiv=arxiv,
        main_name=main_name,
        allow_stale=allow_stale,
        mounts=mounts,
        large_files=large_files,
        keep_paths=keep_paths,
        allowed_names=tuple(allowed_names or ()),
        license=license_name,
    )
    for signal_number in (signal.SIGTERM, signal.SIGHUP):  # so that partial files are removed
        signal.signal(signal_number, lambda number, _: sys.exit(128 + number))
    try:
        export_project(project, directory, options)
    except OSError as error:
        raise SecdevError(f"The export failed, and wrote nothing: {error!s:.300}") from None

"""`secdev reproduce`. It replays in its own process, so it needs no sandbox."""

import os
import signal
import sys
from contextlib import suppress
from typing import Annotated

import typer

from secdev.cli.common_options import JsonOption
from secdev.common import console
from secdev.common.errors import SecdevError
from secdev.common.text import escape_line
from secdev.common.units import parse_duration
from secdev.engine.selection import find_engine
from secdev.images.manifest import find_image
from secdev.sandbox import daemon_client, run_record
from secdev.sandbox.project import Project
from secdev_newton.provenance import replay_report
from secdev_newton.provenance.replay_report import ReplayRequest
from secdev_newton.record import files
lazy from secdev.images.store import ensure_image
lazy from secdev.launcher.flags import Flags
lazy from secdev.launcher.launch import ensure_sandbox
lazy from secdev_newton.provenance.host.budget import resolve_timeout
lazy from secdev_newton.provenance.host.service_state import load_service_state
lazy from secdev_newton.provenance.host.session import ReplayContext, open_session
lazy from secdev_newton.record.host.requests import SyncRequest


def reproduce(
    targets: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH|ID]...", show_default=False)
    ] = None,
    timeout: Annotated[
        str | None, typer.Option("--timeout", metavar="DURATION", help=replay_report.TIMEOUT_HELP)
    ] = None,
    force: Annotated[bool, typer.Option("--force", help=replay_report.FORCE_HELP)] = False,
    with_jobs: Annotated[bool, typer.Option("--cluster", help=replay_report.CLUSTER_HELP)] = False,
    as_json: JsonOption = False,
) -> None:
    """Replay the runs behind files, claims or run ids; by default, behind all claims and the paper.

    Each run gets a fresh container with only its recorded inputs and packages, and no network.
    Exits with 1 on a difference, and with 3 if nothing differs but a result is not confirmed.

    Example: secdev reproduce data/gap.csv
    """
    project = Project.find_enclosing()
    if not (project.root / files.LOG).exists() and not project.is_registered:
        raise SecdevError(f"{project.root} has no {files.LOG}.", "Change to a research project.")
    project.register()  # a clone or an exported bundle may never have had a sandbox
    run_record.require_local_sandbox(project)
    requested_seconds = parse_duration(timeout, require_unit=True) if timeout else None
    timeout_seconds = resolve_timeout(requested_seconds, is_user=True)
    request = ReplayRequest(
        targets=tuple(targets or ()), directory=os.getcwd(), force=force, with_jobs=with_jobs
    )
    for signal_number in (signal.SIGTERM, signal.SIGHUP):  # so that the replay's files are removed
        signal.signal(signal_number, lambda number, _: sys.exit(128 + number))
    with suppress(OSError, SecdevError):  # the daemon may not have read the newest entries yet
        daemon_client.send_request(project, SyncRequest())
    with open_session(_build_context(project), timeout_seconds) as session:
        results = session.replay_request(request)
    if as_json:
        console.print_json(replay_report.build_json_report(results))
    else:
        console.print_result(replay_report.format_report(results))
    raise typer.Exit(replay_report.get_exit_status(results, request))


def _build_context(project: Project) -> ReplayContext:
    record, service_state = run_record.RunRecord.load(project), load_service_state(project)
    engine = record.engine if record else find_engine()
    image_name = service_state.image or "newton"

    def get_reference() -> str:
        for reference in service_state.image_references[-1:]:
            if engine.images.has_image(reference):
                return reference
        return ensure_image(engine, find_image(image_name))

    return ReplayContext(
        project,
        engine,
        image_name,
        get_reference,
        lambda: record or ensure_sandbox(project, find_image(image_name), Flags()),
        lambda text: console.print_notice(escape_line(text)),
    )

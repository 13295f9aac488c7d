"""`secdev stop`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from secdev.cli.project_status import describe_pending_items
from secdev.common import console
from secdev.common.errors import SecdevError
from secdev.features.agents.client import end_agent
from secdev.features.agents.extension import load_roster
from secdev.launcher.move_detection import follow_move
from secdev.sandbox import daemon_client, run_record
from secdev.sandbox.project import Project

DirectoryArgument = Annotated[
    Path | None, typer.Argument(help="A project; the current one by default.", show_default=False)
]


def stop(
    directory: DirectoryArgument = None,
    stop_all: Annotated[bool, typer.Option("--all", "-a", help="Stop every sandbox.")] = False,
    name: Annotated[str | None, typer.Option("--name", help="End only this agent.")] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Also if it was started on another machine, now gone."),
    ] = False,
) -> int:
    """Stop a sandbox and everything in it. The project and the sandbox's home stay.

    Example: secdev stop
    """
    if force and (stop_all or name):
        raise SecdevError(
            "--force applies to one sandbox.", "Leave out --all and --name.", exit_status=2
        )
    if not stop_all:
        follow_move(directory)
    if name:
        end_agent(Project.find_registered(directory), name)
        return 0
    if (
        directory
        and not directory.exists()
        and str(directory) in (agent.name for agent in load_roster(Project.find_enclosing()))
    ):
        raise SecdevError(
            f"{directory} is an agent here.", f"To end it alone: secdev stop --name {directory}"
        )
    any_stopped = any_failed = False
    for project in Project.list_all() if stop_all else [Project.find_enclosing(directory)]:
        try:
            any_stopped |= project.run_directory.exists() and _stop_project(project, force=force)
        except SecdevError as error:  # the others must still be stopped
            console.print_notice(f"{project.root}: {error}")
            any_failed = True
    if not (any_stopped or any_failed):
        console.print_notice(
            "No sandbox is running" + ("." if stop_all else " for this directory.")
        )
    return int(any_failed)


def _stop_project(project: Project, *, force: bool) -> bool:
    with daemon_client.hold_start_lock(project):
        if force and run_record.get_remote_machine(project):
            daemon_client.stop_without_daemon(project)
        elif not daemon_client.stop_sandbox(project):
            return False
        console.print_notice(f"Stopped the sandbox of {project.root}.")
        with suppress(SecdevError, OSError):  # `secdev status` names a damaged record
            if unread_text := describe_pending_items(project):  # a detached run has no exit notice
                console.print_result(unread_text)
    return True

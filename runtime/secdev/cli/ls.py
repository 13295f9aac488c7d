"""`secdev ls`."""

from typing import Annotated

import typer

from secdev.cli.common_options import JsonOption
from secdev.cli.project_status import ProjectStatus, load_project_status
from secdev.common import console
from secdev.common.errors import SecdevError
from secdev.images.manifest import load_readable_images
from secdev.launcher.move_detection import follow_renames
from secdev.sandbox.project import Project


def list_sandboxes(
    include_stopped: Annotated[bool, typer.Option("--all", "-a", help="Stopped ones too.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the running sandboxes and their agents, and stopped ones with work left over.

    Example: secdev ls --all
    """
    follow_renames()
    statuses, images = [], load_readable_images()
    for project in Project.list_all():
        try:
            status = load_project_status(project, images)
        except SecdevError as error:
            console.print_notice(f"{project.root}: {error}")
            continue
        is_pending = status.fields["problems"] or any(item.pending for item in status.sections)
        if status.fields["running"] or include_stopped or is_pending:
            statuses.append(status)
    if as_json:
        console.print_json([status.to_json() for status in statuses])
    elif statuses:
        console.print_table(["PROJECT", "IMAGE", "STATE", "NOTES"], [*map(_format_row, statuses)])
    else:
        console.print_notice("No sandbox is running. Start one in a project: secdev newton")


def _format_row(status: ProjectStatus) -> list[str]:
    fields = status.fields
    notes = ["not fully served: see `secdev status`"] if fields["problems"] else []
    notes += [section.brief for section in status.sections if section.brief]
    return [fields["project"], fields["image"] or "", status.describe_state(), "; ".join(notes)]

"""`secdev move`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from secdev.cli.common_options import YesOption
from secdev.common import console
from secdev.common.errors import SecdevError
from secdev.launcher import relocation
from secdev.launcher.flags import format_flags
from secdev.protocol.daemon_requests import ActivityRequest
from secdev.sandbox import daemon_client, mount_policy
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project, list_records


def move_project(
    old_path: Annotated[
        Path,
        typer.Argument(
            metavar="OLD_PATH", help="Where the project was; or its state directory's path."
        ),
    ],
    yes: YesOption = False,
) -> int:
    """Attach the state of a moved project to the current directory.

    A rename within a file system is detected without this. Use it after a move to another file
    system, or a restore from a backup.

    Example: secdev move /old/disk/study
    """
    current = Project.from_cwd()
    mount_policy.check_project(current)
    previous = _find_previous_project(old_path, current)
    if previous == current:
        console.print_notice(f"{current.root} has its state already.")
        return 0
    question = f"{previous.root} still exists, and would start afresh. Take its state?"
    if not (previous.is_displaced or yes or console.ask_confirmation(question, flag="--yes")):
        return 1
    has_own_state = current.is_registered
    if not previous.is_displaced:
        _stop_idle_sandbox(previous)
    if has_own_state:
        _stop_idle_sandbox(current)
    relocation.move_state(previous, current.root, is_verified=False)
    flags = format_flags(Options.load(Project.from_state(previous.state)))
    console.print_notice(
        f"{current.root} now has the state of {previous.root}. Its flags: {flags or 'none'}"
    )
    if has_own_state:
        state = shlex.quote(str(current.state))
        console.print_notice(
            f"The state that this directory had is kept. To return to it: secdev move {state}\n"
            f"To delete it: secdev clean --forget {state}"
        )
    return 0


def _find_previous_project(old_path: Path, current: Project) -> Project:
    """`old_path` may have become a link to the new directory, so it is also tried unresolved.

    Only its own path selects detached state, so that a repeated command does not undo the first.
    """
    spellings = (old_path.parent.resolve() / old_path.name, old_path.resolve())
    projects = [
        Project(record.root, state)
        for state, record in list_records()
        if state in spellings or (record.root in spellings and not record.is_detached)
    ]
    candidates = [project for project in projects if project.is_displaced] or projects
    if len(candidates) > 1:
        raise SecdevError(
            f"Several projects were at {old_path}.",
            "Give the state directory of one: " + ", ".join(str(item.state) for item in candidates),
        )
    if not candidates:
        hint = "`secdev ls --all` lists the projects."
        if current.is_registered:
            hint = f"{current.root} has state; a detected move needs no command. {hint}"
        raise SecdevError(f"No project is recorded at {old_path}.", hint)
    return candidates[0]


def _stop_idle_sandbox(project: Project) -> None:
    with daemon_client.hold_start_lock(project):
        if daemon_client.check_running_locked(project):
            if busy_reason := daemon_client.send_request(project, ActivityRequest())["busy"]:
                raise SecdevError(
                    f"The sandbox of {project.root} is busy ({busy_reason}).",
                    "Run `secdev stop` there first.",
                )
            daemon_client.stop_sandbox(project, "It was stopped by `secdev move`.")

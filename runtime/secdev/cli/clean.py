"""`secdev clean`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from secdev.cli.common_options import YesOption
from secdev.cli.stop import DirectoryArgument
from secdev.common import console, safe_path
from secdev.common.errors import SecdevError
from secdev.engine.selection import find_engine
from secdev.images import store
from secdev.images.manifest import load_images
from secdev.launcher.extensions import load_all_extensions
from secdev.launcher.move_detection import follow_move, follow_renames
from secdev.sandbox import daemon_client
from secdev.sandbox.project import Project


def clean(
    directory: DirectoryArgument = None,
    home: Annotated[
        bool, typer.Option("--home", help="Delete the sandbox's home: packages and transcripts.")
    ] = False,
    forget: Annotated[
        bool, typer.Option("--forget", help="Delete all that the host keeps about the project.")
    ] = False,
    delete_images: Annotated[
        bool, typer.Option("--images", help="Delete outdated images.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="With --forget: even work that exists nowhere else.")
    ] = False,
    yes: YesOption = False,
) -> None:
    """Remove the leftover state of crashed sandboxes. Project files are never touched.

    Example: secdev clean --images
    """
    if directory:
        follow_move(directory)
    follow_renames()
    for project in Project.list_all():
        try:
            if project.run_directory.exists() and not daemon_client.check_running(project):
                console.print_notice(f"Cleared what the last sandbox of {project.root} left.")
        except SecdevError as error:  # the others must still be cleaned
            console.print_notice(f"{project.root}: {error}")
            continue
        if project.is_displaced and not forget:
            # Another directory at the project's path would be mistaken for it.
            argument = shlex.quote(
                str(project.state) if project.root.exists() else project.reference
            )
            console.print_notice(
                f"{project.root} is gone. If it was moved, run `secdev move {argument}` in its "
                f"new directory. To free its state: secdev clean --forget {argument}"
            )
    if home or forget:
        _delete_state(Project.find_registered(directory), forget=forget, force=force, yes=yes)
    if delete_images:
        engine = find_engine()
        for reference in store.list_stale_images(engine):
            removed = engine.images.remove_tag(reference)
            console.print_notice(
                f"Deleted {reference}." if removed else f"Kept {reference}: it is in use."
            )
        store.prune_superseded_images(engine)
    elif not (home or forget):
        console.print_notice(
            "No crash has left anything else. --images, --home and --forget free more space."
        )


def _delete_state(project: Project, *, forget: bool, force: bool, yes: bool) -> None:
    with daemon_client.hold_start_lock(project):
        if daemon_client.check_running_locked(project):
            raise SecdevError(
                f"The sandbox of {project.root} is running.", "Run `secdev stop` first."
            )
        if forget and not force:
            for extension in load_all_extensions(project, load_images().values()):
                if unsaved_state := extension.describe_unsaved_state():
                    raise SecdevError(
                        unsaved_state, "Resolve that first, or add --force to lose it."
                    )
        description = (
            "the home, flags, plan versions and snapshots" if forget else "the sandbox's home"
        )
        if yes or console.ask_confirmation(
            f"Delete {description} of {project.root}?", flag="--yes"
        ):
            for path in [project.state] if forget else _list_disposable_paths(project.home):
                safe_path.remove_tree(path)
            safe_path.remove_tree(project.virtual_environments)
            console.print_notice(f"Deleted {description} of {project.root}.")


def _list_disposable_paths(home: Path) -> list[Path]:
    """All but the job index, without which a later job could receive an outdated input."""
    index = home / ".secdev/jobs"
    if not index.is_dir() or index.resolve() != index:
        return [home]
    paths = (*home.iterdir(), *index.parent.iterdir())
    return [path for path in paths if not index.is_relative_to(path)]

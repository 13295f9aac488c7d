"""`secdev snapshot`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from secdev.cli.common_options import JsonOption, YesOption
from secdev.common import console
from secdev.common.errors import SecdevError
from secdev.common.text import escape_line, format_count
from secdev.common.units import format_size
from secdev.features.snapshots import listing, losses, restore_plan, retention, scope, session
from secdev.features.snapshots.history import History
from secdev.features.snapshots.summary import Summary
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project

_DEFAULT_ROW_COUNT = 40

SnapshotArgument = Annotated[
    str | None, typer.Argument(metavar="[ID]", show_default=False, help="A snapshot, or a time.")
]


def resolve_key(project: Project, path: str) -> bytes:
    """Follow the symlinks that lead to the project, but none in it, which may be the agent's."""
    absolute_path = Path(os.path.abspath(path))
    for ancestor in (*reversed(absolute_path.parents), absolute_path):
        if ancestor.resolve() == project.root:
            return scope.convert_to_key(project, project.root / absolute_path.relative_to(ancestor))
    return scope.convert_to_key(project, absolute_path)


def list_snapshots(
    path: Annotated[
        str | None,
        typer.Argument(metavar="[PATH]", show_default=False, help="Only those that changed this."),
    ] = None,
    show_all: Annotated[
        bool, typer.Option("--all", help=f"Not only the last {_DEFAULT_ROW_COUNT}.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """List the snapshots, with the number of files that each added, changed and deleted.

    Example: secdev snapshot list data/scan.h5
    """
    project = Project.find_registered()
    with session.open_history(project) as history:
        if path:
            restore_plan.check_known(history, key := resolve_key(project, path))
            snapshots = listing.list_snapshots_of_path(history, key)
        else:
            snapshots = history.list_snapshots()
    if as_json:
        console.print_json([snapshot._asdict() for snapshot in snapshots])
        return
    shown_snapshots = snapshots if show_all else snapshots[-_DEFAULT_ROW_COUNT:]
    console.print_table(
        ["ID", "TIME", "ADDED", "CHANGED", "DELETED", "TAKEN AT"],
        [
            [str(row.id), listing.format_time(row.time), *map(str, row[3:]), row.reason]
            for row in shown_snapshots
        ],
    )
    omitted = f" --all lists {len(snapshots) - len(shown_snapshots):,} more." * (
        snapshots != shown_snapshots
    )
    console.print_notice(f"{Summary.load(project).format_usage(project)}.{omitted}")


def create_snapshot(as_json: JsonOption = False) -> None:
    """Take a snapshot now.

    Example: secdev snapshot create
    """
    project = Project.find_registered()
    with session.open_history(project) as history:
        is_new = bool(session.capture_present(history, "request"))
        latest = _get_latest_id(history)
    if as_json:
        console.print_json({"id": latest, "new": is_new})
    else:
        console.print_result(
            f"Took snapshot {latest}."
            if is_new
            else f"Nothing has changed since snapshot {latest}."
        )
    for line in Summary.load(project).format_unprotected():
        console.print_notice(line)


def _get_latest_id(history: History) -> int:
    return max((snapshot.id for snapshot in history.list_snapshots()), default=0)


def diff_snapshots(
    old: SnapshotArgument = None, new: SnapshotArgument = None, as_json: JsonOption = False
) -> None:
    """List the files that differ between two snapshots.

    With one ID, compare that snapshot with the present. With none, show the latest change.

    Example: secdev snapshot diff 2h
    """
    with session.open_history(Project.find_registered()) as history:
        if not new:
            session.capture_present(history, "request")
        ids = [0, 0, *(snapshot.id for snapshot in history.list_snapshots())]
        old_id = listing.find_snapshot(history, old).id if old else ids[-2]
        new_id = listing.find_snapshot(history, new).id if new else ids[-1]
        changes = list(listing.compare_snapshots(history, old_id, new_id))
    if as_json:
        rows = [
            {
                "path": scope.format_key(change.key),
                "change": change.kind,
                "old_size": change.old and change.old.size,
                "new_size": change.new and change.new.size,
            }
            for change in changes
        ]
        console.print_json({"old": old_id, "new": new_id, "changes": rows})
        return
    for change in changes:
        sizes = " -> ".join(format_size(version.size) for version in change[1:] if version)
        console.print_result(
            f"{change.kind:<8} {escape_line(scope.format_key(change.key))} ({sizes})"
        )
    console.print_notice(
        f"From snapshot {old_id} to {new_id}: {format_count(len(changes), 'file')}."
    )


def exclude_paths(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", show_default=False, help="May have wildcards.")
    ],
    remove: Annotated[bool, typer.Option("--remove", help="Cover these paths again.")] = False,
) -> None:
    """Leave paths out of future snapshots. They are then writable inside, and unprotected.

    Example: secdev snapshot exclude scratch 'data/*.tmp'
    """
    project = Project.find_registered()
    keys, patterns = (
        {resolve_key(project, path) for path in paths},
        set(scope.load_exclusions(project)),
    )
    covered_scope = scope.Scope(project, Options.load(project))
    for key in keys - patterns:
        if not covered_scope.find_root(key):
            raise SecdevError(f"{scope.format_key(key)} is not in the project or a writable mount.")
    if remove and (unknown_keys := keys - patterns):
        raise SecdevError(
            f"{scope.format_key(min(unknown_keys))} is not excluded.",
            "`secdev status` lists what is.",
        )
    with session.open_history(project) as history:
        scope.save_exclusions(project, patterns - keys if remove else patterns | keys)
        session.capture_present(history, "request")
    verb = "cover" if remove else "leave out"
    console.print_notice(f"Snapshots now {verb} {escape_line(', '.join(paths))}.")
    if project.run_directory.exists() and not remove:
        console.print_notice("What is read-only inside stays so until the next start: secdev stop")


def forget_paths(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", show_default=False)],
    yes: YesOption = False,
) -> None:
    """Delete the earlier versions of paths from every snapshot. This cannot be undone.

    Example: secdev snapshot forget data/checkpoints
    """
    project = Project.find_registered()
    covered_scope = scope.Scope(project, Options.load(project))
    question = f"Delete all earlier versions and deleted files of {', '.join(paths)} for good?"
    if not (yes or console.ask_confirmation(question, flag="--yes")):
        return
    with session.open_history(project) as history:
        session.capture_present(history, "request")
        keys, used_bytes = (
            [resolve_key(project, path) for path in paths],
            history.content.count_disk_bytes(),
        )
        for key in keys:
            restore_plan.check_known(history, key)
        for key in keys:
            retention.forget_versions(history, key, is_covered=bool(covered_scope.find_root(key)))
        freed_bytes = max(0, used_bytes - history.content.count_disk_bytes())
        session.capture_present(history, "request")  # of what fits now
        losses.publish_summary(history)
    console.print_notice(f"Freed {format_size(freed_bytes)}.")


def dismiss_losses() -> None:
    """Stop reporting the deleted and overwritten files. They can still be restored by name.

    Example: secdev snapshot dismiss
    """
    with session.open_history(Project.find_registered()) as history:
        count = losses.dismiss_losses(history)
        losses.publish_summary(history)
    console.print_notice(f"Dismissed the reports on {format_count(count, 'file')}.")

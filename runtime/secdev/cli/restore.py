"""`secdev restore`."""

import os
import shlex
import stat
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from secdev.cli.common_options import YesOption
from secdev.cli.snapshot import resolve_key
from secdev.common import console
from secdev.common.content.tree_writer import RestoreStep, apply_steps
from secdev.common.errors import SecdevError, StoredDataError
from secdev.common.text import escape_line, format_count
from secdev.features.snapshots import listing, restore_plan, session
from secdev.features.snapshots.history import Author, History
from secdev.features.snapshots.restore_plan import PlannedChange
from secdev.features.snapshots.restore_policy import RestorePolicy
from secdev.features.snapshots.scope import Scope, convert_to_key, convert_to_path, format_key
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project

_MAX_PREVIEW_LINES = 40


def restore(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH...]",
            show_default=False,
            help="By default, the project and its writable mounts.",
        ),
    ] = None,
    at: Annotated[
        str | None,
        typer.Option(
            "--at", metavar="TIME|ID", help="As it was then: 12, 2h, 14:30 or 2027-03-14T09:30."
        ),
    ] = None,
    lost: Annotated[
        bool,
        typer.Option(
            "--lost", help="The deleted and overwritten files that `secdev status` reports."
        ),
    ] = False,
    to: Annotated[
        str | None,
        typer.Option(
            "--to", metavar="DIRECTORY", help="Write there, and leave the project as it is."
        ),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Also replace files that no snapshot holds.")
    ] = False,
    yes: YesOption = False,
) -> int:
    """Bring back deleted or overwritten files from the snapshots.

    Without --at, each path gets its latest version that differs from the present one. The
    present is saved first, so a restore can be undone.

    Example: secdev restore data/raw --at 2h
    """
    if at and lost:
        raise SecdevError(
            "--at and --lost each choose the versions.", "Give one of them.", exit_status=2
        )
    project = Project.find_registered()
    scope = Scope(project, Options.load(project))
    keys = [resolve_key(project, path) for path in paths or ()] or scope.root_keys
    with session.open_history(project) as history:
        at_id = listing.find_snapshot(history, at).id if at else None
        session.capture_present(history, "restore")
        undo_id = history.list_snapshots()[-1].id
        selection = restore_plan.select_versions(history, keys, at_id, only_lost=lost)
        if to is None:
            changes = restore_plan.plan_changes(history, selection, scope.root_keys)
        else:
            changes = restore_plan.plan_copy(history, selection, keys if not (at or lost) else ())
    if not changes:
        cause = "No loss is reported" if lost else "No earlier version differs"
        cause = f"It is as in snapshot {at_id}" if at_id else cause
        console.print_notice(f"There is nothing to restore. {cause}.")
    counts, has_failed = [], False
    while changes:
        steps, errors = _locate_changes(project, scope, changes, to)
        if to is None:
            _print_preview(steps)
        _print_errors(errors)
        if not steps or not (
            yes or to is not None or console.ask_confirmation("Restore?", flag="--yes")
        ):
            has_failed |= bool(steps or errors)
            break
        with session.open_history(project) as history:
            write_errors = apply_steps(steps, partial(_write_content, history), force=force)
            opened_keys = _capture_result(history, changes) if to is None else set()
            # What changed in a directory that was unreadable shows only now.
            selection = restore_plan.select_below(history, opened_keys, at_id, only_lost=lost)
            changes = restore_plan.plan_changes(history, selection, scope.root_keys)
        _print_errors(write_errors)
        counts.append(sum(_is_leaf(step) and step.full_path not in write_errors for step in steps))
        has_failed |= bool(errors or write_errors)
    if counts:
        undo_paths = (f"./{path}" if path.startswith("-") else path for path in paths or ())
        undo_command = shlex.join(["secdev", "restore", "--at", str(undo_id), *undo_paths])
        undo_hint = f" To undo it: {undo_command}" if to is None else ""
        console.print_notice(f"Restored {format_count(sum(counts), 'file')}.{undo_hint}")
    return int(has_failed)


def _capture_result(history: History, changes: list[PlannedChange]) -> set[bytes]:
    """Return the keys of `changes` that the snapshots could not cover before, and now do."""
    unprotected_keys = restore_plan.list_unprotected_keys(history)
    digests = {change.key: change.version and change.version.digest for change in changes}
    session.capture_present(history, "restored", restored_digests=digests)
    return digests.keys() & unprotected_keys - restore_plan.list_unprotected_keys(history)


def _is_leaf(step: RestoreStep) -> bool:
    return not stat.S_ISDIR(step.mode or 0)


def _write_content(history: History, step: RestoreStep, descriptor: int) -> None:
    if not (content := history.content.find_content(step.digest)):
        raise StoredDataError(restore_plan.DROPPED_MESSAGE)
    content.write_to(descriptor)


def _locate_changes(
    project: Project, scope: Scope, changes: list[PlannedChange], to: str | None
) -> tuple[list[RestoreStep], dict[str, str]]:
    """The steps, and by path why the other changes cannot be made."""
    policy, steps, errors = RestorePolicy(project), [], {}
    target = convert_to_path(project, resolve_key(project, to)) if to is not None else None
    deleted_paths = {
        convert_to_path(project, change.key) for change in changes if not change.version
    }
    for change in changes:
        path = convert_to_path(project, change.key)
        if target:
            path = target / format_key(change.key).lstrip("/")
        key = convert_to_key(project, path) if target else change.key
        is_users = bool(change.version and change.version.author == Author.USER)
        if change.is_dropped:
            errors[str(path)] = restore_plan.DROPPED_MESSAGE
        elif reason := policy.find_rejection_reason(path, deleted_paths, is_users=is_users):
            errors[str(path)] = f"{reason}. --to restores it outside the project"
        elif scope.find_root(key):
            steps.append(change.to_step(*scope.split_path(key)))
        elif not target:
            errors[str(path)] = "It is no longer mounted. --to restores it elsewhere"
        elif path != target:
            root = next(directory for directory in (target, *target.parents) if directory.is_dir())
            steps.append(change.to_step(root, str(path.relative_to(root))))
    return steps, errors


def _print_preview(steps: list[RestoreStep]) -> None:
    counts = Counter[str]()
    for step in steps:
        action = (
            "delete"
            if step.mode is None
            else "create"
            if step.expected_fingerprint is None
            else "replace"
        )
        counts[action] += 1
        if counts[action] <= _MAX_PREVIEW_LINES:
            suffix = "" if _is_leaf(step) else "/"
            console.print_result(f"{action:<8} {_format_path(step.full_path)}{suffix}")
    for action, count in counts.items():
        if count > _MAX_PREVIEW_LINES:
            console.print_result(f"{action:<8} {count - _MAX_PREVIEW_LINES:,} more")


def _format_path(path: str) -> str:
    with suppress(FileNotFoundError):  # the restore may have deleted the working directory
        if not (relative_path := os.path.relpath(path)).startswith("../"):
            return escape_line(relative_path)
    return escape_line(path)


def _print_errors(errors: dict[str, str]) -> None:
    # A directory stands for the paths in it that have the same error.
    errors = {
        path: reason
        for path, reason in errors.items()
        if errors.get(os.path.dirname(path)) != reason
    }
    for path, reason in list(errors.items())[:_MAX_PREVIEW_LINES]:
        console.print_notice(f"Not restored: {_format_path(path)}. {reason.rstrip('.')}.")
    if len(errors) > _MAX_PREVIEW_LINES:
        console.print_notice(f"Not restored: {len(errors) - _MAX_PREVIEW_LINES:,} more.")

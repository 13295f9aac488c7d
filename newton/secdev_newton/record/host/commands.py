"""`secdev record`. The commands use the store directly, so they need no running sandbox."""

import textwrap
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from secdev.common import console
from secdev.common.errors import SecdevError
from secdev.common.text import format_count
from secdev.sandbox import daemon_client
from secdev.sandbox.project import Project
from secdev_newton.record import blocks, files
from secdev_newton.record.host import reports, sessions
from secdev_newton.record.host.reconciler import Reconciler
from secdev_newton.record.host.requests import SyncRequest
from secdev_newton.record.host.store import Store, open_store
from secdev_newton.record.restoration import KeptBlock

EntryId = Annotated[str, typer.Argument(metavar="ID", help="From `secdev record list --all`.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _synchronize_record(project: Project) -> Reconciler:
    """Process pending changes first; only the daemon knows whose they are while it runs."""
    if is_running := daemon_client.check_running(project):
        try:
            notice = daemon_client.send_request(project, SyncRequest(), timeout=600)["notice"]
        except SecdevError as error:
            notice = f"The running sandbox does not protect the record: {error.message}"
        if notice:
            raise SecdevError(notice, "Try again then, or stop the sandbox: secdev stop")
    is_agents = is_running or sessions.has_unverified_session(project)
    reconciler = Reconciler(project, lambda _: is_agents)
    if not is_running:
        reconciler.synchronize_record()
    return reconciler


@contextmanager
def _change_block(entry_id: str) -> Iterator[tuple[Store, str, KeptBlock]]:
    """Yield the store, the file's name and the block. The file follows the store afterwards."""
    reconciler = _synchronize_record(Project.find_registered())
    with reconciler.lock_record() as store:
        condition = (
            "file_name = ? AND state != 'superseded'"
            " AND block_number IN (SELECT block_number FROM versions WHERE id = ?)"
        )
        matches = [
            (name, kept_block)
            for name in (files.LOG, files.PROBLEMS)
            for kept_block in store.list_blocks(condition, name, entry_id)
        ]
        if not matches:
            raise SecdevError(
                f"No closed entry or dead end has the id {entry_id}.",
                "See `secdev record list --all`.",
            )
        if len(matches) > 1:
            raise SecdevError(
                f"{len(matches)} entries have the id {entry_id}.",
                "Give each an Id field of its own, while no agent runs.",
            )
        file_name, kept_block = matches[0]
        yield store, file_name, kept_block
        store.mark_reviewed(kept_block.number)
        store.database.commit()
        reconciler.enforce_store(store, file_name)


def _print_outcome(entry_id: str, action: str, message: str, as_json: bool) -> None:
    if as_json:
        console.print_json({"id": entry_id, "action": action, "message": message})
    else:
        console.print_notice(message)


def _list_entries(store: Store) -> Iterator[dict[str, Any]]:
    redacted_numbers = store.list_redacted_numbers()
    for name in (files.LOG, files.PROBLEMS):
        block_type = blocks.Block if name == files.LOG else blocks.DeadEndBlock
        for state, label in (("current", "kept"), ("absent", "removed")):
            for kept in store.list_blocks("file_name = ? AND state = ?", name, state):
                yield {
                    "id": kept.id,
                    "file": name,
                    "time": kept.time,
                    "state": "redacted" if kept.number in redacted_numbers else label,
                    "title": block_type(kept.text).title,
                    "text": kept.text,
                }


def list_record(
    show_all: Annotated[
        bool, typer.Option("--all", "-a", help="List every kept entry and dead end too.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show the alterations of the record that were undone, with the altered texts.

    Example: secdev record list --all
    """
    project = Project.find_registered()
    _synchronize_record(project)
    with open_store(project) as store:
        alterations = store.list_alterations(
            "kind != 'removed'" if show_all else reports.UNREVIEWED
        )
        entries = list(_list_entries(store)) if show_all else []
        problems = reports.list_problems(store)
    if as_json:
        items = [
            {"id": item.id, "file": item.file_name, "kind": item.kind}
            | {"time": item.time, "text": item.text}
            for item in alterations
        ]
        console.print_json(
            {"alterations": items, "problems": problems}
            | ({"entries": entries} if show_all else {})
        )
        return
    if entries:
        columns = ("id", "file", "time", "state", "title")
        rows = [[entry[column] for column in columns] for entry in entries]
        console.print_table([column.upper() for column in columns], rows)
    for alteration in alterations:
        time_text = time.strftime("%Y-%m-%d %H:%M", time.localtime(alteration.time))
        console.print_result(f"{time_text}  {reports.describe_alteration(alteration)}")
        if alteration.block_number and alteration.text:
            console.print_result(textwrap.indent(alteration.text.rstrip(), "    "))
    for problem in problems:
        console.print_notice(problem)
    if alterations and not show_all:
        console.print_notice("Take an edit: secdev record accept ID. Else: secdev record dismiss")
    elif not alterations:
        console.print_notice("No alteration awaits your review.")


def accept(entry_id: EntryId, as_json: AsJson = False) -> None:
    """Take the latest undone edit of an entry or dead end as your own.

    Example: secdev record accept 3fa9c1d2
    """
    with _change_block(entry_id) as (store, file_name, kept_block):
        alterations = store.list_alterations(
            "block_number = ? AND kind = 'edited' AND text != x''", kept_block.number
        )
        if not alterations:
            raise SecdevError(f"{entry_id} has no undone edit.", "See `secdev record list`.")
        block = blocks.parse_block(file_name, alterations[-1].text)
        if not (block and block.get_storable_text()):
            raise SecdevError(
                f"The edited text of {entry_id} is not a well-formed closed entry.",
                f"Edit {file_name} while no agent runs.",
            )
        store.add_version(file_name, kept_block, block, "user")
    _print_outcome(entry_id, "accepted", f"{file_name} has the edit of {entry_id}.", as_json)


def dismiss(as_json: AsJson = False) -> None:
    """Stop reporting the alterations that were undone. Their texts stay in the store.

    Example: secdev record dismiss
    """
    project = Project.find_registered()
    with open_store(project) as store:
        query = f"UPDATE alterations SET is_reviewed = 1 WHERE {reports.UNREVIEWED}"
        count = store.database.execute(query).rowcount
        reports.publish_report(project, store)
    if as_json:
        console.print_json({"dismissed_count": count})
    else:
        console.print_notice(f"Dismissed {format_count(count, 'alteration')}.")


def restore(entry_id: EntryId, as_json: AsJson = False) -> None:
    """Put back an entry that you removed, by an edit or with git.

    Example: secdev record restore 3fa9c1d2
    """
    with _change_block(entry_id) as (store, file_name, kept_block):
        store.set_absent(kept_block.number, False)
    _print_outcome(entry_id, "restored", f"{file_name} has {entry_id}.", as_json)


def redact(
    entry_id: EntryId,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase an entry or dead end from its file and from the store. A marker stays.

    Example: secdev record redact 3fa9c1d2
    """
    if not (yes or console.ask_confirmation(f"Erase the text of {entry_id}?", flag="--yes")):
        raise typer.Exit(1)
    with _change_block(entry_id) as (store, file_name, kept_block):
        date = time.strftime("%Y-%m-%d", time.gmtime())
        text = blocks.build_redaction_marker(file_name, kept_block.id, kept_block.time, date)
        marker = blocks.parse_block(file_name, text)
        assert marker
        store.add_version(file_name, kept_block, marker, "redaction")
        store.erase_old_texts(kept_block.number)
    message = (
        f"Redacted {entry_id} in {file_name}. Git's history, snapshots and a run's output may "
        f"still hold its text. For snapshots: secdev snapshot forget {file_name}"
    )
    _print_outcome(entry_id, "redacted", message, as_json)

"""What the user and the audit are told about the store."""

from collections.abc import Sequence
from contextlib import suppress

from secdev.common.storage import save_record
from secdev.common.text import escape_line
from secdev.common.units import format_size
from secdev.sandbox.project import Project
from secdev_newton.record import files, protection
from secdev_newton.record.host import store as store_module
from secdev_newton.record.host.store import Alteration, Store

UNREVIEWED = "NOT is_reviewed AND kind != 'removed'"
_MAX_NOTICE_COUNT = 5
_MAX_PUBLISHED_COUNT = 100
_DESCRIPTIONS = {
    "edited": "was altered",
    "reopened": "was reopened",
    "hidden": "was hidden in a comment or code fence",
    "removed": "was removed",
}


def describe_alteration(alteration: Alteration) -> str:
    """Return one sentence. The id is the only part that the agent controls."""
    entry_id = escape_line(alteration.id[:40])
    if alteration.kind == "deleted":
        return f"{alteration.file_name} was deleted, and is restored."
    if alteration.kind == "replaced":
        return f"{alteration.file_name} was unreadable, and is restored; see {entry_id}."
    noun = "Closed entry" if alteration.file_name == files.LOG else "Dead end"
    description = _DESCRIPTIONS[alteration.kind]
    return f"{noun} {entry_id} {description}, and is restored."


def format_notices(alterations: Sequence[Alteration]) -> list[str]:
    lines = [describe_alteration(alteration) for alteration in alterations[-_MAX_NOTICE_COUNT:]]
    if len(alterations) > len(lines):
        lines.append(f"The record had {len(alterations) - len(lines):,} more such alterations.")
    return [*lines, "To review: secdev record list"] if lines else []


def list_problems(store: Store) -> list[str]:
    """Return the reasons why a part of the record is not protected."""
    problems = [
        f"{name} is not a plain text file, so its entries are not restored."
        for name in (files.LOG, files.PROBLEMS)
        if store.get_property(f"{name} skipped")
    ]
    if store.get_property("versions overflow"):
        problems.append(
            f"The record's store is full ({store_module.MAX_VERSION_COUNT:,} entries or "
            f"{format_size(store_module.MAX_KEPT_BYTES)}), so new entries are not protected."
        )
    if store.get_property("alterations overflow"):
        problems.append(
            f"The record had over {store_module.MAX_ALTERATION_COUNT:,} alterations or "
            f"{format_size(store_module.MAX_ALTERED_BYTES)} of altered text. Further ones are "
            "undone, but not listed."
        )
    return problems


def publish_report(project: Project, store: Store) -> None:
    """Write the file that `research-audit` reads, if a sandbox exists."""
    latest = f"SELECT number FROM alterations WHERE {UNREVIEWED} ORDER BY number DESC LIMIT ?"
    alterations = [
        {"file": item.file_name, "id": item.id, "kind": item.kind}
        | {"message": describe_alteration(item)}
        for item in store.list_alterations(f"number IN ({latest})", _MAX_PUBLISHED_COUNT)
    ]
    rows = store.database.execute("SELECT DISTINCT id FROM versions WHERE state != 'current'")
    report = {
        "alterations": alterations,
        "problems": list_problems(store),
        "user_changed_ids": [row[0] for row in rows],
    }
    with suppress(FileNotFoundError):
        save_record(project.daemon_directory / protection.REPORT_FILE, report, sync=False)


def _format_block_count(count: int) -> str:
    return "1 closed entry or dead end" if count == 1 else f"{count:,} closed entries or dead ends"


def describe_removals(count: int) -> str:
    return f"Restored {_format_block_count(count)} that had disappeared from the record."


def describe_absent_blocks(count: int) -> str:
    return (
        f"Your own edit or git command took {_format_block_count(count)} out of the record. "
        "See: secdev record list --all"
    )

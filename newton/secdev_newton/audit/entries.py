"""Checks of LOG.md. Old logs are long, so an entry is parsed only when necessary."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from secdev.common.errors import SecdevError
from secdev_newton import git
from secdev_newton.audit_context import AuditContext, Finding
from secdev_newton.record import files, pointers, protection, runs
from secdev_newton.record.entry import Entry, compute_checksum
from secdev_newton.record.fields import clip_text
from secdev_newton.record.log import Log

_MALFORMED_HEADING = re.compile(r"\n#(?!#[ \t])#*[^\S\n]*\d{4}-\d\d-\d\d\s\d\d:\d\d\sUTC")
_RESTORE_HINT = "Restore it from `git log -p LOG.md`; if that is impossible, record the change with"


@lru_cache(maxsize=1)
def _partition_by_checksum(context: AuditContext) -> tuple[set[str], list[Entry]]:
    """Return the ids of the entries that match a stored checksum, and all other entries."""
    entry_ids = context.entry_ids_by_checksum  # read before the log, which writers update first
    intact_ids, other_entries = set(), []
    for entry in context.log.sections:
        entry_id = entry_ids.get(compute_checksum(entry.text)) or entry_ids.get(entry.checksum)
        if entry_id and entry_id not in intact_ids:
            intact_ids.add(entry_id)
        else:
            other_entries.append(entry)
    return intact_ids, other_entries


def _find_changes_since_commit(context: AuditContext, committed_content: bytes) -> set[str]:
    """Covers entries without a checksum, and checksums that were edited along with their entry."""
    try:
        text = files.decode_text(committed_content, files.LOG)
    except SecdevError:  # it was committed in a form that has no entries
        return set()
    if context.log.text.startswith(text):
        return set()
    current_texts = {entry.text for entry in context.log.sections}
    committed_entries = Log(text).sections
    missing_entries = [
        entry for entry in committed_entries if entry.text not in current_texts and entry.is_final
    ]
    committed_texts = {entry.text for entry in committed_entries}
    new_checksums = {
        entry.checksum
        for entry in context.log.sections
        if missing_entries and entry.text not in committed_texts
    }
    return {entry.id for entry in missing_entries if entry.checksum not in new_checksums}


def _list_daemon_findings(log: Log, report: dict[str, Any]) -> Iterator[Finding]:
    """Yield what the daemon has undone, until the user has reviewed it."""
    for message in report.get("problems", ()):
        yield Finding(files.LOG, 1, message, "Tell the user.", "warning")
    for alteration in report.get("alterations", ()):
        file_name, entry_id = alteration["file"], alteration["id"]
        entry = log.find(entry_id) if file_name == files.LOG else None
        location = (file_name, log.get_line_number(entry) if entry else 1)
        if entry and alteration["kind"] == "edited" and entry_id not in log.corrections:
            hint = (
                f"Closed entries never change. Write a new one with `research-log --corrects "
                f"{entry_id}`, or have the user review it: secdev record list"
            )
            yield Finding(*location, alteration["message"], hint)
        else:
            hint = "The user reviews it with: secdev record list"
            yield Finding(*location, alteration["message"], hint, "warning")


def check_checksums(context: AuditContext) -> Iterator[Finding]:
    report = protection.load_report(context.root)
    # Read before the log, or another agent's commit could contain entries that it lacks. Under
    # the daemon's protection the last commit is no reference: it may hold an undone alteration.
    arguments = ("cat-file", "blob", f"HEAD:./{files.LOG}")
    committed_content = b"" if report else git.run_git(context.root, *arguments, accept=(0, 128))
    intact_ids, other_entries = _partition_by_checksum(context)
    yield from _list_daemon_findings(context.log, report)
    log, entries_by_id = context.log, {entry.id: entry for entry in other_entries}
    changed_ids = set(context.entry_ids_by_checksum.values()) - intact_ids
    changed_ids |= _find_changes_since_commit(context, committed_content)
    for entry_id in sorted(changed_ids.difference(report.get("user_changed_ids", ()))):
        entry = entries_by_id.get(entry_id) or (
            log.find(entry_id) if entry_id in intact_ids else None
        )
        change = "was altered" if entry else "is gone, or has a new heading"
        line = log.get_line_number(entry) if entry else 1
        if correction_id := log.corrections.get(entry_id):
            message = f"Closed entry {entry_id} {change}, as entry {correction_id} records."
            yield Finding(files.LOG, line, message, "Restore it if you can.", "warning")
        else:
            hint = f"{_RESTORE_HINT} `research-log --corrects {entry_id}`."
            yield Finding(files.LOG, line, f"Closed entry {entry_id} {change}.", hint)


def check_format(context: AuditContext) -> Iterator[Finding]:
    intact_ids, other_entries = _partition_by_checksum(context)
    log, seen_ids = context.log, set(intact_ids)
    for entry in other_entries:
        name = repr(clip_text(entry.title, 50))
        location = (files.LOG, log.get_line_number(entry))
        if not entry.is_entry:
            hint = "Make it one, or make its heading `###`."
            yield Finding(*location, f"{name} is not an entry.", hint, "warning")
            continue
        for error in () if _MALFORMED_HEADING.search(entry.text) else entry.list_format_errors():
            hint = "Fix it by hand, following the entries that research-log writes."
            yield Finding(*location, f"Entry {name}: {error}.", hint)
        if entry.id in seen_ids:
            yield Finding(*location, f"Entry {entry.id} is there twice.", "Delete the copy.")
        seen_ids.add(entry.id)
        if entry.is_open and runs.is_run(entry) and not runs.is_alive(context.root, entry):
            message = f"Run {name} was interrupted before it could record its end."
            yield Finding(*location, message, "Run: research-status", "warning")
    for match in _MALFORMED_HEADING.finditer(log.text):
        line = files.get_line_number(log.text, match.end())
        yield Finding(files.LOG, line, "This entry is not read.", "Start its heading with `## `.")
    if (marker_offset := log.text.find("\n>>>>>>> ")) >= 0:
        line = files.get_line_number(log.text, marker_offset + 1)
        yield Finding(
            files.LOG, line, "A merge left conflict markers here.", "Keep both sides' entries."
        )


def check_pointers(context: AuditContext) -> Iterator[Finding]:
    log, resolver = context.log, context.path_resolver
    for entry in _prefilter_dangling_paths(context):
        for path, offset in resolver.find_dangling_paths(entry):
            if entry.id in log.corrections:
                break
            # An open entry may name a file that does not exist yet.
            is_error = not entry.is_open and pointers.is_unambiguous_path(path)
            yield Finding(
                files.LOG,
                log.get_line_number(entry, offset),
                f"{clip_text(path, 200)} does not exist.",
                "Restore it, or say what became of it in a new entry: research-log with "
                f"--moved OLD NEW, --removed PATH or --corrects {entry.id}.",
                "error" if is_error else "warning",
            )


def _prefilter_dangling_paths(context: AuditContext) -> Iterator[Entry]:
    """A fast filter that yields a superset of the entries with dangling paths."""
    is_resolved: dict[str, bool] = {}
    for entry in context.log.sections:
        # In a well-formed entry, paths after the Next field are not checked.
        for path, _ in pointers.find_paths(entry.text.partition("\n- **Author:** ")[0]):
            if path not in is_resolved:
                is_resolved[path] = context.path_resolver.exists_or_was_removed(path)
            if not is_resolved[path]:
                yield entry
                break

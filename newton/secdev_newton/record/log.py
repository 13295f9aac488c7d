"""LOG.md: finding entries, appending one, and changing one that is still open."""

import os
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate, islice
from pathlib import Path
from typing import Self

from secdev.common.errors import SecdevError
from secdev_newton.record import checksums, fields, files, long_log, protection
from secdev_newton.record.entry import REQUIRED_FIELDS, Claim, Entry, Step, render_steps

# Each write also checksums the entries closed by hand among this many latest entries.
_CHECKSUM_TAIL_LENGTH = 20


def get_author() -> str:
    return fields.flatten_text(os.environ.get("SECDEV_AGENT", "")) or "shell"


class Log:
    """An immutable snapshot of LOG.md."""

    def __init__(self, text: str) -> None:
        self.text = text

    @classmethod
    def read(cls, root: Path) -> Self:
        protection.synchronize_record(root)
        return cls(files.read_text(root / files.LOG))

    @classmethod
    def read_named(cls, root: Path, name: str) -> Self:
        """Return a log with at least the entries whose title or Id field is `name`."""
        if not long_log.is_long(root):
            return cls.read(root)
        protection.synchronize_record(root)
        return cls(long_log.read_sections(root, name))

    @cached_property
    def sections(self) -> list[Entry]:
        """Oldest first, with sections of free text: see `Entry.is_entry`."""
        starts = [match.start() + 1 for match in re.finditer(r"\n##[ \t]", self.text)]
        if self.text.startswith(("## ", "##\t")):
            starts.insert(0, 0)
        ends = [*starts[1:], len(self.text)]
        return [
            Entry(self.text[start:end], start) for start, end in zip(starts, ends, strict=False)
        ]

    def newest_first(self) -> Iterator[Entry]:
        """Yield the entries from the end, scanning only as far as the caller iterates."""
        end = len(self.text)
        while end:
            start = max(self.text.rfind(prefix, 0, end) for prefix in self._heading_prefixes) + 1
            entry = Entry(self.text[start:end], start)
            if entry.text.startswith(("## ", "##\t")) and entry.is_entry:
                yield entry
            end = start

    @cached_property
    def _heading_prefixes(self) -> list[str]:
        return ["\n## ", "\n##\t"] if "\t" in self.text and "\n##\t" in self.text else ["\n## "]

    @cached_property
    def open_entries(self) -> list[Entry]:
        return [entry for entry in self.sections if entry.is_open]

    def having(self, name: str) -> Iterator[Entry]:
        """Yield the entries that have the field `name`, newest first."""
        inner_colon, outer_colon, upper_name = name[1:] + ":", name[1:] + "**:", name.upper()
        for entry in reversed(self.sections):
            text = entry.text
            if (inner_colon in text or outer_colon in text or upper_name in text) and entry.values(
                name
            ):
                yield entry

    def find(self, entry_id: str) -> Entry | None:
        for entry in reversed(self.sections):
            if (entry_id in entry.text or "**Id:**" not in entry.text) and entry.id == entry_id:
                return entry
        return None

    @cached_property
    def corrections(self) -> dict[str, str]:
        """The id of the correcting entry, by the id of the corrected one."""
        return {
            corrected_id: entry.id
            for entry in self.having("Corrects")
            for corrected_id in entry.values("Corrects")
        }

    def get_line_number(self, entry: Entry, offset: int = 0) -> int:
        """Return the line number of `offset` in the text of `entry`."""
        offsets, lines = self._section_lines
        return lines[bisect_right(offsets, entry.offset) - 1] + entry.text.count("\n", 0, offset)

    @cached_property
    def _section_lines(self) -> tuple[list[int], list[int]]:
        offsets = [entry.offset for entry in self.sections]
        line_counts = (entry.text.count("\n") for entry in self.sections)
        return offsets, list(
            accumulate(line_counts, initial=files.get_line_number(self.text, offsets[0]))
        )


def generate_entry_id() -> str:
    return os.urandom(4).hex()


def compose(
    title: str,
    *,
    goal: str,
    method: str,
    steps: Iterable[Step] = (),
    outcome: str = "",
    next_step: str = "",
    claims: Iterable[Claim] = (),
    extra: Iterable[tuple[str, str]] = (),
    entry_id: str = "",
) -> Entry:
    """Build an entry by the current author, dated now. It is open if `outcome` is empty."""
    required_values = (
        goal,
        method,
        render_steps(steps),
        outcome,
        next_step or ("none" if outcome else ""),
    )
    entry_fields = [
        *zip(REQUIRED_FIELDS, required_values, strict=True),
        ("Author", get_author()),
        *extra,
        *(field for claim in claims for field in claim.to_fields()),
        ("Id", entry_id or generate_entry_id()),
    ]
    entry = Entry(f"## {fields.format_dated_title(title)}\n{fields.render_fields(entry_fields)}")
    _require_well_formed(entry)
    return entry


def append(root: Path, entry: Entry) -> Entry:
    """Append an entry from `compose`. Idempotent, so it can be repeated after a crash."""
    if long_log.is_long(root) and _append_in_place(root, entry):
        return entry
    changed_entries: list[Entry] = []
    with _edit_log(root, changed_entries) as buffer:
        existing_entry = Log(buffer.text).find(entry.id) if entry.id in buffer.text else None
        if existing_entry and existing_entry.title == entry.title:
            return existing_entry
        if existing_entry:
            entry = entry.with_value("Id", generate_entry_id())
        buffer.append(entry.text)
        changed_entries.append(entry)
    return entry


def _append_in_place(root: Path, entry: Entry) -> bool:
    """Return False, and write nothing, if the log may have the entry's id already."""
    protection.synchronize_record(root)
    with files.writing(root):
        if not long_log.is_long(root) or long_log.read_sections(root, entry.id):
            return False
        # First, so that the daemon can complete an append that a crash interrupts.
        protection.keep_blocks(root, files.LOG, [] if entry.is_open else [entry.text])
        tail = Log(long_log.append_text(root, entry.text))
        checksums.add_checksums(root, islice(tail.newest_first(), _CHECKSUM_TAIL_LENGTH))
    return True


class EntryClosedError(SecdevError):
    """The entry is closed, or does not exist."""


def amend(root: Path, entry_id: str, change: Callable[[Entry], Entry]) -> Entry:
    """Replace an open entry by `change(entry)`. Giving it an outcome closes it."""
    changed_entries: list[Entry] = []
    with _edit_log(root, changed_entries) as buffer:
        old_entry = Log(buffer.text).find(entry_id)
        if not old_entry:
            raise EntryClosedError(
                f"{files.LOG} has no entry {entry_id}.", "See `research-status`."
            )
        if not old_entry.is_open:
            raise EntryClosedError(
                f"Entry {entry_id} is closed, and closed entries never change.",
                f"Write a new one with `--corrects {entry_id}`.",
            )
        new_entry = change(old_entry)
        if not new_entry.is_open:
            new_entry = new_entry if new_entry.get("Next") else new_entry.with_value("Next", "none")
            _require_well_formed(new_entry)
        changed_entries.append(new_entry)
        buffer.text = (
            buffer.text[: old_entry.offset]
            + new_entry.text
            + buffer.text[old_entry.offset + len(old_entry.text) :]
        )
    return new_entry


def close_once(root: Path, opening_entry: Entry, close: Callable[[Entry], Entry]) -> Entry:
    """Leave one closed entry with the id of `opening_entry` and no open one, and return it.

    An entry that is closed already stays. Otherwise `close` is applied to the open entry, or to
    `opening_entry` if the log has lost it.
    """
    changed_entries: list[Entry] = []
    with _edit_log(root, changed_entries) as buffer:
        entry_id = opening_entry.id
        copies = [e for e in Log(buffer.text).sections if entry_id in e.text and e.id == entry_id]
        if not copies and (handwritten_entry := Log(buffer.text).find(entry_id)):
            copies = [handwritten_entry]
        closed_entry = next((entry for entry in copies if not entry.is_open), None)
        for entry in reversed([entry for entry in copies if entry.is_open]):
            replacement = "" if closed_entry else (closed_entry := close(entry)).text
            end = entry.offset + len(entry.text)
            buffer.text = buffer.text[: entry.offset] + replacement + buffer.text[end:]
        if not closed_entry:
            closed_entry = close(opening_entry)
            buffer.append(closed_entry.text)
        changed_entries.append(closed_entry)
    return closed_entry


def _require_well_formed(entry: Entry) -> None:
    if errors := entry.list_format_errors():
        raise SecdevError(
            f"The entry is not well formed: {'; '.join(errors)}.", "Correct that and try again."
        )


@contextmanager
def _edit_log(root: Path, changed_entries: list[Entry]) -> Iterator[files.TextBuffer]:
    """The log is written before the checksums, so a crash between them loses no entry."""
    protection.synchronize_record(root)
    files.require_file(root, files.LOG)
    with files.writing(root):
        with files.editing(root, files.LOG) as buffer:
            yield buffer
        checksums.add_checksums(
            root,
            [*changed_entries, *islice(Log(buffer.text).newest_first(), _CHECKSUM_TAIL_LENGTH)],
        )
    closed_texts = (entry.text for entry in changed_entries if not entry.is_open)
    protection.keep_blocks(root, files.LOG, closed_texts)

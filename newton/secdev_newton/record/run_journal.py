"""A copy of each run's entry and result in the sandbox's home, where git does not reach it.

`pending/ID` exists until the run is closed in LOG.md. `finished` then keeps its result, in case
git brings the open entry back. Both hold JSON lines; a torn line is skipped.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from secdev.common.storage import create_directory, write_atomically
from secdev_newton.record import files
from secdev_newton.record.entry import Entry, compute_checksum

_VERSION = 1
# Written in advance and later overwritten, so that storing a result needs no free disk space.
_RESULT_PADDING = b" " * 32 * 1024


class RunResult(NamedTuple):
    outcome: str
    exit_status: int | None = None  # None if it is unknown
    details: Sequence[tuple[str, str]] = ()  # further fields of the entry


def _get_directory(root: Path) -> Path:
    return Path.home() / ".secdev" / "runs" / compute_checksum(str(root))


class RunJournal:
    def __init__(self, root: Path, entry_id: str) -> None:
        self._entry_id = entry_id
        # An id that was edited by hand may contain a slash.
        self.path = _get_directory(root) / "pending" / entry_id.replace("/", "%2F")
        self._archive_path = _get_directory(root) / "finished"
        self._write_offset = 0

    @staticmethod
    def list_pending_ids(root: Path) -> list[str]:
        return sorted(path.name for path in (_get_directory(root) / "pending").glob("[!.]*"))

    def _encode_line(self, **content: object) -> bytes:
        record = {"version": _VERSION, "id": self._entry_id, **content}
        return f"\n{json.dumps(record)}\n".encode()

    def _read_records(self, path: Path) -> Iterator[dict[str, Any]]:
        encoded_id = json.dumps(self._entry_id).encode()
        with suppress(FileNotFoundError, NotADirectoryError), path.open("rb") as file:
            for line in file:
                with suppress(ValueError):
                    if encoded_id in line and (record := json.loads(line))["id"] == self._entry_id:
                        yield record

    def _read_last_result(self, path: Path) -> RunResult | None:
        results = [record["result"] for record in self._read_records(path) if "result" in record]
        return RunResult(**results[-1]) if results else None

    def create(self, opening_entry: Entry) -> None:
        line = self._encode_line(entry=opening_entry.text)
        create_directory(self.path.parent)
        write_atomically(self.path, line + _RESULT_PADDING)
        self._write_offset = len(line)

    def write_result(self, result: RunResult) -> None:
        """Store `result` durably. It supersedes any earlier result."""
        line = self._encode_line(result=result._asdict())
        with self.path.open("r+b") as file:
            file.seek(self._write_offset)
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        self._write_offset += len(line)

    def read_pending(self) -> tuple[Entry | None, RunResult | None]:
        """Return the entry as it was opened, and the latest result."""
        text = next(self._read_records(self.path), {}).get("entry")
        return Entry(text) if text else None, self._read_last_result(self.path)

    def find_archived_result(self) -> RunResult | None:
        return self._read_last_result(self._archive_path)

    def archive(self, result: RunResult) -> None:
        """Call once LOG.md holds `result`."""
        files.append_durably(self._archive_path, self._encode_line(result=result._asdict()))
        self.path.unlink(missing_ok=True)  # if a power failure undoes this, the retry is harmless

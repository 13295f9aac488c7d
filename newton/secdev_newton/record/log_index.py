"""A cached index of LOG.md, so that the status parses only the changed parts of a long log.

The log is split into chunks of complete sections. A chunk is found again by its first bytes, and
is reused if its CRC matches, so an edit anywhere costs the parsing of one chunk.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from secdev_newton.record import cache, files, protection, runs
from secdev_newton.record.entry import Entry
from secdev_newton.record.log import Log

type Category = Literal["entries", "runs", "claims", "provenance"]

_CHUNK_BYTES = 128 * 1024
_HEAD_BYTES = 256
_BOUNDARY = b"\n## "
_AMENDMENT_FIELDS = ("Corrects", "Moved", "Removed")
_CACHE_NAME = "log-index"


class _Chunk(NamedTuple):
    size: int
    crc: int
    counts: dict[Category, int]
    notable_text: str  # its open entries, and those that amend others
    provenance_crc: int


def _list_amendments(log: Log) -> list[Entry]:
    return [entry for name in _AMENDMENT_FIELDS for entry in log.having(name)]


def _select_entries(log: Log, category: Category) -> list[Entry]:
    """Return the entries of `category`, oldest first. `entries` and `runs` are closed ones."""
    if category == "claims":
        return list(log.having("Claim"))[::-1]
    if category == "provenance":
        # An open run's manifest is written just before its entry is closed.
        notable_entries = {*filter(runs.is_run, log.open_entries), *_list_amendments(log)}
        return [
            entry
            for entry in log.sections
            if "Provenance:" in entry.text or "Sha256:" in entry.text or entry in notable_entries
        ]
    open_entries = set(log.open_entries)
    return [
        entry
        for entry in log.sections
        if ("\n- **Command:**" in entry.text) == (category == "runs")
        and entry not in open_entries
        and ("**Goal:**" in entry.text or entry.is_entry)
    ]


def _join_entries(entries: list[Entry]) -> str:
    return "".join(entry.text.rstrip("\n") + "\n\n" for entry in entries)


def _parse_chunk(content: bytes) -> _Chunk:
    log = Log(files.decode_fragment(content))
    categories: tuple[Category, ...] = ("entries", "runs", "claims", "provenance")
    entries = {category: _select_entries(log, category) for category in categories}
    notable_entries = sorted({*log.open_entries, *_list_amendments(log)}, key=lambda e: e.offset)
    return _Chunk(
        len(content),
        zlib.crc32(content),
        {category: len(entries[category]) for category in categories},
        _join_entries(notable_entries),
        zlib.crc32(files.encode_text(_join_entries(entries["provenance"]))),
    )


def _get_head(content: bytes, offset: int = 0) -> str:
    return content[offset : offset + _HEAD_BYTES].decode("latin-1")


class LogIndex:
    """Use `open_index`."""

    def __init__(self, root: Path, descriptor: int) -> None:
        self._descriptor = descriptor
        self._size = os.fstat(descriptor).st_size
        self._chunks: dict[int, _Chunk] = {}  # by offset
        self._logs: dict[int, Log] = {}
        files.require_size(files.LOG, self._size)
        files.require_plain_text(self._read_bytes(0, _CHUNK_BYTES), files.LOG)
        cached_chunks = {
            head: _Chunk(*values) for head, values in cache.load_cache(root, _CACHE_NAME).items()
        }
        chunks_by_head, offset = {}, 0
        while head := _get_head(self._read_bytes(offset, _HEAD_BYTES)):
            chunk = cached_chunks.get(head)
            if not (chunk and self._matches_chunk(offset, chunk)):
                chunk = _parse_chunk(self._read_new_chunk(offset, cached_chunks))
            chunks_by_head[head] = self._chunks[offset] = chunk
            offset += chunk.size or self._size  # it is empty if the file was truncated meanwhile
        if chunks_by_head != cached_chunks:
            cache.save_cache(root, _CACHE_NAME, chunks_by_head)

    def _read_bytes(self, offset: int, size: int) -> bytes:
        return os.pread(self._descriptor, max(0, min(size, self._size - offset)), offset)

    def _matches_chunk(self, offset: int, chunk: _Chunk) -> bool:
        end = offset + chunk.size
        is_boundary = end == self._size or self._read_bytes(end - 1, len(_BOUNDARY)) == _BOUNDARY
        return is_boundary and zlib.crc32(self._read_bytes(offset, chunk.size)) == chunk.crc

    def _read_new_chunk(self, offset: int, cached_chunks: dict[str, _Chunk]) -> bytes:
        """Read up to the start of a cached chunk, or else to a heading after `_CHUNK_BYTES`."""
        size = 2 * _CHUNK_BYTES
        while True:
            content = self._read_bytes(offset, size)
            ends, end = [], 0
            while end := content.find(_BOUNDARY, end) + 1:
                if _get_head(content, end) in cached_chunks:
                    return content[:end]
                if end >= _CHUNK_BYTES:
                    ends.append(end)
            if ends or len(content) < size:
                return content[: ends[0]] if ends else content
            size *= 2

    @cached_property
    def notable_log(self) -> Log:
        """Has the open entries, and those with a Corrects, Moved or Removed field."""
        return Log("".join(chunk.notable_text for chunk in self._chunks.values()))

    @property
    def provenance_fingerprint(self) -> list[int]:
        """Changes with `read_provenance_log`. Empty if that log is."""
        return [c.provenance_crc for c in self._chunks.values() if c.counts["provenance"]]

    def count_entries(self, category: Category) -> int:
        return sum(chunk.counts[category] for chunk in self._chunks.values())

    def iterate_newest(self, category: Category) -> Iterator[Entry]:
        """Yield the entries of `category`, newest first. Their offsets are not the file's."""
        for offset, chunk in reversed(self._chunks.items()):
            if chunk.counts[category]:
                log = self._logs.get(offset) or Log(
                    files.decode_fragment(self._read_bytes(offset, chunk.size))
                )
                if not self._logs:  # each category starts at the last chunk
                    self._logs[offset] = log
                yield from reversed(_select_entries(log, category))

    def read_provenance_log(self) -> Log:
        """Return the entries that staleness depends on: runs, pinned claims and amendments."""
        return Log(_join_entries(list(self.iterate_newest("provenance"))[::-1]))


@contextmanager
def open_index(root: Path) -> Iterator[LogIndex]:
    protection.synchronize_record(root)
    with files.require_file(root, files.LOG).open("rb", buffering=0) as file:
        yield LogIndex(root, file.fileno())

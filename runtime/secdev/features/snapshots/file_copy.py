"""Storing a file that may be written to meanwhile, without ever keeping a torn copy.

A copy counts if the file's fingerprint stayed the same, or if a second read gives the same bytes.
The second case admits a file that only grows, such as a log. A large file of which a few chunks
keep changing, such as an HDF5 file's header and end, is copied as it was at one instant.
"""

import hashlib
import heapq
import os
import stat
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from secdev.common.content.digest import (
    CHUNK_BYTES,
    FileHasher,
    compute_fingerprint,
    is_recently_changed,
    read_chunks,
)
from secdev.common.content.store import MAX_INLINE_BYTES, ContentStore
from secdev.features.snapshots.budget import LARGE_FILE_SHARE, NotStoredError, SpaceBudget
from secdev.features.snapshots.summary import STILL_CHANGING

_READ_ATTEMPTS = 3
_SETTLE_TIMEOUT_SECONDS = 2
_MAX_HELD_CHUNKS = 16  # of those that change in place, and as many of those appended


class FileCopy(NamedTuple):
    status: os.stat_result
    fingerprint: int
    digest: bytes


def count_data_bytes(status: os.stat_result) -> int:
    return min(status.st_size, status.st_blocks * 512)


def copy_small_file(content: ContentStore, descriptor: int, status: os.stat_result) -> FileCopy:
    """`status` is that of the file's path, from before it was opened."""
    for _ in range(_READ_ATTEMPTS):
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_INLINE_BYTES:
            break
        is_recent, fingerprint = is_recently_changed(status), compute_fingerprint(status)
        data = os.pread(descriptor, status.st_size, 0)
        final_status = os.fstat(descriptor)
        is_unchanged = not is_recent and compute_fingerprint(final_status) == fingerprint
        is_whole = len(data) == status.st_size and os.path.samestat(status, final_status)
        if is_whole and (is_unchanged or data == os.pread(descriptor, status.st_size, 0)):
            return FileCopy(status, fingerprint | is_recent, content.add_bytes(data))
        status = final_status
    raise NotStoredError(STILL_CHANGING)


def copy_large_file(
    content: ContentStore,
    descriptor: int,
    budget: SpaceBudget,
    stored_bytes: int,
    on_read: Callable[[int], None],
) -> FileCopy:
    """`stored_bytes` is the size of the path's previous version, which may share its chunks."""

    def count_chunk(length: int, is_new: bool) -> None:
        if is_new:
            budget.claim_space(length, LARGE_FILE_SHARE)
        on_read(length)

    for attempt in range(1, _READ_ATTEMPTS + 1):
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            break
        if attempt > 1 or not content.has_file_of_size(status.st_size):  # a rename takes no space
            growth_bytes = count_data_bytes(status) - stored_bytes
            budget.make_space(growth_bytes, LARGE_FILE_SHARE)
            budget.check_space(growth_bytes, LARGE_FILE_SHARE)
        # Waiting for the clock to tick is cheaper than reading the file again.
        deadline = time.monotonic() + _SETTLE_TIMEOUT_SECONDS
        while is_recently_changed(status) and time.monotonic() < deadline:
            time.sleep(0.005)
        try:
            digest = content.add_file(descriptor, status.st_size, count_chunk)
        except NotStoredError:
            stored_bytes = 0  # it shares less than was hoped
            if attempt == _READ_ATTEMPTS:
                raise
            continue
        fingerprint = compute_fingerprint(status)
        if compute_fingerprint(os.fstat(descriptor)) == fingerprint:
            return FileCopy(status, fingerprint, digest)
        reader = _LiveFileReader(descriptor)
        is_prefix = reader.hash_file(status.st_size, on_read) == digest
        if is_prefix and os.fstat(descriptor).st_size >= status.st_size:
            return FileCopy(status, fingerprint, digest)
        for _ in range(_READ_ATTEMPTS):
            status = reader.hold_changing_chunks()
            digest = content.add_chunks(reader.read_instant(), status.st_size, count_chunk)
            if reader.is_consistent:
                return FileCopy(status, compute_fingerprint(status), digest)
        break
    raise NotStoredError(STILL_CHANGING)


class _LiveFileReader:
    """Reads a file as it was at one instant between two writes.

    The chunks that change are read into memory at that instant. Each other chunk must have the
    same hash in the pass before it and in the pass after it.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._size = 0  # in the latest pass
        self._hashes: dict[int, bytes] = {}  # by offset, from the latest pass
        self._changing_offsets = {0}
        self._held_chunks: dict[int, bytes] = {}
        self.is_consistent = False  # the latest pass

    def hash_file(self, size: int, on_read: Callable[[int], None]) -> bytes:
        """Make the first pass, and return the digest of the first `size` bytes."""
        self._size, hasher = size, FileHasher()
        for offset, data in read_chunks(self._descriptor, size):
            hasher.add_chunk(offset, data)
            self._hashes[offset] = hashlib.sha256(data).digest()
            on_read(len(data))
        return hasher.finish_digest(size)

    def hold_changing_chunks(self) -> os.stat_result:
        """Return the file's status at the instant."""
        deadline = time.monotonic() + _SETTLE_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            status = os.fstat(self._descriptor)
            start = min(self._size, status.st_size) // CHUNK_BYTES * CHUNK_BYTES
            new_offsets = range(start, status.st_size, CHUNK_BYTES)
            if len(self._changing_offsets) > _MAX_HELD_CHUNKS:
                break
            if len(new_offsets) > _MAX_HELD_CHUNKS:
                self._extend_pass(start, new_offsets[-1])
                continue
            if not is_recently_changed(status):
                self._held_chunks = {
                    offset: os.pread(self._descriptor, CHUNK_BYTES, offset)
                    for offset in self._changing_offsets.union(new_offsets)
                }
                if compute_fingerprint(os.fstat(self._descriptor)) == compute_fingerprint(status):
                    self._size = status.st_size
                    return status
            time.sleep(0.005)
        raise NotStoredError(STILL_CHANGING)

    def _extend_pass(self, start: int, size: int) -> None:
        """Over what has been appended since."""
        self._size = size
        self._hashes.pop(start, None)
        for offset, data in read_chunks(self._descriptor, size, start):
            self._hashes[offset] = hashlib.sha256(data).digest()

    def read_instant(self) -> Iterator[tuple[int, bytes]]:
        """Like `read_chunks`. The result is valid only if `is_consistent` is true afterwards."""
        previous_hashes, self._hashes = self._hashes, {}
        held_chunks = sorted(item for item in self._held_chunks.items() if item[1].strip(b"\0"))
        other_chunks = (
            item
            for item in read_chunks(self._descriptor, self._size)
            if item[0] not in self._held_chunks
        )
        for offset, data in heapq.merge(held_chunks, other_chunks):
            self._hashes[offset] = hashlib.sha256(data).digest()
            yield offset, data
        changed_offsets = {
            offset
            for offset, _ in previous_hashes.items() ^ self._hashes.items()
            if offset < self._size and offset not in self._held_chunks
        }
        self._changing_offsets |= changed_offsets
        self.is_consistent = not changed_offsets

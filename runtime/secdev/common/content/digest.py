"""A file's digest, and the fingerprint by which an unchanged file need not be read again."""

import errno
import hashlib
import os
import time
from collections.abc import Iterator

CHUNK_BYTES = 4 * 1024**2
_MAX_HASHED_GAP_BYTES = 64 * 1024**2
_CLOCK_TICK_NS = 20_000_000
_COARSE_CLOCK_TICK_NS = 2_000_000_000  # of file systems that store whole seconds
_ZERO_BLOCK = bytes(4096)


def compute_fingerprint(status: os.stat_result) -> int:
    """Changes with every write, since nobody can set a ctime. Always even."""
    fields = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_mode
    return hash(fields) & ~1


def is_recently_changed(status: os.stat_result) -> bool:
    """Whether another write could still leave the fingerprint as it is."""
    tick = _CLOCK_TICK_NS if status.st_ctime_ns % 10**9 else _COARSE_CLOCK_TICK_NS
    return abs(time.time_ns() - status.st_ctime_ns) < tick


def read_chunks(descriptor: int, size: int, offset: int = 0) -> Iterator[tuple[int, bytes]]:
    """The offset and data of each chunk that is not all zeros. Holes are not read."""
    while offset < size:
        try:
            offset = os.lseek(descriptor, offset, os.SEEK_DATA) // CHUNK_BYTES * CHUNK_BYTES
        except OSError as error:
            if error.errno == errno.ENXIO:  # only a hole follows
                return
            raise
        data = os.pread(descriptor, max(0, min(CHUNK_BYTES, size - offset)), offset)
        if data and (data[0] or data != bytes(len(data))):
            yield offset, data
        offset += CHUNK_BYTES


def write_sparsely(descriptor: int, data: bytes, offset: int) -> None:
    """Write into a hole, and leave blocks of zeros out. The caller sets the file's size."""
    block_bytes, view, start = len(_ZERO_BLOCK), memoryview(data), 0
    zero_offsets = (
        index for index in range(0, len(data), block_bytes) if data.startswith(_ZERO_BLOCK, index)
    )
    for end in (*zero_offsets, len(data)):
        while start < end:
            start += os.pwrite(descriptor, view[start:end], offset + start)
        start = end + block_bytes


class FileHasher:
    """Gives the SHA-256 of a file from its `read_chunks`.

    Hashing a terabyte of holes would take an hour. So a run of more than 64 MiB of zero chunks is
    hashed as its position, and only such a file's digest differs from that of `sha256sum`.
    """

    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self._offset = 0
        self._long_gaps: list[tuple[int, int]] = []

    def add_chunk(self, offset: int, data: bytes) -> None:
        if offset - self._offset > _MAX_HASHED_GAP_BYTES:
            self._long_gaps.append((self._offset, offset))
        else:
            self._hash.update(bytes(offset - self._offset))
        self._hash.update(data)
        self._offset = offset + len(data)

    def finish_digest(self, size: int) -> bytes:
        self.add_chunk(size, b"")
        if not self._long_gaps:
            return self._hash.digest()
        # Another function, so that no ordinary file can be made to have this digest.
        return hashlib.sha3_256(self._hash.digest() + repr(self._long_gaps).encode()).digest()


def compute_digest(descriptor: int, size: int) -> bytes:
    """The digest of a file's first `size` bytes."""
    hasher = FileHasher()
    for offset, data in read_chunks(descriptor, size):
        hasher.add_chunk(offset, data)
    return hasher.finish_digest(size)

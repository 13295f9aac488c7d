"""The content store, in which identical files and identical chunks are stored once.

A small file lies in the database. A large one is a list of chunks at fixed offsets, each a file
in `chunks/`, so that appending to it or changing its header stores only the chunks that differ.
A file's last chunk may reach beyond its end; see `share_last_chunk`.
A chunk is synced before its row is committed, and deleted after its row is. The caller holds an
exclusive lock, and commits through `commit`.
"""

import errno
import fcntl
import hashlib
import os
import sqlite3
import struct
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
lazy from compression import zstd
lazy from concurrent.futures import Future, ThreadPoolExecutor

from secdev.common.content.digest import CHUNK_BYTES, FileHasher, read_chunks, write_sparsely
from secdev.common.errors import StoredDataError
from secdev.common.storage import create_directory, sync_directory

MAX_INLINE_BYTES = 256 * 1024
_MIN_COMPRESSED_BYTES = 2048
_WRITER_THREADS = 4
_FILE_CLONE_RANGE = struct.Struct("qQQQ")  # src_fd, src_offset, src_length, dest_offset

SCHEMA = """
CREATE TABLE content (digest BLOB NOT NULL UNIQUE, size INTEGER NOT NULL, data BLOB);
CREATE INDEX chunked_content ON content (size) WHERE data IS NULL;
CREATE TABLE extents (digest BLOB, offset INTEGER, chunk BLOB NOT NULL,
    PRIMARY KEY (digest, offset)) WITHOUT ROWID;
CREATE TABLE chunks (chunk BLOB PRIMARY KEY, disk_bytes INTEGER NOT NULL) WITHOUT ROWID;
"""


class StoredContent(NamedTuple):
    """Can be read without the lock. If it is collected meanwhile, reading raises."""

    digest: bytes
    size: int
    data: bytes | None  # compressed if shorter than `size`
    extents: list[tuple[int, Path]]

    def read_chunks(self) -> Iterator[tuple[int, bytes]]:
        """Raises StoredDataError at the end if the content does not have its digest."""
        hasher = FileHasher()
        with suppress(FileNotFoundError, zstd.ZstdError):
            if self.data is not None:
                hasher.add_chunk(0, data := self._read_chunk(0, None))
                yield 0, data
            for offset, path in self.extents:
                hasher.add_chunk(offset, data := self._read_chunk(offset, path))
                yield offset, data
            if hasher.finish_digest(self.size) == self.digest:
                return
        raise StoredDataError("Its stored copy is damaged.", "Run `secdev doctor --verify`.")

    def _read_chunk(self, offset: int, path: Path | None) -> bytes:
        """`path` is None for a hole, and for content in the database."""
        if self.data is not None:
            return zstd.decompress(self.data) if len(self.data) < self.size else self.data
        length = min(CHUNK_BYTES, self.size - offset)
        return path.read_bytes()[:length] if path else bytes(length)

    def starts_with(self, prefix: StoredContent) -> bool:
        """Shared chunks are not read."""
        if prefix.size > self.size:
            return False
        paths, prefix_paths = dict(self.extents), dict(prefix.extents)
        is_inline = prefix.data is not None
        try:
            return all(
                self._read_chunk(offset, paths.get(offset)).startswith(
                    prefix._read_chunk(offset, prefix_paths.get(offset))
                )
                for offset in sorted({0, *paths, *prefix_paths})
                if offset < prefix.size
                and (is_inline or paths.get(offset) != prefix_paths.get(offset))
            )
        except FileNotFoundError, zstd.ZstdError:
            return False

    def write_to(self, descriptor: int) -> None:
        """Fill an empty file."""
        os.ftruncate(descriptor, self.size)
        for offset, data in self.read_chunks():
            write_sparsely(descriptor, data, offset)


class ContentStore:
    def __init__(self, database: sqlite3.Connection, directory: Path) -> None:
        self._database = database
        self._directory = directory / "chunks"
        self._unsynced_directories: set[Path] = set()

    def count_disk_bytes(self) -> int:
        """Of the chunks and of the whole database."""
        query = """SELECT (page_count - freelist_count) * page_size + (SELECT total(disk_bytes)
            FROM chunks) FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        return int(self._database.execute(query).fetchone()[0])

    def has_file_of_size(self, size: int) -> bool:
        query = "SELECT 1 FROM content WHERE size = ? AND data IS NULL"
        return bool(self._database.execute(query, [size]).fetchone())

    def find_content(self, digest: bytes) -> StoredContent | None:
        query = "SELECT size, data FROM content WHERE digest = ?"
        if not (row := self._database.execute(query, [digest]).fetchone()):
            return None
        query = "SELECT offset, chunk FROM extents WHERE digest = ? ORDER BY offset"
        extents = self._database.execute(query, [digest]) if row[1] is None else ()
        paths = [(offset, self._get_chunk_path(chunk)) for offset, chunk in extents]
        return StoredContent(digest, row[0], row[1], paths)

    def add_bytes(self, data: bytes) -> bytes:
        """Store at most MAX_INLINE_BYTES, and return their digest."""
        digest, size = hashlib.sha256(data).digest(), len(data)
        if size > _MIN_COMPRESSED_BYTES:
            data = min(data, zstd.compress(data, 1), key=len)
        self._database.execute(
            "INSERT OR IGNORE INTO content VALUES (?, ?, ?)", (digest, size, data)
        )
        return digest

    def add_file(self, descriptor: int, size: int, on_chunk: Callable[[int, bool], None]) -> bytes:
        """Store the first `size` bytes of a file, and return their digest.

        `on_chunk(length, is_new)` precedes each chunk. If it raises, the chunks so far stay until
        the next `collect_garbage`, so that another attempt need not write them again.
        """
        with self._clone_file(descriptor) as clone:
            return self.add_chunks(read_chunks(clone or descriptor, size), size, on_chunk, clone)

    def add_chunks(
        self,
        chunks: Iterable[tuple[int, bytes]],
        size: int,
        on_chunk: Callable[[int, bool], None],
        clone: int | None = None,
    ) -> bytes:
        """Like `add_file`, from what `read_chunks` gives. `clone` is a reflink of that file."""
        hasher, extents = FileHasher(), []
        writes: deque[tuple[bytes, Future[int]]] = deque()
        with ThreadPoolExecutor(_WRITER_THREADS + 1) as pool:
            for offset, data in chunks:
                hashing = pool.submit(hasher.add_chunk, offset, data)
                chunk = hashlib.sha256(data).digest()
                extents.append((offset, chunk))
                is_new = not self._has_chunk(chunk) and chunk not in dict(writes)
                on_chunk(len(data), is_new)
                if is_new:
                    writes.append(
                        (chunk, pool.submit(self._write_chunk, chunk, data, clone, offset))
                    )
                if len(writes) >= _WRITER_THREADS:
                    self._register_chunk(*writes.popleft())
                hashing.result()
            for write in writes:
                self._register_chunk(*write)
        digest = hasher.finish_digest(size)
        self._database.execute("INSERT OR IGNORE INTO content VALUES (?, ?, NULL)", (digest, size))
        self._database.executemany(
            "INSERT OR IGNORE INTO extents VALUES (?, ?, ?)",
            ((digest, *extent) for extent in extents),
        )
        return digest

    def share_last_chunk(self, old_digest: bytes, new_digest: bytes) -> None:
        """After an append, have the old content use the new one's longer chunk, so that the
        versions of a growing file take no more space than its latest."""
        old, new = self.find_content(old_digest), self.find_content(new_digest)
        if not (old and new and old.extents and old.size < new.size):
            return
        offset, old_path = old.extents[-1]
        new_path = dict(new.extents).get(offset, old_path)
        with suppress(FileNotFoundError):
            if new_path == old_path or not new_path.read_bytes().startswith(old_path.read_bytes()):
                return
            self._database.execute(
                """UPDATE extents SET chunk = :new WHERE offset = :offset AND chunk = :old
                AND digest IN (SELECT digest FROM content
                    WHERE data IS NULL AND size > :offset AND size <= :size)""",
                {
                    "old": bytes.fromhex(old_path.name),
                    "new": bytes.fromhex(new_path.name),
                    "offset": offset,
                    "size": old.size,
                },
            )

    @contextmanager
    def _clone_file(self, descriptor: int) -> Iterator[int | None]:
        """A reflink that no later write reaches, if the file system can make one."""
        create_directory(self._directory)
        with tempfile.TemporaryFile(dir=self._directory) as file:
            try:
                fcntl.ioctl(file, fcntl.FICLONE, descriptor)
                clone = file.fileno()
            except OSError:
                clone = None
            yield clone

    def _has_chunk(self, chunk: bytes) -> bool:
        query = "SELECT 1 FROM chunks WHERE chunk = ?"
        return bool(self._database.execute(query, [chunk]).fetchone())

    def _get_chunk_path(self, chunk: bytes) -> Path:
        return self._directory / chunk.hex()[:2] / chunk.hex()

    def _write_chunk(self, chunk: bytes, data: bytes, clone: int | None, offset: int) -> int:
        path = self._get_chunk_path(chunk)
        path.parent.mkdir(exist_ok=True)
        self._unsynced_directories.update((path.parent, self._directory))
        with open(path, "wb") as file:
            try:
                if not clone:
                    raise OSError(errno.EOPNOTSUPP, "no reflinks")
                clone_range = _FILE_CLONE_RANGE.pack(clone, offset, len(data), 0)
                fcntl.ioctl(file, fcntl.FICLONERANGE, clone_range)
            except OSError:  # also if the range ends inside a block of a file that has grown
                write_sparsely(file.fileno(), data, 0)
                file.truncate(len(data))
            os.fsync(file.fileno())
            return os.fstat(file.fileno()).st_blocks * 512

    def _register_chunk(self, chunk: bytes, write: Future[int]) -> None:
        self._database.execute("INSERT INTO chunks VALUES (?, ?)", (chunk, write.result()))

    def commit(self) -> None:
        while self._unsynced_directories:
            sync_directory(self._unsynced_directories.pop())
        self._database.commit()

    def has_unused_chunks(self, live_digests_query: str) -> bool:
        query = f"""SELECT 1 FROM chunks WHERE chunk NOT IN
            (SELECT chunk FROM extents WHERE digest IN ({live_digests_query}))"""
        return bool(self._database.execute(query).fetchone())

    def collect_garbage(self, live_digests_query: str) -> None:
        """Delete all content that the query does not select. It must select no NULL."""
        for statement in (
            f"DELETE FROM content WHERE digest NOT IN ({live_digests_query})",
            "DELETE FROM extents WHERE digest NOT IN (SELECT digest FROM content)",
            "DELETE FROM chunks WHERE chunk NOT IN (SELECT chunk FROM extents)",
        ):
            self._database.execute(statement)
        self.commit()
        live_names = {
            chunk.hex() for (chunk,) in self._database.execute("SELECT chunk FROM chunks")
        }
        for path in self._directory.glob("*/*"):
            if path.name not in live_names:
                path.unlink()
        self._database.executescript("PRAGMA incremental_vacuum")

    def discard_damaged_content(self) -> list[bytes]:
        """Read everything, delete what does not have its digest, and return those digests."""
        damaged_digests = []
        for (digest,) in self._database.execute("SELECT digest FROM content").fetchall():
            content = self.find_content(digest)
            assert content
            try:
                deque(content.read_chunks(), maxlen=0)
            except StoredDataError:
                damaged_digests.append(digest)
                self._database.execute("DELETE FROM content WHERE digest = ?", [digest])
                for _, path in content.extents:
                    chunk = bytes.fromhex(path.name)
                    if not path.exists() or hashlib.sha256(path.read_bytes()).digest() != chunk:
                        self._database.execute("DELETE FROM chunks WHERE chunk = ?", [chunk])
        return damaged_digests

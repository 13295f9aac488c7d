"""The append-only store of a project's closed entries and dead ends, in its host state."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files as package_files
from typing import Any, NamedTuple

from secdev.common.errors import StoredDataError
from secdev.common.storage import create_directory, hold_file_lock
from secdev.sandbox.project import Project
from secdev_newton.record import files
from secdev_newton.record.blocks import Block
from secdev_newton.record.entry import Entry, compute_checksum
from secdev_newton.record.host.paths import get_database_path
from secdev_newton.record.restoration import KeptBlock

FORMAT_VERSION = 1
# Below `files.MAX_FILE_BYTES`, so that a restored file can be read.
MAX_KEPT_BYTES = 200 * 1024**2
MAX_VERSION_COUNT = 1_000_000
MAX_ALTERED_BYTES = 200 * 1024**2
MAX_ALTERATION_COUNT = 200_000
_MAX_ID_LENGTH = 200

_KEPT_COLUMNS = "block_number, id, entry_time, checksum, text"


class Alteration(NamedTuple):
    number: int
    block_number: int
    file_name: str
    id: str
    kind: str
    time: float
    text: str


def _decode_text(content: bytes) -> str:
    return content.decode("utf-8", "surrogateescape")


def _normalize_id(entry_id: str) -> str:
    """SQLite's text cannot hold the surrogates of undecodable bytes."""
    return entry_id[:_MAX_ID_LENGTH].encode(errors="replace").decode()


class Store:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    def get_property(self, name: str, default: Any = None) -> Any:
        query = "SELECT value FROM properties WHERE name = ?"
        row = self.database.execute(query, [name]).fetchone()
        return json.loads(row[0]) if row else default

    def set_property(self, name: str, value: object) -> None:
        if self.get_property(name) != value:
            self.database.execute(
                "REPLACE INTO properties VALUES (?, ?)", [name, json.dumps(value)]
            )

    def _reserve_capacity(self, name: str, size: int, max_count: int, max_bytes: int) -> bool:
        row_count, byte_count = self.get_property(f"{name} usage", (0, 0))
        if row_count >= max_count or byte_count + size > max_bytes:
            self.set_property(f"{name} overflow", True)
            return False
        self.set_property(f"{name} usage", [row_count + 1, byte_count + size])
        return True

    def list_blocks(self, condition: str, *parameters: object) -> list[KeptBlock]:
        """Return the versions that match the SQL `condition`, by block number."""
        query = f"SELECT {_KEPT_COLUMNS} FROM versions WHERE {condition} ORDER BY block_number"
        rows = self.database.execute(query, parameters)
        return [KeptBlock._make((*row[:-1], _decode_text(row[-1]))) for row in rows]

    def list_current_blocks(self, file_name: str) -> list[KeptBlock]:
        return self.list_blocks("file_name = ? AND state = 'current'", file_name)

    def map_checksums(self, file_name: str) -> dict[str, int]:
        """Return the block number by the checksum of each version."""
        query = "SELECT checksum, block_number FROM versions WHERE file_name = ?"
        return dict(self.database.execute(query, [file_name]))

    def find_state(self, file_name: str, checksum: str) -> str | None:
        query = "SELECT state FROM versions WHERE file_name = ? AND checksum = ?"
        row = self.database.execute(query, [file_name, checksum]).fetchone()
        return row[0] if row else None

    def has_id(self, block: Block) -> bool:
        """Whether `block` has an Id field that a kept block has too."""
        query = "SELECT 1 FROM versions WHERE id = ? AND state = 'current'"
        return block.has_explicit_id and bool(
            self.database.execute(query, [_normalize_id(block.id)]).fetchone()
        )

    def count_absent_blocks(self) -> int:
        query = "SELECT count(*) FROM versions WHERE state != 'current' AND state = 'absent'"
        return int(self.database.execute(query).fetchone()[0])  # `!=` selects the partial index

    def list_redacted_numbers(self) -> set[int]:
        query = "SELECT block_number FROM versions WHERE state != 'current' AND text = x''"
        return {row[0] for row in self.database.execute(query)}

    def add_block(self, file_name: str, block: Block, origin: str, default_time: str = "") -> bool:
        """Return whether `block` was added: it must be final, new and within the limits."""
        content = files.encode_text(block.get_storable_text())
        if not content or self.find_state(file_name, block.checksum):
            return False
        if not self._reserve_capacity("versions", len(content), MAX_VERSION_COUNT, MAX_KEPT_BYTES):
            return False
        query = "SELECT coalesce(max(number), 0) + 1 FROM versions"
        (number,) = self.database.execute(query).fetchone()
        self._insert_version(number, file_name, block, block.time or default_time, origin)
        return True

    def _insert_version(
        self, number: int, file_name: str, block: Block, entry_time: str, origin: str
    ) -> None:
        content = files.encode_text(block.get_storable_text())
        identity = [number, file_name, _normalize_id(block.id), entry_time, block.checksum]
        self.database.execute(
            "INSERT INTO versions VALUES (NULL, ?, ?, ?, ?, ?, 'current', ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET state = 'current', text = excluded.text",
            [*identity, origin, time.time(), content],
        )

    def add_version(self, file_name: str, kept_block: KeptBlock, block: Block, origin: str) -> None:
        """Make `block`, which must be storable, the current version of `kept_block`."""
        query = "UPDATE versions SET state = 'superseded' WHERE block_number = ?"
        self.database.execute(query, [kept_block.number])
        entry_time = block.time or kept_block.time
        self._insert_version(kept_block.number, file_name, block, entry_time, origin)

    def set_absent(self, block_number: int, is_absent: bool) -> None:
        query = "UPDATE versions SET state = ? WHERE block_number = ? AND state != 'superseded'"
        self.database.execute(query, ["absent" if is_absent else "current", block_number])

    def erase_old_texts(self, block_number: int) -> None:
        """The checksums stay, so that the texts are recognized if they reappear."""
        for table, condition in (("versions", "state = 'superseded'"), ("alterations", "1")):
            query = f"UPDATE {table} SET text = x'' WHERE block_number = ? AND {condition}"
            self.database.execute(query, [block_number])

    def add_alteration(
        self, file_name: str, block_number: int, entry_id: str, kind: str, text: str
    ) -> None:
        """A repeated alteration, as when git brings it back, is stored once."""
        key, content = [block_number, kind, compute_checksum(text)], files.encode_text(text)
        query = "SELECT 1 FROM alterations WHERE block_number = ? AND kind = ? AND checksum = ?"
        if self.database.execute(query, key).fetchone():
            if not text:
                self.database.execute(
                    "UPDATE alterations SET is_reviewed = 0, is_notified = 0, time = ?"
                    " WHERE block_number = ? AND kind = ? AND checksum = ? AND is_reviewed",
                    [time.time(), *key],
                )
        elif self._reserve_capacity(
            "alterations", len(content), MAX_ALTERATION_COUNT, MAX_ALTERED_BYTES
        ):
            self.database.execute(
                "INSERT INTO alterations (block_number, kind, checksum, file_name, id, time, text)"
                " VALUES (?, ?, ?, ?, ?, ?, ?)",
                [*key, file_name, entry_id, time.time(), content],
            )

    def list_alterations(self, condition: str, *parameters: object) -> list[Alteration]:
        rows = self.database.execute(
            "SELECT number, block_number, file_name, id, kind, time, text FROM alterations"
            f" WHERE {condition} ORDER BY number",
            parameters,
        )
        return [Alteration._make((*row[:-1], _decode_text(row[-1]))) for row in rows]

    def mark_reviewed(self, block_number: int) -> None:
        query = "UPDATE alterations SET is_reviewed = 1, is_notified = 1 WHERE block_number = ?"
        self.database.execute(query, [block_number])


@contextmanager
def open_store(project: Project) -> Iterator[Store]:
    """Yield the store under an exclusive lock, and commit unless an exception is raised."""
    path = get_database_path(project)
    create_directory(path.parent, mode=0o700)
    try:
        with hold_file_lock(path.with_name("lock")), closing(sqlite3.connect(path)) as database:
            # EXTRA also syncs the journal's removal, which is the commit.
            database.executescript("PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version == 0:
                schema = package_files(__package__).joinpath("schema.sql").read_text()
                database.executescript(
                    f"BEGIN; {schema}\nPRAGMA user_version = {FORMAT_VERSION}; COMMIT"
                )
            elif version != FORMAT_VERSION:
                raise StoredDataError(
                    f"{path} has format version {version}, not {FORMAT_VERSION}.", "Upgrade secdev."
                )
            yield Store(database)
            database.commit()
    except sqlite3.DatabaseError as error:
        raise StoredDataError(
            f"Cannot use {path}: {error}.",
            "Check for a full disk. If the file is damaged, restore it or delete it.",
        ) from None


def list_kept_entries(project: Project) -> list[Entry]:
    """Return the closed entries of LOG.md, oldest first, whatever the agent did to the file.

    An entry that the user edited has the user's text, and one that the user removed is left out.
    """
    if not get_database_path(project).exists():
        return []
    with open_store(project) as store:
        kept_blocks = store.list_current_blocks(files.LOG)
    return [Entry(kept.text) for kept in sorted(kept_blocks, key=lambda kept: kept.time)]

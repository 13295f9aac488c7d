"""A project's snapshot database: every version of every path, and the snapshots that hold it.

A version belongs to each snapshot from `created` up to, but excluding, `ended`. So a snapshot
writes only what has changed. A path is stored as a key: `./data/x` in the project, which can then
be moved, and `/mnt/x` in a mount.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from enum import IntEnum
from typing import NamedTuple, Self

from secdev.common.content import store
from secdev.common.errors import StoredDataError
from secdev.common.storage import create_directory, hold_file_lock
from secdev.features.snapshots.summary import get_store_directory
from secdev.sandbox.project import Project

FORMAT_VERSION = 1
_SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA auto_vacuum = INCREMENTAL;
BEGIN;
{store.SCHEMA}
-- `added` is NULL until the snapshot is complete.
CREATE TABLE snapshots (id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL,
    reason TEXT NOT NULL, added INTEGER, changed INTEGER, deleted INTEGER);
CREATE TABLE versions (directory BLOB, name BLOB, created INTEGER, ended INTEGER,
    fingerprint INTEGER, mode INTEGER, size INTEGER, mtime_ns INTEGER, digest BLOB,
    author INTEGER, ended_by INTEGER, PRIMARY KEY (directory, name, created)) WITHOUT ROWID;
CREATE INDEX ended_versions ON versions (ended) WHERE ended IS NOT NULL;
CREATE TABLE unprotected (key BLOB PRIMARY KEY, reason TEXT, size INTEGER, author INTEGER);
CREATE TABLE losses (directory BLOB, name BLOB, created INTEGER, is_deleted INTEGER,
    is_users INTEGER, snapshot INTEGER, PRIMARY KEY (directory, name)) WITHOUT ROWID;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
# Conditions on `versions`. Bind them with `bind_key`.
AT_KEY = "(directory = :directory AND name = :name)"
BELOW_KEY = "(directory >= :first AND directory < :last)"
IN_TREE = f"({AT_KEY} OR {BELOW_KEY})"
IS_FILE = "mode >> 12 = 8"
IS_DIRECTORY = "mode >> 12 = 4"


class Author(IntEnum):
    USER = 0  # nothing ran in the sandbox when it changed
    UNKNOWN = 1  # the sandbox was busy, but the user may have been at work too
    AGENT = 2  # a process in the sandbox is known to have written it


class Version(NamedTuple):
    directory: bytes  # with a trailing slash
    name: bytes
    created: int
    ended: int | None
    fingerprint: int  # odd if the file must be read again; see `is_recently_changed`
    mode: int
    size: int
    mtime_ns: int
    digest: bytes | None  # a symlink's target; None if the content has been dropped
    author: int
    ended_by: int | None

    @property
    def key(self) -> bytes:
        return self.directory + self.name

    def is_equivalent(self, other: Version | None) -> bool:
        return other is not None and (self.mode, self.digest) == (other.mode, other.digest)

    def is_in_snapshot(self, snapshot_id: int) -> bool:
        return self.created <= snapshot_id and (self.ended is None or snapshot_id < self.ended)


class Snapshot(NamedTuple):
    id: int
    time: float
    reason: str
    added: int
    changed: int
    deleted: int


def split_key(key: bytes) -> tuple[bytes, bytes]:
    directory, slash, name = key.rpartition(b"/")
    return directory + slash, name


def bind_key(key: bytes) -> dict[str, bytes]:
    directory, name = split_key(key)
    return {"directory": directory, "name": name, "first": key + b"/", "last": key + b"0"}


class History:
    def __init__(self, project: Project, database: sqlite3.Connection) -> None:
        self.project = project
        self.database = database
        self.content = store.ContentStore(database, get_store_directory(project))

    @classmethod
    @contextmanager
    def open(cls, project: Project, on_wait: Callable[[], None] = lambda: None) -> Iterator[Self]:
        """Hold the store's lock, and commit unless an exception is raised."""
        directory = get_store_directory(project)
        create_directory(directory, mode=0o700)
        path = directory / "index.sqlite"
        with ExitStack() as stack:
            try:
                stack.enter_context(hold_file_lock(directory / "lock", timeout=1))
            except BlockingIOError:
                on_wait()
                stack.enter_context(hold_file_lock(directory / "lock"))
            try:
                # A rollback journal, since a write-ahead log does not work on NFS.
                history = cls(project, stack.enter_context(closing(sqlite3.connect(path))))
                history._prepare_database()
                yield history
                history.content.commit()
            except sqlite3.DatabaseError as error:
                is_damaged = getattr(error, "sqlite_errorcode", 0) in (
                    sqlite3.SQLITE_CORRUPT,
                    sqlite3.SQLITE_NOTADB,
                )
                hint = (
                    f"Move {directory} away to begin anew."
                    if is_damaged
                    else "Free some disk space."
                )
                raise StoredDataError(f"The snapshot index failed: {error}.", hint) from None

    def _prepare_database(self) -> None:
        version = self.database.execute("PRAGMA user_version").fetchone()[0]
        if not version:
            self.database.executescript(_SCHEMA)
        elif version != FORMAT_VERSION:
            raise StoredDataError(
                f"The snapshots have format version {version}, not {FORMAT_VERSION}.",
                "Upgrade secdev.",
            )
        self.database.executescript(
            "PRAGMA synchronous = EXTRA; PRAGMA cache_size = -32768; PRAGMA secure_delete = FAST"
        )

    def select_versions(self, condition: str, **parameters: object) -> Iterator[Version]:
        """`condition` may end with an ORDER BY clause."""
        rows = self.database.execute(f"SELECT * FROM versions WHERE {condition}", parameters)
        return map(Version._make, rows)

    def find_current(self, key: bytes) -> Version | None:
        condition = f"{AT_KEY} ORDER BY created DESC LIMIT 1"
        version = next(self.select_versions(condition, **bind_key(key)), None)
        return version if version and version.ended is None else None

    def find_users_version(self, key: bytes) -> Version | None:
        """The last one that is certainly the user's."""
        condition = f"{AT_KEY} AND author = {Author.USER} ORDER BY created DESC LIMIT 1"
        return next(self.select_versions(condition, **bind_key(key)), None)

    def list_snapshots(self) -> list[Snapshot]:
        """The complete ones, oldest first."""
        query = "SELECT * FROM snapshots WHERE added IS NOT NULL ORDER BY id"
        return list(map(Snapshot._make, self.database.execute(query)))

    def has_garbage(self) -> bool:
        """Whether a discarded copy or an append has left chunks that no version needs."""
        query = (
            f"SELECT digest FROM versions WHERE size > {store.MAX_INLINE_BYTES} AND digest NOT NULL"
        )
        return self.content.has_unused_chunks(query)

    def collect_garbage(self) -> None:
        self.content.collect_garbage("SELECT digest FROM versions WHERE digest IS NOT NULL")

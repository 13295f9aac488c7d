"""The channel's SQLite database on the host, shared by the daemon and `secdev inbox`."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.storage import create_directory, hold_file_lock
from secdev.sandbox.project import Project
from secdev_newton.supervision.host.route import get_channel_directory, get_database_path

Connection = sqlite3.Connection
Row = sqlite3.Row
_SCHEMA_VERSION = 1


@contextmanager
def open_transaction(project: Project) -> Iterator[Connection]:
    """Open a transaction. A file lock serializes them, since SQLite's own locking polls."""
    path = get_database_path(project)
    create_directory(get_channel_directory(project), mode=0o700)
    try:
        with (
            hold_file_lock(path.with_suffix(".lock")),
            closing(sqlite3.connect(path)) as database,
            database,
        ):
            database.row_factory = Row
            # A commit deletes the journal; only EXTRA syncs the directory after that.
            database.execute("PRAGMA synchronous = EXTRA")
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if not version:
                schema = Path(__file__).with_name("schema.sql").read_text()
                database.executescript(
                    f"BEGIN; {schema} PRAGMA user_version = {_SCHEMA_VERSION}; COMMIT;"
                )
            elif version != _SCHEMA_VERSION:
                raise SecdevError(
                    f"{path} has format version {version}, not {_SCHEMA_VERSION}.",
                    "Upgrade secdev.",
                )
            yield database
    except sqlite3.DatabaseError as error:
        raise SecdevError(
            f"The channel database {path} cannot be used: {error}.",
            "Free some space on the host's disk, or restore the file.",
        ) from None


def query_integer(database: Connection, query: str, *parameters: object) -> int:
    """Return the single value that `query` selects, or 0 for NULL or no row."""
    row = database.execute(query, parameters).fetchone()
    return int(row[0] or 0) if row else 0

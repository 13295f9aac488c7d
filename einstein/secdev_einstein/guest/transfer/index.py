"""The version index: which job or run wrote each path, and where that version is now.

Paths are relative to the project root and stored as bytes, since they need not be UTF-8.
"""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from secdev.common.errors import SecdevError
from secdev_einstein.guest.transfer import local_files

FORMAT_VERSION = 2  # version 1 was a JSON file for each job; see guest/jobs/project_index.py
_LOCK_TIMEOUT_SECONDS = 3600
_SECOND_NS = 10**9
_CLOCK_TICK_NS = 50 * 10**6
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS producers (
    token PRIMARY KEY, label, host, directory, submitted, started_ns, is_listed DEFAULT 0);
CREATE TABLE IF NOT EXISTS results (
    token, name, path, size, digest, location, backup, ctime_ns, PRIMARY KEY (token, name));
CREATE INDEX IF NOT EXISTS results_by_path ON results (path);
CREATE INDEX IF NOT EXISTS results_by_location ON results (location);
CREATE TABLE IF NOT EXISTS baselines (token, path, digest, PRIMARY KEY (token, path));
CREATE TABLE IF NOT EXISTS digests (path PRIMARY KEY, fingerprint, digest);
CREATE TABLE IF NOT EXISTS mirror (path PRIMARY KEY, version);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Producer(NamedTuple):
    """A cluster job or a Mathematica run."""

    token: str
    label: str  # for messages, such as "job 12"
    host: str  # the ssh alias
    directory: str  # on `host`; results are at `directory/name`
    submitted: float  # orders the producers
    started_ns: int  # by the sandbox's clock, for comparison with ctimes


@dataclass
class Result:
    producer: Producer
    name: str  # relative to `producer.directory`
    path: str  # the project path that this is a version of
    size: int
    digest: str | None = None  # known once it is downloaded
    location: str | None = None  # of the local copy; None until it is placed
    backup: str | None = None  # where the file that it replaced was moved
    ctime_ns: int | None = None  # identifies the local copy in migrated rows, which lack `digest`

    @property
    def remote_path(self) -> str:
        return f"{self.producer.directory}/{self.name}"


def _encode_row(row: Iterable[object]) -> list[object]:
    return [os.fsencode(value) if isinstance(value, str) else value for value in row]


class VersionIndex:
    def __init__(self, root: Path, connection: sqlite3.Connection) -> None:
        self.root = root
        self._connection = connection
        self._new_digests: dict[str, tuple[str, str]] = {}

    def _read_rows(self, statement: str, *parameters: object) -> list[list[Any]]:
        rows = self._connection.execute(statement, _encode_row(parameters))
        return [
            [os.fsdecode(value) if isinstance(value, bytes) else value for value in row]
            for row in rows
        ]

    def _write_rows(self, statement: str, rows: Iterable[Iterable[object]]) -> None:
        with self.hold_lock():
            self._connection.executemany(statement, map(_encode_row, rows))

    @contextmanager
    def hold_lock(self) -> Iterator[None]:
        """Exclude other writers; re-entrant. Commits after errors too: files may have moved."""
        if self._connection.in_transaction:
            yield
            return
        self._connection.execute("BEGIN IMMEDIATE")
        try:
            yield
        finally:
            self._connection.commit()

    def get_digest(self, path: str) -> str:
        """Return the SHA-256 of a local file, reading it only if its fingerprint has changed."""
        now_ns, status = time.time_ns(), os.stat(self.root / path)
        fingerprint = local_files.get_fingerprint(status)
        cached = self._new_digests.get(path) or next(
            iter(self._read_rows("SELECT fingerprint, digest FROM digests WHERE path = ?", path)),
            None,
        )
        if cached and cached[0] == fingerprint:
            return cached[1]
        digest = local_files.hash_file(self.root / path)
        # A second write within one timestamp tick would leave the fingerprint unchanged.
        tick_ns = _CLOCK_TICK_NS if status.st_ctime_ns % _SECOND_NS else 2 * _SECOND_NS
        if status.st_ctime_ns < now_ns - tick_ns:
            self._new_digests[path] = (fingerprint, digest)
        return digest

    def flush_digests(self) -> None:
        if self._new_digests:
            rows = [(path, *entry) for path, entry in self._new_digests.items()]
            self._write_rows("REPLACE INTO digests VALUES (?, ?, ?)", rows)
            self._new_digests.clear()

    def save_producer(self, producer: Producer, *, is_listed: bool) -> None:
        """`is_listed` says that all results of `producer` are in the index."""
        statement = "REPLACE INTO producers VALUES (?, ?, ?, ?, ?, ?, ?)"
        self._write_rows(statement, [(*producer, is_listed)])

    def get_listed_tokens(self) -> set[str]:
        return {
            token for (token,) in self._read_rows("SELECT token FROM producers WHERE is_listed")
        }

    def save_results(self, results: Iterable[Result]) -> None:
        rows = ((result.producer.token, *[*vars(result).values()][1:]) for result in results)
        self._write_rows("REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def record_placement(self, result: Result) -> None:
        """Save `result`. Other content that was once at its location has no local copy any more."""
        statement = "UPDATE results SET location = NULL WHERE location = ? AND digest IS NOT ?"
        self._write_rows(statement, [(result.location, result.digest)])
        self.save_results([result])

    def delete_results(self, results: Iterable[Result]) -> None:
        rows = ((result.producer.token, result.name) for result in results)
        self._write_rows("DELETE FROM results WHERE token = ? AND name = ?", rows)

    def _select_results(self, condition: str, *parameters: object) -> list[Result]:
        """Return the matching results in submission order."""
        rows = self._read_rows(
            f"SELECT {', '.join(Producer._fields)}, "
            "name, path, size, digest, location, backup, ctime_ns "
            f"FROM results JOIN producers USING (token) WHERE {condition} ORDER BY submitted",
            *parameters,
        )
        split = len(Producer._fields)
        return [Result(Producer(*row[:split]), *row[split:]) for row in rows]

    def get_results(self, token: str) -> dict[str, Result]:
        return {result.name: result for result in self._select_results("token = ?", token)}

    def get_latest_result(self, path: str) -> Result | None:
        return next(reversed(self._select_results("path = ?", path)), None)

    def get_latest_results_below(self, directory: str) -> dict[str, Result]:
        # "0" follows "/" in byte order.
        results = self._select_results("path > ? AND path < ?", f"{directory}/", f"{directory}0")
        return {result.path: result for result in results}

    def is_superseded(self, path: str, producer: Producer) -> bool:
        """Whether a producer that was submitted after `producer` has a version of `path`."""
        latest = self.get_latest_result(path)
        return latest is not None and latest.producer.submitted > producer.submitted

    def has_content_of(self, path: str, result: Result) -> bool:
        if result.digest:
            return self.get_digest(path) == result.digest
        return os.stat(self.root / path).st_ctime_ns == result.ctime_ns

    def find_placed_results(self, path: str) -> list[Result]:
        """Return the results whose unmodified copy is the local file `path`."""
        # A fetch that was killed may have moved a file without recording its location.
        condition = "location = ? OR (path = ? AND location IS NULL)"
        results = self._select_results(condition, path, path)
        return [result for result in results if self.has_content_of(path, result)]

    def is_edited_since(self, path: str, producer: Producer) -> bool:
        """Whether `path` changed after the submission of `producer`, other than by a fetch."""
        statement = "SELECT digest FROM baselines WHERE token = ? AND path = ?"
        if baseline := self._read_rows(statement, producer.token, path):
            is_changed = self.get_digest(path) != baseline[0][0]
        else:
            is_changed = os.stat(self.root / path).st_ctime_ns >= producer.started_ns
        return is_changed and not self.find_placed_results(path)

    def save_baselines(self, token: str, digests: Mapping[str, str]) -> None:
        """Record the content of the local inputs at the submission of `token`."""
        rows = ((token, path, digest) for path, digest in digests.items())
        self._write_rows("REPLACE INTO baselines VALUES (?, ?, ?)", rows)

    def prune_baselines(self, token: str) -> None:
        """Delete the baselines of files that the listed producer `token` did not write."""
        self._write_rows(
            "DELETE FROM baselines WHERE token = ? "
            "AND path NOT IN (SELECT name FROM results WHERE token = ?)",
            [(token, token)],
        )

    def get_mirror_versions(self) -> dict[str, str]:
        """Return the version of each file that was last sent to the cluster's mirror."""
        return {row[0]: row[1] for row in self._read_rows("SELECT path, version FROM mirror")}

    def save_mirror_versions(self, versions: Mapping[str, str | None]) -> None:
        self._write_rows("REPLACE INTO mirror VALUES (?, ?)", versions.items())


@contextmanager
def open_index(root: Path, database_path: Path) -> Iterator[VersionIndex]:
    try:
        with closing(
            sqlite3.connect(database_path, timeout=_LOCK_TIMEOUT_SECONDS, isolation_level=None)
        ) as connection:
            connection.execute("PRAGMA synchronous = EXTRA")  # also syncs the directory
            (stored_version,) = connection.execute("PRAGMA user_version").fetchone()
            if not stored_version:
                connection.executescript(_SCHEMA)
            elif stored_version != FORMAT_VERSION:
                raise SecdevError(
                    f"{database_path} has format version {stored_version}, not {FORMAT_VERSION}.",
                    "Upgrade secdev.",
                )
            index = VersionIndex(root, connection)
            try:
                yield index
            finally:
                index.flush_digests()
    except sqlite3.DatabaseError as error:
        raise SecdevError(f"The version index {database_path} failed: {error}.") from None

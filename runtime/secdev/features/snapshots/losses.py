"""Losses: files of the user's that were deleted or overwritten, and many others at once.

A loss names the version to restore. It lasts until that version is back, the user changes the
path, or the user dismisses it.
"""

import stat
from collections.abc import Iterable

from secdev.common.text import escape_line
from secdev.features.snapshots.history import (
    IS_DIRECTORY,
    Author,
    History,
    Version,
)
from secdev.features.snapshots.scope import format_key, list_record_keys
from secdev.features.snapshots.summary import MAX_LISTED_PATHS, PathSample, Summary, UnprotectedPath

MANY_FILES = 100
_LOST_VERSION = "(directory, name, created) IN (SELECT directory, name, created FROM losses)"
# CROSS keeps SQLite from scanning every version.
_RESOLVED_LOSSES = f"""
    SELECT directory, name FROM losses CROSS JOIN versions AS lost USING (directory, name, created)
    WHERE CASE WHEN lost.ended IS NULL
        THEN CAST(directory || name AS BLOB) NOT IN (SELECT key FROM unprotected)
        ELSE EXISTS (SELECT 1 FROM versions AS successor WHERE successor.ended IS NULL
            AND (successor.directory, successor.name) = (lost.directory, lost.name)
            AND (successor.author = {Author.USER} OR successor.digest = lost.digest))
    END OR (lost.digest IS NULL AND NOT is_users)"""


def record_losses(history: History, snapshot_id: int, unprotected_keys: Iterable[bytes]) -> None:
    """Record what has ended since the previous complete snapshot, or been replaced by one of
    `unprotected_keys`."""
    database = history.database
    query = "SELECT ifnull(max(id), 0) FROM snapshots WHERE id < ? AND added IS NOT NULL"
    previous_id = database.execute(query, [snapshot_id]).fetchone()[0]
    condition = f"ended > :id AND ended_by != {Author.USER} AND NOT {IS_DIRECTORY}"
    rows, record_keys = [], list_record_keys(history.project)
    for version in history.select_versions(condition, id=previous_id):
        successor = history.find_current(version.key)
        if successor and (version.key in record_keys or _is_prefix(history, version, successor)):
            continue
        is_users = _holds_users_content(history, version, successor)
        rows.append((*version[:3], not successor, is_users, snapshot_id))
    query = f"SELECT 1 FROM unprotected WHERE key = ? AND author != {Author.USER} AND size > 0"
    for key in unprotected_keys:
        current = history.find_current(key)
        if current and current.author == Author.USER and database.execute(query, [key]).fetchone():
            rows.append((*current[:3], False, True, snapshot_id))
    # Of several losses of one path, the first has the version to restore.
    database.executemany(
        """INSERT INTO losses VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
        SET is_deleted = 1, snapshot = excluded.snapshot WHERE excluded.is_deleted > is_deleted""",
        rows if len(rows) >= MANY_FILES else (row for row in rows if row[4]),
    )


def _holds_users_content(history: History, version: Version, successor: Version | None) -> bool:
    """Whether ending `version` has destroyed something of the user's."""
    if version.author == Author.USER:
        return True
    if not (users_version := history.find_users_version(version.key)):
        return False
    return not successor or (  # it may be the user's version with something appended
        _is_prefix(history, users_version, version)
        and not _is_prefix(history, users_version, successor)
    )


def _is_prefix(history: History, version: Version, successor: Version) -> bool:
    """Whether `successor` begins with all of `version`, as after an append."""
    if version.digest == successor.digest or (stat.S_ISREG(version.mode) and not version.size):
        return True
    if version.size >= successor.size:
        return False
    old_content = history.content.find_content(version.digest or b"")
    new_content = history.content.find_content(successor.digest or b"")
    return bool(old_content and new_content and new_content.starts_with(old_content))


def list_lost_versions(history: History) -> list[Version]:
    return list(history.select_versions(_LOST_VERSION))


def dismiss_losses(history: History) -> int:
    return history.database.execute("DELETE FROM losses").rowcount


def _sample_losses(history: History, condition: str) -> PathSample:
    query = f"SELECT directory, name, count(*) OVER () FROM losses WHERE {condition} LIMIT ?"
    rows = history.database.execute(query, [MAX_LISTED_PATHS]).fetchall()
    paths = [escape_line(format_key(directory + name)) for directory, name, _ in rows]
    return PathSample(rows[0][2] if rows else 0, paths)


def publish_summary(history: History) -> None:
    history.database.execute(f"DELETE FROM losses WHERE (directory, name) IN ({_RESOLVED_LOSSES})")
    history.content.commit()
    database, disk_bytes = history.database, history.content.count_disk_bytes()
    query = "SELECT count(*), max(time) FROM snapshots WHERE added IS NOT NULL"
    snapshot_count, latest_time = database.execute(query).fetchone()
    rows = database.execute("SELECT * FROM unprotected ORDER BY author, size DESC")
    Summary(
        snapshot_count,
        latest_time,
        disk_bytes,
        [
            UnprotectedPath(key.removeprefix(b"./"), reason, size, author == Author.AGENT)
            for key, reason, size, author in rows
        ],
        _sample_losses(history, "is_users AND is_deleted"),
        _sample_losses(history, "is_users AND NOT is_deleted"),
        _sample_losses(history, "NOT is_users"),
        database.execute("SELECT ifnull(max(snapshot), 0) FROM losses").fetchone()[0],
    ).save(history.project)

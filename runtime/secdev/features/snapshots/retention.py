"""Which snapshots and versions are dropped: with age, for space, or at the user's request.

Writing files makes the store drop only versions that the agent is known to have written, so no
amount of junk pushes out anything that may be the user's.
"""

import time

from secdev.common.content.store import MAX_INLINE_BYTES
from secdev.features.snapshots.history import IN_TREE, IS_FILE, Author, History, bind_key

_HOUR, _DAY = 3600, 86400
# From each age on, the last snapshot of each interval stays.
_INTERVALS_BY_AGE = ((90 * _DAY, 7 * _DAY), (14 * _DAY, _DAY), (3 * _DAY, _HOUR))
_EVICTABLE = f"author = {Author.AGENT} AND {IS_FILE} AND digest IS NOT NULL AND ended < :id"
_OTHER = """SELECT 1 FROM versions AS other
    WHERE (other.directory, other.name) = (versions.directory, versions.name)"""
_LATER = f"{_OTHER} AND other.created > versions.created"
# Versions that outlive the snapshots that held them. Where the user may have saved one while the
# sandbox was busy, those are the path's first and last, and each edit of a text of the user's.
_PINNED = f"""
    (author != {Author.AGENT} AND NOT EXISTS ({_LATER} AND other.author = versions.author))
    OR (author = {Author.UNKNOWN} AND (
        NOT EXISTS ({_OTHER} AND other.created < versions.created)
        OR (size <= {MAX_INLINE_BYTES} AND (directory, name) IN (
            SELECT directory, name FROM versions WHERE author = {Author.USER}))))
    OR (directory, name, created) IN (SELECT directory, name, created FROM losses)
"""


def thin_snapshots(history: History, now: float | None = None) -> bool:
    """Return whether anything was dropped."""
    now, database = now or time.time(), history.database
    ids_by_interval = {}
    for snapshot in history.list_snapshots():
        age = now - snapshot.time
        interval = next((length for start, length in _INTERVALS_BY_AGE if age >= start), 0)
        ids_by_interval[interval, snapshot.time // interval if interval else snapshot.id] = (
            snapshot.id
        )
    all_ids = {row[0] for row in database.execute("SELECT id FROM snapshots")}
    # An interrupted snapshot stays until a complete one follows it.
    dropped_ids = {
        snapshot_id
        for snapshot_id in all_ids.difference(ids_by_interval.values())
        if snapshot_id < max(ids_by_interval.values(), default=0)
    }
    if not (dropped_ids or history.has_garbage()):
        return False
    database.executemany("DELETE FROM snapshots WHERE id = ?", zip(dropped_ids))
    database.execute(
        f"""DELETE FROM versions WHERE ended IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM snapshots WHERE id >= created AND id < ended)
        AND ({_PINNED}) IS NOT TRUE"""
    )
    history.collect_garbage()
    return True


def count_evictable_bytes(history: History, snapshot_id: int) -> int:
    """An upper bound, since versions share content."""
    query = f"SELECT total(size) FROM versions WHERE {_EVICTABLE}"
    return int(history.database.execute(query, {"id": snapshot_id}).fetchone()[0])


def evict_versions(history: History, snapshot_id: int, byte_count: float) -> None:
    """Drop the content of the agent's versions, longest gone first. The latest complete snapshot
    stays whole. The rows stay too, so that a restore can say what is missing."""
    victims = []
    for version in history.select_versions(f"{_EVICTABLE} ORDER BY ended", id=snapshot_id):
        victims.append(version[:3])
        if (byte_count := byte_count - version.size) <= 0:
            break
    history.database.executemany(
        "UPDATE versions SET digest = NULL WHERE directory = ? AND name = ? AND created = ?",
        victims,
    )
    history.collect_garbage()


def forget_versions(history: History, key: bytes, *, is_covered: bool) -> None:
    """Drop the content of every version at or below `key` but the present one, which stays
    only if snapshots still cover `key`."""
    history.database.execute("PRAGMA secure_delete = ON")  # it may be a secret
    history.database.execute(
        f"UPDATE versions SET digest = NULL WHERE {IN_TREE} AND {IS_FILE} AND ended IS NOT NULL",
        bind_key(key),
    )
    if not is_covered:
        history.database.execute(f"DELETE FROM versions WHERE {IN_TREE}", bind_key(key))
    history.database.execute(f"DELETE FROM losses WHERE {IN_TREE}", bind_key(key))
    history.collect_garbage()

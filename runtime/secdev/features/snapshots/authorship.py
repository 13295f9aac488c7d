"""Who made a change. The agent has the user's id, so only the circumstances tell."""

import os
import stat
from collections.abc import Callable, Collection
from functools import cached_property

from secdev.common.content.store import MAX_INLINE_BYTES
from secdev.features.snapshots.history import Author, History, Version
from secdev.features.snapshots.scanner import compute_entry_fingerprint
from secdev.features.snapshots.scope import list_ancestors

_CLOCK_LAG_SECONDS = 0.01  # of file times


class AuthorFinder:
    """For the changes of one snapshot, each directory before its entries."""

    def __init__(
        self,
        history: History,
        snapshot_id: int,
        was_busy: Callable[[float, float], bool],
        agent_keys: Collection[bytes],
    ) -> None:
        self._database, self._snapshot_id = history.database, snapshot_id
        self._was_busy, self._agent_keys = was_busy, agent_keys
        query = "SELECT time FROM snapshots WHERE added IS NOT NULL ORDER BY id DESC LIMIT 1"
        self._previous_time: float = (self._database.execute(query).fetchone() or [0])[0]
        # Those that appeared while the sandbox was busy. Renaming a directory changes the ctime
        # of nothing in it.
        self._new_directories: set[bytes] = set()

    def is_changed_while_busy(self, status: os.stat_result) -> bool:
        # A file system that stores whole seconds rounds down.
        lag = _CLOCK_LAG_SECONDS if status.st_ctime_ns % 10**9 else 2
        return self._was_busy(status.st_ctime, status.st_ctime + lag)

    def find_deleter(self, key: bytes, parent_status: os.stat_result) -> Author:
        is_busy = self._is_in_new_directory(key) or self.is_changed_while_busy(parent_status)
        return Author.UNKNOWN if is_busy else Author.USER

    def find_author(self, key: bytes, status: os.stat_result, previous: Version | None) -> int:
        if status.st_ctime < self._previous_time and self._is_in_new_directory(key):
            author = self._authors_by_fingerprint.get(compute_entry_fingerprint(status))
            if author is not None:
                return author  # it has only moved
        is_displacing = previous and self._is_in_new_directory(key)
        if not (is_displacing or self.is_changed_while_busy(status)):
            return Author.USER
        if stat.S_ISDIR(status.st_mode):
            self._new_directories.add(key)
        # A short write to a checkpoint is easily missed, and only large files decide the quota.
        is_agents_data = (
            previous and previous.author == Author.AGENT and previous.size > MAX_INLINE_BYTES
        )
        return Author.AGENT if is_agents_data or key in self._agent_keys else Author.UNKNOWN

    def _is_in_new_directory(self, key: bytes) -> bool:
        return bool(self._new_directories) and not self._new_directories.isdisjoint(
            list_ancestors(key)
        )

    @cached_property
    def _authors_by_fingerprint(self) -> dict[int, int]:
        """Of the previous snapshot's versions that are not the user's."""
        query = f"""SELECT fingerprint & ~1, author FROM versions
            WHERE author != {Author.USER} AND ifnull(ended, :id) = :id"""
        return dict(self._database.execute(query, {"id": self._snapshot_id}))

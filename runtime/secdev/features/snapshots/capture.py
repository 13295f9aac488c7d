"""Taking one snapshot."""

import errno
import os
import stat
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from secdev.common import safe_path
from secdev.common.content.store import MAX_INLINE_BYTES
from secdev.common.text import format_count
from secdev.common.units import format_size
from secdev.features.snapshots import file_copy, losses
from secdev.features.snapshots.authorship import AuthorFinder
from secdev.features.snapshots.budget import AGENT_SHARE, NotStoredError, SpaceBudget
from secdev.features.snapshots.file_copy import FileCopy
from secdev.features.snapshots.history import (
    AT_KEY,
    BELOW_KEY,
    IS_DIRECTORY,
    Author,
    History,
    Version,
    bind_key,
    split_key,
)
from secdev.features.snapshots.scanner import Difference, Scanner, compute_entry_fingerprint
from secdev.features.snapshots.scope import Scope, list_ancestors
from secdev.features.snapshots.summary import DISK_FULL, STILL_CHANGING, UNREADABLE

_STORED_TYPES = (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)
_FILE_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_MAX_UNPROTECTED_PATHS = 1000  # past this, their directories stand for them
_USER_ID = os.geteuid()
_ROW_BYTES = 250
_REPORT_INTERVAL_SECONDS = 1
_COMMIT_INTERVAL_SECONDS = 5  # an interrupted snapshot continues from its last commit
_MAX_TIME_NS = 2**63 - 1
_REPLACED_ERRNOS = {errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EISDIR}
_REPLACED_ERRNOS |= {errno.EINVAL, errno.ENXIO, errno.ESPIPE}  # by a FIFO or a socket


@dataclass
class CaptureRequest:
    reason: str
    # Whether anything ran in the sandbox between two times.
    was_busy: Callable[[float, float], bool] = lambda start_time, end_time: False
    keys: Collection[bytes] | None = None  # what may have changed; None scans everything
    agent_keys: Collection[bytes] = ()  # known to have been written from inside
    postponed_keys: Collection[bytes] = ()  # large files that are left for a later snapshot
    on_directory: Callable[[bytes, int], None] = lambda key, descriptor: None
    on_progress: Callable[[str], None] = lambda text: None  # may raise, to cancel
    # What the user's restore has just written; None for what it has deleted.
    restored_digests: Mapping[bytes, bytes | None] = field(default_factory=dict)


@dataclass
class CaptureResult:
    snapshot_id: int | None = None  # None if nothing had changed
    retry_keys: set[bytes] = field(default_factory=set)


def take_snapshot(history: History, scope: Scope, request: CaptureRequest) -> CaptureResult:
    return _Capture(history, scope, request).record_changes()


class _Capture:
    def __init__(self, history: History, scope: Scope, request: CaptureRequest) -> None:
        self._history, self._scope, self._request = history, scope, request
        self._database = history.database
        self._result = CaptureResult()
        query = "SELECT ifnull(max(seq), 0) + 1 FROM sqlite_sequence"
        self._id: int = self._database.execute(query).fetchone()[0]
        self._budget = SpaceBudget(history, self._id)
        self._counts = {"added": 0, "changed": 0, "deleted": 0}
        rows = self._database.execute("SELECT * FROM unprotected")
        self._previously_unprotected = {row[0]: row[1:] for row in rows}
        self._unprotected: dict[bytes, tuple[str, int, int]] = {}  # reason, size and author
        self._authors = AuthorFinder(history, self._id, request.was_busy, request.agent_keys)
        self._large_files: list[tuple[int, bytes]] = []
        self._large_bytes = self._read_bytes = self._entry_count = 0
        self._report_time = self._commit_time = time.monotonic()

    def record_changes(self) -> CaptureResult:
        keys = set(self._scope.root_keys if self._request.keys is None else self._request.keys)
        outermost_keys = sorted(key for key in keys if keys.isdisjoint(list_ancestors(key)))
        scanner = Scanner(self._history, self._scope, self._enter_directory, self._add_unprotected)
        for difference in scanner.scan_trees(outermost_keys):
            self._record_difference(difference)
        for _, key in sorted(set(self._large_files)):  # smallest first, so that most of them fit
            self._record_large_file(key)
        newly_unprotected_keys = self._unprotected.keys() - self._previously_unprotected
        self._update_unprotected(keys)
        query = "SELECT added IS NULL FROM snapshots ORDER BY id DESC LIMIT 1"
        if newly_unprotected_keys or self._database.execute(query).fetchone() == (True,):
            self._begin_snapshot()  # to record the losses, also those of an interrupted snapshot
        if self._result.snapshot_id:
            self._database.execute(
                "UPDATE snapshots SET added = ?, changed = ?, deleted = ? WHERE id = ?",
                (*self._counts.values(), self._id),
            )
            losses.record_losses(self._history, self._id, newly_unprotected_keys)
        if self._database.in_transaction:
            losses.publish_summary(self._history)
        return self._result

    def _enter_directory(self, key: bytes, descriptor: int) -> bool:
        self._report_progress()
        self._request.on_directory(key, descriptor)
        return key not in self._unprotected

    def _record_difference(self, difference: Difference) -> None:
        parent, directory, name, status, is_indexed, is_excluded = difference
        key = directory + name
        previous = self._history.find_current(key) if is_indexed else None
        try:
            if not status or stat.S_IFMT(status.st_mode) not in _STORED_TYPES:
                if previous:
                    is_restored = self._request.restored_digests.get(key, b"") is None
                    author = (
                        Author.USER
                        if is_excluded or is_restored
                        else self._authors.find_deleter(key, os.fstat(parent))
                    )
                    self._counts["deleted"] += not stat.S_ISDIR(previous.mode)
                    self._end_version(previous, author)
            elif stat.S_ISREG(status.st_mode) and status.st_size > MAX_INLINE_BYTES:
                self._queue_large_file(key, status)
            else:
                share = AGENT_SHARE if self._authors.is_changed_while_busy(status) else 1
                self._budget.claim_inline_space(status.st_size + _ROW_BYTES, share)
                self._add_version(key, self._copy_entry(parent, name, status), previous)
        except (NotStoredError, OSError) as error:
            self._handle_error(key, status, error)
        self._entry_count += 1
        self._report_progress()

    def _copy_entry(self, parent: int, name: bytes, status: os.stat_result) -> FileCopy:
        if not stat.S_ISREG(status.st_mode):
            target = os.readlink(name, dir_fd=parent) if stat.S_ISLNK(status.st_mode) else b""
            return FileCopy(status, compute_entry_fingerprint(status), target)
        # Updating the access time is slow, but only the owner may prevent it.
        flags = _FILE_FLAGS | (os.O_NOATIME if status.st_uid == _USER_ID else 0)
        descriptor = os.open(name, flags, dir_fd=parent)
        try:
            return file_copy.copy_small_file(self._history.content, descriptor, status)
        finally:
            os.close(descriptor)

    def _queue_large_file(self, key: bytes, status: os.stat_result) -> None:
        if key in self._request.postponed_keys:
            self._result.retry_keys.add(key)
        else:
            self._large_files.append((data_bytes := file_copy.count_data_bytes(status), key))
            self._large_bytes += data_bytes

    def _record_large_file(self, key: bytes) -> None:
        root, relative_path = self._scope.split_path(key)
        previous, status = self._history.find_current(key), None
        read_bytes = self._read_bytes
        try:
            with safe_path.open_below(root, relative_path) as descriptor:
                status, stored_bytes = os.fstat(descriptor), previous.size if previous else 0
                copy = file_copy.copy_large_file(
                    self._history.content, descriptor, self._budget, stored_bytes, self._count_read
                )
            self._add_version(key, copy, previous)
            if previous and previous.digest and stat.S_ISREG(previous.mode):
                self._history.content.share_last_chunk(previous.digest, copy.digest)
        except (NotStoredError, OSError) as error:
            self._handle_error(key, status, error)
            if self._read_bytes > read_bytes:  # free the chunks of the failed copy
                self._history.collect_garbage()
                self._budget.measure_usage()

    def _record_mode_change(self, key: bytes) -> bool:
        """For a file that cannot be read. Return whether only its mode seems to have changed."""
        previous = self._history.find_current(key)
        with suppress(OSError), safe_path.open_below(*self._scope.split_path(key), os.O_PATH) as fd:
            status = os.fstat(fd)
            if (
                previous
                and previous.digest
                and stat.S_ISREG(previous.mode)
                and stat.S_ISREG(status.st_mode)
                and (previous.size, previous.mtime_ns) == (status.st_size, status.st_mtime_ns)
            ):
                copy = FileCopy(status, compute_entry_fingerprint(status), previous.digest)
                self._add_version(key, copy, previous)
                return True
        return False

    def _handle_error(self, key: bytes, status: os.stat_result | None, error: Exception) -> None:
        if isinstance(error, PermissionError) and self._record_mode_change(key):
            return
        if not isinstance(error, OSError):
            reason = str(error)
        elif error.errno in _REPLACED_ERRNOS:
            self._result.retry_keys.add(key)  # it was replaced after the scan saw it
            return
        elif error.errno in (errno.ENOSPC, errno.EDQUOT):
            reason = DISK_FULL
        else:
            reason = f"{UNREADABLE}: {error.strerror}"
        if reason == STILL_CHANGING:
            self._result.retry_keys.add(key)
        self._add_unprotected(key, reason, status)

    def _add_unprotected(
        self, key: bytes, reason: str, status: os.stat_result | None = None
    ) -> None:
        previous = self._history.find_current(key)
        author = self._find_author(key, status, previous) if status else Author.UNKNOWN
        size = status.st_size if status and stat.S_ISREG(status.st_mode) else 0
        if len(self._unprotected) >= _MAX_UNPROTECTED_PATHS and key not in self._scope.root_keys:
            key, size, author = split_key(key)[0][:-1], 0, Author.UNKNOWN
        self._unprotected[key] = reason, size, author

    def _update_unprotected(self, scanned_keys: set[bytes]) -> None:
        for key in self._previously_unprotected.keys() - self._unprotected:
            is_scanned = not scanned_keys.isdisjoint((key, *list_ancestors(key)))
            if (is_scanned or self._request.keys is None) and key not in self._result.retry_keys:
                self._database.execute("DELETE FROM unprotected WHERE key = ?", [key])
        for key, row in self._unprotected.items():
            if row != self._previously_unprotected.get(key):
                self._database.execute("REPLACE INTO unprotected VALUES (?, ?, ?, ?)", (key, *row))

    def _find_author(self, key: bytes, status: os.stat_result, previous: Version | None) -> int:
        if (row := self._previously_unprotected.get(key)) and row[1] == status.st_size:
            return int(row[2])  # the busy periods of that time may be forgotten
        return self._authors.find_author(key, status, previous)

    def _add_version(self, key: bytes, copy: FileCopy, previous: Version | None) -> None:
        status, fingerprint, digest = copy
        is_restored = self._request.restored_digests.get(key) == digest
        author = Author.USER if is_restored else self._find_author(key, status, previous)
        mtime_ns = max(-_MAX_TIME_NS, min(status.st_mtime_ns, _MAX_TIME_NS))
        is_directory = stat.S_ISDIR(status.st_mode)
        if fingerprint & 1:
            self._result.retry_keys.add(key)
        if previous and (previous.mode, previous.digest) == (status.st_mode, digest):
            self._database.execute(
                "UPDATE versions SET fingerprint = ?, mtime_ns = ?"
                " WHERE directory = ? AND name = ? AND created = ?",
                (fingerprint, mtime_ns, *previous[:3]),
            )
            return
        self._begin_snapshot()
        if previous:
            self._end_version(previous, author, keep_children=is_directory)
            users_version = self._history.find_users_version(key) if author != Author.USER else None
            if users_version and users_version.digest == digest:
                author = Author.USER  # as after a chmod or `git checkout`
        self._counts["changed" if previous else "added"] += not is_directory
        self._database.execute(
            "REPLACE INTO versions VALUES (?, ?, ?, NULL, ?, ?, ?, ?, ?, ?, NULL)",
            (
                *split_key(key),
                self._id,
                fingerprint,
                status.st_mode,
                status.st_size,
                mtime_ns,
                digest,
                author,
            ),
        )

    def _end_version(self, version: Version, author: int, *, keep_children: bool = False) -> None:
        self._begin_snapshot()
        parameters = {
            "id": self._id,
            "author": author,
            "created": version.created,
            **bind_key(version.key),
        }
        statement = "UPDATE versions SET ended = :id, ended_by = :author WHERE "
        self._database.execute(f"{statement}{AT_KEY} AND created = :created", parameters)
        if stat.S_ISDIR(version.mode) and not keep_children:
            statement += f"{BELOW_KEY} AND ended IS NULL"
            cursor = self._database.execute(f"{statement} AND NOT {IS_DIRECTORY}", parameters)
            self._counts["deleted"] += cursor.rowcount
            self._database.execute(statement, parameters)

    def _begin_snapshot(self) -> None:
        if not self._result.snapshot_id:
            self._result.snapshot_id = self._id
            self._database.execute(
                "INSERT INTO snapshots (id, time, reason) VALUES (?, ?, ?)",
                (self._id, time.time(), self._request.reason),
            )

    def _count_read(self, byte_count: int) -> None:
        self._read_bytes += byte_count
        self._report_progress()

    def _report_progress(self) -> None:
        if (now := time.monotonic()) - self._report_time < _REPORT_INTERVAL_SECONDS:
            return
        self._report_time = now
        if now - self._commit_time > _COMMIT_INTERVAL_SECONDS:
            self._commit_time = now
            self._history.content.commit()
        text = f"{format_count(self._entry_count, 'changed file')}"
        if self._read_bytes:
            read_bytes = min(self._read_bytes, self._large_bytes)
            text += f", {format_size(read_bytes)} of {format_size(self._large_bytes)}"
        self._request.on_progress(text)

"""Refused connections: counts for `secdev status`, and a text file for the agent."""

import threading
import time
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from secdev.common.errors import StoredDataError
from secdev.common.storage import load_struct, save_struct, write_atomically
from secdev.features.egress.policy import Policy, RefusalCause, RefusalError
from secdev.protocol.destinations import Destination
from secdev.sandbox.project import Project

MAX_HOSTS = 200
_GUEST_FILE_NAME = "refused.txt"
_MAX_GUEST_FILE_LINES = 20
_RECORD_FILE_NAME = "refusals.json"
_RETENTION_SECONDS = 14 * 24 * 3600
_MIN_SAVE_INTERVAL_SECONDS = 0.02  # throttles a flood of refused connections


class RefusalCount(msgspec.Struct, frozen=True, array_like=True):
    """Stored as an array, so the field order is the format."""

    host: str
    port: int
    cause: RefusalCause
    hit_count: int
    last_time: float

    @property
    def refusal(self) -> RefusalError:
        return RefusalError(Destination(self.host, self.port), self.cause)

    def format_line(self) -> str:
        refusal = self.refusal
        hint = f": {refusal.command}" if refusal.command else ""
        return f"refused {refusal.destination} {self.hit_count}x ({refusal.reason}){hint}"

    def to_json(self) -> dict[str, object]:
        return {
            "host": self.host,
            "port": self.port,
            "count": self.hit_count,
            "last": self.last_time,
            "reason": self.refusal.reason,
            "command": self.refusal.command,
        }


class _RefusalRecord(msgspec.Struct):
    counts: list[RefusalCount] = msgspec.field(name="refused", default_factory=list)


def load_refusal_counts(project: Project) -> list[RefusalCount]:
    """Return the unexpired counts, oldest first."""
    try:
        record = load_struct(project.state / _RECORD_FILE_NAME, _RefusalRecord) or _RefusalRecord()
    except StoredDataError:  # the counts are only informative
        return []
    return [item for item in record.counts if time.time() - item.last_time < _RETENTION_SECONDS]


class RefusalLog:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._counts = {item.refusal.destination: item for item in load_refusal_counts(project)}
        self._unreported: set[Destination] = set()
        self._lock = threading.Lock()
        self._last_save_time = 0.0

    def record_refusal(self, refusal: RefusalError) -> None:
        """Write the guest's file before returning, so that a refused client can read it."""
        destination = refusal.destination
        with self._lock:
            time.sleep(max(0, self._last_save_time + _MIN_SAVE_INTERVAL_SECONDS - time.monotonic()))
            previous = self._counts.pop(destination, None)
            hit_count = previous.hit_count + 1 if previous else 1
            self._counts[destination] = RefusalCount(
                *destination, refusal.cause, hit_count, time.time()
            )
            self._unreported.add(destination)
            if len(self._counts) > MAX_HOSTS:
                self._remove_count(next(iter(self._counts)))
            self._save_counts()

    def remove_allowed(self, policy: Policy) -> None:
        with self._lock:
            allowed = [
                key for key, item in self._counts.items() if policy.would_now_allow(item.refusal)
            ]
            for destination in allowed:
                self._remove_count(destination)
            if allowed:
                self._save_counts()

    def take_unreported(self) -> list[RefusalError]:
        """Return the refusals since the previous call."""
        with self._lock:
            unreported, self._unreported = self._unreported, set()
            return [item.refusal for key, item in self._counts.items() if key in unreported]

    def _remove_count(self, destination: Destination) -> None:
        del self._counts[destination]
        self._unreported.discard(destination)

    def _save_counts(self) -> None:
        counts = list(self._counts.values())
        text = "".join(
            f"{_format_timestamp(item.last_time)} {item.refusal}\n"
            for item in counts[-_MAX_GUEST_FILE_LINES:]
        )
        with suppress(OSError):  # a full disk
            write_atomically(self._project.daemon_directory / _GUEST_FILE_NAME, text, sync=False)
            save_struct(self._project.state / _RECORD_FILE_NAME, _RefusalRecord(counts))
        self._last_save_time = time.monotonic()


def _format_timestamp(timestamp: float) -> str:
    """The image's tell-refusals script compares these digits."""
    return f"{datetime.fromtimestamp(timestamp, UTC):%FT%T.%fZ}"

"""Finding, listing and comparing snapshots."""

import re
import stat
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from secdev.common.errors import SecdevError, ValidationError
from secdev.common.units import parse_duration
from secdev.features.snapshots.history import (
    IN_TREE,
    IS_DIRECTORY,
    History,
    Snapshot,
    Version,
    bind_key,
)


class Change(NamedTuple):
    key: bytes
    old: Version | None
    new: Version | None

    @property
    def kind(self) -> str:
        return "changed" if self.old and self.new else "added" if self.new else "deleted"


def format_time(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp).strftime("%Y-%m-%d %H:%M:%S")


def parse_past_time(text: str, now: float) -> float:
    """`2h`, `2h ago`, `14:30` or an ISO 8601 time, by the local clock."""
    text = text.strip()
    try:
        if match := re.fullmatch(r"(\d?\d):(\d\d)(?::(\d\d))?", text):
            hour, minute, second = (int(part or 0) for part in match.groups())
            today = datetime.fromtimestamp(now).replace(
                hour=hour, minute=minute, second=second, microsecond=999_999
            )
            return today.timestamp() - 86400 * (int(today.timestamp()) > now)
        if re.match(r"\d{4}-", text):
            return datetime.fromisoformat(text).timestamp() + 0.999  # as `format_time` rounds
        return now - parse_duration(text.lower().removesuffix("ago"), require_unit=True)
    except ValueError, OverflowError, ValidationError:
        raise ValidationError(
            f"{text[:60]!r} is neither a snapshot's id nor a time.",
            "Write it like 12, 2h, 14:30 or 2027-03-14T09:30.",
        ) from None


def find_snapshot(history: History, text: str) -> Snapshot:
    """By its id, or the last one taken by a time."""
    snapshots = history.list_snapshots()
    if re.fullmatch(r"\d{1,18}", text.strip(), re.ASCII):
        matches = [snapshot for snapshot in snapshots if snapshot.id == int(text)]
        message = f"There is no snapshot {text}; old ones are thinned out."
    else:
        limit = parse_past_time(text, time.time())
        matches = [snapshot for snapshot in snapshots if snapshot.time <= limit]
        message = f"No snapshot is as old as {text}."
    if not matches:
        raise SecdevError(message, "`secdev snapshot list` shows them.")
    return matches[-1]


def list_snapshots_of_path(history: History, key: bytes) -> list[Snapshot]:
    """Those that differ from their predecessor at or below `key`, with the counts for that."""
    snapshots = history.list_snapshots()
    condition = f"{IN_TREE} AND NOT {IS_DIRECTORY} ORDER BY directory, name, created"
    ids, counts = [snapshot.id for snapshot in snapshots], Counter[tuple[int, str]]()
    previous_end = None
    for version in history.select_versions(condition, **bind_key(key)):
        first_index = bisect_left(ids, version.created)
        end_index = bisect_left(ids, version.ended) if version.ended else len(ids)
        if first_index == end_index:
            continue
        if previous_end == (version.key, first_index):
            counts[first_index, "deleted"] -= 1
            counts[first_index, "changed"] += 1
        else:
            counts[first_index, "added"] += 1
        counts[end_index, "deleted"] += 1
        previous_end = version.key, end_index
    rows = (
        Snapshot(*snapshot[:3], *(counts[index, kind] for kind in ("added", "changed", "deleted")))
        for index, snapshot in enumerate(snapshots)
    )
    return [row for row in rows if any(row[3:])]


def compare_snapshots(history: History, old_id: int, new_id: int) -> Iterator[Change]:
    low_id, high_id = sorted((old_id, new_id))
    condition = "(created > :low AND created <= :high) OR (ended > :low AND ended <= :high)"
    versions = list(history.select_versions(condition, low=low_id, high=high_id))
    old_versions, new_versions = (
        _index_versions(versions, snapshot_id) for snapshot_id in (old_id, new_id)
    )
    for key in sorted(old_versions.keys() | new_versions):
        old, new = old_versions.get(key), new_versions.get(key)
        if not (old and old.is_equivalent(new)):
            yield Change(key, old, new)


def _index_versions(versions: Iterable[Version], snapshot_id: int) -> dict[bytes, Version]:
    return {
        version.key: version
        for version in versions
        if version.is_in_snapshot(snapshot_id) and not stat.S_ISDIR(version.mode)
    }

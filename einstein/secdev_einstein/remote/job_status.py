"""The status files that tasks write when they begin and end. Watching them needs no Slurm query.

All of a project's are in one subdirectory of its control directory. None is ever rewritten.
"""

import json
import os
import select
import time

from . import protocol, storage
from .protocol import Message

HEARTBEAT_SECONDS = 10
_MIN_POLL_INTERVAL_SECONDS = 0.1
_MAX_POLL_INTERVAL_SECONDS = 1
_LOG_LAG_SECONDS = 60


def write_once(path: str, record: Message) -> Message:
    """Write `record` unless `path` exists, atomically also on NFS. Return the file's content."""
    storage.write_record(protocol.encode_text(path), record, replace=False)
    return storage.read_record(path)


def read_status_file(directory: str, name: str) -> Message:
    """Add `mtime`, which is by the file server's clock like the ctimes of the job's outputs."""
    path = os.path.join(directory, name)
    status = storage.read_record(path)
    try:
        return status and dict(status, mtime=os.stat(path).st_mtime)
    except FileNotFoundError:
        return {}


def write_status_file(directory: str, status: Message) -> None:
    write_once(os.path.join(directory, "{token}.{task}.{attempt}.{phase}".format(**status)), status)


def list_status_files(directory: str, token: str = "") -> "set[str]":
    return {name for name in os.listdir(directory) if name.startswith(token) and name[0] != "."}


def _are_logs_complete(status: Message) -> bool:
    return all(
        os.path.exists(path) and os.path.getsize(path) >= size
        for path, size in status.get("logs", {}).items()
    )


def main(request: Message) -> None:
    """Print each batch of new status files as a JSON line, or an empty list as a heartbeat.

    Each line on stdin is a token whose status files can be deleted.
    """
    directory = request["directory"]
    os.makedirs(directory, exist_ok=True)
    protocol.write_begin_marker()
    reported_names: set[str] = set()
    first_seen_at: dict[str, float] = {}
    printed_at, changed_at, buffer = float("-inf"), time.monotonic(), b""
    while True:
        now, new_statuses = time.monotonic(), []
        current_names = list_status_files(directory)
        listing_seconds = time.monotonic() - now
        for name in sorted(current_names - reported_names):
            status = read_status_file(directory, name)
            is_overdue = now - first_seen_at.setdefault(name, now) > _LOG_LAG_SECONDS
            if status and (is_overdue or _are_logs_complete(status)):
                new_statuses.append(status)
                reported_names.add(name)
                del first_seen_at[name]
                changed_at = now
        reported_names &= current_names
        if new_statuses or now - printed_at > HEARTBEAT_SECONDS:
            print(json.dumps(new_statuses), flush=True)
            printed_at = now
        # Short jobs are detected at once; long jobs and slow disks are polled less often.
        delay = max(
            min((now - changed_at) / 100, _MAX_POLL_INTERVAL_SECONDS),
            _MIN_POLL_INTERVAL_SECONDS,
            20 * listing_seconds,
        )
        if select.select([0], [], [], min(delay, HEARTBEAT_SECONDS))[0]:
            data = os.read(0, 65536)
            if not data:
                return
            *tokens, buffer = (buffer + data).split(b"\n")
            _delete_status_files(directory, {token.decode() for token in tokens})


def _delete_status_files(directory: str, tokens: "set[str]") -> None:
    for name in list_status_files(directory):
        if name.partition(".")[0] in tokens:
            os.unlink(os.path.join(directory, name))

"""The monitor's probes of files and of the process table."""

import json
import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from secdev.guest.agents.adapter import Adapter, Event
from secdev.guest.init import processes
from secdev.guest.monitor.state import MonitorState
from secdev.guest.waiting import AGENT_VARIABLE

LONG_TURN_SECONDS = 300
_MAX_SCANNED_ENTRIES = 20_000
_MTIME_LAG_SECONDS = 0.05


class CachedFile[T]:
    """Caches the result of `read(path)` until the file's fingerprint changes."""

    def __init__(self, path: Path, read: Callable[[Path], T]) -> None:
        self._path = path
        self._read = read
        self._fingerprint = get_fingerprint(path)
        self._value = read(path)

    def get_value(self) -> T:
        if (fingerprint := get_fingerprint(self._path)) != self._fingerprint:
            self._fingerprint, self._value = fingerprint, self._read(self._path)
        return self._value


def get_fingerprint(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def read_new_events(
    state: MonitorState, adapter: Adapter, now: float
) -> Iterator[tuple[Event, float]]:
    """Yield `(event, timestamp)` from `state.transcript_offset` on, and advance that offset.

    The transcript's format is internal to the CLI, so lines that do not parse are skipped.
    """
    with suppress(OSError), open(state.transcript_path, "rb") as file:
        state.transcript_offset = min(state.transcript_offset, file.seek(0, os.SEEK_END))
        file.seek(state.transcript_offset)
        while (line := file.readline()).endswith(b"\n"):
            state.transcript_offset += len(line)
            try:
                record = json.loads(line)
                events = list(adapter.parse_events(record))
                timestamp = datetime.fromisoformat(record["timestamp"]).timestamp()
            except ValueError, LookupError, TypeError, AttributeError, RecursionError:
                continue
            yield from ((event, min(timestamp, now)) for event in events)


def list_agent_jobs(name: str, pane_pid: int) -> list[str]:
    """Describe the running leaf processes that the agent has started, also with `nohup`."""
    assignment, jobs = f"{AGENT_VARIABLE}={name}".encode(), []
    for process in processes.list_live_processes():
        with suppress(OSError):
            environment = Path(f"/proc/{process.pid}/environ").read_bytes().split(b"\0")
            if process.session != pane_pid and assignment in environment:
                jobs.append(process)
    parent_pids = {job.parent for job in jobs}
    return [
        f"{re.sub(r'[^\w.-]', '', job.name)} (pid {job.pid})"
        for job in jobs
        if job.pid not in parent_pids
    ]


def has_made_progress(state: MonitorState, project: Path) -> bool:
    """Whether the turn called a tool and changed a file. LOG.md counts only in a long turn."""
    if not state.tool_call_count:
        return False
    is_long_turn = state.phase_started_at - state.turn_started_at >= LONG_TURN_SECONDS
    ignored = () if is_long_turn else ("LOG.md",)
    directories, entry_count = deque([str(project)]), 0
    started_at, device = state.turn_started_at - _MTIME_LAG_SECONDS, project.stat().st_dev
    while directories and entry_count < _MAX_SCANNED_ENTRIES:
        with suppress(OSError), os.scandir(directories.popleft()) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name in ignored:
                    continue
                status, entry_count = entry.stat(follow_symlinks=False), entry_count + 1
                if status.st_mtime >= started_at and not entry.is_symlink():
                    return True
                if entry_count >= _MAX_SCANNED_ENTRIES:
                    break
                if entry.is_dir(follow_symlinks=False) and status.st_dev == device:
                    directories.append(entry.path)
    # If the project is too large to scan, a long turn is assumed to have made progress.
    return entry_count >= _MAX_SCANNED_ENTRIES and is_long_turn

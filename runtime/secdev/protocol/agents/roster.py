"""Summaries of a project's agents. The host runs this too, so all input is untrusted."""

import fcntl
import json
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from secdev.common import safe_path
from secdev.common.errors import ValidationError
from secdev.common.schema import decode_message
from secdev.common.text import escape_line
from secdev.protocol.agents import paths
from secdev.protocol.agents.clis import get_cli
from secdev.protocol.agents.states import EXIT_REASON_PREFIX, SIGNAL_REASON_PREFIX, AgentState
from secdev.protocol.agents.status import AgentStatus
from secdev.protocol.agents.usage_limits import UsageSample, format_iso_time, format_local_time

_MAX_STATUS_BYTES = 64 * 1024
_LOG_TAIL_BYTES = 512 * 1024
_BRIEF_STATES = (AgentState.IDLE, AgentState.PAUSED, AgentState.UNMONITORED, AgentState.STOPPED)
_HEADING = re.compile(r"^## (\d{4}-\d\d-\d\d \d\d:\d\d UTC) +(.*)", re.MULTILINE)
_AUTHOR = re.compile(r"^- \*\*Author:\*\* *([\w.-]+)", re.MULTILINE)


class AgentSummary(NamedTuple):
    """The field names are the keys of `secdev status --json`."""

    name: str
    cli: str
    model: str | None
    running: bool
    state: AgentState
    reason: str
    resets_at: float | None
    next_step_at: float | None
    turns: int | None
    max_turns: int | None
    until: float | None
    allowance: UsageSample | None
    last_log_entry: str | None

    @property
    def is_unfinished(self) -> bool:
        """Whether the agent runs, or was stopped with its sandbox and `until` has not passed."""
        return self.state != AgentState.ENDED and not (self.until and self.until <= time.time())

    @property
    def has_failed(self) -> bool:
        if self.state == AgentState.ENDED:
            return self.reason.startswith((EXIT_REASON_PREFIX, SIGNAL_REASON_PREFIX))
        return self.state == AgentState.NEEDS_USER

    def format_headline(self) -> str:
        if self.state == AgentState.LIMITED and self.resets_at:
            return f"{self.state} until {format_local_time(self.resets_at)}"
        if self.state == AgentState.WAITING:
            return f"{self.state} {self.reason}"
        return f"{self.state}: {self.reason}" if self.reason else self.state

    def format_summary(self) -> str:
        allowance = self.allowance and self.allowance.format_summary(time.time())
        title = _truncate_line((self.last_log_entry or "").partition(" UTC  ")[2], 30)
        details = ", ".join(filter(None, (allowance, title and f'"{title}"')))
        omits_reason = self.state in _BRIEF_STATES
        headline = self.state if omits_reason else _truncate_line(self.format_headline(), 70)
        return f"{self.name} {headline}" + (f" ({details})" if details else "")

    def format_lines(self) -> list[str]:
        attributes = [self.cli if self.cli != self.name else None, self.model]
        if self.turns is not None:
            limit = f" of {self.max_turns}" if self.max_turns else ""
            attributes.append(f"turns: {self.turns}{limit}")
        if self.until and self.state != AgentState.ENDED:
            attributes.append(f"ends {format_local_time(self.until)}")
        if self.next_step_at and self.running and not self.resets_at:
            attributes.append(f"next try {format_local_time(self.next_step_at)}")
        details = [", ".join(filter(None, attributes))]
        if self.allowance:
            details += self.allowance.format_lines(time.time())
        else:
            missing_text = "not reported by this CLI" if self.turns is None else "unknown"
            details.append(f"allowance: {missing_text}")
        details.append(f"last log entry: {self.last_log_entry or 'none'}")
        headline = f"{self.name}: {self.format_headline()}"
        return [headline, *(f"  {line}" for line in details if line)]

    def to_json(self) -> dict[str, Any]:
        times = {
            name: format_iso_time(getattr(self, name))
            for name in ("resets_at", "next_step_at", "until")
        }
        allowance = self.allowance and self.allowance.to_json(time.time())
        return self._asdict() | times | {"allowance": allowance}


def read_roster(home: Path, guest_directory: Path, project_root: Path) -> list[AgentSummary]:
    try:
        with safe_path.open_below(home, paths.AGENTS_DIRECTORY, os.O_DIRECTORY) as directory:
            names = sorted(filter(paths.NAME_PATTERN.fullmatch, os.listdir(directory)))
    except OSError:
        return []
    entries, agents = _read_last_log_entries(project_root), []
    for name in names[: paths.MAX_AGENTS]:
        with suppress(OSError, ValueError, ValidationError, RecursionError):
            path = paths.AGENTS_DIRECTORY / name / paths.STATUS_FILE
            content = json.loads(safe_path.read_file(home, path, _MAX_STATUS_BYTES))
            status = decode_message(content, AgentStatus, str(path))
            entry = entries.get(name) or (None if names[1:] else entries.get(""))
            agents.append(_build_summary(name, status, is_running(guest_directory, name), entry))
    return agents


def is_running(guest_directory: Path, name: str) -> bool:
    with (
        suppress(OSError),
        safe_path.open_below(guest_directory, paths.RUNTIME_DIRECTORY / f"{name}.lock") as lock,
    ):
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _filter_timestamp(value: float | None) -> float | None:
    return value if value and 0 < value < 1e10 else None


def _build_summary(
    name: str, status: AgentStatus, running: bool, last_log_entry: str | None
) -> AgentSummary:
    state, reason = status.state, _truncate_line(status.reason, 400)
    if not running and state != AgentState.ENDED:
        state, reason = AgentState.STOPPED, "`secdev resume` continues it"
    return AgentSummary(
        name,
        get_cli(status.cli).name,
        _truncate_line(status.model, 80) if status.model else None,
        running,
        state,
        reason,
        _filter_timestamp(status.resets_at),
        _filter_timestamp(status.next_step_at),
        status.turn_count,
        status.max_turns,
        _filter_timestamp(status.until),
        UsageSample.from_json(status.usage),
        last_log_entry,
    )


def _read_last_log_entries(project_root: Path) -> dict[str, str]:
    """Map each author to the heading of their last entry in LOG.md. The key "" is no author."""
    try:
        with safe_path.open_below(project_root, "LOG.md") as log:
            start = max(0, os.fstat(log).st_size - _LOG_TAIL_BYTES)
            parts = _HEADING.split(os.pread(log, _LOG_TAIL_BYTES, start).decode(errors="replace"))
    except OSError:
        return {}
    entries = {}
    for timestamp, title, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        author = _AUTHOR.search(body)
        entries[author[1] if author else ""] = f"{timestamp}  {_truncate_line(title.strip(), 120)}"
    return entries


def _truncate_line(text: str, max_length: int) -> str:
    line = escape_line(text)
    return line if len(line) <= max_length else line[: max_length - 1] + "…"

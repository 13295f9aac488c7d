"""The monitor's outputs: the journal, the status file, and alerts to the user."""

import time
from contextlib import suppress

from secdev.common.errors import SecdevError
from secdev.common.storage import save_struct
from secdev.guest.agents.adapter import Adapter, Event, EventKind
from secdev.guest.daemon_client import DaemonUnavailableError, send_request
from secdev.guest.monitor.journal import MONITOR_SOURCE, Journal
from secdev.guest.monitor.rules import Decision, Step
from secdev.guest.monitor.screen import Screen
from secdev.guest.monitor.state import MonitorState
from secdev.protocol.agents import paths
from secdev.protocol.agents.agent_config import AgentConfig
from secdev.protocol.agents.requests import NotifyUserRequest
from secdev.protocol.agents.states import AgentState
from secdev.protocol.agents.status import AgentStatus
from secdev.protocol.agents.usage_limits import UsageSample

_ALERT_RETRY_DELAY_SECONDS = 30


class StatusPublisher:
    def __init__(self, name: str, adapter: Adapter) -> None:
        self._name = name
        self._adapter = adapter
        self._directory = paths.get_agent_directory(name)
        self._journal = Journal(self._directory / paths.JOURNAL_FILE)
        self._usage: UsageSample | None = None
        self._status: AgentStatus | None = None
        self._last_log_line = ""
        self._next_alert_at = 0.0

    def log_decision(self, text: str) -> None:
        self._journal.append_entry(MONITOR_SOURCE, text)

    def log_event(self, event: Event, timestamp: float) -> None:
        if event.text:
            text = event.text[:300] if event.kind == EventKind.TOOL_CALL else event.text
            self._journal.append_entry(event.kind, text, timestamp)

    def log_screen(self, screen: Screen, previous_screen: Screen | None) -> None:
        """Log the new lines on the screen of a CLI that has no readable transcript."""
        if not self._adapter.is_monitored:
            previous_lines = set(previous_screen.text.splitlines() if previous_screen else ())
            new_lines = (line for line in screen.text.splitlines() if line not in previous_lines)
            if text := "\n".join(line for line in new_lines if any(map(str.isalpha, line))):
                self._journal.append_entry("screen", text)

    def refresh_usage(self) -> None:
        with suppress(OSError):
            self._usage = self._adapter.read_usage()

    def publish_status(self, decision: Decision, config: AgentConfig, state: MonitorState) -> None:
        is_scheduled = decision.step not in (Step.NONE, Step.END)
        line = f"{decision.state}: {decision.reason}" if decision.reason else decision.state
        if is_scheduled:
            line += time.strftime(f"; {decision.step} due %F %TZ", time.gmtime(decision.due_at))
        if line != self._last_log_line:
            self._last_log_line = line
            self.log_decision(line)
        is_limited = decision.state == AgentState.LIMITED
        is_reset_ahead = is_limited and (state.resets_at or 0) > state.phase_started_at
        status = AgentStatus(
            cli=config.cli,
            model=config.model,
            state=decision.state,
            reason=decision.reason,
            resets_at=state.resets_at if is_reset_ahead else None,
            next_step_at=decision.due_at if is_scheduled else None,
            turn_count=state.turn_count if self._adapter.is_monitored else None,
            max_turns=config.max_turns,
            until=config.until,
            usage=self._usage,
            resumed_at=state.resumed_at,
        )
        if status != self._status:
            with suppress(OSError):
                save_struct(self._directory / paths.STATUS_FILE, status, sync=False)
                self._status = status
        if decision.state == AgentState.NEEDS_USER:
            self._alert_user(decision.reason, state)

    def _alert_user(self, reason: str, state: MonitorState) -> None:
        kind = reason.partition(":")[0]  # the details can vary, as a request id does
        if kind == state.reported_error or time.monotonic() < self._next_alert_at:
            return
        try:
            text = f"{self._name} needs a human: {reason}"
            send_request(NotifyUserRequest(agent=self._name, text=text), timeout=10)
            self.log_decision("alerted the user")
        except DaemonUnavailableError:
            self._next_alert_at = time.monotonic() + _ALERT_RETRY_DELAY_SECONDS
            return
        except SecdevError:
            pass  # this image has no channel; `secdev status` shows the reason
        state.reported_error = kind

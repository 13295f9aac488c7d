"""The monitor's loop: read events, decide the next step, execute it, and publish the status."""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from secdev.common.errors import SecdevError
from secdev.common.schema import decode_message
from secdev.guest import waiting
from secdev.guest.agents import get_adapter
from secdev.guest.agents.adapter import Billing, read_json
from secdev.guest.command import get_project_root
from secdev.guest.monitor import keyboard, probes, prompts, stalls
from secdev.guest.monitor.pane import Pane, PaneSnapshot
from secdev.guest.monitor.probes import CachedFile
from secdev.guest.monitor.publisher import StatusPublisher
from secdev.guest.monitor.rules import CliExit, Decision, MonitorInputs, Step, decide_next_step
from secdev.guest.monitor.state import MonitorState, Phase
from secdev.guest.snapshots import request_snapshot
from secdev.protocol.agents import paths
from secdev.protocol.agents.agent_config import AgentConfig, Contract
from secdev.protocol.agents.notices import NoticeFile
from secdev.protocol.agents.states import AgentState
from secdev.protocol.agents.usage_limits import format_local_time

POLL_INTERVAL_SECONDS = 0.5  # a poll costs a few stat calls; deadlines use the wall clock
CAPTURE_INTERVAL_SECONDS = 5
_ACCEPT_TIMEOUT_SECONDS = 20
_STABLE_RUN_SECONDS = 600  # a crash after this long resets the crash count
_LONG_WAIT_SECONDS = 60


class Monitor:
    def __init__(self, name: str) -> None:
        directory = paths.get_agent_directory(name)
        self._name = name
        self._project_root = get_project_root()
        self._config = CachedFile(directory / paths.CONFIG_FILE, lambda _: AgentConfig.load(name))
        self._session = CachedFile(directory / paths.SESSION_FILE, read_json)
        self._notices = CachedFile(paths.NOTICE_DIRECTORY / paths.NOTICES_FILE, _load_notices)
        self._contract = CachedFile(Contract.get_path(self._project_root), Contract.load)
        self._adapter = get_adapter(self._config.get_value().cli)
        self._state = MonitorState.load(name)
        self._saved_state = msgspec.to_builtins(self._state)
        self._pane = Pane(name)
        self._keyboard = keyboard.Keyboard(self._pane, self._adapter)
        self._publisher = StatusPublisher(name, self._adapter)
        self._snapshot: PaneSnapshot | None = None
        self._exit: CliExit | None = None
        self._is_paused: bool | None = None
        self._wait_reasons: list[str] = []
        self._jobs: list[str] = []
        self._is_metered = False
        self._credential_fingerprint = probes.get_fingerprint(self._adapter.credential_file)
        self._captured_at = self._changed_at = 0.0  # monotonic
        self._launched_at = self._runnable_since = time.time()

    def run_loop(self) -> None:
        self._read_events()
        if not self._pane.capture_snapshot(self._adapter):
            reason = "resuming its conversation" if self._state.is_resumable else "a new run"
            self._launch_cli(reason)
        while True:
            self._apply_config()
            has_events = self._read_events()
            pid = self._snapshot.pid if self._snapshot and not self._exit else None
            has_exited = pid and not os.path.exists(f"/proc/{pid}")
            is_outdated = time.monotonic() - self._captured_at > CAPTURE_INTERVAL_SECONDS
            if has_events or has_exited or is_outdated:
                self._capture_pane()
            decision = self._decide_next_step()
            if decision.step != Step.NONE and decision.due_at <= time.time():
                self._capture_pane()  # act only on a new snapshot
                self._read_events()
                decision = self._execute_step(self._decide_next_step())
            elif stall_reason := self._describe_stall(decision):
                decision = Decision(AgentState.NEEDS_USER, stall_reason)
            self._publisher.publish_status(decision, self._config.get_value(), self._state)
            self._save_state()
            if decision.state == AgentState.ENDED:
                self._pane.close()
                return
            time.sleep(POLL_INTERVAL_SECONDS)

    def _apply_config(self) -> None:
        config, state = self._config.get_value(), self._state
        if config.resumed_at != state.resumed_at:
            state.resumed_at = config.resumed_at
            state.reset_retries(time.time())
            self._publisher.log_decision("the user resumed it")
        if self._snapshot and config.paused != self._is_paused:
            self._pane.set_paused(self._snapshot.pid, config.paused)
            self._is_paused = config.paused
            self._runnable_since, self._changed_at = time.time(), time.monotonic()

    def _read_events(self) -> bool:
        state, session = self._state, self._session.get_value()
        has_events = self._read_transcript()
        if session and session["transcript"] != state.transcript_path:
            state.conversation_id = session["conversation"]
            state.transcript_path = session["transcript"]
            state.transcript_offset, state.is_resumable = session["offset"], session["offset"] > 0
            has_events |= self._read_transcript()
        return has_events

    def _read_transcript(self) -> bool:
        state, has_events = self._state, False
        for event, timestamp in probes.read_new_events(state, self._adapter, time.time()):
            was_working, has_events = state.phase == Phase.WORKING, True
            self._publisher.log_event(event, timestamp)
            state.apply_event(event, timestamp, self._adapter.name)
            if was_working and state.phase != Phase.WORKING:
                self._record_turn_end()
        if has_events:
            self._changed_at = time.monotonic()
        return has_events

    def _record_turn_end(self) -> None:
        self._state.record_progress(probes.has_made_progress(self._state, self._project_root))
        request_snapshot(f"turn of {self._name}", timeout=10)

    def _capture_pane(self) -> None:
        now, state, previous = time.time(), self._state, self._snapshot
        self._snapshot = snapshot = self._pane.capture_snapshot(self._adapter)
        self._captured_at = time.monotonic()
        self._publisher.refresh_usage()
        if not snapshot or snapshot.exit_status is not None:
            self._exit = self._exit or self._handle_exit(snapshot, previous, now)
            return
        if not previous or snapshot.screen.text != previous.screen.text:
            self._changed_at = time.monotonic()
            self._publisher.log_screen(snapshot.screen, previous and previous.screen)
            if previous and not self._adapter.is_monitored:
                state.reported_error = ""  # no transcript event marks the end of its stall
        if snapshot.last_key_at is None and now - self._launched_at > CAPTURE_INTERVAL_SECONDS:
            state.has_been_detached = True
        if state.phase != Phase.WORKING:
            self._probe_idle_agent(snapshot, now)
        elif self._is_static_for(stalls.STATIC_SCREEN_SECONDS) and not self._is_paused:
            self._infer_turn_end(snapshot, now)

    def _probe_idle_agent(self, snapshot: PaneSnapshot, now: float) -> None:
        state, was_waiting = self._state, self._wait_reasons or self._jobs
        sources = self._notices.get_value().wait_reasons.values()
        remote_reasons = (source.get(name) for source in sources for name in (self._name, "*"))
        self._wait_reasons = [*waiting.list_wait_reasons(self._name), *filter(None, remote_reasons)]
        background_tasks = self._session.get_value().get("background", [])
        self._jobs = probes.list_agent_jobs(self._name, snapshot.pid) + background_tasks
        self._is_metered = self._adapter.get_billing(os.environ) == Billing.METERED
        if was_waiting:
            self._runnable_since = self._runnable_since if self._wait_reasons or self._jobs else now
            if now - state.phase_started_at > _LONG_WAIT_SECONDS:
                state.no_progress_count = 0
        fingerprint = probes.get_fingerprint(self._adapter.credential_file)
        if fingerprint != self._credential_fingerprint:
            self._credential_fingerprint = fingerprint
            if state.phase == Phase.BLOCKED:
                self._publisher.log_decision("there is a new sign-in; trying again")
                state.enter_phase(Phase.RETRY_REQUESTED, now)

    def _infer_turn_end(self, snapshot: PaneSnapshot, now: float) -> None:
        """The fallback for a turn whose end has no transcript record."""
        state = self._state
        if event := stalls.infer_turn_end(snapshot, self._adapter.name, state.is_compacting):
            self._publisher.log_decision(
                "its screen is static, though the transcript shows no turn end"
            )
            state.apply_event(event, now, self._adapter.name)
            self._record_turn_end()

    def _handle_exit(
        self, snapshot: PaneSnapshot | None, previous: PaneSnapshot | None, now: float
    ) -> CliExit:
        state = self._state
        if previous:
            self._pane.stop_cli(previous.pid)
        self._read_events()
        was_stable = now - self._launched_at > _STABLE_RUN_SECONDS
        state.crash_count = 1 if was_stable else state.crash_count + 1
        if not snapshot:
            return CliExit(now, None, False, "")
        is_by_user = keyboard.is_user_typing(snapshot, now)
        return CliExit(now, snapshot.exit_status, is_by_user, snapshot.screen.format_tail())

    def _decide_next_step(self) -> Decision:
        notices = [
            notice
            for notice in self._notices.get_value().notices
            if notice.serial > self._state.delivered_notice_serial
            and notice.agent in (None, self._name)
        ]
        inputs = MonitorInputs(
            time.time(),
            self._contract.get_value(),
            self._adapter.is_monitored,
            self._is_metered,
            self._exit,
            self._runnable_since,
            self._wait_reasons,
            self._jobs,
            notices,
        )
        return decide_next_step(self._config.get_value(), self._state, inputs)

    def _is_static_for(self, seconds: float) -> bool:
        return self._captured_at - self._changed_at > seconds

    def _describe_stall(self, decision: Decision) -> str | None:
        """Return why an agent that should be working is stalled, if it is."""
        if self._exit or not self._snapshot:
            return None
        now = time.time()
        return stalls.describe_stall(
            decision.state,
            self._snapshot,
            self._adapter.name,
            now,
            static_seconds=self._captured_at - self._changed_at,
            silent_seconds=now - max(self._state.phase_started_at, self._runnable_since),
        )

    def _execute_step(self, decision: Decision) -> Decision:
        if decision.due_at > time.time():
            return decision
        if decision.step == Step.END and self._snapshot:
            self._pane.stop_cli(self._snapshot.pid)
            self._read_events()
        elif decision.step == Step.LAUNCH:
            self._launch_cli(f"{decision.reason}; starting it again")
        elif decision.step == Step.NEW_CONVERSATION and self._snapshot:
            self._pane.stop_cli(self._snapshot.pid)
            original_prompt = self._config.get_value().prompt or prompts.BEGIN
            self._state.initial_prompt = prompts.NEW_CONVERSATION.format(prompt=original_prompt)
            self._state.is_resumable = False
            self._state.enter_phase(Phase.NEW, time.time())
            self._launch_cli(f"{decision.reason}; starting a new conversation")
        elif decision.step == Step.PROMPT:
            return self._send_prompt(decision)
        return decision if decision.step == Step.END else self._decide_next_step()

    def _launch_cli(self, reason: str) -> None:
        self._publisher.log_decision(reason)
        self._state.record_process_exit(time.time())
        self._save_state()
        self._pane.launch_cli()
        self._exit = self._snapshot = None
        self._launched_at = self._runnable_since = time.time()
        self._capture_pane()

    def _send_prompt(self, decision: Decision) -> Decision:
        state, snapshot = self._state, self._snapshot
        if keyboard.may_close_menu(snapshot, time.time()):
            self._publisher.log_decision("closing the limit menu with Escape")
            if not self._keyboard.close_menu():
                state.record_unaccepted_input(time.time())
            self._runnable_since = time.time()
            return decision
        if blocker := keyboard.find_blocker(snapshot, time.time(), state.pending_prompt):
            is_overdue = time.time() - decision.due_at > stalls.NO_PROGRESS_TIMEOUT_SECONDS
            is_static = self._is_static_for(stalls.STATIC_SCREEN_SECONDS)
            is_stalled = blocker != keyboard.InputBlocker.USER_TYPING and (is_static or is_overdue)
            agent_state = AgentState.NEEDS_USER if is_stalled else AgentState.IDLE
            return Decision(agent_state, f"not typing: {blocker}")
        # Text in the input box can only be the pending prompt, which must not be pasted again.
        if not (snapshot and snapshot.screen.input_text):
            state.prompt_count += 1
            state.pending_prompt = prompts.add_prompt_number(decision.text, state.prompt_count)
            state.pending_notice_serial = decision.notice_serial
            self._save_state()
        self._publisher.log_decision(f"prompting it, since {_describe_prompt_cause(decision)}")
        if self._submit_prompt():
            self._publisher.log_decision("it took the prompt")
        else:
            state.record_unaccepted_input(time.time())
            self._publisher.log_decision("it did not take the prompt")
        return self._decide_next_step()

    def _submit_prompt(self) -> bool:
        state, phase_started_at = self._state, self._state.phase_started_at

        def is_still_needed() -> bool:
            self._read_events()
            is_paused = self._config.get_value().paused
            return state.phase_started_at == phase_started_at and not is_paused

        if not self._keyboard.submit_prompt(state.pending_prompt, is_still_needed):
            return False
        if state.pending_prompt == prompts.COMPACT:  # the transcript shows it only when it is done
            state.enter_phase(Phase.WORKING, time.time())
            state.pending_prompt, state.is_compacting, state.unaccepted_count = "", True, 0
            return True
        deadline = time.monotonic() + _ACCEPT_TIMEOUT_SECONDS
        while state.pending_prompt and time.monotonic() < deadline:
            time.sleep(0.1)
            self._read_events()
        return not state.pending_prompt

    def _save_state(self) -> None:
        state = msgspec.to_builtins(self._state)
        if state != self._saved_state:
            with suppress(OSError, SecdevError):  # a full disk must not end the run
                self._state.save(self._name)
                self._saved_state = state


def _load_notices(path: Path) -> NoticeFile:
    """The format version is ignored, since the host can be newer than this sandbox."""
    return decode_message(read_json(path), NoticeFile, str(path))


def _describe_prompt_cause(decision: Decision) -> str:
    if decision.notice_serial:
        return "it has unread notices"
    if decision.state == AgentState.LIMITED:
        return f"the wait for a reset ended at {format_local_time(decision.due_at)}"
    if decision.state == AgentState.WAITING:
        return f"it has long waited {decision.reason}"
    return decision.reason

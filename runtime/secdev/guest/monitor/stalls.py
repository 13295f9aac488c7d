"""Detect, from the terminal, stalls that leave no record in the transcript."""

from datetime import datetime

from secdev.guest.agents.adapter import Event, EventKind
from secdev.guest.monitor import keyboard
from secdev.guest.monitor.classify import classify_screen, find_last_message
from secdev.guest.monitor.messages import Action
from secdev.guest.monitor.pane import PaneSnapshot
from secdev.protocol.agents.states import AgentState

# A working CLI shows a timer, so a static screen means that it has stopped.
STATIC_SCREEN_SECONDS = 60
NO_PROGRESS_TIMEOUT_SECONDS = 1800  # applies even while the screen changes
_STATIC_TIMEOUT_SECONDS = {
    AgentState.WORKING: STATIC_SCREEN_SECONDS,
    AgentState.STARTING: 15,
    AgentState.UNMONITORED: 900,
}
_LIMIT_ACTIONS = (Action.WAIT, Action.PROBE, Action.STAND_BY, Action.MENU)
_TAIL_LINE_COUNT = 16


def infer_turn_end(snapshot: PaneSnapshot, cli: str, is_compacting: bool) -> Event | None:
    """Return the event that the static screen in `snapshot` implies; None if the turn continues."""
    screen = snapshot.screen
    if screen.is_busy or (screen.input_text is None and not screen.has_limit_menu):
        return None
    tail = _get_tail(screen.text)
    if classify_screen(tail, cli, datetime.now().astimezone()).action in _LIMIT_ACTIONS:
        # The reset time is not parsed from the screen: a probe writes it to the transcript.
        return Event(EventKind.FAILED, "seen on its screen", Action.PROBE)
    if is_compacting:
        return Event(EventKind.FAILED, "seen on its screen", Action.COMPACT)
    if message := find_last_message(tail):
        return Event(EventKind.FAILED, message)
    # Escape before the first response leaves no record.
    if snapshot.last_key_at or screen.input_text:
        return Event(EventKind.INTERRUPTED)
    message = f"the turn ended without a transcript record: {screen.format_tail()}"
    return Event(EventKind.FAILED, message)


def describe_stall(
    state: AgentState,
    snapshot: PaneSnapshot,
    cli: str,
    now: float,
    *,
    static_seconds: float,
    silent_seconds: float,
) -> str | None:
    """Return why an agent in `state` is stalled, if it is.

    `static_seconds` is the age of the last change to screen or transcript. `silent_seconds` is the
    age of the last transcript event, launch or resume.
    """
    timeout = _STATIC_TIMEOUT_SECONDS.get(state)
    if not timeout or keyboard.is_user_typing(snapshot, now):
        return None
    if state == AgentState.UNMONITORED and snapshot.last_key_at:
        return None  # an attached user's idle terminal is no stall
    if static_seconds > timeout:
        # An unmonitored CLI has no transcript from which its error could be reported.
        tail = _get_tail(snapshot.screen.text)
        message = find_last_message(tail) if state == AgentState.UNMONITORED else None
        return f"its screen stands still at: {(message or snapshot.screen.format_tail())[:300]}"
    if silent_seconds <= NO_PROGRESS_TIMEOUT_SECONDS or state == AgentState.UNMONITORED:
        return None
    if state == AgentState.STARTING:
        return "it has not accepted its first prompt"
    local_time = datetime.fromtimestamp(now).astimezone()
    if classify_screen(_get_tail(snapshot.screen.text), cli, local_time).action == Action.STAND_BY:
        return f"its CLI has retried a request for over {NO_PROGRESS_TIMEOUT_SECONDS // 60} minutes"
    return None


def _get_tail(screen_text: str) -> str:
    """Return the last lines with text. A full-screen CLI pads above its input box."""
    lines = screen_text.splitlines()
    text_indexes = [index for index, line in enumerate(lines) if line.strip()]
    start = text_indexes[-_TAIL_LINE_COUNT] if len(text_indexes) > _TAIL_LINE_COUNT else 0
    # Include the bullet that identifies the author.
    while start > 0 and not lines[start][:1].strip():
        start -= 1
    return "\n".join(lines[start:])

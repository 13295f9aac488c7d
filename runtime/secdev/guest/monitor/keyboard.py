"""Sends keys to a CLI. No other module does, and each key follows a new pane snapshot."""

import time
from collections.abc import Callable
from enum import StrEnum

from secdev.guest.agents.adapter import Adapter
from secdev.guest.monitor.pane import Pane, PaneSnapshot

USER_INPUT_GRACE_SECONDS = 60  # the monitor sends no key for this long after a user's key
_RENDER_TIMEOUT_SECONDS = 5
_ENTER_DELAY_SECONDS = 0.4  # the CLIs treat an earlier Enter as part of the paste
_MAX_ENTER_COUNT = 3


class InputBlocker(StrEnum):
    NOT_RUNNING = "the CLI is not running"
    USER_TYPING = "the user is at the keyboard"
    BUSY = "its screen says that it is working"
    DIALOG = "its screen shows a menu or dialog"
    UNSENT_TEXT = "its input box holds unsent text"


def is_user_typing(snapshot: PaneSnapshot, now: float) -> bool:
    return bool(snapshot.last_key_at and now - snapshot.last_key_at < USER_INPUT_GRACE_SECONDS)


def find_blocker(
    snapshot: PaneSnapshot | None, now: float, pending_prompt: str = ""
) -> InputBlocker | None:
    """Return why no key may be sent, if so. The input box may contain `pending_prompt`."""
    if not snapshot or snapshot.exit_status is not None:
        return InputBlocker.NOT_RUNNING
    if is_user_typing(snapshot, now):
        return InputBlocker.USER_TYPING
    if snapshot.screen.is_busy:
        return InputBlocker.BUSY
    if snapshot.screen.input_text is None:
        return InputBlocker.DIALOG
    if snapshot.screen.input_text and not snapshot.screen.contains_input(pending_prompt):
        return InputBlocker.UNSENT_TEXT
    return None


def may_close_menu(snapshot: PaneSnapshot | None, now: float) -> bool:
    return bool(snapshot and snapshot.screen.has_limit_menu and not is_user_typing(snapshot, now))


class Keyboard:
    def __init__(self, pane: Pane, adapter: Adapter) -> None:
        self._pane = pane
        self._adapter = adapter

    def submit_prompt(self, text: str, is_still_needed: Callable[[], bool]) -> bool:
        """Paste `text` unless the input box has it, and return whether the CLI consumed it.

        `text` is never pasted twice: only a lost Enter is repeated.
        """
        snapshot = self._capture_snapshot()
        if not snapshot or find_blocker(snapshot, time.time(), text):
            return False
        if not snapshot.screen.input_text:
            self._pane.paste_text(text)
            self._wait_for_screen(lambda snapshot: snapshot.screen.contains_input(text))
        for _ in range(_MAX_ENTER_COUNT):
            time.sleep(_ENTER_DELAY_SECONDS)
            snapshot = self._capture_snapshot()
            if not snapshot or not snapshot.screen.contains_input(text):
                return False
            if find_blocker(snapshot, time.time(), text) or not is_still_needed():
                return False
            self._pane.press_key("Enter")
            if self._wait_for_screen(lambda snapshot: not snapshot.screen.contains_input(text)):
                return True
        return False

    def close_menu(self) -> bool:
        """Escape selects no row, so it cannot select a paid option."""
        if may_close_menu(self._capture_snapshot(), time.time()):
            self._pane.press_key("Escape")
        return self._wait_for_screen(lambda snapshot: not snapshot.screen.has_limit_menu)

    def _capture_snapshot(self) -> PaneSnapshot | None:
        return self._pane.capture_snapshot(self._adapter)

    def _wait_for_screen(self, condition: Callable[[PaneSnapshot], bool]) -> bool:
        deadline = time.monotonic() + _RENDER_TIMEOUT_SECONDS
        while (snapshot := self._capture_snapshot()) and time.monotonic() < deadline:
            if condition(snapshot):
                return True
            time.sleep(0.1)
        return False

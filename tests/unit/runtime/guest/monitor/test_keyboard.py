"""Which screens block input, and which keys the monitor sends."""

import time

import pytest

from secdev.guest.agents import get_adapter
from secdev.guest.monitor import keyboard
from secdev.guest.monitor.pane import PaneSnapshot
from secdev.guest.monitor.screen import read_screen

SEPARATOR = "─" * 30
TEXT = "[secdev 1] Continue."
LIMIT_MENU = (
    "What do you want to do?\n  ❯ 1. Upgrade your plan\n    2. Stop and wait for limit to reset"
)


def build_snapshot(styled, column=2, row=1, cli="claude", status=None, last_key_at=None):
    return PaneSnapshot(1, status, last_key_at, read_screen(styled, column, row, get_adapter(cli)))


def build_input_box(content, footer=""):
    return f"{SEPARATOR}\n\x1b[39m❯\xa0{content}\n{SEPARATOR}\n  {footer}"


@pytest.mark.parametrize(
    ("pane_snapshot", "expected_blocker"),
    [
        (build_snapshot(build_input_box("\x1b[7m \x1b[0m")), None),
        (build_snapshot(build_input_box("\x1b[7mS\x1b[0;2mend a message\x1b[0m")), None),
        (build_snapshot("\n\x1b[1m›\x1b[0m \x1b[2mAsk Codex\x1b[0m\n\n  model", cli="codex"), None),
        (build_snapshot(build_input_box(""), last_key_at=time.time() - 999), None),
        (build_snapshot(build_input_box(""), last_key_at=time.time() + 999), "the user"),
        (build_snapshot(build_input_box("rm -rf"), column=8), "unsent text"),
        (build_snapshot(build_input_box("\x1b[7mr\x1b[0mm -rf")), "unsent text"),
        (build_snapshot(build_input_box("\x1b[38;5;2mgreen\x1b[0m")), "unsent text"),
        (build_snapshot(build_input_box("\n  second line")), "unsent text"),
        (
            build_snapshot(build_input_box("", "bypass permissions on · esc to interrupt")),
            "working",
        ),
        (build_snapshot("✻ Thinking… (12s · 40 tokens)\n" + build_input_box(""), row=2), "working"),
        (build_snapshot("• Working (1m 2s • esc to interrupt)\n› ", cli="codex"), "working"),
        (build_snapshot(LIMIT_MENU), "menu"),
        (build_snapshot("Switch?\n› 1. Switch\n  2. Keep current model", cli="codex"), "menu"),
        (build_snapshot("❯ earlier prompt\n\nsecdev:~$ ", column=10, row=2), "menu or dialog"),
        (build_snapshot(build_input_box(""), status=1), "not running"),
        (None, "not running"),
    ],
)
def test_find_blocker(pane_snapshot, expected_blocker):
    blocker = keyboard.find_blocker(pane_snapshot, time.time())
    assert expected_blocker in blocker if expected_blocker else blocker is None


class FakePane:
    """An input box that loses some Enter keys, or is replaced by `next_snapshot` after a paste."""

    def __init__(self, lost_enter_count=0, next_snapshot=None, input_text=""):
        self.lost_enter_count, self.next_snapshot, self.input_text, self.sent_keys = (
            lost_enter_count,
            next_snapshot,
            input_text,
            [],
        )

    def capture_snapshot(self, _):
        return (
            self.next_snapshot
            if self.next_snapshot and self.sent_keys
            else build_snapshot(build_input_box(self.input_text))
        )

    def paste_text(self, text):
        self.sent_keys.append(text)
        self.input_text += text

    def press_key(self, key):
        self.sent_keys.append(key)
        self.lost_enter_count -= 1
        self.input_text *= self.lost_enter_count >= 0


@pytest.mark.parametrize(
    ("pane", "is_needed", "expected_result", "expected_keys"),
    [
        (FakePane(), True, True, [TEXT, "Enter"]),
        (FakePane(lost_enter_count=1), True, True, [TEXT, "Enter", "Enter"]),
        (FakePane(lost_enter_count=9), True, False, [TEXT, "Enter", "Enter", "Enter"]),
        (FakePane(input_text=TEXT), True, True, ["Enter"]),
        (FakePane(input_text="the user's text"), True, False, []),
        (FakePane(next_snapshot=build_snapshot(LIMIT_MENU)), True, False, [TEXT]),
        (
            FakePane(next_snapshot=build_snapshot(build_input_box(f"oh {TEXT}"))),
            True,
            False,
            [TEXT],
        ),
        (
            FakePane(
                next_snapshot=build_snapshot(build_input_box(TEXT), last_key_at=time.time() + 999)
            ),
            True,
            False,
            [TEXT],
        ),
        (FakePane(), False, False, [TEXT]),
    ],
)
def test_enter_is_sent_only_after_the_monitors_own_text(
    monkeypatch, pane, is_needed, expected_result, expected_keys
):
    monkeypatch.setattr(keyboard, "_RENDER_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(keyboard, "_ENTER_DELAY_SECONDS", 0)
    assert (
        keyboard.Keyboard(pane, get_adapter("claude")).submit_prompt(TEXT, lambda: is_needed)
        == expected_result
    )
    assert pane.sent_keys == expected_keys


def test_only_the_known_menu_may_be_closed():
    assert keyboard.may_close_menu(build_snapshot(LIMIT_MENU), 1000)
    assert keyboard.may_close_menu(
        build_snapshot(LIMIT_MENU.replace("to reset", "to\n       reset")), 1000
    )
    assert not keyboard.may_close_menu(build_snapshot(LIMIT_MENU, last_key_at=990), 1000)
    assert not keyboard.may_close_menu(build_snapshot("Trust this?\n  ❯ 1. Yes\n    2. No"), 1000)
    assert not keyboard.may_close_menu(
        build_snapshot(f"{LIMIT_MENU}\n{build_input_box('')}", row=4), 1000
    )

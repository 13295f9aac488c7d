"""Parses an agent's screen, to determine whether keys would go to an empty input box."""

import re
from typing import NamedTuple

from secdev.guest.agents.adapter import Adapter
from secdev.guest.monitor.classify import is_menu

_STYLE = re.compile(r"\x1b\[([\d;:]*)m")
_OTHER_ESCAPES = re.compile(r"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x0e\x0f]")
_COLOUR = re.compile(r"\b[345]8;(?:5;\d+|2;\d+;\d+;\d+)")
_BUSY_LINE_COUNT = 8  # lines above the input box that can contain the busy indicator
_MENU_LINE_COUNT = 16


class Screen(NamedTuple):
    text: str
    input_text: str | None  # None if the cursor is not in an input box
    is_busy: bool
    has_limit_menu: bool

    def contains_input(self, text: str) -> bool:
        """Whether the input box contains only `text`. A small box shows only its end."""
        visible_text = "".join((self.input_text or "").split())
        expected_text = "".join(text.split())
        is_long_enough = len(visible_text) >= min(len(expected_text), 40) > 0
        return is_long_enough and expected_text.endswith(visible_text)

    def format_tail(self) -> str:
        lines = [line for line in self.text.splitlines() if re.search(r"\w", line)]
        return " ".join(" ".join(lines[-6:]).split())[-300:]


def read_screen(styled_text: str, column: int, row: int, adapter: Adapter) -> Screen:
    """`styled_text` is the output of `tmux capture-pane -e`. The cursor is at `column`, `row`."""
    styled_text = _OTHER_ESCAPES.sub("", styled_text).replace("\xa0", " ")
    lines = _STYLE.sub("", styled_text).split("\n")
    typed_lines = _remove_placeholders(styled_text).split("\n")
    text = "\n".join(lines).rstrip()
    top = min(row, len(lines) - 1)
    while top > 0 and lines[top].startswith("  ") and lines[top].strip():
        top -= 1
    input_text = None
    if adapter.prompt_symbol and lines[top].startswith(adapter.prompt_symbol) and column >= 2:
        bottom = top + 1
        while bottom < len(lines) and lines[bottom].startswith("  ") and lines[bottom].strip():
            bottom += 1
        if not is_menu("\n".join(lines[max(0, top - 1) : bottom])):
            input_text = " ".join("\n".join(typed_lines[top:bottom])[1:].split())
            if not input_text and (column, row) != (2, top):
                input_text = " "
    nearby_text = "\n".join(lines[max(0, top - _BUSY_LINE_COUNT) :])
    footer = "\n".join(text.split("\n")[-_MENU_LINE_COUNT:])
    # A narrow window wraps it.
    limit_match = re.search(adapter.limit_menu_pattern, " ".join(footer.split()))
    return Screen(
        text,
        input_text,
        is_busy=bool(adapter.busy_pattern and re.search(adapter.busy_pattern, nearby_text)),
        has_limit_menu=input_text is None and is_menu(footer) and bool(limit_match),
    )


def _remove_placeholders(styled_text: str) -> str:
    """Replace faint text, and a drawn cursor on its first letter, with spaces."""
    parts = _STYLE.split(styled_text)
    runs, faint, inverse = [(parts[0], False, False)], False, False
    for codes, text in zip(parts[1::2], parts[2::2], strict=True):
        for code in _COLOUR.sub("colour", codes).split(";"):
            faint = code == "2" or (faint and code not in ("", "0", "22"))
            inverse = code == "7" or (inverse and code not in ("", "0", "27"))
        if text:
            runs.append((text, faint, inverse))
    following = [faint for _, faint, _ in runs[1:]] + [False]
    return "".join(
        re.sub(r"[^\n❯›]", " ", text) if faint or (inverse and next_is_faint) else text
        for (text, faint, inverse), next_is_faint in zip(runs, following, strict=True)
    )

"""Find a CLI's messages in screen text, and classify each by the action that it requires."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from secdev.common.reset_time import find_reset_time
from secdev.guest.monitor.messages import Action, match_error, match_screen_message


class Classification(NamedTuple):
    action: Action
    resets_at: datetime | None = None


_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_QUOTED = re.compile(
    r'(?P<json_member>"\w+" ?:(?:\s*"(?:[^"\\]|\\.){0,2000}")?)'  # of an error body, which is kept
    r'|```.*?```|`[^`]{1,400}`|“[^”]{1,400}”|(?<![\w{:,"])"[^"]{1,400}"',
    re.DOTALL,
)
_BULLETS = "⎿∷●⏺■🖐⚠✻✶✳✢✽✗✘✕✦·•◦"
_MODEL_BULLETS = ("●", "⏺", "•", "◦", "✦")
_ERROR_BULLETS = ("■", "✕")  # of Codex and Gemini CLI
_BULLET_AND_TEXT = re.compile(rf"([{_BULLETS}]?)[\ufe0e\ufe0f ]*(.*)")
_ECHO = re.compile(r"[>❯›$└] ")  # of a prompt or a command
_ERROR_LABEL = re.compile(r"^error: ", re.IGNORECASE)
_LOWER_CASE_PREFIX = re.compile(r"stream |unexpected |exceeded |request t|you")
_TOOL_CALL = re.compile(r"[\w:.-]+\(|(?:Ran|Explored|Called|Edited)\b")
_SELECTED_ROW = re.compile(r"^ *[❯›>●] *\d\. \S", re.MULTILINE)
_ROW = re.compile(r"^ *[❯›>●]? *\d\. \S", re.MULTILINE)
_MENU_KEYS = re.compile(r"enter to (?:confirm|select)|what do you want to do\?", re.IGNORECASE)
_MAX_MESSAGE_LINES = 12
_MAX_MESSAGE_LENGTH = 2000
MAX_CHARACTERS = 200_000


def classify_screen(text: str, cli: str, now: datetime) -> Classification:
    """Classify the last unquoted message in `text`, which may be a whole screen."""
    text = _normalize_text(text[-MAX_CHARACTERS:])
    classification = Classification(Action.IGNORE)
    for message, action in _scan_messages(text):
        classification = _build_classification(action, message, cli, now)
    return classification._replace(action=Action.MENU) if is_menu(text) else classification


def classify_error(text: str, cli: str, now: datetime) -> Classification | None:
    """Classify the text of a failed request from a transcript; None if it is unrecognised."""
    message = _ERROR_LABEL.sub("", " ".join(_normalize_text(text[:_MAX_MESSAGE_LENGTH]).split()))
    action = match_error(message)
    return _build_classification(action, message, cli, now) if action else None


def find_last_message(screen_text: str) -> str | None:
    """Return the last message of the CLI in `screen_text`, unless the model has answered since."""
    messages = [message for message, _ in _scan_messages(_normalize_text(screen_text))]
    return messages[-1] or None if messages else None


def _build_classification(action: Action, message: str, cli: str, now: datetime) -> Classification:
    has_time = action in (Action.PROBE, Action.STAND_BY)
    reset = find_reset_time(message, now, same_day=cli == "codex") if has_time else None
    return Classification(Action.WAIT if reset and action == Action.PROBE else action, reset)


def is_menu(text: str) -> bool:
    row_count = len(_ROW.findall(text))
    return row_count > 1 and bool(_SELECTED_ROW.search(text) or _MENU_KEYS.search(text))


def _match_message(message: str, bullet: str, is_continuation: bool) -> Action | None:
    may_be_prose = is_continuation or bullet in _MODEL_BULLETS
    if may_be_prose and message[:1].islower() and not _LOWER_CASE_PREFIX.match(message):
        return None  # the middle of a sentence
    return match_screen_message(
        _ERROR_LABEL.sub("", message), may_be_prose=may_be_prose, is_error=bullet in _ERROR_BULLETS
    )


def _normalize_text(text: str) -> str:
    text = unicodedata.normalize("NFKC", _ESCAPES.sub("", text)).lstrip("\ufeff")
    text = text.translate(str.maketrans("’‘∙⋅│┃\t", "''··   "))
    return "\n".join(text.splitlines())


def _scan_messages(text: str) -> Iterator[tuple[str, Action]]:
    """Yield each recognised message, with its wrapped lines joined, and its action.

    An empty message stands for the model's answer to a prompt, which outdates all before it.
    """
    lines = _QUOTED.sub(lambda match: match["json_member"] or "“”", text).split("\n")
    parts = [_BULLET_AND_TEXT.findall(line.strip())[0] for line in lines]
    quote_indent: int | None = None  # lines that are indented further are not the CLI's own text
    output_follows = follows_prompt = False
    message_end = 0  # index of the first line after the last message
    is_error_body = False
    for index, (line, (bullet, line_text)) in enumerate(zip(lines, parts, strict=True)):
        indent = len(line) - len(line.lstrip())
        if not line_text or (not bullet and quote_indent is not None and indent > quote_indent):
            continue
        is_output, output_follows = output_follows and bullet == "⎿", False
        if is_output or _ECHO.match(line_text):
            quote_indent, follows_prompt = indent, follows_prompt or not indent
            continue
        message, line_count = _join_wrapped_lines(
            line_text, parts[index + 1 : index + _MAX_MESSAGE_LINES]
        )
        is_continuation, message_end = index < message_end, index + line_count
        if is_continuation and is_error_body and (indent or message[0].islower()):
            continue
        action = _match_message(message, bullet, is_continuation)
        # A wrapped line of an error can resemble another message, such as an upstream error.
        is_error_body = action in (Action.NEEDS_USER, Action.COMPACT) and not is_continuation
        is_call = bool(bullet and _TOOL_CALL.match(line_text))
        if is_call or (bullet in _MODEL_BULLETS and not action):
            # Codex marks a command's output with └, and its own messages never with ⎿.
            quote_indent, output_follows = indent, is_call and bullet not in "•◦"
            if follows_prompt and not indent:
                yield "", Action.IGNORE
        else:
            quote_indent, follows_prompt = None, follows_prompt and not action
            if action:
                yield message, action


def _join_wrapped_lines(message: str, following: list[tuple[str, str]]) -> tuple[str, int]:
    """Join `message` with its continuation lines, and return it with its line count."""
    line_count = 1
    for bullet, line_text in following:
        if not line_text or bullet not in ("", "·") or _ECHO.match(line_text):
            break
        is_inside_word = re.search(r"\w[-/_]$", message[-2:])
        message += ("" if is_inside_word else " ") + f"{bullet} {line_text}".strip()
        line_count += 1
    return " ".join(message[:_MAX_MESSAGE_LENGTH].split()), line_count

"""Splitting a report into chat posts, with channel-wide mentions escaped."""

import re

# Servers accept 16,383 characters, or 4,000 with an old schema. The rest is for the heading.
MAX_BODY_LENGTH = 3400

_ZERO_WIDTH_SPACE = "\u200b"
# The server decodes character references before it looks for mentions, so `&#64;all` is one too.
_CHANNEL_MENTION = re.compile(r"@(?=(?:channel|all|here)(?![^\W_]))|&(?=#|commat;)", re.IGNORECASE)
_FENCE = re.compile(r" {0,3}(`{3,20}(?=[^`]{0,40}$)|~{3,20}(?=[^~]{0,40}$))(.*)")
_FENCE_RESERVED_LENGTH = 100


def escape_mentions(text: str) -> str:
    """Disable channel-wide mentions by inserting a zero-width space."""
    return _CHANNEL_MENTION.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)


def split_text(text: str, max_length: int = MAX_BODY_LENGTH) -> list[str]:
    """Return escaped parts of at most `max_length`. A split code block is closed and reopened."""
    text, parts, fence, start = escape_mentions(text), [], "", 0
    while start < len(text):
        end = _find_split_index(text, start, max_length - _FENCE_RESERVED_LENGTH)
        part = (f"{fence}\n" if fence else "") + text[start:end].removesuffix("\n")
        fence = _find_open_fence(part) if end < len(text) else ""
        closing_fence = (
            f"\n{fence[0] * (len(fence) - len(fence.lstrip(fence[0])))}" if fence else ""
        )
        parts.append(escape_mentions(part) + closing_fence)  # a split `@allow` becomes `@all`
        start = end
    return parts


def _find_split_index(text: str, start: int, max_length: int) -> int:
    if len(text) - start <= max_length:
        return len(text)
    for separator in ("\n\n", "\n", " "):
        if (index := text.rfind(separator, start + max_length // 2, start + max_length)) >= 0:
            return index + len(separator)
    return start + max_length


def _find_open_fence(text: str) -> str:
    """Return the opening fence of the unclosed code block in `text`, or an empty string."""
    delimiter = language = ""
    for match in filter(None, map(_FENCE.fullmatch, text.split("\n"))):
        if not delimiter:
            delimiter, language = match[1], match[2]
        elif match[1].startswith(delimiter) and not match[2].strip():
            delimiter = language = ""
    return delimiter + language

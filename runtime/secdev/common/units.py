"""Sizes and durations as people write them."""

import re

from secdev.common.errors import ValidationError

_NUMBER = r"\d{1,15}(?:\.\d{1,9})?"
_SIZE = re.compile(rf"({_NUMBER})\s*(?:([kmgt])i?)?b?", re.ASCII)
_DURATION_PART = re.compile(rf"({_NUMBER})\s*(d|h|min|m|s)\s*", re.ASCII)
_SECONDS = {"d": 86400, "h": 3600, "min": 60, "m": 60, "s": 1}


def parse_size(text: str) -> int:
    """Bytes in `512m`, `4G` or `1.5GiB`. Units are powers of 1024, as in the engines."""
    match = _SIZE.fullmatch(text.strip().lower())
    if not match:
        raise ValidationError(f"{text!r} is not a size.", "Write it like 512m or 4g.")
    if float(match[1]) and text.strip()[-1].isdigit():
        raise ValidationError(f"The size {text!r} has no unit.", "Write it like 512m or 4g.")
    return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))


def format_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{round(size, 1):g} {unit}"
        size /= 1024
    return f"{round(size, 1):g} TiB"


def parse_duration(text: str, *, require_unit: bool = False) -> float:
    """Seconds in `45s`, `10m` or `1h30m`.

    A number without a unit is seconds, as for timeout(1). Pass `require_unit` wherever a user
    could mean minutes or hours by it.
    """
    normalized_text = text.strip().lower()
    if re.fullmatch(_NUMBER, normalized_text, re.ASCII):
        if require_unit and float(normalized_text):
            raise ValidationError(
                f"The duration {text!r} has no unit.", "Write it like 90s, 10m or 2h."
            )
        return float(normalized_text)
    if not normalized_text or _DURATION_PART.sub("", normalized_text):
        raise ValidationError(
            f"{text!r} is not a duration.", "Write it like 90s, 10m, 1h30m or 2d."
        )
    return sum(
        float(count) * _SECONDS[unit] for count, unit in _DURATION_PART.findall(normalized_text)
    )


def format_duration(seconds: float) -> str:
    """The two largest units, such as `3h 5m`, or `3h` if the second is zero."""
    if seconds < 59.95:
        return f"{round(seconds, 1):g}s"
    minutes, remaining_seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [f"{days}d", f"{hours}h", f"{minutes}m", f"{remaining_seconds}s"]
    first_index = 0 if days else 1 if hours else 2
    return " ".join(
        part for part in parts[first_index : first_index + 2] if not part.startswith("0")
    )

"""A subscription's usage windows, as a CLI last reported them."""

import time
from typing import Any, NamedTuple, Self

from secdev.common.units import format_duration


class UsageWindow(NamedTuple):
    minutes: int | None
    used_percent: float
    resets_at: float | None

    @classmethod
    def from_values(cls, minutes: Any, used_percent: Any, resets_at: Any) -> Self:
        """Raise ValueError or TypeError if a value is not a number in the valid range."""
        window = cls(
            int(minutes) if minutes else None,
            round(float(used_percent), 1),
            float(resets_at) if resets_at else None,
        )
        if not all(0 <= (number or 0) < 1e10 for number in window):
            raise ValueError(window)
        return window

    @property
    def name(self) -> str:
        for unit_minutes, unit in ((1440, "day"), (60, "hour"), (1, "minute")):
            if self.minutes and self.minutes % unit_minutes == 0:
                return f"{self.minutes // unit_minutes}-{unit}"
        return "unnamed"

    def has_reset(self, now: float) -> bool:
        return self.resets_at is not None and self.resets_at <= now


class UsageSample(NamedTuple):
    sampled_at: float  # the time of the model response that contained it
    windows: tuple[UsageWindow, ...]

    @classmethod
    def from_json(cls, value: Any) -> Self | None:
        try:
            sampled_at, windows = value
            sample = cls(
                float(sampled_at), tuple(UsageWindow.from_values(*item) for item in windows[:8])
            )
        except ValueError, TypeError, OverflowError, KeyError:
            return None
        return sample if 0 < sample.sampled_at < 1e10 else None

    def to_json(self, now: float) -> dict[str, Any]:
        """A window that has reset has null values, since its last percentage is outdated."""
        windows = [
            {
                "name": window.name,
                "used_percent": None if window.has_reset(now) else window.used_percent,
                "resets_at": None if window.has_reset(now) else format_iso_time(window.resets_at),
            }
            for window in self.windows
        ]
        age = max(0, round(now - self.sampled_at))
        return {"read_at": format_iso_time(self.sampled_at), "age_seconds": age, "windows": windows}

    def format_lines(self, now: float) -> list[str]:
        age = format_duration(max(0, round(now - self.sampled_at)))
        return [
            f"{window.name} window: {_format_window(window, now)} (read {age} ago)"
            for window in self.windows
        ]

    def format_summary(self, now: float) -> str:
        current = (window for window in self.windows if not window.has_reset(now))
        return ", ".join(f"{window.name} {window.used_percent:.0f}%" for window in current)


def _format_window(window: UsageWindow, now: float) -> str:
    if window.resets_at is None:
        return f"{window.used_percent:g}% used, reset unknown"
    if window.has_reset(now):
        return f"unknown since its reset at {format_local_time(window.resets_at)}"
    remaining = format_duration(round(window.resets_at - now))
    reset_time = format_local_time(window.resets_at)
    return f"{window.used_percent:g}% used, resets {reset_time}, in {remaining}"


def format_local_time(timestamp: float) -> str:
    return time.strftime("%a %d %b %H:%M %Z", time.localtime(timestamp))


def format_iso_time(timestamp: float | None) -> str | None:
    if timestamp is None:
        return None
    text = time.strftime("%Y-%m-%dT%H:%M:%S%z", time.localtime(timestamp))
    return f"{text[:-2]}:{text[-2:]}"

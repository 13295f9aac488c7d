"""`usage`: the usage limits, as the agent CLIs last reported them."""

import json
import os
import time
from contextlib import suppress
from typing import Any

from secdev.common.errors import SecdevError
from secdev.guest.agents import get_adapter
from secdev.guest.agents.adapter import Adapter, read_json
from secdev.guest.command import Parser, entry_point
from secdev.guest.waiting import AGENT_VARIABLE, declare_wait
from secdev.protocol.agents import paths
from secdev.protocol.agents.clis import AGENT_CLIS
from secdev.protocol.agents.usage_limits import (
    UsageSample,
    UsageWindow,
    format_iso_time,
    format_local_time,
)

# `time.sleep` does not count time during a host suspend, so the wall clock is polled.
_POLL_INTERVAL_SECONDS = 2
_RESET_MARGIN_SECONDS = 1


@entry_point
def main() -> None:
    parser = Parser(
        "usage",
        "Show how much of each usage limit window is used and when it resets. The figures come\n"
        "with the model's responses, so they are as old as the last one in this project.",
        "usage --json\nusage wait --above 90",
    )
    parser.add_argument(
        "wait",
        nargs="?",
        choices=["wait"],
        help="return after the reset of the exhausted windows, or else after the next reset",
    )
    parser.add_argument(
        "--above",
        type=_parse_percent,
        metavar="PERCENT",
        help="wait only for windows this full or more",
    )
    parser.add_argument(
        "--agent", choices=AGENT_CLIS, help="by default the caller's CLI, or else all"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    arguments = parser.parse_args()
    if arguments.above is not None and not arguments.wait:
        parser.error("--above requires `usage wait`")
    selected_cli = arguments.agent or _detect_calling_cli()
    adapters = map(get_adapter, [selected_cli] if selected_cli else ("claude", "codex"))
    samples = {adapter: adapter.read_usage() for adapter in adapters}
    if arguments.wait:
        _wait_for_reset(samples, arguments.above, arguments.json)
    elif arguments.json:
        usage = {adapter.name: _format_json(adapter, sample) for adapter, sample in samples.items()}
        print(json.dumps(usage, indent=2))
    else:
        for adapter, sample in samples.items():
            missing_text = f"unknown: {_describe_missing_usage(adapter)}"
            lines = sample.format_lines(time.time()) if sample else [missing_text]
            print("\n".join(f"{adapter.name:<7} {line}" for line in lines))


def _parse_percent(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (percent := float(text.rstrip("%"))) <= 100:
            return percent
    raise SecdevError(
        f"--above {text} is not a percentage.", "Use a number from 0 to 100.", exit_status=2
    )


def _detect_calling_cli() -> str | None:
    if name := os.environ.get(AGENT_VARIABLE):
        return read_json(paths.get_agent_directory(name) / paths.CONFIG_FILE).get("cli")
    cli_by_variable = {"CLAUDECODE": "claude", "CODEX_THREAD_ID": "codex"}
    return next((cli for variable, cli in cli_by_variable.items() if variable in os.environ), None)


def _describe_missing_usage(adapter: Adapter) -> str:
    if not adapter.is_monitored:
        return f"{adapter.title} does not report its allowance"
    return f"{adapter.title} has reported none in this project (an API key has none)"


def _format_json(adapter: Adapter, sample: UsageSample | None) -> dict[str, Any]:
    if sample:
        return sample.to_json(time.time()) | {"unknown": None}
    reason = _describe_missing_usage(adapter)
    return {"read_at": None, "age_seconds": None, "windows": [], "unknown": reason}


def select_reset_time(
    windows: list[UsageWindow], threshold: float | None, now: float
) -> float | None:
    """Return when the wait ends, or None if no window has to reset. `threshold` is in percent."""
    current = [window for window in windows if not window.has_reset(now)]
    min_percent = 100 if threshold is None else threshold
    exhausted = [window for window in current if window.used_percent >= min_percent]
    if any(window.resets_at is None for window in exhausted):
        raise SecdevError("The time of the reset is unknown.", "Try again after the next response.")
    if exhausted:
        return max(window.resets_at or 0 for window in exhausted)
    if threshold is None and len(current) == len(windows):
        return min((window.resets_at for window in current if window.resets_at), default=None)
    return None


def _wait_for_reset(
    samples: dict[Adapter, UsageSample | None], threshold: float | None, as_json: bool
) -> None:
    known_samples = [sample for sample in samples.values() if sample]
    if not known_samples:
        reasons = "; ".join(map(_describe_missing_usage, samples))
        raise SecdevError(f"The usage is unknown: {reasons}.", "There is no reset to wait for.")
    if known_samples[1:]:
        raise SecdevError("Two CLIs have usage data here.", "Choose one with --agent.")
    reset = select_reset_time(list(known_samples[0].windows), threshold, time.time())
    if reset:
        if not as_json:
            print(f"Waiting for the reset at {format_local_time(reset)}.", flush=True)
        with declare_wait(f"the reset at {format_local_time(reset)}"):
            sleep_until(reset + _RESET_MARGIN_SECONDS)
    if as_json:
        print(json.dumps({"waited_until": format_iso_time(reset)}))
    elif reset:
        print("The usage limit has reset.")
    else:
        summary = known_samples[0].format_summary(time.time())
        print(f"Nothing to wait for: {summary or 'every window has reset'}.")


def sleep_until(deadline: float) -> None:
    while (remaining_seconds := deadline - time.time()) > 0:
        time.sleep(min(remaining_seconds, _POLL_INTERVAL_SECONDS))

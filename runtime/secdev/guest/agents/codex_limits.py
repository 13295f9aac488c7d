"""Codex's main usage limit. An account can have further limits, each for a single model.

A rollout records only the last limit of each response. Where that hides the main limit, Codex's
app server is queried for it.
"""

import json
import os
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from secdev.common.storage import save_record
from secdev.guest.agents.adapter import JsonObject, read_json
from secdev.protocol.agents.usage_limits import UsageSample, UsageWindow

_MAIN_LIMIT_ID = "codex"
_MAX_ROLLOUT_COUNT = 8
_TAIL_SIZES = (64 * 1024, 4 * 1024**2)
_QUERY_INTERVAL_SECONDS = 60
_QUERY_TIMEOUT_SECONDS = 15
_QUERY_ID = 2
_QUERY_MESSAGES = (
    {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "secdev", "version": "1"}}},
    {"method": "initialized"},
    {"id": _QUERY_ID, "method": "account/rateLimits/read"},
)
_PARSE_ERRORS = (ValueError, TypeError, KeyError, AttributeError)


def _is_main_limit(token_count: JsonObject) -> bool:
    return (token_count.get("rate_limits") or {}).get("limit_id") in (None, _MAIN_LIMIT_ID)


def parse_windows(token_count: JsonObject) -> tuple[UsageWindow, ...]:
    """Return the main limit's windows. The primary one is not always the short one."""
    limits = (token_count.get("rate_limits") or {}) if _is_main_limit(token_count) else {}
    return _read_windows(limits, ("window_minutes", "used_percent", "resets_at"))


def _read_windows(limits: JsonObject, keys: tuple[str, str, str]) -> tuple[UsageWindow, ...]:
    windows = filter(None, (limits.get("primary"), limits.get("secondary")))
    return tuple(UsageWindow.from_values(*map(window.get, keys)) for window in windows)


def read_main_limit(codex_home: Path, cache_path: Path) -> UsageSample | None:
    rollouts = sorted(codex_home.glob("sessions/*/*/*/rollout-*.jsonl"), key=os.path.getmtime)
    cache = read_json(cache_path)
    latest, hidden_at = UsageSample.from_json(cache.get("reading")), 0.0
    for rollout in reversed(rollouts[-_MAX_ROLLOUT_COUNT:]):
        if latest and latest.sampled_at >= rollout.stat().st_mtime:
            break
        sample, rollout_hidden_at = _scan_rollout(rollout)
        samples = filter(None, (latest, sample))
        latest = max(samples, key=lambda candidate: candidate.sampled_at, default=None)
        hidden_at = max(hidden_at, rollout_hidden_at)
    queried_at = cache.get("queried_at", 0)
    is_outdated = hidden_at > max(queried_at, latest.sampled_at if latest else 0)
    if is_outdated and time.time() - queried_at > _QUERY_INTERVAL_SECONDS:
        cache = {"queried_at": time.time(), "reading": latest}
        cache_path.parent.mkdir(exist_ok=True)
        save_record(cache_path, cache, sync=False)  # first, so that other monitors do not query too
        latest = query_app_server() or latest
        save_record(cache_path, cache | {"reading": latest}, sync=False)
    return latest


def _read_token_counts(rollout: Path, tail_bytes: int) -> Iterator[tuple[float, JsonObject]]:
    """Yield `(timestamp, payload)`, the newest first."""
    with open(rollout, "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - tail_bytes))
        lines = file.read().splitlines()
    for line in reversed(lines):
        if b'"token_count"' in line[:200]:
            with suppress(*_PARSE_ERRORS):
                record = json.loads(line)
                yield datetime.fromisoformat(record["timestamp"]).timestamp(), record["payload"]


def _scan_rollout(rollout: Path) -> tuple[UsageSample | None, float]:
    """Return the main limit's last sample, and when another limit was last recorded (or 0)."""
    sample, token_usage, hidden_at = None, None, 0.0
    for tail_bytes in _TAIL_SIZES:
        for timestamp, payload in _read_token_counts(rollout, tail_bytes):
            with suppress(*_PARSE_ERRORS):
                windows = parse_windows(payload)
                # Failed turns repeat the last values; they date from their first occurrence.
                if sample and (windows, payload.get("info")) != (sample.windows, token_usage):
                    break
                if windows:
                    sample, token_usage = UsageSample(timestamp, windows), payload.get("info")
                elif not _is_main_limit(payload):
                    hidden_at = max(hidden_at, timestamp)
        if sample or hidden_at:
            break
    return sample, hidden_at


def query_app_server() -> UsageSample | None:
    """Have Codex fetch the limits, which calls no model. Return None if that fails."""
    with subprocess.Popen(
        ["codex", "app-server"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        bufsize=0,
    ) as server:
        assert server.stdin
        assert server.stdout
        timer = threading.Timer(_QUERY_TIMEOUT_SECONDS, server.terminate)
        timer.start()
        try:
            server.stdin.writelines(f"{json.dumps(query)}\n".encode() for query in _QUERY_MESSAGES)
            for response in map(json.loads, server.stdout):
                if response.get("id") == _QUERY_ID:
                    return _parse_response(response["result"])
        except (BrokenPipeError, *_PARSE_ERRORS):
            pass
        finally:
            timer.cancel()
            server.terminate()
    return None


def _parse_response(result: JsonObject) -> UsageSample | None:
    limits = result["rateLimitsByLimitId"][_MAIN_LIMIT_ID]
    windows = _read_windows(limits, ("windowDurationMins", "usedPercent", "resetsAt"))
    return UsageSample(time.time(), windows) if windows else None

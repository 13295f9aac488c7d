"""The sources and timestamps of usage samples, and the reset that `usage wait` selects."""

import json
import time
from datetime import UTC, datetime

import pytest

from secdev.guest import waiting
from secdev.guest.agents import claude, codex, codex_limits
from secdev.guest.commands import usage
from secdev.protocol.agents.usage_limits import UsageSample, UsageWindow

NOW = 1_800_000_000


def test_an_idle_claude_session_does_not_overwrite_a_newer_sample(tmp_path, monkeypatch):
    monkeypatch.setattr(claude, "_USAGE_CACHE", tmp_path / "reading.json")

    def report_usage(session, api_duration, **used):
        limits = {
            key: {"used_percentage": percent, "resets_at": NOW} for key, percent in used.items()
        }
        cost = {"total_api_duration_ms": api_duration}
        claude.record_status_line({"session_id": session, "cost": cost, "rate_limits": limits})
        sample = claude.ADAPTER.read_usage()
        return sample and [window.used_percent for window in sample.windows]

    assert report_usage("old", 0) is None
    assert report_usage("old", 5, five_hour=99, seven_day=50) == [99, 50]
    assert report_usage("new", 1, five_hour=3, seven_day=51) == [3, 51]
    assert report_usage("old", 5, five_hour=99, seven_day=50) == [3, 51]
    assert report_usage("old", 5, seven_day=50) == [3, 51]
    assert report_usage("old", 5, five_hour=100, seven_day=52) == [
        100,
        52,
    ]  # from a rejected request


def test_a_codex_sample_has_the_timestamp_of_its_first_response(tmp_path, monkeypatch):
    monkeypatch.setattr(codex, "_HOME", tmp_path)
    assert codex.ADAPTER.read_usage() is None

    def make_line(timestamp, used):
        window = used and {"used_percent": used, "window_minutes": 10080, "resets_at": NOW}
        payload = {"type": "token_count", "rate_limits": {"primary": window, "secondary": None}}
        iso_time = datetime.fromtimestamp(timestamp, UTC).isoformat()
        return json.dumps({"timestamp": iso_time, "type": "event_msg", "payload": payload})

    directory = tmp_path / "sessions/2027/01/02"
    directory.mkdir(parents=True)
    lines = [
        make_line(10, 1),
        make_line(30, 9),
        make_line(40, 9),
        make_line(50, None),
        "x" * 99_999,
        '{"token_count"',
    ]
    (directory / "rollout-a.jsonl").write_text("\n".join(lines))
    (directory / "rollout-b.jsonl").write_text(make_line(20, 5))
    sample = codex.ADAPTER.read_usage()
    assert (sample, sample.windows[0].name) == ((30, ((10080, 9, NOW),)), "7-day")


def test_another_codex_limit_is_never_reported_as_the_main_one(tmp_path, monkeypatch):
    queries = []
    monkeypatch.setattr(codex_limits, "query_app_server", lambda: queries.append("failed"))

    def make_record(timestamp, limit_id, used_percent):
        window = {"used_percent": used_percent, "window_minutes": 300, "resets_at": NOW}
        payload = {"type": "token_count", "rate_limits": {"limit_id": limit_id, "primary": window}}
        return {"timestamp": timestamp, "type": "event_msg", "payload": payload}

    records = [
        make_record("2020-01-01T00:00:00Z", "codex", 97),
        make_record("2020-01-01T00:00:01Z", "codex_other", 0),
    ]
    rollout = tmp_path / "sessions/2020/01/01/rollout-a.jsonl"
    rollout.parent.mkdir(parents=True)
    rollout.write_text("\n".join(map(json.dumps, records)))
    for _ in range(2):
        sample = codex_limits.read_main_limit(tmp_path, tmp_path / "cache.json")
        assert (sample.windows, queries) == (((300, 97, NOW),), ["failed"])
    assert [len(list(codex.ADAPTER.parse_events(record))) for record in records] == [1, 0]


def test_a_window_that_has_reset_is_unknown():
    sample = UsageSample(
        NOW - 90, (UsageWindow(300, 100, NOW - 1), UsageWindow(10080, 7, NOW + 60))
    )
    data = sample.to_json(NOW)
    assert [window["used_percent"] for window in data["windows"]] == [None, 7]
    assert datetime.fromisoformat(data["windows"][1]["resets_at"]).timestamp() == NOW + 60
    assert (data["age_seconds"], sample.format_summary(NOW)) == (90, "7-day 7%")
    assert "unknown since its reset" in sample.format_lines(NOW)[0]


@pytest.mark.parametrize(
    ("short_percent", "long_percent", "threshold", "now", "expected"),
    [
        (40, 10, None, 0, 100),
        (100, 100, None, 0, 900),
        (95, 10, 90, 0, 100),
        (95, 90, 90, 0, 900),
        (89, 10, 90, 0, None),
        (100, 10, None, 200, None),  # the weekly reset is not awaited
    ],
)
def test_select_reset_time(short_percent, long_percent, threshold, now, expected):
    windows = [UsageWindow(300, short_percent, 100), UsageWindow(10080, long_percent, 900)]
    assert usage.select_reset_time(windows, threshold, now) == expected


def test_a_wait_ends_soon_after_a_suspend(monkeypatch):
    clock = [0]

    def fake_sleep(seconds):
        clock[0] += seconds + (7200 if clock[0] == 0 else 0)

    monkeypatch.setattr(time, "time", lambda: clock[0])
    monkeypatch.setattr(time, "sleep", fake_sleep)
    usage.sleep_until(3600)
    assert 7200 < clock[0] < 7210


def test_a_wait_marker_is_valid_only_while_it_is_locked(tmp_path, monkeypatch):
    monkeypatch.setattr(waiting, "MARKER_DIRECTORY", tmp_path)
    monkeypatch.setenv("SECDEV_AGENT", "ada")
    (tmp_path / "killed.mark").write_text("ada\nnothing")
    with waiting.declare_wait("job 12"):
        assert (waiting.list_wait_reasons("ada"), waiting.list_wait_reasons("bob")) == (
            ["job 12"],
            [],
        )
    assert (waiting.list_wait_reasons("ada"), list(tmp_path.iterdir())) == ([], [])

"""Limit and error messages. The cases are modelled on those that the CLIs print."""

import json
import subprocess
import sys
import textwrap
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev.guest.monitor.classify import classify_error, classify_screen

NOW = datetime(2027, 6, 9, 10, 0, tzinfo=UTC)  # a Wednesday
BANNER = "You've hit your session limit · resets"


@pytest.fixture(autouse=True)
def local_zone(monkeypatch):
    monkeypatch.setenv("TZ", "America/Chicago")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def parse_reset(text, now=NOW, cli="claude"):
    action, reset = classify_screen(
        text, cli, datetime.fromisoformat(now) if isinstance(now, str) else now
    )
    assert action == "wait_then_resume"
    return reset.isoformat()


MESSAGES = {
    "wait_then_resume": [
        f"  ⎿ \xa0{BANNER} 9:10pm (Europe/Lisbon)\n     /upgrade to increase your usage limit.",
        "Opus weekly limit reached ∙ resets Jun 12 at 4am (America/Argentina/Buenos_Aires)",
        "Claude Pro usage limit reached. Your limit will reset at 7pm.",
        "You’re out of extra usage - resets Fri 6:30am (Asia/Calcutta)",
        "■ You’ve hit your usage limit. Visit the settings or try again at Jun 13th, 2027 8:01 AM.",
        "You've hit your usage limit. Upgrade or try again in 2 days 3 hours 4 minutes.",
        "ERROR: You've hit your usage limit. Try again at 4:10 PM.",
        "Ballad 7 limit reached · resets 5pm",
        "spend limit reached · resets Jul 1",
        "API Error: 400 You have reached your specified API usage limits. "
        "You will regain access on 2027-07-01 at 00:00 UTC.",
        "This request exceeds your team's budget. It resets on July 1 at 00:00 UTC.",
        "✕ [API Error: You have exhausted your capacity. Your quota will reset after 2h5m3s.]",
    ],
    "probe": [
        "You've hit your weekly limit",
        "You've hit your org's monthly spend limit.",
        "API Error: Rate limit reached for requests",
        "Approaching your weekly usage limit — Claude will wrap up the current step.",
        "Your workspace is out of credits. Add some to continue.",
        f"{BANNER} 4pm (Mars/Olympus_Mons)",
        f"{BANNER} 4pm IST",
        f"{BANNER} 19pm",
        "■ unexpected status 429: project_spend_limit_exceeded",
        f"{BANNER} Feb 31, 4pm",
    ],
    "backoff_retry": [
        "∷ API Error: 500 Internal server error. This is usually temporary.",
        "API Error: Server is temporarily limiting requests (not your usage limit)",
        "■ stream disconnected before completion: connection reset",
        "Selected model is at capacity. Try later.",
        "Connection dropped (EPIPE)",
        "Can't reach the API server — check your DNS",
        "API Error: 504 context deadline exceeded",
        "API Error: 429 Too many tokens, please wait",
        "API Error: 503 The authentication backend is temporarily unavailable",
        "Could not refresh your login because another Claude Code process holds the lock",
        "Error during compaction: API Error: 529 Overloaded",
        "■ Shard 7 is sealed",
    ],
    "stand_by": [
        "Usage limit reached · continuing automatically at 8:05pm · esc to cancel",
        "∷ Usage limit reached · set to continue automatically at 8:05pm",
        "API Error: 503 · Retrying in 12s · attempt 2/10",
        "✻ 5-hour limit reached · retrying… · attempt 1/10",
        "• Reconnecting... 2/5",
        "◦ Reconnecting... waiting for network",
    ],
    "resume_now": ["Your usage limit has reset · press enter to continue"],
    "compact": [
        "Prompt is too long",
        "⎿  Context limit reached · /compact or /clear to continue",
        "Context limit reached · /compact to continue · auto-compact is off",
        "Context exceeds the 200k-token limit by 3k tokens",
        'API Error: 500 {"error":{"type":"exceed_context_size_error","n_ctx":4096}}',
        '■ {"error": {"message": "The maximum context length is 4096 tokens", "code": 400}}',
        "■ unexpected status 400 Bad Request: litellm.ContextWindowExceededError: no fallback",
        "API Error: 400 The input (5000 tokens) is longer than the model's context length",
        "■ unexpected status 413 Payload Too Large: Unknown error",
    ],
    "needs_human": [
        "Invalid API key · Please run /login",
        'API Error: 401 {"type":"error","error":{"type":"authentication_error"}}',
        "Your access token could not be refreshed. Please sign in again.",
        "Your session has expired. Please sign in again.",
        "Credit balance too low · Add funds",
        "Opus limit reached · the prompt to confirm went unanswered",
        "API Error: 400 Budget has been exceeded! Current cost: 5.1, Max budget: 5.0",
        '■ {"error": {"message": "Budget has been exceeded!", "code": "429"}}',
        "API Error: 400 tools.3.name: too long",
        "API Error: Usage credits required for 1M context",
        "API Error: Ballad 7 can't help with this. Start a new session to continue.",
        "Azure credentials expired or invalid · API Error: 401",
        "Your account is on hold.",
        "Unable to connect to API: Self-signed certificate detected",
        "Prompt is too long · automatic compaction failed: Login expired",
        "■ exceeded retry limit, last status: 401 Unauthorized",
        "■ Missing environment variable: `LAB_KEY`.",
        "✕ [API Error: API key not valid. (Status: INVALID_ARGUMENT)]",
    ],
    "ignore": [
        "",
        "You've used 90% of your session limit · resets 3pm",
        "Approaching weekly limit · resets at 4pm",
        "claude  5-hour window: 100% used, resets Wed 09 Jun 15:00 UTC, in 5h",
        "Recursion limit reached in the solver, so I will raise it.",
        "Iteration limit reached.",
        "● You've hit the recursion limit in your solver.",
        "● API error handling is now in place.",
        "● Quota exceeded on /scratch, so I deleted old files.",
        "● Retrying in 5 minutes is sensible.",
        "● The server's maximum context length is 4096, and its budget has been exceeded.",
        "● The cluster wants you to log in again.",
        "Remote Control disconnected — signed out — run /login",
        "■ Conversation interrupted - tell the model what to do differently.",
    ],
}
CASES = [(action, text) for action, texts in MESSAGES.items() for text in texts]


@pytest.mark.parametrize(("action", "text"), CASES)
def test_classification_does_not_depend_on_line_wrapping(action, text):
    classification = classify_screen(text, "claude", NOW)
    assert classification.action == action
    for width in range(24, 80, 3):
        wrapped = textwrap.fill(text, width, subsequent_indent="  ", break_long_words=False)
        assert classify_screen(wrapped, "claude", NOW) == classification, wrapped
    assert classify_screen(f"\ufeff\x1b[31m{text}\x1b[0m\r\n", "claude", NOW) == classification


@pytest.mark.parametrize(
    "template",
    [
        '● The log has "{}" twice.',
        "● The banner reads:\n  {}",
        "● Bash(tail run.log)\n  ⎿  {}",
        "● Bash(tail run.log)\n  ⎿  step 4\n     {}",
        "• Ran tail run.log\n  └ {}",
        "❯ {}",
        "```\n{}\n```",
        "run.log:12: {}",
    ],
)
def test_a_quoted_banner_does_not_count(template):
    banner = f"{BANNER} 4pm (UTC)"
    assert classify_screen(template.format(banner), "claude", NOW) == ("ignore", None)
    screen_text = f"{template.format(banner)}\n  ⎿  {BANNER} 6pm (UTC)"
    assert parse_reset(screen_text) == "2027-06-09T18:00:00+00:00"


def test_a_banner_is_outdated_once_a_prompt_has_been_answered():
    banner = f"❯ Work\n  ⎿  {BANNER} 4pm (UTC)\n\n"
    for later_text in (
        "● Background command completed",
        "❯ half a thought\n        ● high · /effort",
    ):
        assert parse_reset(banner + later_text) == "2027-06-09T16:00:00+00:00"
    for answer in ("● Fitted.", "● Bash(make)"):
        assert classify_screen(f"{banner}❯ Go on\n\n{answer}", "claude", NOW) == ("ignore", None)


def test_a_menu_outranks_the_banner_above_it_but_a_list_is_no_menu():
    rows = "  1. Add funds\n❯ 2. Stop and wait for limit to reset"
    assert classify_screen(f"{BANNER} 4pm\n\n{rows}", "claude", NOW).action == "menu"
    assert classify_screen("● Plan:\n  1. Fit\n  2. Plot", "claude", NOW).action == "ignore"


@pytest.mark.parametrize(
    ("time_text", "now", "expected"),
    [
        ("12am", NOW, "2027-06-10T00:00:00-05:00"),
        ("12pm (Etc/Unknown)", NOW, "2027-06-09T12:00:00-05:00"),
        ("18:30 (UTC+05:30)", NOW, "2027-06-09T18:30:00+05:30"),
        ("2027-06-10 00:00 UTC", NOW, "2027-06-10T00:00:00+00:00"),
        ("after 2h5m3s", NOW, "2027-06-09T07:05:03-05:00"),
        ("3pm PDT", NOW, "2027-06-09T15:00:00-07:00"),
        ("at noon (CET)", "2027-01-09T10:00Z", "2027-01-09T12:00:00+01:00"),
        ("2027-06-10T05:00:00Z", NOW, "2027-06-10T05:00:00+00:00"),
        ("3am (pacific/auckland)", "2027-06-09T13:00Z", "2027-06-10T03:00:00+12:00"),
        ("9am (America/Los_\n  Angeles)", NOW, "2027-06-09T09:00:00-07:00"),
        ("10am (UTC)", "2027-06-09T10:00:40Z", "2027-06-09T10:00:00+00:00"),
        ("11:59pm (UTC)", "2027-06-10T00:00:10Z", "2027-06-09T23:59:00+00:00"),
        ("Wed 9am (UTC)", NOW, "2027-06-16T09:00:00+00:00"),
        ("Jan 2, 8am (UTC)", "2027-12-30T00:00Z", "2028-01-02T08:00:00+00:00"),
        ("Dec 31, 8am (UTC)", "2028-01-01T00:00Z", "2027-12-31T08:00:00+00:00"),
        ("Feb 29, 8am (UTC)", "2028-02-25T00:00Z", "2028-02-29T08:00:00+00:00"),
        # Across a DST change; an ambiguous time; a nonexistent time.
        ("9am (Europe/Berlin)", "2027-03-27T20:00Z", "2027-03-28T09:00:00+02:00"),
        ("2:30am (Europe/Berlin)", "2027-10-30T22:00Z", "2027-10-31T02:30:00+01:00"),
        ("2:30am (Europe/Berlin)", "2027-03-27T22:00Z", "2027-03-28T03:30:00+02:00"),
        ("1:45am (Australia/Lord_Howe)", "2027-04-03T12:00Z", "2027-04-04T01:45:00+10:30"),
        ("1:30am", "2027-11-07T04:00Z", "2027-11-07T01:30:00-06:00"),
        ("in 26 hours", "2027-11-06T17:00Z", "2027-11-07T13:00:00-06:00"),
    ],
)
def test_reset_time_formats(time_text, now, expected):
    assert parse_reset(f"{BANNER} {time_text}", now) == expected


def test_a_gateway_spend_cap_resets_at_midnight_utc():
    assert parse_reset("spend limit reached · resets Jul 1") == "2027-07-01T00:00:00+00:00"


def test_a_bare_time_from_codex_is_on_the_same_day():
    text = "You've hit your usage limit. Try again at 4:30 AM."
    assert parse_reset(text, cli="codex") == "2027-06-09T04:30:00-05:00"


@given(
    st.datetimes(datetime(2026, 1, 1), datetime(2030, 1, 1), timezones=st.just(UTC)),
    st.integers(5, 7 * 1440),
    st.sampled_from(["Asia/Tokyo", "Europe/London", "America/St_Johns", "Pacific/Kiritimati"]),
)
def test_a_formatted_reset_time_round_trips(now, minutes, zone):
    reset = (now + timedelta(minutes=minutes)).replace(second=0, microsecond=0)
    local_reset = reset.astimezone(ZoneInfo(zone))
    time_text = f"{local_reset:%b %-d, %-I:%M%p}" if minutes > 1300 else f"{local_reset:%-I:%M%p}"
    delay = datetime.fromisoformat(parse_reset(f"{BANNER} {time_text} ({zone})", now)) - reset
    assert delay in (
        timedelta(0),
        timedelta(hours=1) * (local_reset.replace(fold=1).dst() != local_reset.dst()),
    )


@given(
    st.text(),
    st.sampled_from(["", f"{BANNER} ", f"{BANNER} in 9", f"{BANNER} 4pm ("]),
)
def test_any_text_is_classified(text, prefix):
    action, reset = classify_screen(prefix + text, "claude", NOW)
    assert (reset is not None) <= (action in ("wait_then_resume", "stand_by", "menu"))


def test_classify_command():
    def run_classify(*arguments):
        code = "from secdev.guest.monitor.cli import main; main()"
        argv = [sys.executable, "-c", code, "classify", *arguments]
        return subprocess.run(argv, input=f"{BANNER} 4pm (UTC)", text=True, capture_output=True)

    assert json.loads(run_classify("--agent", "claude", "--at", "2027-06-09T17:00Z").stdout) == {
        "action": "wait_then_resume",
        "resets_at": "2027-06-10T16:00:00+00:00",
    }
    assert "not an ISO 8601 time" in run_classify("--agent", "claude", "--at", "noon").stderr
    assert json.loads(run_classify("--agent", "gemini").stdout)["action"] == "wait_then_resume"


@pytest.mark.parametrize(("status", "expected"), [(500, "backoff_retry"), (400, "needs_human")])
def test_a_server_error_is_retried_even_if_it_refers_to_an_administrator(status, expected):
    message = f"API Error: {status} Request failed. If this persists, contact your administrator."
    assert classify_screen(message, "claude", NOW).action == expected
    assert classify_error(message, "claude", NOW).action == expected

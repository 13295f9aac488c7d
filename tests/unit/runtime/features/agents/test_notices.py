"""The order of notices."""

import json
import time

from secdev.features.agents import notices


def test_notices_keep_their_order_when_the_clock_falls(project, monkeypatch):
    notices.notify_agent(project, "First.")
    monkeypatch.setattr(time, "time_ns", lambda: 5)
    notices.notify_agent(project, "Second.", "ada")
    first, second = json.loads(
        (notices.get_notice_directory(project) / "notices.json").read_text()
    )["notices"]
    assert (second["serial"] > first["serial"], second["agent"]) == (True, "ada")

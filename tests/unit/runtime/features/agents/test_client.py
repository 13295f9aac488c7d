"""The formats of `--until`."""

import time

import pytest

from secdev.common.errors import SecdevError
from secdev.features.agents.client import parse_until


def test_parse_until():
    assert parse_until("1h30m") == pytest.approx(time.time() + 5400, abs=30)
    assert time.localtime(parse_until(" mon  8AM"))[3:7] == (8, 0, 0, 0)
    tomorrow = time.strftime("%Y-%m-%d 09:30", time.localtime(time.time() + 86400))
    assert parse_until(tomorrow) == parse_until("tomorrow 9:30")
    for text in ("18", "soon", "25:00", "2001-01-01", "0s", "999d", ""):
        with pytest.raises(SecdevError, match="--until"):
            parse_until(text)

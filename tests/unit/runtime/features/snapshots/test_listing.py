from datetime import datetime

import pytest
from hypothesis import given, strategies

from secdev.common.errors import ValidationError
from secdev.features.snapshots.listing import format_time, parse_past_time

NOW = datetime(2027, 3, 10, 12).timestamp()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2h", "2027-03-10 10:00:00"),
        (" 1D ago", "2027-03-09 12:00:00"),
        ("9:30", "2027-03-10 09:30:00"),
        ("14:30:05", "2027-03-09 14:30:05"),
        ("2027-03-01T08:00", "2027-03-01 08:00:00"),
        ("2027-03-01 08:00:07", "2027-03-01 08:00:07"),
    ],
)
def test_times_lie_in_the_past(text, expected):
    assert format_time(parse_past_time(text, NOW)) == expected


@given(strategies.text("0123456789:-Thd ago", max_size=20))
def test_any_text_is_a_time_or_an_error_that_quotes_it(text):
    try:
        result = parse_past_time(text, NOW)
    except ValidationError as error:
        result = error.message
    assert isinstance(result, float) or repr(text.strip()) in result

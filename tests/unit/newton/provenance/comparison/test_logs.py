"""A recorded log against the stdout and stderr of its replay."""

from io import BytesIO

import pytest

from secdev_newton.provenance.comparison.logs import compare_log
from secdev_newton.provenance.comparison.models import Difference, Tolerance


def compare_with_streams(log):
    streams = BytesIO(b"\na 1.0\nb\n"), BytesIO(b"\nwarning\n")
    compare_log(BytesIO(log), streams, Tolerance(1e-9, 0))


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (b"\n\nwarning\na 1.5\nb\n", "line 4, column 3: 1.5, 1.0"),
        (b"\n\nwarning\nb\na 1.0\n", "line 4, column 1"),
        (b"\na 1.0\nb\n", "line 4: the end of the file, more output"),
        (b"\na 1.0\nb\n\nwarning\nc\n", "line 6"),
    ],
)
def test_only_the_order_between_the_streams_may_differ(log, message):
    compare_with_streams(b"\nwarning\n\na 1.0\nb\n")
    compare_with_streams(b"\na 1.0000000001\n\nwarning\nb\n")
    with pytest.raises(Difference) as raised:
        compare_with_streams(log)
    difference = raised.value
    assert f"{difference.position}: {difference.expected}, {difference.actual}".startswith(message)

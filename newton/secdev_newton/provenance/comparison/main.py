"""The comparison program. It reads a request from stdin:

    {"tolerance": {"relative": 1e-9, "absolute": 0},
     "pairs": [{"name": "data/a.csv", "expected": "/expected/0", "actual": "/actual/0"}]}

A run's log may also have "streams", the paths of the replay's stdout and stderr.

It prints one line of JSON for each pair, with the fields of `ComparisonResult`. Those hold text
from the files, which the reader must escape.
"""

import json
import os
import stat
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO

from secdev_newton.provenance.comparison.formats import compare_streams
from secdev_newton.provenance.comparison.logs import compare_log
from secdev_newton.provenance.comparison.models import ComparisonResult, Difference, Tolerance


def _open_regular_file(path: str | os.PathLike[str]) -> IO[bytes]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise ValueError("it is not a regular file")
    return open(descriptor, "rb")


def compare_files(
    name: str,
    expected_path: str | os.PathLike[str],
    actual_path: str | os.PathLike[str],
    tolerance: Tolerance,
    stream_paths: Sequence[str | os.PathLike[str]] = (),
) -> ComparisonResult:
    """`name` is the output's path in the project. Its suffix identifies JSON."""
    try:
        with ExitStack() as stack:
            expected, actual, *streams = (
                stack.enter_context(_open_regular_file(path))
                for path in (expected_path, actual_path, *stream_paths)
            )
            if streams:
                compare_log(expected, streams, tolerance)
            is_identical = not streams and compare_streams(name, expected, actual, tolerance)
    except Difference as difference:
        position, values = difference.position[:300], (difference.expected, difference.actual)
        message = f"{name}, {position}: expected {values[0]}, got {values[1]}"
        return ComparisonResult(name, "different", position, *values, message)
    except Exception as error:  # each library has its own types for a malformed file
        message = f"{name} could not be compared: {type(error).__name__}: {error!s:.300}"
        return ComparisonResult(name, "error", message=message)
    return ComparisonResult(name, "identical" if is_identical else "equivalent")


def main() -> None:
    request = json.load(sys.stdin)
    tolerance = Tolerance(**request["tolerance"])
    for pair in request["pairs"]:
        result = compare_files(
            pair["name"], pair["expected"], pair["actual"], tolerance, pair.get("streams", ())
        )
        print(json.dumps(result._asdict()), flush=True)


if __name__ == "__main__":
    main()

"""JSON, by value: layout and the order of keys do not count."""

import json
from typing import IO, Any, NamedTuple

from secdev_newton.provenance.comparison.literals import are_literals_close
from secdev_newton.provenance.comparison.models import Difference, Tolerance, require_same_names
from secdev_newton.provenance.comparison.text import compare_text

MAX_PARSED_BYTES = 4 * 1024**2  # parsing takes up to 50 times the file's size in memory


class _Number(NamedTuple):
    literal: str

    def __repr__(self) -> str:
        return self.literal


def compare_json(expected: IO[bytes], actual: IO[bytes], tolerance: Tolerance) -> None:
    """Large or invalid JSON is compared as text, which streams."""
    try:
        _compare_values("$", _parse_json(expected), _parse_json(actual), tolerance)
    except ValueError, RecursionError:
        expected.seek(0)
        actual.seek(0)
        compare_text(expected, actual, tolerance)


def _parse_json(stream: IO[bytes]) -> Any:
    content = stream.read(MAX_PARSED_BYTES + 1)
    if len(content) > MAX_PARSED_BYTES:
        raise ValueError("too large")
    return json.loads(
        content,
        parse_int=_Number,
        parse_float=_Number,
        parse_constant=_Number,
        object_pairs_hook=_build_object,
    )


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("duplicate key")
    return members


def _compare_values(path: str, expected: Any, actual: Any, tolerance: Tolerance) -> None:
    match expected, actual:
        case _Number(), _Number():
            if not are_literals_close(expected.literal, actual.literal, tolerance):
                raise Difference(path, repr(expected), repr(actual))
        case dict(), dict():
            require_same_names(f"{path}, key", set(expected), set(actual))
            for key, value in expected.items():
                _compare_values(f"{path}.{key}", value, actual[key], tolerance)
        case list(), list():
            if len(expected) != len(actual):
                raise Difference(f"{path}, length", len(expected), len(actual))
            for index, pair in enumerate(zip(expected, actual, strict=True)):
                _compare_values(f"{path}[{index}]", pair[0], pair[1], tolerance)
        case _ if expected != actual:
            raise Difference(path, repr(expected), repr(actual))

"""The parameters and results of a comparison."""

from typing import Literal, NamedTuple

MAX_VALUE_LENGTH = 120


class Tolerance(NamedTuple):
    """Two numbers agree if `|a - b| <= absolute + relative * max(|a|, |b|)`."""

    relative: float
    absolute: float


class ComparisonResult(NamedTuple):
    """`equivalent`: the bytes differ, and the contents agree. `error`: a file is unreadable."""

    name: str
    status: Literal["identical", "equivalent", "different", "error"]
    position: str = ""  # of the first difference
    expected: str = ""
    actual: str = ""
    message: str = ""  # the above as one sentence; empty if the files agree


class Difference(Exception):
    """Raised at the first difference between two files."""

    def __init__(self, position: str, expected: object, actual: object) -> None:
        self.position = position
        self.expected = str(expected)[:MAX_VALUE_LENGTH]
        self.actual = str(actual)[:MAX_VALUE_LENGTH]

    def prefix_position(self, prefix: str) -> None:
        self.position = f"{prefix}, {self.position}"


def require_equal(position: str, expected: object, actual: object) -> None:
    if expected != actual:
        raise Difference(position, expected, actual)


def require_same_names(position: str, expected: set[str], actual: set[str]) -> None:
    """Report the first name that only one side has."""
    if (name := min(expected ^ actual, default=None)) is not None:
        states = ("present", "absent") if name in expected else ("absent", "present")
        raise Difference(f"{position} {name!r}", *states)

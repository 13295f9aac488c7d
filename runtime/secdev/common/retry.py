"""Exponential backoff, for every loop that retries or polls."""

import time
from collections.abc import Callable


class Backoff:
    """Delays that grow from `initial_seconds` by `factor`, up to `max_seconds`."""

    def __init__(self, initial_seconds: float, max_seconds: float, factor: float = 2) -> None:
        self._initial_seconds = initial_seconds
        self._max_seconds = max_seconds
        self._factor = factor
        self.attempt_count = 0

    def get_delay(self, attempt_index: int) -> float:
        """The delay after the attempt with this zero-based index."""
        exponent = min(attempt_index, 100)  # prevents an overflow in runs of days
        return min(self._initial_seconds * self._factor**exponent, self._max_seconds)

    def next_delay(self) -> float:
        self.attempt_count += 1
        return self.get_delay(self.attempt_count - 1)

    def reset(self) -> None:
        self.attempt_count = 0


def call_with_retry[T](
    function: Callable[[], T],
    retryable: type[Exception] | tuple[type[Exception], ...],
    backoff: Backoff,
    *,
    timeout: float,
) -> T:
    """Call `function` until it returns. After `timeout` seconds, its exception propagates."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            return function()
        except retryable:
            if (remaining_seconds := deadline - time.monotonic()) <= 0:
                raise
        time.sleep(min(backoff.next_delay(), remaining_seconds))

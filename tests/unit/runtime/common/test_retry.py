"""Backoff and retries."""

import pytest

from secdev.common.retry import Backoff, call_with_retry


def test_delays_grow_to_the_maximum_and_start_again_after_a_reset():
    backoff = Backoff(0.5, 3)
    assert [backoff.next_delay() for _ in range(5)] == [0.5, 1, 2, 3, 3]
    assert backoff.get_delay(10**6) == 3
    backoff.reset()
    assert backoff.next_delay() == 0.5


def test_only_the_listed_errors_are_retried_and_only_until_the_timeout():
    def call_until_exhausted(errors, timeout):
        def raise_next():
            if errors:
                raise errors.pop(0)
            return "result"

        return call_with_retry(raise_next, OSError, Backoff(0, 0), timeout=timeout)

    assert call_until_exhausted([OSError(), OSError()], 60) == "result"
    with pytest.raises(KeyError):
        call_until_exhausted([OSError(), KeyError()], 60)
    with pytest.raises(OSError, match="first"):
        call_until_exhausted([OSError("first")], 0)

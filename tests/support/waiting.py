"""Waiting for a condition instead of for a time."""

import time


def wait_until(condition, *, timeout=20, what=None):
    """Poll until `condition()` is truthy, and return that value."""
    deadline, delay = time.monotonic() + timeout, 0.01
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not within {timeout} s: {what or condition}"
        time.sleep(delay)
        delay = min(1.5 * delay, 0.5)
    return value

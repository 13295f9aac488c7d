"""The time and disk space of one replay, and its interruption."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

from secdev.common import process
from secdev.common.errors import SecdevError
from secdev.common.units import format_duration, format_size
from secdev.features.snapshots.scope import compute_reserve
from secdev.sandbox.config import load_caps

DEFAULT_TIMEOUT_SECONDS = 3600
MAX_DISK_BYTES = 100 * 1024**3
POLL_INTERVAL_SECONDS = 0.1
_MIN_MEASUREMENT_INTERVAL_SECONDS = 1


class BudgetExceededError(SecdevError):
    """The replay ends without a verdict on its remaining runs."""


def resolve_timeout(requested_seconds: float | None, *, is_user: bool) -> float:
    """Without `caps.replay`, only the user can exceed the default."""
    cap = load_caps().replay
    if requested_seconds is None:
        return min(DEFAULT_TIMEOUT_SECONDS, cap or DEFAULT_TIMEOUT_SECONDS)
    max_seconds = cap or (requested_seconds if is_user else DEFAULT_TIMEOUT_SECONDS)
    if not 0 < requested_seconds <= max_seconds:
        raise SecdevError(
            f"--timeout must be above 0 and at most {format_duration(max_seconds)}.",
            "`caps.replay` in the host's config.yaml sets that limit.",
            exit_status=2,
        )
    return requested_seconds


class Budget:
    def __init__(
        self, directory: Path, timeout_seconds: float, check_cancelled: Callable[[], None]
    ) -> None:
        """`directory` holds all files of the replay. `check_cancelled` raises to interrupt it."""
        self._directory, self._check_cancelled = directory, check_cancelled
        self._timeout_seconds = timeout_seconds
        self._deadline = time.monotonic() + timeout_seconds
        self._reserve_bytes = compute_reserve(directory)
        self._max_bytes = min(MAX_DISK_BYTES, shutil.disk_usage(directory).free // 2)
        self._next_poll_time = self._next_measurement_time = 0.0

    @property
    def remaining_seconds(self) -> float:
        return max(0, self._deadline - time.monotonic())

    def check_limits(self) -> None:
        """Cheap enough to call for each file or chunk."""
        if (now := time.monotonic()) < self._next_poll_time:
            return
        self._next_poll_time = now + POLL_INTERVAL_SECONDS / 2
        self._check_cancelled()
        if now > self._deadline:
            raise BudgetExceededError(
                f"the time budget of {format_duration(self._timeout_seconds)} ran out; "
                "--timeout sets it"
            )
        # This also covers what du misses: unreadable directories, and deleted open files.
        if shutil.disk_usage(self._directory).free < self._reserve_bytes:
            raise BudgetExceededError("the disk of secdev's state directory is nearly full")
        if now > self._next_measurement_time:
            self._check_disk_usage(now)

    def _check_disk_usage(self, start_time: float) -> None:
        argv = ["du", "--summarize", "--block-size=1", "--", str(self._directory)]
        output = process.run_process(argv, accept=None, timeout=None).stdout
        if int(output.partition(b"\t")[0] or 0) > self._max_bytes:
            raise BudgetExceededError(f"it needs over {format_size(self._max_bytes)} of disk space")
        interval = max(_MIN_MEASUREMENT_INTERVAL_SECONDS, 10 * (time.monotonic() - start_time))
        self._next_measurement_time = start_time + interval

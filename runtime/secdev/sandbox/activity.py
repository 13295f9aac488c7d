"""When anything ran in the sandbox. What changed at other times, the user changed."""

import math
import time
from contextlib import suppress

from secdev.common.errors import SecdevError
from secdev.protocol.init_requests import BusyPeriodsRequest
from secdev.sandbox.init_client import send_init_request
from secdev.sandbox.project import Project

type Period = tuple[float, float]  # by the wall clock, as the timestamps of files are


class SandboxActivity:
    def __init__(self, project: Project) -> None:
        self._project = project
        # The time of init's last response, and its busy periods.
        self._history: tuple[float, list[Period]] = (0, [])

    def update_periods(self) -> None:
        request_time = time.time()
        with suppress(OSError, SecdevError):
            periods = send_init_request(self._project, BusyPeriodsRequest())["periods"]
            self._history = request_time, [(start, end or math.inf) for start, end in periods]

    def was_busy_between(self, start_time: float, end_time: float) -> bool:
        """Any time that init does not answer for counts as busy."""
        end_time = min(end_time, time.time())
        if end_time > self._history[0]:
            self.update_periods()
        known_until, periods = self._history
        return end_time > known_until or any(
            start <= end_time and start_time <= end for start, end in periods
        )

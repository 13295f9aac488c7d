"""The daemon's delivery cycle: sync with Mattermost, expire questions and notify agents."""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager

from secdev.common.logger import log
from secdev.common.retry import Backoff
from secdev.features.agents.notices import set_wait_reasons
from secdev.sandbox.project import Project
from secdev_newton.supervision.host import notifications, questions
from secdev_newton.supervision.host.database import open_transaction
from secdev_newton.supervision.host.route import Route, find_contract_error, find_route
lazy from secdev_newton.supervision.host.delivery import sync_channel
lazy from secdev_newton.supervision.host.mattermost import MattermostError

_IDLE_INTERVAL_SECONDS = 60  # short enough to notice a deadline that passed while the host slept
_QUESTION_POLL_INTERVAL_SECONDS = 5
_MAX_BACKOFF_SECONDS = 120
_MAX_BURST_CYCLES, _BURST_SECONDS = 20, 2  # keeps an agent's loop from flooding the server


class DeliveryWorker:
    def __init__(self, project: Project, stopping: threading.Event) -> None:
        self._project = project
        self._stopping = stopping
        self._cycle_requested = threading.Event()
        self._condition = threading.Condition()
        self._started_count = self.finished_cycle_count = 0
        self._active_requests: Counter[str] = Counter()
        self._awaited: dict[str, str] | None = None
        self._failure_count = 0
        self._retry_after_time = 0.0  # monotonic; from the server's Retry-After

    def run_cycles(self) -> None:
        start_times = deque([-math.inf], maxlen=_MAX_BURST_CYCLES)
        while not self._stopping.is_set():
            time.sleep(max(0, start_times[0] + _BURST_SECONDS - time.monotonic()))
            start_times.append(time.monotonic())
            with self._condition:
                self._cycle_requested.clear()
                self._started_count += 1
            try:
                delay = self._run_cycle()
            finally:
                with self._condition:
                    self.finished_cycle_count = self._started_count
                    self._condition.notify_all()
            self._cycle_requested.wait(delay)

    def request_cycle(self, timeout: float = 0) -> bool:
        """Request a cycle. Return whether a new one finished within `timeout` seconds."""
        with self._condition:
            target_count = self._started_count + 1
            self._cycle_requested.set()
            return self._condition.wait_for(
                lambda: self.finished_cycle_count >= target_count, timeout
            )

    def wait_for_cycle(self, previous_count: int, timeout: float) -> bool:
        with self._condition:
            return self._condition.wait_for(
                lambda: self.finished_cycle_count > previous_count, timeout
            )

    @contextmanager
    def suppress_notifications(self, agent: str) -> Iterator[None]:
        """Do not notify `agent` while it has a request in progress, which returns the replies."""
        with self._condition:
            self._active_requests[agent] += 1
        try:
            yield
        finally:
            with self._condition:
                self._active_requests -= Counter([agent])
            self._update_monitor()

    def _run_cycle(self) -> float:
        """Return the seconds until the next cycle."""
        route, start_time = find_route(self._project), time.time()
        delay = self._sync_with_backoff(route) if route.binding else _IDLE_INTERVAL_SECONDS
        with open_transaction(self._project) as database:
            if questions.expire_overdue(database, self._project, route, start_time):
                self._cycle_requested.set()  # sends the timeout note
            deadlines = [row["deadline"] for row in questions.list_open(database)]
        self._update_monitor()
        if deadlines and route.binding and not self._failure_count:
            delay = min(delay, _QUESTION_POLL_INTERVAL_SECONDS)
        return max(0, min([delay, *(deadline - time.time() for deadline in deadlines)]))

    def _sync_with_backoff(self, route: Route) -> float:
        """Return the seconds until the next sync."""
        if (remaining_seconds := self._retry_after_time - time.monotonic()) > 0:
            return remaining_seconds
        poll_interval_seconds = (
            route.settings.poll_interval_seconds if route.settings else _IDLE_INTERVAL_SECONDS
        )
        failure = sync_channel(self._project, route)
        if not failure:
            self._failure_count = 0
            return poll_interval_seconds
        if not self._failure_count:
            log.warning("the Mattermost sync failed: %s", failure.message)
        self._failure_count += 1
        retry_after = failure.retry_after_seconds if isinstance(failure, MattermostError) else 0
        self._retry_after_time = time.monotonic() + retry_after
        backoff = Backoff(min(poll_interval_seconds, 1), _MAX_BACKOFF_SECONDS)
        return retry_after or backoff.get_delay(self._failure_count)

    def _update_monitor(self) -> None:
        with open_transaction(self._project) as database:
            with self._condition:
                connected_agents = set(self._active_requests)
            if not find_contract_error(self._project):
                notifications.notify_readers(database, self._project, connected_agents)
            awaited = {
                row["agent"]: f"an answer to question {row['report']}"
                for row in questions.list_open(database)
            }
            if awaited != self._awaited:
                set_wait_reasons(self._project, "channel", awaited)
                self._awaited = awaited

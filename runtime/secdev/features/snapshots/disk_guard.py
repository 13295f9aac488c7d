"""Pausing the agents before a full disk damages the record or the store."""

import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.logger import log
from secdev.common.units import format_size
from secdev.features.agents.extension import load_roster
from secdev.features.snapshots.scope import compute_reserve
from secdev.plugins import ServiceContext
from secdev.protocol.agents.states import AgentState
from secdev.protocol.init_requests import SuspendWritersRequest
from secdev.sandbox.init_client import send_init_request
lazy from secdev.features.agents.client import send_agent_request
lazy from secdev.protocol.agents.requests import PauseRequest

LOW_SPACE_HINT = (
    "Agents are paused, and so are processes that write much. Free some space, then: secdev resume"
)
_RELEASE_FACTOR = 1.5  # of the reserve, so that writers are not continued and stopped in turns
_MAX_WRITE_BYTES_PER_SECOND = 4 * 1024**3
_MIN_POLL_SECONDS, _MAX_POLL_SECONDS = 0.1, 5


def describe_low_space(directories: list[Path], factor: float = 1) -> str | None:
    for directory in directories:
        with suppress(OSError):
            if (free_bytes := shutil.disk_usage(directory).free) < compute_reserve(
                directory
            ) * factor:
                return (
                    f"The disk of {directory} is nearly full: {format_size(free_bytes)} are free."
                )
    return None


class DiskGuard:
    def __init__(self, context: ServiceContext, directories: list[Path]) -> None:
        self._context = context
        self._directories = directories

    def monitor_space(self) -> None:
        self._set_suspension(is_enabled=False)  # an earlier daemon may have left it on
        while not self._context.stopping.wait(self._compute_poll_interval()):
            if message := describe_low_space(self._directories):
                self._set_suspension(is_enabled=True)
                self._context.start_worker(partial(self._pause_agents, message))
                while describe_low_space(self._directories, _RELEASE_FACTOR):
                    if self._context.stopping.wait(_MIN_POLL_SECONDS * 2):
                        return
                    self._set_suspension(is_enabled=True)
                self._set_suspension(is_enabled=False)

    def _compute_poll_interval(self) -> float:
        interval = float(_MAX_POLL_SECONDS)
        for directory in self._directories:
            with suppress(OSError):
                spare_bytes = shutil.disk_usage(directory).free - compute_reserve(directory)
                interval = min(interval, spare_bytes / _MAX_WRITE_BYTES_PER_SECOND)
        return max(_MIN_POLL_SECONDS, interval)

    def _set_suspension(self, *, is_enabled: bool) -> None:
        with suppress(OSError, SecdevError):
            send_init_request(self._context.project, SuspendWritersRequest(is_enabled=is_enabled))

    def _pause_agents(self, message: str) -> None:
        log.warning("%s", message)
        for agent in load_roster(self._context.project):
            if agent.running and agent.state != AgentState.PAUSED:
                try:
                    send_agent_request(self._context.project, PauseRequest(name=agent.name))
                except (OSError, SecdevError) as error:
                    log.warning("%s was not paused: %s", agent.name, error)
        self._context.notify_user(f"{message} {LOW_SPACE_HINT}")

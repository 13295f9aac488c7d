"""The commands that the host has started, from their start to the last process they leave."""

import os
import signal
import time
from contextlib import suppress
from dataclasses import dataclass, field

from secdev.common.errors import SecdevError
from secdev.common.rpc import Channel, Message
from secdev.common.units import format_size
from secdev.guest import limits
from secdev.guest.init import processes
from secdev.guest.init.spawn import spawn_command
from secdev.protocol.init_requests import RunRequest

GRACE_SECONDS = 2
_MAX_BUSY_PERIODS = 100


@dataclass
class _Session:
    pid: int
    client: Channel
    # A shell's jobs follow the usual hang-up rules; a command's processes end with it.
    is_shell: bool
    oom_kill_count: int
    refused_fork_count: int
    interrupted: bool = False
    members: list[processes.Process] = field(default_factory=list)
    deadline: float | None = None
    result: Message | None = None


class Sessions:
    def __init__(self, cgroup: limits.Cgroup) -> None:
        self._cgroup = cgroup
        self._sessions: list[_Session] = []
        self.busy_periods: list[tuple[float, float | None]] = []  # the last may not have ended

    @property
    def is_terminating(self) -> bool:
        return any(session.deadline for session in self._sessions)

    def start_session(self, client: Channel, request: RunRequest) -> None:
        counters = self._cgroup.count_oom_kills(), self._cgroup.count_refused_forks()
        periods = self.busy_periods
        if not periods or periods[-1][1]:
            periods.append((time.time(), None))
        if len(periods) > _MAX_BUSY_PERIODS:
            periods[:2] = [(periods[0][0], periods[1][1])]
        try:
            pid, streams = spawn_command(request)
        except BlockingIOError:
            raise SecdevError(
                "The sandbox has reached its limit of processes.", "End them all: secdev stop"
            ) from None
        except OSError as error:
            raise SecdevError(
                f"The sandbox cannot start a command: {error.strerror}.", "Restart it: secdev stop"
            ) from None
        self._sessions.append(_Session(pid, client, request.is_shell, *counters))
        try:
            client.send({"streams": list(streams)}, list(streams.values()))
        finally:
            for descriptor in streams.values():
                os.close(descriptor)

    def forward_signal(self, client: Channel, number: int) -> None:
        for session in self._list_running_sessions(client):
            session.interrupted = True
            session.members = processes.find_session_processes(session.pid, session.members)
            processes.send_signal([-session.pid], number)

    def disconnect_client(self, client: Channel) -> None:
        for session in self._list_running_sessions(client):
            if session.is_shell:
                processes.send_signal([session.pid], signal.SIGHUP)
            else:
                self._terminate_session(session)

    def _list_running_sessions(self, client: Channel) -> list[_Session]:
        return [
            session for session in self._sessions if session.client is client and not session.result
        ]

    def reap_children(self) -> None:
        try:
            while (wait_result := os.waitpid(-1, os.WNOHANG))[0]:
                for session in self._sessions:
                    if session.pid == wait_result[0] and not session.result:
                        self._record_exit(session, os.waitstatus_to_exitcode(wait_result[1]))
        except ChildProcessError:  # every process descends from init, so none is left
            if self.busy_periods and not self.busy_periods[-1][1]:
                self.busy_periods[-1] = (self.busy_periods[-1][0], time.time())
        for session in list(self._sessions):
            if session.deadline:
                session.members = processes.find_session_processes(session.pid, session.members)
                if not session.members:
                    session.deadline = None
                elif time.monotonic() > session.deadline:
                    processes.send_signal(
                        (member.pid for member in session.members), signal.SIGKILL
                    )
            if session.result and not session.deadline:
                self._sessions.remove(session)
                with suppress(OSError):
                    session.client.send(session.result)

    def _record_exit(self, session: _Session, status: int) -> None:
        session.result = {"status": status, "notes": self._describe_exceeded_limits(session)}
        by_signal = status < 0 or status == 128 + signal.SIGINT
        if not session.is_shell and (session.interrupted or by_signal):
            self._terminate_session(session)

    def _terminate_session(self, session: _Session) -> None:
        if not session.deadline:
            session.deadline = time.monotonic() + GRACE_SECONDS
            session.members = processes.find_session_processes(session.pid, session.members)
            processes.send_signal((member.pid for member in session.members), signal.SIGTERM)

    def _describe_exceeded_limits(self, session: _Session) -> list[str]:
        notes = []
        if self._cgroup.count_oom_kills() > session.oom_kill_count:
            limit = format_size(limits.get_memory_limit(self._cgroup))
            notes.append(f"A process was killed: out of memory at {limit}. --memory sets more.")
        if self._cgroup.count_refused_forks() > session.refused_fork_count:
            notes.append(
                f"The sandbox hit its limit of {self._cgroup.get_process_limit()} processes."
            )
        return notes

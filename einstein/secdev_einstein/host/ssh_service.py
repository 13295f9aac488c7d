"""The daemon's side of `ssh cluster`: each request runs as a confined command."""

import re
import select
import threading
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

from secdev.common.errors import SecdevError
from secdev.common.rpc import Message
from secdev.common.units import format_duration
from secdev.plugins import Request, RequestHandler, Service, ServiceContext
from secdev_einstein.common.site_models import SshRequest
from secdev_einstein.host.confinement import ConfinementSpec
from secdev_einstein.host.remote_host import RemoteHost
from secdev_einstein.host.session import Session, Terminal
from secdev_einstein.host.workspace import get_workspace

MAX_COMMAND_BYTES = 64 * 1024
MAX_CALLERS = 64  # running or waiting; each holds one of the daemon's connections
RESERVED_SESSIONS = 3  # per host, for the mount and the daemon's own commands

SFTP_SERVER_COMMAND = (
    "PATH=/usr/lib/openssh:/usr/libexec/openssh:/usr/lib/ssh:/usr/libexec/ssh:/usr/libexec:$PATH; "
    "exec sftp-server"
)
# One program with plain arguments, so that no appended command runs without a time limit.
_TRANSFER_COMMAND = re.compile(
    r"(rsync(?= --server )|scp(?=(?: -[a-z])* -[ft] )"
    r"|git(?=[- ](?:upload|receive)-(?:pack|archive) ))"
    r"""(?:[^;&|<>()`$'"\\\n]|\\.|'[^']*')*"""
)


def match_transfer_program(command: str) -> str | None:
    match = _TRANSFER_COMMAND.fullmatch(command)
    return match[1] if match else None


def relay_session(
    request: Request,
    remote: RemoteHost,
    command: str,
    spec: ConfinementSpec,
    terminal: Terminal | None = None,
) -> Message:
    """Run `command` confined, send its streams to the caller, and return its exit status."""
    confinement_request = remote.build_confinement_request(command, spec)
    return send_streams(request, remote.open_session("confine", confinement_request, terminal))


def send_streams(request: Request, session_context: AbstractContextManager[Session]) -> Message:
    """Send the session's descriptors to the caller, and wait until either of them exits."""
    with session_context as session:
        descriptors = session.descriptors
        request.channel.send({"streams": list(descriptors)}, list(descriptors.values()))
        session.close_descriptors()
        return {"status": session.wait_for_exit(cancel_fd=request.channel.socket.fileno())}


class SshService(Service):
    def __init__(self, context: ServiceContext) -> None:
        super().__init__(context)
        self._caller_slots = threading.Semaphore(MAX_CALLERS)
        self._session_slots: dict[str, threading.Semaphore] = {}

    def get_guest_handlers(self) -> Mapping[str, RequestHandler]:
        return {SshRequest.operation: self._handle_ssh}

    def _handle_ssh(self, request: Request) -> Message:
        ssh_request = request.decode_as(SshRequest)
        remote = get_workspace(self.context.project).get_host(ssh_request.host)
        command = ssh_request.command
        if "\0" in command or len(command.encode(errors="replace")) > MAX_COMMAND_BYTES:
            raise SecdevError("The command is over 64 KiB, or contains NUL.", "Pass it on stdin.")
        with self._hold_session_slot(remote, request):
            if not ssh_request.is_subsystem:
                spec = _build_confinement_spec(remote, ssh_request)
                return relay_session(request, remote, command, spec, _get_terminal(ssh_request))
            if command != "sftp":
                raise SecdevError("The only subsystem is sftp.")
            return relay_session(request, remote, SFTP_SERVER_COMMAND, ConfinementSpec(setup=False))

    @contextmanager
    def _hold_session_slot(self, remote: RemoteHost, request: Request) -> Iterator[None]:
        slots = self._session_slots.setdefault(
            remote.host.role, threading.Semaphore(remote.host.sessions - RESERVED_SESSIONS)
        )
        if not self._caller_slots.acquire(blocking=False):
            raise SecdevError(
                f"{MAX_CALLERS} ssh commands are in progress.", "Let some finish first."
            )
        try:
            while not slots.acquire(timeout=1):
                _check_caller_connected(request)
            try:
                _check_caller_connected(request)
                yield
            finally:
                slots.release()
        finally:
            self._caller_slots.release()


def _check_caller_connected(request: Request) -> None:
    poller = select.poll()
    poller.register(request.channel.socket, select.POLLIN)
    if poller.poll(0):
        raise SecdevError("The caller has disconnected.")


def _get_terminal(request: SshRequest) -> Terminal | None:
    if not request.terminal_type:
        return None
    size = request.terminal_size
    is_valid = re.fullmatch(r"[\w.+-]{1,64}", request.terminal_type, re.ASCII)
    terminal_type = request.terminal_type if is_valid else "dumb"
    return Terminal(terminal_type, (size[0], size[1]) if size else None)


def _build_confinement_spec(remote: RemoteHost, request: SshRequest) -> ConfinementSpec:
    if program := match_transfer_program(request.command):
        is_valid = re.fullmatch(r"version=[0-9]", request.git_protocol)
        return ConfinementSpec(
            setup=program not in remote.installation["on_path"],
            environment={"GIT_PROTOCOL": request.git_protocol} if is_valid else {},
        )
    host = remote.host
    return ConfinementSpec(
        time_limit=host.time_limit,
        when_late=f"Direct commands on {host.role} end after {format_duration(host.time_limit)}. "
        "Longer work goes through the scheduler.",
        devices=host.role != "cluster",
    )

"""A remote program's SSH session, with the login shell's output removed."""

import fcntl
import json
import os
import select
import selectors
import subprocess
import termios
import time
from contextlib import suppress
from typing import NamedTuple, Self

from secdev.common import process
from secdev.common.errors import SecdevError
from secdev.common.text import escape_controls
from secdev_einstein.host.connection import HostUnreachableError, SshConnection
from secdev_einstein.remote import kernel
from secdev_einstein.remote.protocol import BEGIN_MARKER, REFUSAL_MARKER

_PIDFD_OPEN = 434  # the system call's number; conda-forge's Python lacks `os.pidfd_open`
_SSH_FAILURE_STATUS = 255
_MAX_OUTPUT_BYTES = 64 * 1024**2
_START_TIMEOUT_SECONDS = 60
_MAX_LOGIN_OUTPUT_BYTES = 256 * 1024
_PIPE_BYTES = 1024**2


class ProgramRefusedError(SecdevError):
    """The remote program did not start, or refused the request."""


class Terminal(NamedTuple):
    term_type: str  # TERM
    size: tuple[int, int] | None  # None if the caller has no terminal, and so gets pipes


class Session:
    """`descriptors` has the local ends of stdin, stdout and stderr, or of the terminal.

    The session always creates them: a caller's descriptor could block the master, and with it every
    session.
    """

    def __init__(
        self, connection: SshConnection, command: str, terminal: Terminal | None = None
    ) -> None:
        self._connection = connection
        self._terminal = terminal
        argv = connection.build_client_argv(command, terminal=bool(terminal))
        self.descriptors, child_fds = _open_streams(terminal)
        try:
            self._process = subprocess.Popen(
                # ssh receives SIGWINCH only if this is its controlling terminal.
                ["setsid", "--ctty", *argv] if "terminal" in self.descriptors else argv,
                cwd=connection.directory,
                env=process.build_environment({"TERM": terminal.term_type} if terminal else {}),
                stdin=child_fds[0],
                stdout=child_fds[1],
                stderr=child_fds[2],
            )
        finally:
            for descriptor in set(child_fds):
                os.close(descriptor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Disconnect. The remote supervisor then terminates a confined command."""
        self._process.kill()
        self._process.wait()
        self.close_descriptors()

    def close_descriptors(self) -> None:
        """Call this after sending them to another process, so that it alone keeps them open."""
        while self.descriptors:
            os.close(self.descriptors.popitem()[1])

    def wait_for_begin_marker(self) -> None:
        """Read exactly through the begin marker, or raise the error that prevented the start."""
        deadline = time.monotonic() + _START_TIMEOUT_SECONDS
        received = {fd: bytearray() for name, fd in self.descriptors.items() if name != "stdin"}
        pending_fds = {
            self.descriptors[name] for name in ("terminal", "stdout") if name in self.descriptors
        }
        pending_fds |= set() if self._terminal else {self.descriptors["stderr"]}
        with selectors.DefaultSelector() as selector:
            for descriptor in received:
                selector.register(descriptor, selectors.EVENT_READ)
            while pending_fds and selector.get_map():
                ready = selector.select(deadline - time.monotonic())
                if not ready or sum(map(len, received.values())) > _MAX_LOGIN_OUTPUT_BYTES:
                    raise HostUnreachableError(
                        f"{self._connection.host.role} did not finish running its login shell."
                    )
                for key, _ in ready:
                    data = _read_chunk(key.fd, _count_missing_marker_bytes(received[key.fd]))
                    received[key.fd] += data
                    if has_begun := received[key.fd].endswith(BEGIN_MARKER):
                        pending_fds.discard(key.fd)
                    if has_begun or not data:
                        selector.unregister(key.fd)
        if pending_fds:
            raise self._build_start_error(b"".join(received.values()))

    def wait_for_exit(self, *, cancel_fd: int | None = None) -> int | None:
        """Return the exit status, or None if `cancel_fd` becomes readable first."""
        if cancel_fd is not None:
            pidfd = kernel.call_libc("syscall", _PIDFD_OPEN, self._process.pid, 0)
            poller = select.poll()
            for descriptor in (pidfd, cancel_fd):
                poller.register(descriptor, select.POLLIN)
            ready = dict(poller.poll())
            os.close(pidfd)
            if pidfd not in ready:
                return None
        status = self._process.wait()
        if status == _SSH_FAILURE_STATUS and not self._connection.is_responsive():
            raise self._build_disconnect_error()
        return status

    def communicate(
        self, stdin: bytes, timeout: float | None
    ) -> subprocess.CompletedProcess[bytes]:
        """Send `stdin`, and wait for the begin marker, the output and the exit status."""
        stdout, stderr = self._exchange_data(stdin, timeout)
        if BEGIN_MARKER not in stdout or BEGIN_MARKER not in stderr:
            raise self._build_start_error(stderr)
        status = self.wait_for_exit()
        assert status is not None
        streams = (stream.partition(BEGIN_MARKER)[2] for stream in (stdout, stderr))
        return subprocess.CompletedProcess(self._process.args, status, *streams)

    def _exchange_data(self, stdin: bytes, timeout: float | None) -> tuple[bytes, bytes]:
        deadline = timeout and time.monotonic() + timeout
        stdout, stderr, unsent = bytearray(), bytearray(), memoryview(stdin)
        os.set_blocking(self.descriptors["stdin"], False)
        with selectors.DefaultSelector() as selector:
            selector.register(self.descriptors["stdin"], selectors.EVENT_WRITE)
            selector.register(self.descriptors["stdout"], selectors.EVENT_READ, stdout)
            selector.register(self.descriptors["stderr"], selectors.EVENT_READ, stderr)
            while selector.get_map():
                ready = selector.select(deadline and deadline - time.monotonic())
                if deadline and time.monotonic() > deadline:
                    raise HostUnreachableError(
                        f"{self._connection.host.role} did not respond within {timeout:g} s."
                    )
                if len(stdout) + len(stderr) > _MAX_OUTPUT_BYTES:
                    raise SecdevError(
                        f"A command on {self._connection.host.role} printed over 64 MiB."
                    )
                for key, _ in ready:
                    if key.data is None:
                        unsent = _write_some(key.fd, unsent)
                        if not unsent:
                            selector.unregister(key.fd)
                            os.close(self.descriptors.pop("stdin"))
                    elif data := os.read(key.fd, _PIPE_BYTES):
                        key.data.extend(data)
                    else:
                        selector.unregister(key.fd)
        return bytes(stdout), bytes(stderr)

    def _build_disconnect_error(self) -> HostUnreachableError:
        return HostUnreachableError(
            f"The connection to {self._connection.host.role} was lost.", "Try again later."
        )

    def _build_start_error(self, output: bytes) -> SecdevError:
        role = self._connection.host.role
        if REFUSAL_MARKER in output:
            message, hint = json.loads(output.rpartition(REFUSAL_MARKER)[2].splitlines()[0])
            return ProgramRefusedError(f"{role}: {message}", hint)
        if self._process.wait() == _SSH_FAILURE_STATUS:
            if b"Session open refused" in output:
                return HostUnreachableError(
                    f"{role} accepts no more concurrent sessions.",
                    "Try again. The site manifest's `sessions` must not exceed MaxSessions.",
                )
            return self._build_disconnect_error()
        last_line = (
            escape_controls(output.decode(errors="replace")).strip().rpartition("\n")[2][-300:]
        )
        return ProgramRefusedError(
            f"secdev's Python program did not start on {role}: {last_line}",
            "`secdev doctor`, on the host, checks the site.",
        )


def _open_streams(terminal: Terminal | None) -> tuple[dict[str, int], list[int]]:
    if terminal and terminal.size:
        master, slave = os.openpty()
        termios.tcsetwinsize(master, terminal.size)
        return {"terminal": master}, [slave] * 3
    stdin, stdout, stderr = os.pipe(), os.pipe(), os.pipe()
    for pipe in (stdin, stdout):
        with suppress(OSError):  # the user's pipe buffer limit may be exhausted
            fcntl.fcntl(pipe[0], fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    local_fds = {"stdin": stdin[1], "stdout": stdout[0], "stderr": stderr[0]}
    return local_fds, [stdin[0], stdout[1], stderr[1]]


def _count_missing_marker_bytes(received: bytearray) -> int:
    """Return how many bytes can be read without passing the end of the begin marker."""
    return next(
        len(BEGIN_MARKER) - n
        for n in reversed(range(len(BEGIN_MARKER)))
        if received.endswith(BEGIN_MARKER[:n])
    )


def _read_chunk(descriptor: int, size: int) -> bytes:
    with suppress(OSError):  # a closed terminal gives EIO
        return os.read(descriptor, size)
    return b""


def _write_some(descriptor: int, data: memoryview) -> memoryview:
    try:
        return data[os.write(descriptor, data) :]
    except BrokenPipeError:
        return data[:0]

"""Messages over Unix sockets: a length, a JSON object, and sometimes file descriptors."""

import json
import os
import socket
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from secdev.common.errors import SecdevError

Message = dict[str, Any]

MAX_MESSAGE = 4 * 1024**2
_MAX_DESCRIPTORS = 4


class Channel:
    """One connection. It owns the descriptors that arrive until `take_descriptors`."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._descriptors: list[int] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for descriptor in self.take_descriptors():
            os.close(descriptor)
        self.socket.close()

    def take_descriptors(self) -> list[int]:
        descriptors, self._descriptors = self._descriptors, []
        return descriptors

    def send(self, message: Message, descriptors: Sequence[int] = ()) -> None:
        body = json.dumps(message).encode()
        _check_size(len(body))
        frame = len(body).to_bytes(4) + body
        sent = socket.send_fds(self.socket, [frame], descriptors) if descriptors else 0
        if frame[sent:]:
            self.socket.sendall(frame[sent:])

    def send_error(self, error: SecdevError) -> None:
        self.send({"problem": error.message, "remedy": error.hint, "status": error.exit_status})

    def receive(self, timeout: float | None = None) -> Message:
        """The next message. The timeout covers all of it, so a slow sender cannot stall."""
        deadline = None if timeout is None else time.monotonic() + timeout
        size = int.from_bytes(self._read_exactly(4, deadline))
        _check_size(size)
        try:
            message = json.loads(self._read_exactly(size, deadline))
        except ValueError, RecursionError:
            message = None
        if not isinstance(message, dict):
            raise SecdevError("The message is not a JSON object.")
        return message

    def receive_response(self, timeout: float | None = None) -> Message:
        """Like `receive`, but raise a SecdevError that the peer sent."""
        message = self.receive(timeout)
        if "problem" in message:
            status = message.get("status")
            raise SecdevError(
                str(message["problem"]),
                str(message.get("remedy", "")),
                exit_status=status if isinstance(status, int) and 0 < status < 256 else 1,
            )
        return message

    def _read_exactly(self, size: int, deadline: float | None) -> bytes:
        data = bytearray()
        while len(data) < size:
            if deadline is not None and time.monotonic() >= deadline:
                raise TimeoutError("no response in time")
            self.socket.settimeout(deadline and max(deadline - time.monotonic(), 0.001))
            free_slots = _MAX_DESCRIPTORS - len(self._descriptors)
            chunk, received_fds, _, _ = socket.recv_fds(
                self.socket, min(size - len(data), 65536), free_slots
            )
            for descriptor in received_fds:
                os.set_inheritable(descriptor, False)
            self._descriptors += received_fds
            if not chunk:
                raise ConnectionResetError("the peer disconnected")
            data += chunk
        return bytes(data)


def _check_size(size: int) -> None:
    if size > MAX_MESSAGE:
        raise SecdevError(f"A message of {size} bytes is over the limit of {MAX_MESSAGE}.")


def connect(path: Path, timeout: float = 10) -> Channel:
    """Connect by descriptor: a symlink at `path` is not followed, and any length fits."""
    with _open_path_alias(path) as alias_path:
        if not stat.S_ISSOCK(os.stat(alias_path).st_mode):
            raise ConnectionRefusedError(f"{path} is not a socket")
        connection = socket.socket(socket.AF_UNIX)
        try:
            # With this option a full backlog is waited out; a Python timeout would fail at once.
            timeval = int(timeout).to_bytes(8, "little") + bytes(8)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, timeval)
            connection.connect(alias_path)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, bytes(16))
        except BaseException:
            connection.close()
            raise
    return Channel(connection)


def is_listening(path: Path) -> bool:
    """Whether a process on this machine listens at `path`, however slow it is to accept."""
    try:
        connect(path, timeout=1).close()
    except FileNotFoundError, ConnectionError:
        return False
    except BlockingIOError:  # its backlog is full
        pass
    return True


def listen(path: Path) -> socket.socket:
    """A listener that appears at `path` only once it accepts connections."""
    temporary_path = path.with_suffix(".new")
    temporary_path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    with _open_path_alias(path.parent) as directory:
        listener.bind(f"{directory}/{temporary_path.name}")
    listener.listen(256)
    temporary_path.replace(path)
    return listener


@contextmanager
def _open_path_alias(path: Path) -> Iterator[str]:
    descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    try:
        yield f"/proc/self/fd/{descriptor}"
    finally:
        os.close(descriptor)

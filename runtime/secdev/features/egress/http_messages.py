"""Reading and writing HTTP message heads, with size and time limits."""

import select
import socket
import time
from collections.abc import Iterable

import h11

from secdev.features.egress.relay import CHUNK_BYTES

MAX_HEAD_BYTES = 64 * 1024
HEAD_TIMEOUT_SECONDS = 30

Headers = list[tuple[bytes, bytes]]


class HttpPeer:
    """A socket with its h11 parser state."""

    def __init__(
        self, connection: socket.socket, *, is_server: bool, buffered_data: bytes = b""
    ) -> None:
        self.socket = connection
        self.http = h11.Connection(h11.SERVER if is_server else h11.CLIENT, MAX_HEAD_BYTES)
        if buffered_data:
            self.http.receive_data(buffered_data)

    def receive_event(self, timeout: float | None = None) -> object:
        deadline = None if timeout is None else time.monotonic() + timeout
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(receive_before(self.socket, CHUNK_BYTES, deadline))
        return event

    def receive_request(self) -> h11.Request | None:
        event = self.receive_event(HEAD_TIMEOUT_SECONDS)
        return event if isinstance(event, h11.Request) else None

    def send_event(self, event: h11.Event) -> None:
        self.socket.sendall(self.http.send(event) or b"")

    @property
    def buffered_data(self) -> bytes:
        return self.http.trailing_data[0]


def receive_before(connection: socket.socket, size: int, deadline: float | None) -> bytes:
    """Receive until `deadline`. This avoids `settimeout`: another thread may use the socket."""
    if deadline is not None:
        poller = select.poll()
        poller.register(connection, select.POLLIN)
        remaining_seconds = deadline - time.monotonic()
        if remaining_seconds <= 0 or not poller.poll(1000 * remaining_seconds):
            raise TimeoutError("timed out")
    return connection.recv(size)


def format_response_head(
    status: int, reason: bytes, headers: Iterable[tuple[bytes, bytes]]
) -> bytes:
    lines = [b"HTTP/1.1 %d %s" % (status, reason), *map(b": ".join, headers)]
    return b"\r\n".join(lines) + b"\r\n\r\n"


def format_error_response(status: int, text: str) -> bytes:
    """Put `text` in the body and the reason phrase, which is all that some clients show."""
    line = " ".join(text.split()).encode("ascii", "replace")
    headers = [
        (b"Content-Type", b"text/plain"),
        (b"Content-Length", b"%d" % (len(line) + 1)),
        (b"Connection", b"close"),
    ]
    return format_response_head(status, line, headers) + line + b"\n"

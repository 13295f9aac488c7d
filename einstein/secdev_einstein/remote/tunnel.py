"""Multiplexing connections over one pair of streams. Both ends use this class."""

import socket
import struct
import threading
from contextlib import suppress

from .threads import start_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import BinaryIO

_HEADER = struct.Struct("!II")  # connection id and length; a length of 0 is EOF
_CHUNK_BYTES = 256 * 1024


class Tunnel:
    def __init__(self, source: "BinaryIO", sink: "BinaryIO") -> None:
        self._source = source
        self._sink = sink
        self._write_lock = threading.Lock()
        self._connections: dict[int, socket.socket] = {}
        self._last_id = 0

    def add_connection(self, connection: socket.socket, initial_data: bytes) -> None:
        """On the listening side: make the peer connect, and send it `initial_data`."""
        with self._write_lock:
            connection_id = self._last_id = self._last_id + 1
            self._register_connection(connection_id, connection)
            self._write_frame(connection_id, initial_data)

    def run_until_closed(self, connect: "Callable[[], socket.socket] | None" = None) -> None:
        """Dispatch frames until EOF. On the connecting side, `connect` opens each connection."""
        while True:
            header = self._source.read(_HEADER.size)
            if len(header) < _HEADER.size:
                return
            connection_id, length = _HEADER.unpack(header)
            data = self._source.read(min(length, _CHUNK_BYTES))
            if connect and connection_id > self._last_id:
                self._last_id = connection_id
                self._register_connection(connection_id, connect())
            with suppress(KeyError, OSError):
                if data:
                    self._connections[connection_id].sendall(data)
                else:
                    self._connections.pop(connection_id).shutdown(socket.SHUT_WR)

    def _register_connection(self, connection_id: int, connection: socket.socket) -> None:
        self._connections[connection_id] = connection
        start_thread(self._forward_data, connection_id, connection)

    def _forward_data(self, connection_id: int, connection: socket.socket) -> None:
        with suppress(OSError, ValueError):
            for data in iter(lambda: connection.recv(_CHUNK_BYTES), b""):
                with self._write_lock:
                    self._write_frame(connection_id, data)
        with suppress(OSError, ValueError), self._write_lock:
            self._write_frame(connection_id, b"")

    def _write_frame(self, connection_id: int, data: bytes) -> None:
        self._sink.write(_HEADER.pack(connection_id, len(data)) + data)
        self._sink.flush()

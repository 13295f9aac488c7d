"""Relaying connections from a listener inside the confinement to one fixed address outside."""

import socket
from contextlib import suppress

from .threads import start_server, start_thread


def start_forwarding(descriptor: int, destination: "str | list[str | int]") -> None:
    """`destination` is a Unix socket's path, or a host and a port."""
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, 0, descriptor)
    start_server(listener, lambda client: _relay_connection(client, destination))


def _connect_to_destination(destination: "str | list[str | int]") -> socket.socket:
    if isinstance(destination, list):
        return socket.create_connection((str(destination[0]), int(destination[1])))
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(destination)
    return connection


def _relay_connection(client: socket.socket, destination: "str | list[str | int]") -> None:
    with suppress(OSError), client, _connect_to_destination(destination) as server:
        response_thread = start_thread(_copy_stream, server, client)
        _copy_stream(client, server)
        response_thread.join()


def _copy_stream(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        for data in iter(lambda: source.recv(256 * 1024), b""):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)

"""Relaying bytes between two sockets, with no idle timeout."""

import fcntl
import os
import select
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

CHUNK_BYTES = 64 * 1024
_PIPE_BYTES = 1024**2
# Pipes count against a quota that all of the user's processes share, so only busy streams get one.
_PIPE_SLOTS = threading.Semaphore(8)
_IDLE_TIMEOUT_MILLISECONDS = 500
_KEEPALIVE_SECONDS = 60


def set_tcp_options(connection: socket.socket) -> None:
    """Disable Nagle's algorithm, and send keepalives so that firewalls keep idle connections."""
    if connection.family != socket.AF_UNIX:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _KEEPALIVE_SECONDS)


def shut_down_socket(connection: socket.socket, how: int = socket.SHUT_RDWR) -> None:
    with suppress(OSError):
        connection.shutdown(how)


def copy_stream(source: socket.socket, sink: socket.socket) -> None:
    """Copy from `source` to `sink` until end of stream."""
    while data := source.recv(CHUNK_BYTES):
        sink.sendall(data)
        if len(data) > CHUNK_BYTES // 4 and _PIPE_SLOTS.acquire(blocking=False):
            try:
                _splice_until_idle(source, sink)
            finally:
                _PIPE_SLOTS.release()


def _splice_until_idle(source: socket.socket, sink: socket.socket) -> None:
    poller = select.poll()
    poller.register(source, select.POLLIN)

    def wait_for_data(min_bytes: int, timeout_milliseconds: int) -> bool:
        source.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, min_bytes)
        return bool(poller.poll(timeout_milliseconds))

    read_fd, write_fd = os.pipe()
    try:
        with suppress(PermissionError):
            fcntl.fcntl(write_fd, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        # Waiting a millisecond for a large batch saves nearly half of the CPU time.
        while wait_for_data(_PIPE_BYTES // 2, 1) or wait_for_data(1, _IDLE_TIMEOUT_MILLISECONDS):
            if not (pending_bytes := os.splice(source.fileno(), write_fd, _PIPE_BYTES)):
                return
            while pending_bytes:
                pending_bytes -= os.splice(read_fd, sink.fileno(), pending_bytes)
    finally:
        os.close(read_fd)
        os.close(write_fd)


def relay_both_directions(
    client: socket.socket,
    server: socket.socket,
    upload: Callable[[], None] | None = None,
    download: Callable[[], None] | None = None,
) -> None:
    """Run `upload` and `download`, by default plain copies, concurrently. Propagate half-closes.

    An exception from `upload`, other than OSError, stops both directions and is raised here.
    """
    upload = upload or partial(copy_stream, client, server)
    download = download or partial(copy_stream, server, client)
    upload_errors: list[Exception] = []

    def run_upload() -> None:
        try:
            upload()
            server.shutdown(socket.SHUT_WR)
            # The client may still be reading. Wait for either side to disconnect, so that a silent
            # server does not keep the connection open.
            poller = select.poll()
            for endpoint in (client, server):
                poller.register(endpoint, select.POLLHUP)
            poller.poll()
        except OSError:
            pass
        except Exception as error:
            upload_errors.append(error)
        shut_down_socket(server)

    upload_thread = threading.Thread(target=run_upload, daemon=True)
    upload_thread.start()
    try:
        download()
        if not upload_errors:
            shut_down_socket(client, socket.SHUT_WR)
    except BaseException:
        shut_down_socket(server)
        if not upload_errors:  # otherwise this exception only follows from the upload's
            shut_down_socket(client, socket.SHUT_RD)
            raise
    finally:
        upload_thread.join()
    if upload_errors:
        raise upload_errors[0]

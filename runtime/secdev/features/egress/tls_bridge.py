"""A plain socket in front of a TLS connection, for an upstream proxy with an https:// URL."""

import select
import socket
import ssl
import threading
from contextlib import suppress
from functools import cache

from secdev.features.egress.relay import CHUNK_BYTES, set_tcp_options
from secdev.images.certificates import read_host_certificates


def wrap_in_tls(connection: socket.socket, server_name: str) -> socket.socket:
    with connection:
        set_tcp_options(connection)
        tls_socket = _create_tls_context().wrap_socket(connection, server_hostname=server_name)
    bridge_socket, caller_socket = socket.socketpair()
    threading.Thread(target=_relay_tls, args=(bridge_socket, tls_socket), daemon=True).start()
    return caller_socket


@cache
def _create_tls_context() -> ssl.SSLContext:
    return ssl.create_default_context(cadata=read_host_certificates().decode() or None)


def _relay_tls(plain_socket: socket.socket, tls_socket: ssl.SSLSocket) -> None:
    """One thread serves both directions, since a TLS connection cannot be shared by two."""
    sinks = {plain_socket: tls_socket, tls_socket: plain_socket}
    buffers = dict.fromkeys(sinks, b"")  # by source; removed at end of stream
    with plain_socket, tls_socket, suppress(OSError):
        for endpoint in sinks:
            endpoint.setblocking(False)
        while tls_socket in buffers:
            event_masks = {plain_socket: select.POLLHUP}
            blocked_count = 0
            for source in list(buffers):
                try:
                    buffers[source] = buffers[source] or source.recv(CHUNK_BYTES)
                    if buffers[source]:
                        buffers[source] = buffers[source][sinks[source].send(buffers[source]) :]
                    else:
                        del buffers[source]
                except BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError:
                    blocked_count += 1
                    endpoint = sinks[source] if buffers[source] else source
                    event = select.POLLOUT if buffers[source] else select.POLLIN
                    event_masks[endpoint] = event_masks.get(endpoint, 0) | event
            if tls_socket in buffers and blocked_count == len(buffers):
                events = _poll_sockets(event_masks)
                if events.get(plain_socket.fileno(), 0) & select.POLLHUP:
                    return


def _poll_sockets(event_masks: dict[socket.socket, int]) -> dict[int, int]:
    poller = select.poll()
    for endpoint, events in event_masks.items():
        poller.register(endpoint, events)
    return dict(poller.poll())

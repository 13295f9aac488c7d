"""An HTTP proxy that enforces a policy on accepted client sockets."""

import os
import re
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import h11

from secdev.features.egress import client_hello, http_messages, plain_http, relay, resolver
from secdev.features.egress.connector import (
    CONNECT_TIMEOUT_SECONDS,
    UnreachableError,
    connect_to_first,
)
from secdev.features.egress.http_messages import HttpPeer
from secdev.features.egress.policy import Policy, RefusalError
from secdev.features.egress.upstream import UpstreamProxy, should_bypass_proxy
from secdev.protocol.destinations import (
    HTTP_PORT,
    Address,
    Destination,
    parse_destination,
    parse_ip_literal,
)

MAX_CONNECTIONS = 512

_URL = re.compile(r"(?i:http)://([^/?#]*)/?(.*)")
_ESTABLISHED_RESPONSE = http_messages.format_response_head(200, b"Connection established", ())


@dataclass(eq=False)
class _Connection:
    client: socket.socket
    server: socket.socket
    destination: Destination
    address: Address | None  # unknown behind an upstream proxy
    is_raw: bool = False  # the tunnel does not start with a TLS handshake

    def check_policy(self, policy: Policy) -> None:
        policy.check_name(self.destination)
        if self.address:
            interface_networks = resolver.list_interface_networks()
            policy.filter_addresses(self.destination, [self.address], interface_networks)
        if self.is_raw and not policy.allows_any_protocol(self.destination):
            raise RefusalError(self.destination, "not TLS")


class Proxy:
    def __init__(
        self,
        get_policy: Callable[[], Policy],
        on_refusal: Callable[[RefusalError], None] = lambda _: None,
        *,
        environment: Mapping[str, str] = os.environ,
        resolve_name: Callable[[str], list[Address]] = resolver.resolve_name,
    ) -> None:
        self._get_policy = get_policy
        self._on_refusal = on_refusal
        self._environment = environment
        self._resolve_name = resolve_name
        self._connection_slots = threading.Semaphore(MAX_CONNECTIONS)
        self._connections: set[_Connection] = set()
        self._connections_lock = threading.Lock()

    def handle_connection(
        self, client: socket.socket, destination: Destination | None = None
    ) -> None:
        """Serve `client` in a new thread, then close it.

        With `destination`, act as a plain port forward instead of an HTTP proxy.
        """

        def serve_connection() -> None:
            try:
                with client, suppress(OSError):
                    relay.set_tcp_options(client)
                    if destination:
                        self._forward_port(client, destination)
                    else:
                        self._serve_client(client)
            finally:
                self._connection_slots.release()

        if self._connection_slots.acquire(blocking=False):
            try:
                threading.Thread(target=serve_connection, daemon=True).start()
                return
            except RuntimeError:  # the host's thread limit is reached
                self._connection_slots.release()
        with client, suppress(OSError):
            text = f"secdev's proxy is full: it accepts {MAX_CONNECTIONS} connections at a time."
            client.send(http_messages.format_error_response(503, text), socket.MSG_DONTWAIT)
            client.recv(relay.CHUNK_BYTES, socket.MSG_DONTWAIT)

    def close_disallowed_connections(self) -> None:
        """Close the open connections that the policy no longer allows."""
        policy = self._get_policy()
        with self._connections_lock:
            for connection in self._connections:
                try:
                    connection.check_policy(policy)
                except RefusalError:
                    relay.shut_down_socket(connection.server)
                    relay.shut_down_socket(connection.client)

    def _serve_client(self, client: socket.socket) -> None:
        try:
            self._dispatch_request(HttpPeer(client, is_server=True))
            return
        except RefusalError as refusal:
            self._on_refusal(refusal)
            status, text = 403, str(refusal)
        except UnreachableError as error:
            status, text = 502, f"secdev's proxy could not connect: {error}."
        except (ValueError, h11.ProtocolError) as error:
            status, text = 400, f"secdev's proxy rejected the request: {error!s:.100}."
        _send_and_drain(client, http_messages.format_error_response(status, text))

    def _dispatch_request(self, client: HttpPeer) -> None:
        if not (request := client.receive_request()):
            return
        target = request.target.decode()
        if request.method != b"CONNECT":
            if not (url := _URL.fullmatch(target)):
                raise ValueError("expected CONNECT or an http:// URL")
            destination = parse_destination(url[1], HTTP_PORT)
            self._forward_request(client, request, destination, f"/{url[2]}")
        elif (destination := parse_destination(target)).port != HTTP_PORT:
            self._relay_tunnel(client, destination)
        else:  # Node tunnels even plain HTTP
            self._get_policy().check_name(destination)
            client.socket.sendall(_ESTABLISHED_RESPONSE)
            client = HttpPeer(client.socket, is_server=True, buffered_data=client.buffered_data)
            if request := client.receive_request():
                if not request.target.startswith(b"/"):
                    raise ValueError("a request in a tunnel needs a path")
                self._forward_request(client, request, destination, request.target.decode())

    def _forward_request(
        self, client: HttpPeer, request: h11.Request, destination: Destination, path: str
    ) -> None:
        upstream = self._select_upstream("http", destination)
        request = plain_http.rewrite_request(request, destination, path, upstream)
        with self._open_connection(client.socket, destination, upstream) as connection:
            plain_http.forward_request(client, request, connection.server, upstream)

    def _relay_tunnel(self, client: HttpPeer, destination: Destination) -> None:
        upstream = self._select_upstream("https", destination)
        with self._open_connection(client.socket, destination, upstream) as connection:
            server_data = _open_upstream_tunnel(upstream, connection) if upstream else b""
            client.socket.sendall(_ESTABLISHED_RESPONSE + server_data)

            def send_to_server() -> None:
                connection.server.sendall(self._read_initial_data(connection, client.buffered_data))
                relay.copy_stream(connection.client, connection.server)

            try:
                relay.relay_both_directions(connection.client, connection.server, send_to_server)
            except RefusalError as refusal:
                self._on_refusal(refusal)
                _send_and_drain(connection.client, client_hello.ACCESS_DENIED_ALERT)

    def _read_initial_data(self, connection: _Connection, buffered_data: bytes) -> bytes:
        """Return a tunnel's first bytes, after checking their protocol and TLS server name."""
        pending = bytearray(buffered_data or connection.client.recv(relay.CHUNK_BYTES))
        if not pending.startswith(client_hello.HANDSHAKE_RECORD_TYPE):
            connection.is_raw = bool(pending)
            connection.check_policy(self._get_policy())
            return bytes(pending)
        deadline = time.monotonic() + http_messages.HEAD_TIMEOUT_SECONDS

        def read_exactly(size: int) -> bytes:
            while len(pending) < size:
                chunk = http_messages.receive_before(connection.client, relay.CHUNK_BYTES, deadline)
                if not chunk:
                    raise ConnectionResetError
                pending.extend(chunk)
            data, pending[:size] = bytes(pending[:size]), b""
            return data

        host = connection.destination.host
        with suppress(ValueError):
            hello, name = client_hello.read_client_hello(read_exactly)
            if name == host or (name is None and parse_ip_literal(host)):
                return hello + pending
        raise RefusalError(connection.destination, "other name")

    def _forward_port(self, client: socket.socket, destination: Destination) -> None:
        with (
            suppress(RefusalError, UnreachableError),
            self._open_connection(client, destination, None) as connection,
        ):
            relay.relay_both_directions(client, connection.server)

    def _select_upstream(self, scheme: str, destination: Destination) -> UpstreamProxy | None:
        self._get_policy().check_name(destination)
        if should_bypass_proxy(self._environment, destination):
            return None
        return UpstreamProxy.from_environment(self._environment, scheme)

    @contextmanager
    def _open_connection(
        self, client: socket.socket, destination: Destination, upstream: UpstreamProxy | None
    ) -> Iterator[_Connection]:
        with upstream.connect() if upstream else self._connect_directly(destination) as server:
            relay.set_tcp_options(server)
            address = None if upstream else parse_ip_literal(server.getpeername()[0])
            connection = _Connection(client, server, destination, address)
            with self._connections_lock:
                self._connections.add(connection)
            try:
                connection.check_policy(self._get_policy())  # it may have changed meanwhile
                yield connection
            finally:
                with self._connections_lock:
                    self._connections.remove(connection)

    def _connect_directly(self, destination: Destination) -> socket.socket:
        policy, networks = self._get_policy(), resolver.list_interface_networks()
        try:
            addresses = policy.resolve_destination(destination, self._resolve_name, networks)
            return connect_to_first(addresses, destination.port)
        except OSError as error:
            raise UnreachableError(f"{destination}: {error.strerror or error}") from None


def _open_upstream_tunnel(upstream: UpstreamProxy, connection: _Connection) -> bytes:
    """Send CONNECT to `upstream`, and return the data that followed its response."""
    proxy = HttpPeer(connection.server, is_server=False)
    target = str(connection.destination).encode()
    headers = [(b"Host", target), *upstream.headers]
    try:
        proxy.send_event(h11.Request(method=b"CONNECT", target=target, headers=headers))
        response = proxy.receive_event(CONNECT_TIMEOUT_SECONDS)
    except OSError, h11.ProtocolError:
        response = None
    if not isinstance(response, h11.Response):
        raise UnreachableError("the upstream proxy sent no valid HTTP response")
    if response.status_code >= 300:
        raise plain_http.build_upstream_error(response.status_code)
    return proxy.buffered_data


def _send_and_drain(client: socket.socket, final_data: bytes) -> None:
    """Closing with unread input would reset the connection, and could discard `final_data`."""
    client.sendall(final_data)
    client.shutdown(socket.SHUT_WR)
    deadline = time.monotonic() + 2
    while http_messages.receive_before(client, relay.CHUNK_BYTES, deadline):
        pass

"""Forwarding of one unencrypted HTTP request.

The request is parsed and serialized again, and its connection is not reused, so neither its Host
header nor a pipelined request can address another site.
"""

import socket

import h11

from secdev.features.egress import relay
from secdev.features.egress.connector import UnreachableError
from secdev.features.egress.http_messages import (
    Headers,
    HttpPeer,
    format_error_response,
    format_response_head,
)
from secdev.features.egress.upstream import UpstreamProxy
from secdev.protocol.destinations import Destination

_HOP_BY_HOP_PREFIXES = (b"connection", b"keep-alive", b"upgrade", b"proxy-", b"max-forwards")
_CLOSE_HEADERS = [(b"Connection", b"close")]
_UPGRADE_HEADERS = [(b"Connection", b"Upgrade"), (b"Upgrade", b"websocket")]
_SWITCHING_PROTOCOLS, _PROXY_AUTHENTICATION_REQUIRED = 101, 407


def rewrite_request(
    request: h11.Request, destination: Destination, path: str, upstream: UpstreamProxy | None
) -> h11.Request:
    names = {name for name, _ in request.headers}
    if {b"content-length", b"transfer-encoding"} <= names:
        raise ValueError("the request has both Content-Length and Transfer-Encoding")
    if upstream and request.method.upper() in (b"TRACE", b"TRACK"):
        raise ValueError("TRACE would echo the credentials of the upstream proxy")
    headers = [(b"Host", destination.http_host.encode())]
    headers += _get_end_to_end_headers(request, b"host")
    headers += _UPGRADE_HEADERS if _is_websocket_upgrade(request) else _CLOSE_HEADERS
    if upstream:
        headers += upstream.headers
        path = f"http://{destination.http_host}{path}"
    return h11.Request(method=request.method, target=path, headers=headers)


def forward_request(
    client: HttpPeer,
    request: h11.Request,
    connection: socket.socket,
    upstream: UpstreamProxy | None,
) -> None:
    # Each direction has its own thread, and h11's state cannot be shared by two.
    server, outgoing = HttpPeer(connection, is_server=False), HttpPeer(connection, is_server=False)
    server.http.send(request)
    head = outgoing.http.send(request) or b""
    version = b" HTTP/%s\r\n" % (client.http.their_http_version or b"1.1")
    connection.sendall(head.replace(b" HTTP/1.1\r\n", version, 1))

    def send_body() -> None:
        while isinstance(event := client.receive_event(), h11.Data):
            outgoing.send_event(event)
        outgoing.send_event(h11.EndOfMessage())

    def send_request() -> None:
        try:
            send_body()
        except h11.ProtocolError:
            raise ConnectionResetError from None
        while client.socket.recv(relay.CHUNK_BYTES):
            pass

    def receive_response() -> None:
        if _forward_response_head(server, client.socket, upstream):
            relay.copy_stream(connection, client.socket)

    if not _is_websocket_upgrade(request):
        relay.relay_both_directions(client.socket, connection, send_request, receive_response)
        return
    send_body()
    status = _forward_response_head(server, client.socket, upstream)

    def send_frames() -> None:
        if status == _SWITCHING_PROTOCOLS:
            connection.sendall(client.buffered_data)
            relay.copy_stream(client.socket, connection)

    if status:
        relay.relay_both_directions(client.socket, connection, send_frames)


def _forward_response_head(
    server: HttpPeer, client: socket.socket, upstream: UpstreamProxy | None
) -> int | None:
    """Return the status code, or None if the response body must not be forwarded."""
    while True:
        try:
            response = server.receive_event()
        except h11.ProtocolError:
            response = None
        if not isinstance(response, h11.Response | h11.InformationalResponse):
            raise UnreachableError("the server sent no valid HTTP response")
        status = response.status_code
        if upstream and status == _PROXY_AUTHENTICATION_REQUIRED:
            raise build_upstream_error(status)
        if upstream and upstream.headers and status >= 400:
            # A proxy's error page may quote the request, and with it the credentials.
            client.sendall(format_error_response(status, "Error (secdev withholds the page)"))
            return None
        headers = _get_end_to_end_headers(response)
        if status < 200 and status != _SWITCHING_PROTOCOLS:
            client.sendall(format_response_head(status, response.reason, headers))
            continue
        headers += _UPGRADE_HEADERS if status == _SWITCHING_PROTOCOLS else _CLOSE_HEADERS
        head = format_response_head(status, response.reason, headers)
        client.sendall(head + server.buffered_data)
        return status


def build_upstream_error(status: int) -> UnreachableError:
    if status == _PROXY_AUTHENTICATION_REQUIRED:
        return UnreachableError(
            "the upstream proxy requires credentials that the host's proxy variables lack"
        )
    return UnreachableError(f"the upstream proxy returned status {status}")


def _is_websocket_upgrade(request: h11.Request) -> bool:
    return any(
        (name, value.lower()) == (b"upgrade", b"websocket") for name, value in request.headers
    )


def _get_end_to_end_headers(
    message: h11.Request | h11.Response | h11.InformationalResponse, *excluded_names: bytes
) -> Headers:
    return [
        (name, value)
        for name, value in message.headers.raw_items()
        if not name.lower().startswith(_HOP_BY_HOP_PREFIXES) and name.lower() not in excluded_names
    ]

"""The upstream proxy in the host's environment. Its credentials are sent only to it."""

import base64
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_network
from typing import Self
from urllib.parse import unquote_to_bytes, urlsplit

from secdev.features.egress.connector import CONNECT_TIMEOUT_SECONDS, UnreachableError
from secdev.protocol.destinations import HTTP_PORT, HTTPS_PORT, Destination, parse_ip_literal
lazy from secdev.features.egress.tls_bridge import wrap_in_tls


@dataclass(frozen=True)
class UpstreamProxy:
    host: str
    port: int
    uses_tls: bool
    headers: tuple[tuple[bytes, bytes], ...] = field(repr=False)

    @classmethod
    def from_environment(cls, environment: Mapping[str, str], scheme: str) -> Self | None:
        """Return the proxy for `scheme` that `environment` configures, if any."""
        variables = (f"{scheme}_proxy", "all_proxy")
        variable = next((name for name in variables if _get_variable(environment, name)), None)
        if not variable:
            return None
        url = _get_variable(environment, variable)
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            default_port = {"http": HTTP_PORT, "https": HTTPS_PORT}[parts.scheme]
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port or default_port
            if not host or parts.path.strip("/") or parts.query or parts.fragment:
                raise ValueError  # usually a password that is not percent-encoded
        except ValueError, KeyError:
            message = f"the host's {variable} is not an http:// or https:// URL"
            raise UnreachableError(message) from None
        credentials = b":".join(
            unquote_to_bytes(part or "") for part in (parts.username, parts.password)
        )
        header = (b"Proxy-Authorization", b"Basic " + base64.b64encode(credentials))
        return cls(host, port, parts.scheme == "https", (header,) * (credentials != b":"))

    def connect(self) -> socket.socket:
        try:
            connection = socket.create_connection((self.host, self.port), CONNECT_TIMEOUT_SECONDS)
            if self.uses_tls:
                connection = wrap_in_tls(connection, self.host)
        except OSError as error:
            reason = error.strerror or error
            raise UnreachableError(f"the upstream proxy is unreachable ({reason})") from None
        connection.settimeout(None)
        return connection


def should_bypass_proxy(environment: Mapping[str, str], destination: Destination) -> bool:
    host, address = destination.host, parse_ip_literal(destination.host)
    if host == "localhost" or (address and address.is_loopback):
        return True
    for entry in _get_variable(environment, "no_proxy").lower().replace(",", " ").split():
        name = entry.removesuffix(f":{destination.port}").lstrip("*.").strip("[].")
        if entry == "*" or (not address and f".{host}".endswith(f".{name}")):
            return True
        with suppress(ValueError):
            if address and address in ip_network(name, strict=False):
                return True
    return False


def _get_variable(environment: Mapping[str, str], name: str) -> str:
    return (environment.get(name) or environment.get(name.upper(), "")).strip()

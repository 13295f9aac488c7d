"""Strict parsers for network destinations and allowlist rules. Ambiguous input is rejected."""

import ipaddress
import re
from typing import NamedTuple

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

HTTP_PORT, HTTPS_PORT = 80, 443
WEB_PORTS = (HTTP_PORT, HTTPS_PORT)
# Clients bypass the proxy for these, and so reach the sandbox's own loopback interface.
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")

_AUTHORITY = re.compile(
    r"(?:\[(?P<v6>[0-9A-Fa-f:.]+)\]|(?P<name>[\w.-]+))(?::(?P<port>\d{1,5}))?", re.A
)
_LABEL = re.compile(r"(?!-)[\w-]{1,63}")
_NUMBER = re.compile(r"\d+|0x[0-9a-f]*")
_MAX_NAME_LENGTH = 253
_LOCAL_DOMAINS = (".localhost", ".localdomain", ".local", ".internal", ".home.arpa")


class Destination(NamedTuple):
    host: str  # a lower-case name without a final dot, or an address in its shortest form
    port: int

    def __str__(self) -> str:
        return _format_authority(self.host, self.port)

    @property
    def http_host(self) -> str:
        return _format_authority(self.host, None if self.port == HTTP_PORT else self.port)


class Rule(NamedTuple):
    host: str  # `*.example.org` matches every subdomain
    port: int | None  # None matches WEB_PORTS

    def __str__(self) -> str:
        return _format_authority(self.host, self.port)

    def matches(self, destination: Destination) -> bool:
        if destination.port not in (WEB_PORTS if self.port is None else (self.port,)):
            return False
        if self.host.startswith("*."):
            return destination.host.endswith(self.host[1:])
        return destination.host == self.host


def parse_destination(text: str, default_port: int | None = None) -> Destination:
    host, port = _parse_authority(text)
    if not (port := port or default_port):
        raise ValueError("the port is missing")
    return Destination(host, port)


def parse_rule(text: str) -> Rule:
    host, port = _parse_authority(text.removeprefix("*."))
    if not text.startswith("*."):
        return Rule(host, port)
    if parse_ip_literal(host) or "." not in host:
        raise ValueError("a domain such as example.org must follow `*.`")
    return Rule(f"*.{host}", port)


def parse_ip_literal(host: str) -> Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_local_name(host: str) -> bool:
    """Return whether `host` is a name that only a local resolver can resolve."""
    return not parse_ip_literal(host) and ("." not in host or host.endswith(_LOCAL_DOMAINS))


def _parse_authority(text: str) -> tuple[str, int | None]:
    if not (match := _AUTHORITY.fullmatch(text)):
        raise ValueError("expected HOST or HOST:PORT")
    port = int(match["port"]) if match["port"] else None
    if port is not None and not 0 < port < 65536:
        raise ValueError("the port must be between 1 and 65535")
    if match["v6"]:
        return str(ipaddress.IPv6Address(match["v6"])), port
    host = match["name"].lower().removesuffix(".")
    labels = host.split(".")
    if len(host) > _MAX_NAME_LENGTH or not all(map(_LABEL.fullmatch, labels)):
        raise ValueError("it is not a valid host name")
    # Resolvers read 2130706433, 0x7f.1 and 0177.0.0.1 as addresses too.
    if _NUMBER.fullmatch(labels[-1]) and not parse_ip_literal(host):
        raise ValueError("an IPv4 address must have four decimal numbers")
    return host, port


def _format_authority(host: str, port: int | None) -> str:
    return (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")

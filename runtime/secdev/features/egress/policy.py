"""The egress policy. This module does no network I/O."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from secdev.protocol.addresses import AddressScope, Network, classify_address, is_private_host
from secdev.protocol.destinations import (
    WEB_PORTS,
    Address,
    Destination,
    Rule,
    parse_ip_literal,
)

# These values are stored in refusals.json.
RefusalCause = Literal[
    "unlisted", "private", "off", "capped", "unreadable", "other name", "not TLS"
]

_REASONS_AND_COMMANDS: dict[RefusalCause, tuple[str, str]] = {
    "unlisted": ("not on the list", "secdev allow {entry}"),
    "private": ("a private address", "secdev allow {exact}"),
    "not TLS": ("not TLS", "secdev allow {exact}"),
    "off": ("the network is off", "secdev allow --network listed {entry}"),
    "capped": ("config.yaml turns the network off", ""),
    "unreadable": ("the list cannot be read", "secdev allow"),
    "other name": ("TLS asked for another server name", ""),
}


class RefusalError(Exception):
    def __init__(self, destination: Destination, cause: RefusalCause) -> None:
        self.destination = destination
        self.cause = cause
        self.reason, command = _REASONS_AND_COMMANDS[cause]
        host, port = destination
        is_public_web_host = port in WEB_PORTS and not is_private_host(host)
        entry = Rule(host, None if is_public_web_host else port)
        self.command = command.format(
            entry=shlex.quote(str(entry)), exact=shlex.quote(str(destination))
        )

    def __str__(self) -> str:
        hint = f" Ask the user to run on the host: {self.command}" if self.command else ""
        return f"secdev refused {self.destination} ({self.reason}).{hint}"


@dataclass(frozen=True)
class Policy:
    rules: frozenset[Rule] = frozenset()
    # Rules from the user, the manifest or a mirror setting. With a port, such a rule allows private
    # addresses too.
    explicit_rules: frozenset[Rule] = frozenset()
    allow_public: bool = False
    deny_all_cause: RefusalCause | None = None  # if set, every destination is refused

    def check_name(self, destination: Destination) -> None:
        if self.deny_all_cause:
            raise RefusalError(destination, self.deny_all_cause)
        if self.has_exact_rule(destination):
            return
        if is_private_host(destination.host):
            raise RefusalError(destination, "private")
        if not (self.allow_public or self._is_listed(destination)):
            raise RefusalError(destination, "unlisted")

    def filter_addresses(
        self,
        destination: Destination,
        addresses: Sequence[Address],
        interface_networks: Sequence[Network] = (),
    ) -> list[Address]:
        """Return the allowed subset of `addresses`, or raise RefusalError if it is empty."""
        if self.has_exact_rule(destination):
            return list(addresses)
        allowed_scopes = {AddressScope.PUBLIC}
        if self._is_listed(destination):
            allowed_scopes.add(AddressScope.SYNTHETIC)
        allowed_addresses = [
            address
            for address in addresses
            if classify_address(address, interface_networks) in allowed_scopes
        ]
        if not allowed_addresses:
            raise RefusalError(destination, "private")
        return allowed_addresses

    def resolve_destination(
        self,
        destination: Destination,
        resolve_name: Callable[[str], list[Address]],
        interface_networks: Sequence[Network] = (),
    ) -> list[Address]:
        """Check the name before resolving it, since a DNS query alone can exfiltrate data."""
        self.check_name(destination)
        address = parse_ip_literal(destination.host)
        addresses = [address] if address else resolve_name(destination.host)
        return self.filter_addresses(destination, addresses, interface_networks)

    def allows_any_protocol(self, destination: Destination) -> bool:
        return (
            self.allow_public
            or self.has_exact_rule(destination)
            or destination.port not in WEB_PORTS
        )

    def has_exact_rule(self, destination: Destination) -> bool:
        return Rule(*destination) in self.explicit_rules

    def would_now_allow(self, refusal: RefusalError) -> bool:
        """Return whether this policy allows the connection that caused `refusal`."""
        try:
            self.check_name(refusal.destination)
        except RefusalError:
            return False
        if refusal.cause == "private":
            return self.has_exact_rule(refusal.destination)
        if refusal.cause == "not TLS":
            return self.allows_any_protocol(refusal.destination)
        return refusal.cause != "other name"

    def _is_listed(self, destination: Destination) -> bool:
        return any(rule.matches(destination) for rule in self.rules | self.explicit_rules)

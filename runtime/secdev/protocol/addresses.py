"""Classification of IP addresses. Python's `is_global` is not used: it varies by version."""

from collections.abc import Iterable
from enum import Enum, auto
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network

from secdev.protocol.destinations import Address, is_local_name, parse_ip_literal

Network = IPv4Network | IPv6Network


class AddressScope(Enum):
    PUBLIC = auto()
    # Not routable. VPN clients and transparent caches resolve public names to these.
    SYNTHETIC = auto()
    PRIVATE = auto()


def _parse_networks(*cidrs: str) -> list[Network]:
    return [ip_network(cidr) for cidr in cidrs]


_PRIVATE_NETWORKS = _parse_networks(
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",  # carrier-grade NAT, Tailscale, Alibaba's metadata service
    "127.0.0.0/8",
    "168.63.129.16/32",  # Azure's host agent
    "169.254.0.0/16",  # link-local, with most clouds' metadata
    "172.16.0.0/12",
    "192.0.0.0/24",  # IETF protocol assignments, Oracle's metadata service
    "192.88.99.0/24",
    "192.168.0.0/16",
    "224.0.0.0/3",  # multicast, reserved, broadcast
    "2001::/23",  # IETF protocol assignments, including Teredo
    "2001:db8::/32",
    "2002::/16",  # 6to4
    "3fff::/20",
)
_SYNTHETIC_NETWORKS = _parse_networks(
    "192.0.2.0/24", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24"
)
_IPV4_EMBEDDING_NETWORKS = _parse_networks("::ffff:0:0/96", "64:ff9b::/96")
_GLOBAL_IPV6 = ip_network("2000::/3")


def classify_address(address: Address, interface_networks: Iterable[Network] = ()) -> AddressScope:
    if any(address in network for network in _IPV4_EMBEDDING_NETWORKS):
        address = IPv4Address(address.packed[-4:])
    if any(address in network for network in _PRIVATE_NETWORKS):
        return AddressScope.PRIVATE
    if isinstance(address, IPv6Address) and address not in _GLOBAL_IPV6:
        return AddressScope.PRIVATE
    if any(address in network for network in _SYNTHETIC_NETWORKS):
        return AddressScope.SYNTHETIC
    return (
        AddressScope.PRIVATE
        if any(address in network for network in interface_networks)
        else AddressScope.PUBLIC
    )


def is_private_host(host: str) -> bool:
    """Return whether `host` is known to be private without DNS resolution."""
    address = parse_ip_literal(host)
    return classify_address(address) != AddressScope.PUBLIC if address else is_local_name(host)

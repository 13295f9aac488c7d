"""DNS resolution, and the networks of the host's own interfaces."""

import socket
from ipaddress import ip_address, ip_network

lazy import psutil

from secdev.protocol.addresses import Network
from secdev.protocol.destinations import Address


def list_interface_networks() -> list[Network]:
    """Return the host's subnets, which can have public addresses on a campus or with IPv6."""
    networks = []
    for entries in psutil.net_if_addrs().values():
        for entry in entries:
            if entry.family in (socket.AF_INET, socket.AF_INET6):
                address = ip_address(entry.address.partition("%")[0])
                prefix = int(ip_address(entry.netmask or 0)).bit_count() or address.max_prefixlen
                networks.append(ip_network(f"{address}/{prefix}", strict=False))
    return networks


def resolve_name(name: str) -> list[Address]:
    results = socket.getaddrinfo(name.encode(), None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(ip_address(result[4][0]) for result in results))

"""Connections through paramiko and Fabric, which by default trust any host and offer any key."""

import logging
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import fabric
import paramiko

from secdev.common.errors import SecdevError
from secdev_einstein.host.site import Address

_TIMEOUT_SECONDS = 10
_JUMP_TIMEOUT_SECONDS = 300  # the jump host may prompt the user for a second factor

logging.getLogger("paramiko").addHandler(logging.NullHandler())  # suppresses its tracebacks


class Tunnel(NamedTuple):
    """An `ssh -W` through a jump host."""

    argv: list[str]
    directory: Path | None = None


@contextmanager
def _open_socket(address: Address, tunnel: Tunnel | None) -> Iterator[socket.socket]:
    try:
        if not tunnel:
            with socket.create_connection(
                (address.host, address.port), _TIMEOUT_SECONDS
            ) as direct_socket:
                direct_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                yield direct_socket
            return
        local_socket, peer_socket = socket.socketpair()
        with peer_socket:
            peer_fd = peer_socket.fileno()
            ssh = subprocess.Popen(tunnel.argv, cwd=tunnel.directory, stdin=peer_fd, stdout=peer_fd)
        with ssh, local_socket:
            yield local_socket
    except paramiko.AuthenticationException, paramiko.BadHostKeyException:
        raise
    except (OSError, EOFError, paramiko.SSHException) as error:
        reason = getattr(error, "strerror", None) or str(error) or "the connection was closed"
        raise SecdevError(
            f"{address.known_hosts_name} cannot be reached: {reason}.",
            "Check the host, port and jump in the site manifest, and your VPN.",
        ) from None


def fetch_host_key(address: Address, tunnel: Tunnel | None) -> paramiko.PKey:
    """Return the key that the host presents, which is not yet verified."""
    with _open_socket(address, tunnel) as stream, paramiko.Transport(stream) as transport:
        transport.banner_timeout = transport.handshake_timeout = (
            _JUMP_TIMEOUT_SECONDS if tunnel else _TIMEOUT_SECONDS
        )
        transport.start_client()
        return transport.get_remote_server_key()


@contextmanager
def open_connection(
    address: Address, tunnel: Tunnel | None, key: paramiko.PKey, known_hosts: Path
) -> Iterator[Any]:
    """Yield a Fabric connection that offers only `key` and trusts only `known_hosts`."""
    with _open_socket(address, tunnel) as stream:
        config = fabric.Config(
            lazy=True, ssh_config=paramiko.SSHConfig(), overrides={"run": {"in_stream": False}}
        )
        connect_options = {
            "pkey": key,
            "allow_agent": False,
            "look_for_keys": False,
            "sock": stream,
        }
        with fabric.Connection(
            address.host, address.user, address.port, config=config, connect_kwargs=connect_options
        ) as fabric_connection:
            fabric_connection.client.set_missing_host_key_policy(paramiko.RejectPolicy())
            fabric_connection.client.load_system_host_keys(str(known_hosts))
            fabric_connection.open()
            yield fabric_connection


def build_tunnel_argv(jump_argv: list[str], address: Address) -> list[str]:
    """`jump_argv` is an ssh command whose last argument is the jump host."""
    return [*jump_argv[:-1], "-W", f"[{address.host}]:{address.port}", jump_argv[-1]]

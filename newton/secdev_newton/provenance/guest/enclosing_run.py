"""The connection from a process to the `research-run` that traces it, if there is one.

While it is open, that process and its descendants are not traced, except between a
`StartTrace` and a `FinishTrace`. Each request and each response is a line of JSON.
"""

import os
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec

_PEER_CREDENTIALS = struct.Struct("iII")


class StartTrace(msgspec.Struct, tag=True):
    root: bytes
    open_files: list[tuple[bytes, int]]  # path and flags


class FinishTrace(msgspec.Struct, tag=True):
    """The response is a `Trace`."""


class DeclareRemoteWork(msgspec.Struct, tag=True):
    """What a Mathematica run or a job did on another host. Paths are relative to the project."""

    is_mathematica: bool
    inputs: dict[str, str] = {}
    outputs: dict[str, str] = {}
    remote_paths: list[str] = []
    gaps: list[str] = []


type NestedRequest = StartTrace | FinishTrace | DeclareRemoteWork


def get_socket_address(pid: int) -> str:
    return f"\0secdev-trace-1-{pid}"


def get_peer_pid(connection: socket.socket) -> int:
    size = _PEER_CREDENTIALS.size
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, size)
    return int(_PEER_CREDENTIALS.unpack(credentials)[0])


def iterate_lineage(thread_id: int) -> Iterator[int]:
    """Yield the id of the thread's process, then those of its ancestors."""
    with suppress(OSError):
        while thread_id:
            status = Path(f"/proc/{thread_id}/status").read_bytes()
            pid, thread_id = (
                int(status.partition(label)[2].split(maxsplit=1)[0])
                for label in (b"\nTgid:", b"\nPPid:")
            )
            yield pid


class EnclosingRun:
    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._lines = connection, connection.makefile("rb")
        self._lines.readline()

    @classmethod
    def connect(cls) -> Self | None:
        for pid in iterate_lineage(os.getppid()):
            connection = socket.socket(socket.AF_UNIX)
            is_connected = not connection.connect_ex(get_socket_address(pid))
            if is_connected and get_peer_pid(connection) == pid:
                return cls(connection)
            connection.close()
        return None

    def send_request(self, request: NestedRequest) -> bytes:
        """The response is empty if the run has ended."""
        with suppress(OSError):
            self._connection.sendall(msgspec.json.encode(request) + b"\n")
            return self._lines.readline()
        return b""

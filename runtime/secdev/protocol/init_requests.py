"""Requests that the host sends to the sandbox's init."""

from typing import Any

import msgspec

from secdev.protocol.requests import RpcRequest


class TerminalSettings(msgspec.Struct, frozen=True):
    modes: list[Any]  # as from `termios.tcgetattr`
    size: tuple[int, int]


class RunRequest(RpcRequest, frozen=True):
    """Init responds twice: with the streams' descriptors, then with the exit status."""

    operation = "run"
    argv: list[str]
    env: dict[str, str]
    umask: int
    is_shell: bool = msgspec.field(name="shell")
    # What serves stdin, stdout and stderr. Equal names share one stream; "terminal" is a pty.
    streams: list[str]
    terminal: TerminalSettings | None = None


class SignalRequest(RpcRequest, frozen=True):
    """Signal the command that was started on the same connection."""

    operation = "signal"
    number: int


class ListenRequest(RpcRequest, frozen=True):
    """Init responds with a TCP listener on the sandbox's loopback."""

    operation = "listen"
    port: int


class BusyPeriodsRequest(RpcRequest, frozen=True):
    """Init responds with the `periods` during which the sandbox had any other process."""

    operation = "busy periods"


class WrittenFilesRequest(RpcRequest, frozen=True):
    """Init responds with `paths` that are open for writing."""

    operation = "written files"


class SuspendWritersRequest(RpcRequest, frozen=True):
    """Stop the processes that wrote much since the previous request, or continue them all."""

    operation = "suspend writers"
    is_enabled: bool

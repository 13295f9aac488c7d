"""Sending requests to the daemon from inside the sandbox."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from secdev.common import rpc
from secdev.common.errors import SecdevError
from secdev.protocol import layout
lazy from secdev.protocol.requests import RpcRequest


class DaemonUnavailableError(SecdevError):
    """The request may or may not have been executed."""

    def __init__(self, reason: object) -> None:
        super().__init__(
            f"The sandbox's daemon does not respond ({reason}).",
            "It restarts by itself; try again. If that fails, run `secdev status` on the host.",
        )


@contextmanager
def open_request(request: RpcRequest, descriptors: Sequence[int] = ()) -> Iterator[rpc.Channel]:
    """Send `request`, and yield the channel on which its responses arrive."""
    try:
        with rpc.connect(layout.DAEMON_DIRECTORY / layout.DAEMON_SOCKET) as channel:
            channel.send(request.to_message(), descriptors)
            yield channel
    except OSError as error:
        raise DaemonUnavailableError(error.strerror or error) from None


def send_request(
    request: RpcRequest, *, timeout: float | None = 60, descriptors: Sequence[int] = ()
) -> rpc.Message:
    with open_request(request, descriptors) as channel:
        return channel.receive_response(timeout)

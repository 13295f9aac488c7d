"""Serving requests on a socket, with limits on connections, memory and rate."""

import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

import msgspec

from secdev.common.errors import SecdevError
from secdev.common.logger import log
from secdev.common.rpc import Channel, Message
from secdev.common.upgrade import exit_if_upgraded
from secdev.plugins import Request, RequestHandler

MAX_CONNECTIONS = 128
MAX_READERS = 8  # each may hold a whole message in memory
REQUESTS_PER_SECOND = 500
REQUEST_TIMEOUT_SECONDS = 5


def serve_requests(
    listener: socket.socket,
    handlers: Mapping[str, RequestHandler],
    has_all_handlers: Callable[[], bool] = lambda: True,
) -> None:
    """Accept connections until the listener is closed. Past a limit, clients wait.

    Until `has_all_handlers()`, an unknown operation is disconnected instead of rejected: clients
    retry after a disconnection, but take a rejection as final.
    """
    connections = threading.Semaphore(MAX_CONNECTIONS)
    readers = threading.Semaphore(MAX_READERS)

    def serve_connection(channel: Channel) -> None:
        try:
            with suppress(OSError), channel:
                _serve_request(channel, handlers, readers, has_all_handlers())
        finally:
            connections.release()

    while connections.acquire():
        try:
            channel = Channel(listener.accept()[0])
        except OSError:
            if listener.fileno() < 0:
                return
            connections.release()
            time.sleep(0.1)
            continue
        threading.Thread(target=serve_connection, args=(channel,), daemon=True).start()
        time.sleep(1 / REQUESTS_PER_SECOND)


def _serve_request(
    channel: Channel,
    handlers: Mapping[str, RequestHandler],
    readers: threading.Semaphore,
    reject_unknown: bool,
) -> None:
    try:
        channel.socket.settimeout(REQUEST_TIMEOUT_SECONDS)
        channel.socket.recv(1, socket.MSG_PEEK)  # an idle client must not hold a reader slot
        with readers:
            message = channel.receive(REQUEST_TIMEOUT_SECONDS)
        channel.socket.settimeout(60)
        operation = message.get("op")
        if not isinstance(operation, str) or operation not in handlers:
            if not reject_unknown:
                return
            raise SecdevError(f"This sandbox has no service {str(operation)[:40]!r}.")
        channel.send(_call_handler(handlers[operation], Request(message, channel)))
    except SecdevError as error:
        channel.send_error(error)


def _call_handler(handler: RequestHandler, request: Request) -> Message:
    try:
        return dict(msgspec.to_builtins(handler(request)))
    except SecdevError:
        raise
    except Exception as error:
        log.exception("%s failed", request.message["op"])
        exit_if_upgraded()
        cause = error.strerror if isinstance(error, OSError) else None
        raise SecdevError(
            f"Daemon request `{request.message['op']}` failed: {cause or type(error).__name__}.",
            "warden.log in the project's state directory has the details.",
        ) from None

"""Threads that end with their process."""

import socket
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def start_thread(target: "Callable[..., object]", *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread


def start_server(listener: socket.socket, handler: "Callable[[socket.socket], object]") -> None:
    """Accept connections in the background, and call `handler` in a new thread for each."""

    def accept_connections() -> None:
        while True:
            start_thread(handler, listener.accept()[0])

    start_thread(accept_connections)

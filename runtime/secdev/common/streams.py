"""Relaying a command's streams between the caller and the sandbox."""

import os
import select
import signal
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from secdev.common.rpc import Message

_CHUNK_BYTES = 256 * 1024
_MAX_BYTES_AFTER_EXIT = 2 * 1024**2  # exceeds a pipe buffer; bounds a background writer


def describe_streams(*, with_stdin: bool = True) -> Message:
    """Request a terminal where the caller has one, and a pipe elsewhere."""
    terminal_fds = [number for number in (1, 2) if os.isatty(number)]
    # With output in a pipe, the keyboard may belong to a pager at its other end.
    is_interactive = with_stdin and os.isatty(0) and 1 in terminal_fds and _is_in_foreground()
    streams = ["terminal" if is_interactive else "stdin"]
    streams.append("terminal" if 1 in terminal_fds else "stdout")
    merged = os.path.samestat(os.fstat(1), os.fstat(2))  # one stream keeps their order
    streams.append("terminal" if 2 in terminal_fds else "stdout" if merged else "stderr")
    if not terminal_fds:
        return {"streams": streams}
    *flags, characters = termios.tcgetattr(terminal_fds[0])
    if not is_interactive:
        flags[tty.OFLAG] &= ~termios.OPOST  # the caller's terminal still does this
    modes = [
        *flags,
        [character if isinstance(character, int) else ord(character) for character in characters],
    ]
    return {
        "streams": streams,
        "terminal": {"modes": modes, "size": termios.tcgetwinsize(terminal_fds[0])},
    }


def _is_in_foreground() -> bool:
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return True  # not the controlling terminal, so job control does not apply


@contextmanager
def relay_streams(streams: list[str], descriptors: dict[str, int]) -> Iterator[None]:
    """Copy in both directions while the block runs, then deliver what output is left."""
    exit_read_fd, exit_write_fd = os.pipe()
    outputs = {name: number for number, name in ((2, streams[2]), (1, streams[1]))}
    threads = [
        threading.Thread(
            target=_copy_out, args=(descriptors[name], number, exit_read_fd, name != "terminal")
        )
        for name, number in outputs.items()
    ]
    is_interactive = streams[0] == "terminal"
    saved_modes = termios.tcgetattr(0) if is_interactive else None
    if "terminal" in descriptors:
        signal.signal(
            signal.SIGWINCH,
            lambda *_: _copy_window_size(outputs["terminal"], descriptors["terminal"]),
        )
    try:
        if is_interactive:
            tty.setraw(0, termios.TCSADRAIN)
        threading.Thread(
            target=_copy_in, args=(descriptors[streams[0]], not is_interactive), daemon=True
        ).start()
        for thread in threads:
            thread.daemon = True
            thread.start()
        yield
    finally:
        os.close(exit_write_fd)
        for thread in threads:
            thread.join()
        if saved_modes:
            with suppress(termios.error):
                termios.tcsetattr(0, termios.TCSADRAIN, saved_modes)


def _copy_window_size(local_fd: int, peer_fd: int) -> None:
    with suppress(termios.error):
        termios.tcsetwinsize(peer_fd, termios.tcgetwinsize(local_fd))


def _copy_in(sink: int, close: bool) -> None:
    # Blocked, this signal turns a background read of the terminal into an error, not a stop.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTIN])
    with suppress(OSError):
        while select.select([0], [], []) and (data := os.read(0, _CHUNK_BYTES)):
            _write_all(sink, data)
    if close:
        os.close(sink)


def _copy_out(source: int, sink: int, exit_read_fd: int, close: bool) -> None:
    remaining_bytes = _MAX_BYTES_AFTER_EXIT
    with suppress(OSError):
        while remaining_bytes > 0:
            ready = select.select([source, exit_read_fd], [], [])[0]
            if source not in ready or not (data := os.read(source, _CHUNK_BYTES)):
                break
            _write_all(sink, data)
            remaining_bytes -= len(data) if exit_read_fd in ready else 0
    if close:
        os.close(source)  # if the reader has exited, the command now gets its SIGPIPE


def _write_all(sink: int, data: bytes) -> None:
    remaining_data = memoryview(data)
    while remaining_data:
        try:
            remaining_data = remaining_data[os.write(sink, remaining_data) :]
        except BlockingIOError:
            select.select([], [sink], [])

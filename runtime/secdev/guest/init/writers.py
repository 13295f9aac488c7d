"""The sandbox's processes that write to files."""

import os
import signal
import stat
import time
from contextlib import suppress

from secdev.guest.init import processes

_MAX_PATHS = 150  # so that the longest paths still fit into one message
_MAX_SCAN_SECONDS = 0.2  # init serves nothing else meanwhile
_SUSPEND_BYTES = 256 * 1024


def list_written_files() -> list[str]:
    """The paths that a process has open for writing; only some, if there are very many."""
    paths: set[str] = set()
    deadline = time.monotonic() + _MAX_SCAN_SECONDS
    for process in reversed(processes.list_live_processes()):  # the newest first
        with suppress(OSError), os.scandir(f"/proc/{process.pid}/fd") as links:
            for link in links:
                if len(paths) == _MAX_PATHS or time.monotonic() > deadline:
                    return list(paths)
                with suppress(OSError):
                    # The link's mode shows how the file was opened.
                    if link.stat(follow_symlinks=False).st_mode & stat.S_IWUSR:
                        path = os.readlink(link)
                        if path.startswith("/") and not path.startswith("/dev/"):
                            paths.add(path)
    return list(paths)


def _print_suspension(pid: int) -> None:
    """Tell whoever watches the process's terminal or pipe why it hangs."""
    if stat.S_IFMT(os.stat(path := f"/proc/{pid}/fd/2").st_mode) in (stat.S_IFIFO, stat.S_IFCHR):
        descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
        with open(descriptor, "wb", buffering=0) as stream:
            stream.write(b"secdev: The disk is nearly full. Suspended until there is space.\n")


class WriterSuspender:
    """Stops the processes that fill a disk, and leaves shells and monitors running."""

    def __init__(self) -> None:
        self._written_bytes: dict[processes.Process, int] = {}
        self._suspended_pids: set[int] = set()

    def suspend_writers(self) -> None:
        """Stop each process that has written much since the previous call."""
        previous_bytes, self._written_bytes = self._written_bytes, {}
        for process in processes.list_live_processes():
            # The count includes children that have exited, as in a shell's loop.
            with suppress(OSError), open(f"/proc/{process.pid}/io") as file:
                counters = dict(line.split(": ") for line in file)
                self._written_bytes[process] = byte_count = int(counters["write_bytes"])
                if previous_bytes and byte_count - previous_bytes.get(process, 0) > _SUSPEND_BYTES:
                    os.kill(process.pid, signal.SIGSTOP)
                    self._suspended_pids.add(process.pid)
                    _print_suspension(process.pid)

    def continue_writers(self) -> None:
        processes.send_signal(self._suspended_pids, signal.SIGCONT)
        self._written_bytes, self._suspended_pids = {}, set()

"""The redirections of `research-run` itself, which its shell opened before tracing began."""

import ctypes
import fcntl
import os
import shlex
import stat
import struct
import threading
from contextlib import suppress
from pathlib import Path

_IN_ACCESS = 1
_INOTIFY_EVENT = struct.Struct("4xI8x")  # its mask; an event on a watched file has no name


class InheritedFiles:
    def __init__(self) -> None:
        self.open_files: list[tuple[str, int]] = []  # path and flags
        self._redirections: list[tuple[str, str]] = []  # the shell's operator, and the path
        self._streams: list[str] = []
        for descriptor in sorted(map(int, os.listdir("/proc/self/fd"))):
            with suppress(OSError):
                if descriptor != 2 and os.get_inheritable(descriptor):
                    self._inspect_descriptor(descriptor)
        self._inotify_descriptor = -1
        if self._streams:
            libc = ctypes.CDLL(None)  # inotify_simple would run ldconfig to find it
            self._inotify_descriptor = libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK)
            for path in self._streams:
                libc.inotify_add_watch(self._inotify_descriptor, path.encode(), _IN_ACCESS)

    def _inspect_descriptor(self, descriptor: int) -> None:
        link, status = f"/proc/self/fd/{descriptor}", os.fstat(descriptor)
        flags = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_ACCMODE | os.O_APPEND)
        is_readable = flags & os.O_ACCMODE != os.O_WRONLY
        if not (stat.S_ISREG(status.st_mode) and status.st_nlink):
            # A long here-document is a deleted file.
            has_data = stat.S_IFMT(status.st_mode) in (stat.S_IFIFO, stat.S_IFREG)
            if descriptor != 1 and is_readable and (has_data or os.isatty(descriptor)):
                self._streams.append(link)
            return
        path = os.readlink(link)
        if descriptor == 1:
            # With earlier output or research-run's notices in it, it is not the command's alone.
            if not (status.st_size or os.path.samestat(status, os.fstat(2))):
                self.open_files.append((path, os.O_WRONLY | os.O_TRUNC))
                self._redirections.append(("| tee", path))
        else:
            self.open_files.append((path, flags))
            operator = ">>" if not is_readable else "<>" if flags & os.O_RDWR else "<"
            self._redirections.insert(0, (f"{descriptor or ''}{operator}", path))

    def wrap_argv(self, argv: list[str], used_paths: set[str], directory: Path) -> list[str]:
        """Return a command for `directory` that includes the redirections of `used_paths`."""
        suffix = "".join(
            f" {operator} ./{shlex.quote(os.path.relpath(path, directory))}"
            for operator, path in self._redirections
            if path in used_paths
        )
        return ["bash", "-o", "pipefail", "-c", f'"$@"{suffix}', "bash", *argv] if suffix else argv

    def has_read_stream(self) -> bool:
        """Whether data was read from a pipe or a terminal. Call once, after the command."""
        if (descriptor := self._inotify_descriptor) < 0:
            return False
        events = b""
        with suppress(BlockingIOError):
            events = os.read(descriptor, 4096)
        threading.Thread(target=os.close, args=(descriptor,), daemon=True).start()  # it takes 10 ms
        return any(mask & _IN_ACCESS for (mask,) in _INOTIFY_EVENT.iter_unpack(events))

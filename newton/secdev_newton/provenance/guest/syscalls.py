"""Decodes a paused system call into the paths that it names."""

import ctypes
import os
import signal
import struct
import sys
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from secdev_newton.provenance.guest.seccomp import Notification

_AT_FDCWD, _AT_SYMLINK_FOLLOW, _RENAME_EXCHANGE, _PATH_MAX = -100, 0x400, 2, 4096
_ADDRESS_MASK = 2**56 - 1  # removes arm64's pointer tag
_SIGACTION, _SA_RESTART = struct.Struct("QQ"), 0x10000000  # its handler and flags


class Action(Enum):
    OPEN = auto()  # `value` is the flags
    EXECUTE = auto()
    TRUNCATE = auto()  # `value` is the length
    RENAME = auto()
    EXCHANGE = auto()
    LINK = auto()  # `value` is whether a symlink at the source is followed
    UNLINK = auto()
    CREATE = auto()  # a directory or a symlink


class FileOperation(NamedTuple):
    action: Action
    paths: list[str]  # absolute, but neither normalized nor resolved
    thread_id: int
    value: int = 0


class _Signature(NamedTuple):
    action: Action
    # For each path, the argument indices of its directory descriptor and of its text.
    path_indices: list[tuple[int | None, int | None]]
    value_index: int | None = None


_SIGNATURES = {
    "open": _Signature(Action.OPEN, [(None, 0)], 1),
    "creat": _Signature(Action.OPEN, [(None, 0)]),
    "openat": _Signature(Action.OPEN, [(0, 1)], 2),
    "openat2": _Signature(Action.OPEN, [(0, 1)], 2),
    "execve": _Signature(Action.EXECUTE, [(None, 0)]),
    "execveat": _Signature(Action.EXECUTE, [(0, 1)]),
    "truncate": _Signature(Action.TRUNCATE, [(None, 0)], 1),
    "ftruncate": _Signature(Action.TRUNCATE, [(0, None)], 1),
    "rename": _Signature(Action.RENAME, [(None, 0), (None, 1)]),
    "renameat": _Signature(Action.RENAME, [(0, 1), (2, 3)]),
    "renameat2": _Signature(Action.RENAME, [(0, 1), (2, 3)], 4),
    "link": _Signature(Action.LINK, [(None, 0), (None, 1)]),
    "linkat": _Signature(Action.LINK, [(0, 1), (2, 3)], 4),
    "unlink": _Signature(Action.UNLINK, [(None, 0)]),
    "unlinkat": _Signature(Action.UNLINK, [(0, 1)]),
    "symlink": _Signature(Action.CREATE, [(None, 1)]),
    "symlinkat": _Signature(Action.CREATE, [(1, 2)]),
    "mkdir": _Signature(Action.CREATE, [(None, 0)]),
    "mkdirat": _Signature(Action.CREATE, [(0, 1)]),
}


def _read_memory(thread_id: int, address: int, size: int) -> bytes:
    """The result is short where the mapping ends."""
    descriptor = os.open(f"/proc/{thread_id}/mem", os.O_RDONLY)
    try:
        return os.pread(descriptor, size, address & _ADDRESS_MASK)
    finally:
        os.close(descriptor)


def _read_path(
    notification: Notification, directory_index: int | None, text_index: int | None
) -> str:
    thread_id, arguments, text = notification.thread_id, notification.arguments, ""
    if text_index is not None:
        memory = _read_memory(thread_id, arguments[text_index], _PATH_MAX)
        if (text := os.fsdecode(memory[: memory.find(0)])).startswith("/"):
            return text
    descriptor = (
        _AT_FDCWD if directory_index is None else ctypes.c_int(arguments[directory_index]).value
    )
    link_name = "cwd" if descriptor == _AT_FDCWD else f"fd/{descriptor}"
    directory = os.readlink(f"/proc/{thread_id}/{link_name}")
    return f"{directory}/{text}" if text else directory


def set_restart_flag(notification: Notification) -> None:
    """Add SA_RESTART to the SIGCHLD handler that `rt_sigaction` is about to install.

    A signal can interrupt a traced call that otherwise never fails with EINTR. Without the flag,
    a glob in dash would match nothing when a background job ends at that moment.
    """
    address = notification.arguments[1] & _ADDRESS_MASK
    with suppress(OSError), open(f"/proc/{notification.thread_id}/mem", "r+b", 0) as memory:
        handler, flags = _SIGACTION.unpack(os.pread(memory.fileno(), _SIGACTION.size, address))
        if handler not in (signal.SIG_DFL, signal.SIG_IGN):
            os.pwrite(memory.fileno(), _SIGACTION.pack(handler, flags | _SA_RESTART), address)


def decode_operation(notification: Notification) -> FileOperation:
    """Raises OSError if the caller's memory or descriptors cannot be read."""
    assert notification.syscall
    action, path_indices, value_index = _SIGNATURES[notification.syscall]
    value = 0 if value_index is None else notification.arguments[value_index]
    match notification.syscall:
        case "creat":
            value = os.O_CREAT | os.O_WRONLY | os.O_TRUNC
        case "openat2":  # the flags are the first member of `struct open_how`
            value = int.from_bytes(_read_memory(notification.thread_id, value, 8), sys.byteorder)
        case "renameat2" if value & _RENAME_EXCHANGE:
            action = Action.EXCHANGE
        case "linkat":
            value &= _AT_SYMLINK_FOLLOW
    paths = [_read_path(notification, *indices) for indices in path_indices]
    return FileOperation(action, paths, notification.thread_id, value)

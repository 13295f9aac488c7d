"""A seccomp filter that pauses chosen system calls until a listener has seen them.

Unlike ptrace, it leaves the processes free for a debugger. See seccomp_unotify(2).
"""

import ctypes
import errno
import fcntl
import os
import re
import select
import signal
import struct
from contextlib import suppress
from typing import NamedTuple


class _Architecture(NamedTuple):
    audit_id: int
    seccomp_number: int
    syscall_names: dict[int, str]


# fmt: off
_ARCHITECTURES = {
    "x86_64": _Architecture(0xC000003E, 317, {
        2: "open", 59: "execve", 76: "truncate", 77: "ftruncate", 82: "rename", 83: "mkdir",
        85: "creat", 86: "link", 87: "unlink", 88: "symlink", 257: "openat", 258: "mkdirat",
        263: "unlinkat", 264: "renameat", 265: "linkat", 266: "symlinkat", 316: "renameat2",
        322: "execveat", 437: "openat2", 13: "rt_sigaction",
    }),
    "aarch64": _Architecture(0xC00000B7, 277, {
        34: "mkdirat", 35: "unlinkat", 36: "symlinkat", 37: "linkat", 38: "renameat",
        45: "truncate", 46: "ftruncate", 56: "openat", 221: "execve", 276: "renameat2",
        281: "execveat", 437: "openat2", 134: "rt_sigaction",
    }),
}
# fmt: on
_IO_URING_SETUP, _X32_SYSCALL_BIT = 425, 0x40000000
_MIN_KERNEL_VERSION = (5, 5)  # for SECCOMP_USER_NOTIF_FLAG_CONTINUE

_BPF_LOAD, _BPF_JUMP_IF_EQUAL, _BPF_JUMP_IF_AT_LEAST, _BPF_RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET, _FIRST_ARGUMENT_OFFSET = 0, 4, 16  # in seccomp_data
_RET_ALLOW, _RET_ERRNO, _RET_USER_NOTIF = 0x7FFF0000, 0x00050000, 0x7FC00000
_PR_SET_NO_NEW_PRIVS, _SET_MODE_FILTER = 38, 1
_FLAG_SPEC_ALLOW, _FLAG_NEW_LISTENER, _FLAG_WAIT_KILLABLE_RECV = 4, 8, 32
_IOCTL_RECEIVE, _IOCTL_SEND, _IOCTL_SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_FLAG_CONTINUE = _FLAG_SYNC_WAKE_UP = 1
_NOTIFICATION, _RESPONSE = struct.Struct("QIIiIQ6q"), struct.Struct("QqiI")


class Notification(NamedTuple):
    id: int
    thread_id: int
    syscall: str | None  # None for a call of another architecture, as from a 32-bit program
    arguments: list[int]


def _get_architecture() -> _Architecture:
    system = os.uname()
    if system.machine not in _ARCHITECTURES:
        raise OSError(errno.ENOSYS, f"the architecture {system.machine} is not supported")
    if tuple(map(int, re.findall(r"\d+", system.release)[:2])) < _MIN_KERNEL_VERSION:
        raise OSError(errno.ENOSYS, f"Linux {system.release} is older than 5.5")
    return _ARCHITECTURES[system.machine]


def _build_program(architecture: _Architecture) -> bytes:
    """Return the BPF instructions. io_uring, which opens files without a system call, is absent."""
    notify, allow = ((_BPF_RETURN, 0, 0, action) for action in (_RET_USER_NOTIF, _RET_ALLOW))
    # A jump has the numbers of instructions that it skips if true and if false.
    instructions = [
        (_BPF_LOAD, 0, 0, _ARCHITECTURE_OFFSET),
        (_BPF_JUMP_IF_EQUAL, 1, 0, architecture.audit_id),
        notify,
        (_BPF_LOAD, 0, 0, _NUMBER_OFFSET),
        (_BPF_JUMP_IF_AT_LEAST, 0, 1, _X32_SYSCALL_BIT),
        notify,
        (_BPF_JUMP_IF_EQUAL, 0, 1, _IO_URING_SETUP),
        (_BPF_RETURN, 0, 0, _RET_ERRNO | errno.ENOSYS),
    ]
    for number, name in architecture.syscall_names.items():
        if name == "rt_sigaction":
            body = [
                (_BPF_LOAD, 0, 0, _FIRST_ARGUMENT_OFFSET),
                (_BPF_JUMP_IF_EQUAL, 0, 1, int(signal.SIGCHLD)),
                notify,
                allow,
            ]
        else:
            body = [notify]
        instructions += [(_BPF_JUMP_IF_EQUAL, 0, len(body), number), *body]
    instructions.append(allow)
    return b"".join(struct.pack("HBBI", *instruction) for instruction in instructions)


def install_filter() -> int:
    """Filter the calling thread and its descendants, and return the listener's descriptor."""
    architecture, libc = _get_architecture(), ctypes.CDLL(None, use_errno=True)
    program = _build_program(architecture)
    buffer = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(buffer))
    libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    # WAIT_KILLABLE_RECV, from Linux 5.19, keeps signals from interrupting a received call.
    for optional_flag in (_FLAG_WAIT_KILLABLE_RECV, 0):
        flags = _FLAG_NEW_LISTENER | _FLAG_SPEC_ALLOW | optional_flag
        arguments = map(ctypes.c_long, (architecture.seccomp_number, _SET_MODE_FILTER, flags))
        if (descriptor := int(libc.syscall(*arguments, header))) >= 0:
            return descriptor
    raise OSError(ctypes.get_errno(), f"seccomp: {os.strerror(ctypes.get_errno())}")


class Listener:
    """Several threads may receive at once."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._architecture = descriptor, _get_architecture()
        with suppress(OSError):  # from Linux 6.6; it wakes the receiver on the caller's core
            fcntl.ioctl(descriptor, _IOCTL_SET_FLAGS, _FLAG_SYNC_WAKE_UP)

    def receive_notification(self) -> Notification | None:
        """Wait for a system call. Return None once no process has the filter."""
        while True:
            buffer = bytearray(_NOTIFICATION.size)
            try:
                fcntl.ioctl(self._descriptor, _IOCTL_RECEIVE, buffer)
            except FileNotFoundError, InterruptedError:  # the caller was interrupted, or has exited
                (poller := select.poll()).register(self._descriptor, select.POLLHUP)
                if poller.poll(0):
                    return None
                continue
            notification_id, thread_id, _, number, audit_id, _, *arguments = _NOTIFICATION.unpack(
                buffer
            )
            is_native = audit_id == self._architecture.audit_id
            syscall = self._architecture.syscall_names.get(number) if is_native else None
            return Notification(notification_id, thread_id, syscall, arguments)

    def resume_syscall(self, notification: Notification) -> None:
        response = _RESPONSE.pack(notification.id, 0, 0, _FLAG_CONTINUE)
        with suppress(OSError):  # the caller was killed
            fcntl.ioctl(self._descriptor, _IOCTL_SEND, response)

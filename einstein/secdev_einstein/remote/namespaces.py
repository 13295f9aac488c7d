"""Building the view in new namespaces, where the kernel lets an ordinary user create them."""

import fcntl
import os
import struct

from . import kernel, mounts
from .inside import get_exit_code
from .protocol import Message
from .view import DEVICE, EMPTY, LINK, READ, View, is_within

_NEW_MOUNT, _NEW_IPC, _NEW_USER = 0x20000, 0x8000000, 0x10000000
_NEW_PID, _NEW_NET = 0x20000000, 0x40000000
_RDONLY, _NOSUID, _NODEV, _NOEXEC = 1, 2, 4, 8
_REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 0x20, 0x1000, 0x4000, 0x40000
_DETACH = 2
_STAGING_ROOT = "/tmp"  # any directory works, since the mount is private to the new namespace
_DEVICE_NAMES = ("null", "zero", "full", "random", "urandom", "tty")
_DEVICE_LINKS = {
    "fd": "/proc/self/fd",
    "stdin": "/proc/self/fd/0",
    "stdout": "/proc/self/fd/1",
    "stderr": "/proc/self/fd/2",
    "ptmx": "pts/ptmx",
}


def enter_confinement(view: View, request: Message) -> None:
    """Returns in PID 1 of the new namespaces. The parent waits, and exits with its status."""
    user, group = os.getuid(), os.getgid()
    network = 0 if request["network"] else _NEW_NET
    kernel.call_libc("unshare", _NEW_USER | _NEW_MOUNT | _NEW_PID | _NEW_IPC | network)
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    child_pid = os.fork()
    if child_pid:
        os.closerange(0, 1024)
        os._exit(get_exit_code(os.waitpid(child_pid, 0)[1]))
    if network:
        _enable_loopback()
    _build_root({**_get_basic_devices(), **view})


def _enable_loopback() -> None:
    inet, datagram, set_flags, up = 2, 2, 0x8914, 1
    socket_fd = kernel.call_libc("socket", inet, datagram, 0)
    fcntl.ioctl(socket_fd, set_flags, struct.pack("16sH22x", b"lo", up))
    os.close(socket_fd)


def _get_basic_devices() -> View:
    view = {f"/dev/{name}": (DEVICE, f"/dev/{name}") for name in _DEVICE_NAMES}
    view.update({f"/dev/{name}": (LINK, target) for name, target in _DEVICE_LINKS.items()})
    if os.isatty(1):
        view["/dev/console"] = (DEVICE, os.ttyname(1))  # so that the terminal has a name
    return view


def _mount_file_system(
    source: str, target: str, kind: str = "", flags: int = 0, options: str = ""
) -> None:
    source_name, target_name = os.fsencode(source), os.fsencode(target)
    try:
        kernel.call_libc("mount", source_name, target_name, kind.encode(), flags, options.encode())
    except OSError as error:
        raise OSError(error.errno, error.strerror, target[len(_STAGING_ROOT) :] or "/") from None


def _build_root(view: View) -> None:
    # With propagation, a later mount below a read-only path would arrive writable.
    _mount_file_system("none", "/", flags=_RECURSIVE | _PRIVATE)
    sources = {
        path: os.open(source, kernel.O_PATH)
        for path, (kind, source) in view.items()
        if kind not in (LINK, EMPTY)
    }
    _mount_file_system("tmpfs", _STAGING_ROOT, "tmpfs", _NOSUID | _NODEV, "mode=755")
    for path, kind, flags, options in (
        ("/proc", "proc", _NOSUID | _NODEV | _NOEXEC, ""),
        ("/dev/pts", "devpts", _NOSUID | _NOEXEC, "newinstance,ptmxmode=666,mode=620"),
        ("/dev/shm", "tmpfs", _NOSUID | _NODEV, ""),
    ):
        os.makedirs(_STAGING_ROOT + path)
        _mount_file_system(kind, _STAGING_ROOT + path, kind, flags, options)
    for path, (kind, source) in sorted(view.items()):
        target = _STAGING_ROOT + path
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if kind == LINK:
            os.symlink(source, target)
        elif kind == EMPTY:
            _mount_file_system("tmpfs", target, "tmpfs", _NOSUID | _NODEV, "mode=755")
        else:
            _bind_mount(sources[path], target)
    os.chdir(_STAGING_ROOT)
    kernel.call_libc("pivot_root", b".", b".")
    kernel.call_libc("umount2", b".", _DETACH)
    _make_read_only(view)


def _bind_mount(source: int, target: str) -> None:
    source_path = f"/proc/self/fd/{source}"
    if os.path.isdir(source_path):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.close(os.open(target, os.O_CREAT | os.O_WRONLY))
    _mount_file_system(source_path, target, flags=_BIND | _RECURSIVE)
    os.close(source)


def _make_read_only(view: View) -> None:
    """Remount each mount separately: old kernels cannot do it recursively."""
    for point in {point for point, _, _ in mounts.read_mounts()}:
        nearest = max((path for path in view if is_within(point, path)), key=len, default=None)
        if point != "/" and (nearest is None or view[nearest][0] not in (READ, EMPTY)):
            continue
        try:
            locked_flags = os.statvfs(point).f_flag & (_NOSUID | _NODEV | _NOEXEC)
        except (FileNotFoundError, PermissionError):
            continue  # the command cannot reach it either
        kernel.call_libc(
            "mount", None, os.fsencode(point), None, _REMOUNT | _BIND | _RDONLY | locked_flags, None
        )

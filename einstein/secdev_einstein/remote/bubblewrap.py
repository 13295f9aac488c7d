"""Building the view with bubblewrap, on hosts where only it may create namespaces."""

import os
import sys

from . import mounts, protocol
from .protocol import Message
from .view import DEVICE, EMPTY, LINK, READ, WRITE, View

_PROGRAMS_MOUNT_POINT = "/run/secdev"
_FLAGS_BY_KIND = {READ: "--ro-bind", WRITE: "--bind", DEVICE: "--dev-bind", LINK: "--symlink"}


def enter_confinement(view: View, request: Message, control_fd: int) -> None:
    """Exec bwrap, which runs `inside` as PID 1."""
    programs = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    view = {**view, _PROGRAMS_MOUNT_POINT: (READ, programs)}
    argv = ["bwrap", "--unshare-pid", "--unshare-ipc", "--as-pid-1", "--proc", "/proc"]
    argv += ["--dev", "/dev", *([] if request["network"] else ["--unshare-net"])]
    for path, (kind, source) in sorted(view.items()):
        argv += ["--tmpfs", path] if kind == EMPTY else [_FLAGS_BY_KIND[kind], source, path]
    for path in ["/", *(path for path in view if view[path][0] == EMPTY)]:
        argv += ["--remount-ro", path]
    writable_paths = mounts.list_writable_paths(view)
    request = {**request, "control_fd": control_fd, "writable_paths": writable_paths}
    argv += [os.path.realpath(sys.executable), "-I", "-S", _PROGRAMS_MOUNT_POINT]
    argv += ["inside", protocol.encode_request(request)]
    os.set_inheritable(control_fd, True)
    try:
        os.execvpe("bwrap", argv, {"PATH": os.environ.get("PATH", os.defpath)})
    except FileNotFoundError:
        raise OSError("bwrap is not installed") from None

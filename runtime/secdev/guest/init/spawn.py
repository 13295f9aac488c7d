"""Starting one command on streams of its own, so that no descriptor of the host's enters."""

import fcntl
import os
import signal
import termios
from contextlib import suppress
from typing import NoReturn

from secdev.guest.init import kernel
from secdev.guest.init.environment import build_environment
from secdev.protocol import layout
from secdev.protocol.init_requests import RunRequest

_OOM_SCORE_ADJUSTMENT = "500"  # when memory runs out, the kernel picks a command and not init


def spawn_command(request: RunRequest) -> tuple[int, dict[str, int]]:
    """Return the pid and the client's descriptor of each stream."""
    client_fds: dict[str, int] = {}
    child_fds: dict[str, int] = {}
    try:
        for name in dict.fromkeys(request.streams):
            if name == "terminal" and request.terminal:
                client_fds[name], child_fds[name] = os.openpty()
                termios.tcsetattr(child_fds[name], termios.TCSANOW, request.terminal.modes)
                termios.tcsetwinsize(child_fds[name], request.terminal.size)
            elif name == "stdin":
                child_fds[name], client_fds[name] = os.pipe()
            else:
                client_fds[name], child_fds[name] = os.pipe()
        pid = os.fork()
        if pid == 0:
            _exec_command(request, child_fds)
    except BaseException:
        for descriptor in client_fds.values():
            os.close(descriptor)
        raise
    finally:
        for descriptor in child_fds.values():
            os.close(descriptor)
    return pid, client_fds


def _exec_command(request: RunRequest, streams: dict[str, int]) -> NoReturn:
    program, status = request.argv[0], 125
    try:
        signal.set_wakeup_fd(-1)
        for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
            signal.signal(number, signal.SIG_DFL)
        os.setsid()
        if "terminal" in streams:
            fcntl.ioctl(streams["terminal"], termios.TIOCSCTTY, 0)
        for standard_fd, name in enumerate(request.streams):
            os.dup2(streams[name], standard_fd)
        # conda-forge's Python lacks close_range(2), so each number in the range is a system call.
        os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)
        kernel.set_traceable(True)
        with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
            score.write(_OOM_SCORE_ADJUSTMENT)
        os.umask(request.umask)
        project = os.environ[layout.PROJECT_VARIABLE]
        os.chdir(project)
        environment = build_environment({**request.env, "PWD": project})
        status = 126
        os.execvpe(program, request.argv, environment)
    except (OSError, ValueError) as error:
        if status == 126 and isinstance(error, FileNotFoundError | ValueError):
            status, reason = 127, "no such command in the sandbox"
            reason += ". For shell text, use: -- sh -c '…'" * (" " in program)
        else:
            reason = getattr(error, "strerror", None) or str(error)
        os.write(2, os.fsencode(f"secdev: cannot run {program}: {reason}.\n"))
    finally:
        os._exit(status)

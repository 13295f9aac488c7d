"""The daemon's parent process, which restarts the daemon unless it exits with status 0.

The supervisor keeps the daemon lock and the control listener open across restarts, so no second
daemon can start and a client waits in the listener's backlog. It lives as long as the sandbox,
so it imports little, and nothing after its start: an upgrade may replace the files. If it is
killed, the daemon replaces it.
"""

import os
import select
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from secdev.common import rpc
from secdev.common.retry import Backoff

MIN_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 30
STABLE_UPTIME_SECONDS = 60  # a daemon that ran this long resets the backoff
_POLL_INTERVAL_SECONDS = 2


def get_restart_delay(backoff: Backoff, uptime: float) -> float:
    if uptime >= STABLE_UPTIME_SECONDS:
        backoff.reset()
    return backoff.next_delay()


def supervise_daemon(
    daemon_pid: int, state_directory: Path, listener: socket.socket, lock_fd: int
) -> NoReturn:
    run_directory = state_directory / "run"
    backoff = Backoff(MIN_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS)
    while True:
        start_time = time.monotonic()
        _record_pid(lock_fd, daemon_pid)
        exit_code = os.waitstatus_to_exitcode(os.waitpid(daemon_pid, 0)[1])
        if exit_code == 0 or not run_directory.exists():
            os._exit(0)
        _record_pid(lock_fd, os.getpid())
        _disconnect_pending_clients(listener)
        delay = get_restart_delay(backoff, time.monotonic() - start_time)
        if delay == MAX_BACKOFF_SECONDS and not rpc.is_listening(run_directory / "init.sock"):
            os._exit(1)  # the sandbox is gone, and the next secdev command cleans up
        _write_log(state_directory, f"daemon exited with code {exit_code}; restart in {delay} s")
        select.select([listener], [], [], delay)  # a client ends the backoff early
        daemon_pid = _spawn_process(_build_argv("restart"))


def replace_killed_supervisor() -> NoReturn:
    """Run in a thread of the daemon. Once its parent is gone, this process becomes a supervisor.

    The lock and the listener stay open across `exec`. To the services, it is a crash and restart.
    """
    while os.getppid() == os.getsid(0):  # the supervisor leads the session
        time.sleep(_POLL_INTERVAL_SECONDS)
    os.setsid()
    os.execv(sys.executable, _build_argv("revive"))


def _build_argv(mode: str) -> list[str]:
    """A new interpreter, so that a restart after an upgrade does not mix two versions' modules."""
    return [sys.executable, "-P", "-m", "secdev.daemon", mode, *sys.argv[2:]]


def _spawn_process(argv: list[str]) -> int:
    """Retry `fork` while it fails. A failed `exec` appears as the child's exit code 127."""
    while True:
        try:
            pid = os.fork()
            break
        except OSError:
            time.sleep(1)
    if pid == 0:
        try:
            os.execv(argv[0], argv)
        finally:
            os._exit(127)
    return pid


def _record_pid(lock_fd: int, pid: int) -> None:
    with suppress(OSError):  # a full disk must not prevent a restart
        os.pwrite(lock_fd, b"%10d" % pid, 0)


def _disconnect_pending_clients(listener: socket.socket) -> None:
    """Otherwise they would wait forever for a daemon that crashes at each start."""
    with suppress(OSError):
        while select.select([listener], [], [], 0)[0]:
            listener.accept()[0].close()


def _write_log(state_directory: Path, message: str) -> None:
    """Also points stderr, which the next daemon inherits, at the log if that was rotated."""
    with suppress(OSError), open(state_directory / "warden.log", "a") as log_file:
        os.dup2(log_file.fileno(), 2)
        print(time.strftime("%F %T"), message, file=log_file)

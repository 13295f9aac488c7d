"""Spawning and killing a project's supervisor and daemon, and the lock that they hold for life."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from secdev.common import rpc
from secdev.common.errors import SecdevError
from secdev.common.storage import hold_file_lock, load_record, save_record
from secdev.protocol.daemon_requests import ReadyRequest
from secdev.sandbox.project import Project
from secdev.sandbox.run_record import RunRecord

_INHERITED_VARIABLES = re.compile(
    r"(?i:.*_proxy)|.*_CA_BUNDLE|SSL_CERT_.*|GIT_CONFIG_(GLOBAL|.*SYSTEM)|PYTHONPATH"
)
# A daemon that started before an upgrade may run under the second.
_MODULE_NAMES = {"secdev.daemon", "secdev.warden"}
_LOCK_FILE = "warden.lock"  # contains the daemon's pid; during a backoff, the supervisor's
_LOCK_TIMEOUT_SECONDS = 60
_KILL_ATTEMPTS = 10


@contextmanager
def hold_daemon_lock(project: Project) -> Iterator[int]:
    """Yield the lock's descriptor, after waiting for a daemon that is exiting."""
    with ExitStack() as stack:
        try:
            lock = hold_file_lock(project.state / _LOCK_FILE, timeout=_LOCK_TIMEOUT_SECONDS)
            lock_fd = stack.enter_context(lock)
        except BlockingIOError:
            raise SecdevError(
                "This project's daemon does not respond.", "Run `secdev stop`."
            ) from None
        yield lock_fd


def wait_for_exit(project: Project, timeout: float) -> bool:
    """Return whether the supervisor and the daemon are both gone within `timeout` seconds."""
    try:
        with hold_file_lock(project.state / _LOCK_FILE, timeout=timeout):
            return True
    except BlockingIOError:
        return False


def spawn_daemon(project: Project, record: RunRecord, lock_fd: int, *, fresh: bool) -> rpc.Channel:
    """Spawn a supervised daemon, which inherits `lock_fd`, and send it a `ready` request."""
    environment = _get_environment(project, record, fresh=fresh)
    with (
        rpc.listen(project.control_socket) as listener,
        open(project.state / "warden.log", "ab") as log_file,
    ):
        connection = rpc.connect(project.control_socket)
        connection.send(ReadyRequest().to_message())
        # -P and the working directory / keep the project off the module path.
        argv = [sys.executable, "-P", "-m", "secdev.daemon", "start" if fresh else "revive"]
        supervisor = subprocess.Popen(
            [*argv, str(project.state), str(listener.fileno()), str(lock_fd)],
            cwd="/",
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log_file,
            stderr=log_file,
            pass_fds=(listener.fileno(), lock_fd),
            start_new_session=True,
        )
    supervisor.returncode = 0  # it outlives this process on purpose
    return connection


def _get_environment(project: Project, record: RunRecord, *, fresh: bool) -> dict[str, str]:
    """The environment of the sandbox's start, from any later shell. It may hold a password."""
    path = project.run_directory / "secret-environment.json"
    inherited = {
        name: value for name, value in os.environ.items() if _INHERITED_VARIABLES.fullmatch(name)
    }
    variables = record.engine.build_environment() | inherited
    if fresh:
        save_record(path, {"variables": variables})
    return dict(load_record(path).get("variables", variables))


def kill_daemon(project: Project) -> None:
    """Kill the supervisor and the daemon. Their subprocesses, such as git, run to completion."""
    for _ in range(_KILL_ATTEMPTS):  # a restart can change the pid meanwhile
        if wait_for_exit(project, timeout=0.2):
            return
        if daemon := _find_daemon(project):
            with suppress(ProcessLookupError):
                for pid in (os.getsid(daemon.pid), daemon.pid):  # the supervisor leads the session
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)


def runs_from_this_installation(project: Project) -> bool:
    daemon = _find_daemon(project)
    return daemon is not None and daemon.interpreter.parent == Path(sys.executable).parent


class _DaemonProcess(NamedTuple):
    pid: int
    interpreter: Path


def _find_daemon(project: Project) -> _DaemonProcess | None:
    """The command line is checked because the stored pid may be stale, or another machine's."""
    with suppress(OSError, ValueError):
        pid = int((project.state / _LOCK_FILE).read_text())
        argv = os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).split("\0")
        if not _MODULE_NAMES.isdisjoint(argv) and str(project.state) in argv:
            return _DaemonProcess(pid, Path(argv[0]))
    return None

"""`python -m secdev.daemon MODE STATE_DIRECTORY LISTENER_FD LOCK_FD`.

MODE is `start` (a new sandbox) or `revive` (an existing one), both of which fork into a supervisor
and a daemon, or `restart`, with which the supervisor runs the daemon alone.
"""

import os
import socket
import sys
from pathlib import Path
lazy import logging
lazy import resource
lazy import threading
lazy from logging.handlers import RotatingFileHandler

from secdev.daemon.supervisor import replace_killed_supervisor, supervise_daemon
lazy from secdev.daemon.daemon import Daemon
lazy from secdev.sandbox.lifecycle import Container
lazy from secdev.sandbox.project import Project
lazy from secdev.sandbox.run_record import RunRecord

_MAX_LOG_BYTES = 1024**2


def main() -> None:
    mode, state_directory, listener_fd, lock_fd = sys.argv[1:]
    listener = socket.socket(fileno=int(listener_fd))
    if mode != "restart" and (daemon_pid := os.fork()):
        supervise_daemon(daemon_pid, Path(state_directory), listener, int(lock_fd))
    exit_code = 1
    try:
        exit_code = _run_daemon(Path(state_directory), listener, fresh=mode == "start")
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(exit_code)  # without waiting for the services' threads


def _run_daemon(state_directory: Path, listener: socket.socket, *, fresh: bool) -> int:
    # The lazy imports happen here: after the fork, which keeps the supervisor small.
    project = Project.from_state(state_directory)
    record = RunRecord.load(project)
    if not record:
        return 0
    container = Container(project, record)
    if fresh:
        container.start_in_background()
    # The remaining imports overlap with the engine's work.
    log_handler = RotatingFileHandler(
        project.state / "warden.log", maxBytes=_MAX_LOG_BYTES, backupCount=1
    )
    logging.basicConfig(
        handlers=[log_handler], level=logging.INFO, format="%(asctime)s %(message)s"
    )
    logging.raiseExceptions = False  # a full disk
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    threading.Thread(target=replace_killed_supervisor, daemon=True).start()
    Daemon(project, record, container).run_until_stopped(listener, fresh=fresh)
    return int(project.run_directory.exists())  # a failed cleanup is retried


if __name__ == "__main__":
    main()

"""Finding and killing the supervisor and the daemon of a project."""

import os
from contextlib import suppress

import psutil

from tests.support.waiting import wait_until


def list_daemon_processes(sandbox):
    expected_arguments = {"secdev.daemon", str(sandbox.project.state)}
    return [
        process
        for process in psutil.process_iter(["cmdline"])
        if expected_arguments <= set(process.info["cmdline"] or ())
    ]


def kill_process(pid):
    """Return once every thread has exited, and with it the process's sockets and locks."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        process.kill()
        wait_until(lambda: process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1)


def kill_supervisor_and_daemon(sandbox, daemon_pid=None):
    """Leave the sandbox without a daemon until the next `secdev` command."""
    daemon_pid = daemon_pid or sandbox.daemon_pid
    kill_process(os.getsid(daemon_pid))
    kill_process(daemon_pid)

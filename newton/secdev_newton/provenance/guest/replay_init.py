"""Process 1 of a replay's container. It runs one command, and reports its exit status."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

import msgspec

from secdev.common import rpc
from secdev.guest.init import environment, kernel
from secdev.guest.limits import Cgroup
from secdev_newton.isolation.guest import init
from secdev_newton.provenance.replay_protocol import (
    LOG_DIRECTORY,
    LOG_NAME,
    STREAM_NAMES,
    CommandRequest,
    CommandResult,
)

_POLL_INTERVAL_SECONDS = 0.05
_BACKGROUND_GRACE_SECONDS = 1  # as in research-run, for a process such as `tee`
_COMMAND_NOT_FOUND_STATUS = 127


def _serve_request(host: rpc.Channel, _role: str, cgroup: Cgroup) -> None:
    environment.populate_home()
    host.send({})
    request = msgspec.convert(host.receive(), CommandRequest)
    with ExitStack() as stack:
        log_file, *stream_files = (
            stack.enter_context(open(LOG_DIRECTORY / name, "wb", buffering=0))
            for name in (LOG_NAME, *STREAM_NAMES)
        )
        try:
            child = _start_command(request)
        except (OSError, ValueError, IndexError) as error:
            log_file.write(f"{error}\n".encode(errors="replace"))
            exit_code = _COMMAND_NOT_FOUND_STATUS
        else:
            exit_code = _supervise_command(
                child, host, log_file, stream_files, request.grace_seconds
            )
    init.signal_all_processes(signal.SIGKILL)
    init.reap_all_processes()
    exit_status = exit_code if exit_code >= 0 else 128 - exit_code
    host.send(msgspec.to_builtins(CommandResult(exit_status, cgroup.count_oom_kills() > 0)))


def _prepare_child() -> None:
    kernel.set_traceable(True)
    Path("/proc/self/oom_score_adj").write_text(init.CHILD_OOM_SCORE)


def _start_command(request: CommandRequest) -> subprocess.Popen[bytes]:
    defaults = {"PYTHONUNBUFFERED": "1", **os.environ, "PWD": request.directory}
    return subprocess.Popen(
        request.argv,
        cwd=request.directory,
        env=defaults | request.environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=_prepare_child,
    )


def _supervise_command(
    child: subprocess.Popen[bytes],
    host: rpc.Channel,
    log_file: IO[bytes],
    stream_files: Sequence[IO[bytes]],
    grace_seconds: float,
) -> int:
    """Copy the output until the command and its background processes have exited."""
    assert child.stdout
    assert child.stderr
    pipe_fds = child.stdout.fileno(), child.stderr.fileno()
    files_by_pipe_fd = dict(zip(pipe_fds, stream_files, strict=True))
    deadline: float | None = None
    while deadline is None or time.monotonic() < deadline:
        watched_fds = [host.socket.fileno(), *files_by_pipe_fd]
        readable_fds = select.select(watched_fds, [], [], _POLL_INTERVAL_SECONDS)[0]
        if host.socket.fileno() in readable_fds:
            init.signal_all_processes(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                child.wait(grace_seconds)
            raise ConnectionResetError("the host disconnected")
        for pipe_fd in readable_fds:
            if chunk := os.read(pipe_fd, 1 << 16):
                log_file.write(chunk)
                files_by_pipe_fd[pipe_fd].write(chunk)
            else:
                del files_by_pipe_fd[pipe_fd]
        if not _reap_children(child) and not files_by_pipe_fd:
            break
        if deadline is None and child.returncode is not None:
            deadline = time.monotonic() + _BACKGROUND_GRACE_SECONDS
    return child.returncode


def _reap_children(child: subprocess.Popen[bytes]) -> bool:
    """Return whether any process is left."""
    with suppress(ChildProcessError):
        while (wait_result := os.waitpid(-1, os.WNOHANG))[0]:
            if wait_result[0] == child.pid:
                child.returncode = os.waitstatus_to_exitcode(wait_result[1])
        return True
    return False


if __name__ == "__main__":
    init.run_init(_serve_request)

"""Reaching a project's daemon from the `secdev` command, and spawning one if none is left."""

import select
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from secdev.common import console, rpc
from secdev.common.errors import SecdevError
from secdev.common.storage import hold_file_lock
from secdev.protocol.daemon_requests import ReadyRequest, StopRequest
from secdev.protocol.requests import RpcRequest
from secdev.sandbox import daemon_process, run_record
from secdev.sandbox.project import Project
from secdev.sandbox.run_record import RunRecord
lazy from secdev.sandbox import lifecycle

START_TIMEOUT_SECONDS = 900  # rootless Podman copies a new image before its first start
_STOP_REQUEST_TIMEOUT_SECONDS = 5
_STOP_TIMEOUT_SECONDS = 120
STOP_REASON = "It was stopped with `secdev stop`."


def send_request(
    project: Project, request: RpcRequest, *, timeout: float | None = 60
) -> rpc.Message:
    """Raises OSError if no daemon responds; call `check_running` first to restart one."""
    with rpc.connect(project.control_socket) as channel:
        channel.send(request.to_message())
        return channel.receive_response(timeout)


@contextmanager
def hold_start_lock(project: Project) -> Iterator[None]:
    """Serializes the starts, daemon restarts and cleanups of one project."""
    with hold_file_lock(project.state / "start.lock"):
        yield


def check_running(project: Project) -> bool:
    """Whether the project has a sandbox. If so, it has a daemon too when this returns.

    Raises SecdevError, and changes nothing, if the sandbox is on another machine or this version
    of secdev cannot serve it.
    """
    if not project.run_directory.exists():
        return False
    with suppress(FileNotFoundError, ConnectionError):
        response = send_request(project, ReadyRequest(), timeout=START_TIMEOUT_SECONDS)
        if response["running"] and not _is_obsolete_daemon(project, response):
            return True
    with hold_start_lock(project):
        return check_running_locked(project)


def check_running_locked(project: Project) -> bool:
    replace_daemon = False
    try:
        response = send_request(project, ReadyRequest(), timeout=START_TIMEOUT_SECONDS)
        replace_daemon = _is_obsolete_daemon(project, response)
        if response["running"] and not replace_daemon:
            return True
    except FileNotFoundError, ConnectionRefusedError:
        pass
    except ConnectionError:
        # It crashed. The supervisor's command line may be what fails, as after an upgrade.
        replace_daemon = True
    run_record.require_local_sandbox(project)
    if replace_daemon:
        RunRecord.load(project)  # a supervisor stays if this version cannot replace it
        daemon_process.kill_daemon(project)
    with daemon_process.hold_daemon_lock(project) as lock_fd:
        record = RunRecord.load(project)
        if not record:
            return False
        connection = daemon_process.spawn_daemon(project, record, lock_fd, fresh=False)
    return wait_until_ready(project, connection)


def _is_obsolete_daemon(project: Project, ready_response: rpc.Message) -> bool:
    """An unsupervised daemon whose files were upgraded fails at late imports, and stays broken."""
    return (
        ready_response["running"]
        and "supervised" not in ready_response
        and daemon_process.runs_from_this_installation(project)
    )


def is_alive(project: Project) -> bool:
    """Whether a daemon or a sandbox exists on any machine, found without spawning or waiting."""
    try:
        return (
            not daemon_process.wait_for_exit(project, timeout=0)
            or rpc.is_listening(project.init_socket)
            or run_record.get_remote_machine(project) is not None
        )
    except FileNotFoundError:  # the state directory
        return False


def wait_until_ready(project: Project, channel: rpc.Channel) -> bool:
    with channel:
        if not select.select([channel.socket], [], [], 4)[0]:
            console.print_notice(
                "Waiting for the engine; an image's first start can take a minute."
            )
        try:
            return bool(channel.receive_response(START_TIMEOUT_SECONDS)["running"])
        except ConnectionError:
            raise SecdevError(
                "The daemon ended unexpectedly.", f"See {project.state / 'warden.log'}."
            ) from None


def stop_sandbox(project: Project, reason: str = STOP_REASON) -> bool:
    """End the sandbox, if there is one, and wait until all of it is gone. Hold the start lock."""
    run_record.require_local_sandbox(project)
    try:
        if not _request_stop(project, reason):
            return False
        _wait_until_stopped(project, reason)
    except (SecdevError, OSError) as error:
        cause = error.message if isinstance(error, SecdevError) else error
        console.print_notice(f"Stopping the sandbox without its daemon. {cause}")
        stop_without_daemon(project, reason)
    return True


def _request_stop(project: Project, reason: str) -> bool:
    """Return whether there is a sandbox. Only a daemon runs the final git sync, so try a second."""
    try:
        send_request(project, StopRequest(reason=reason), timeout=_STOP_REQUEST_TIMEOUT_SECONDS)
        return True
    except TimeoutError:
        daemon_process.kill_daemon(project)
    except FileNotFoundError, ConnectionError:
        pass
    if not check_running_locked(project):
        return False
    send_request(project, StopRequest(reason=reason), timeout=_STOP_REQUEST_TIMEOUT_SECONDS)
    return True


def _wait_until_stopped(project: Project, reason: str) -> None:
    deadline = time.monotonic() + _STOP_TIMEOUT_SECONDS
    while not daemon_process.wait_for_exit(project, timeout=2):
        if time.monotonic() > deadline:
            raise SecdevError(f"The daemon did not exit within {_STOP_TIMEOUT_SECONDS} s.")
        with suppress(OSError):  # a daemon that was restarted meanwhile has lost the request
            send_request(project, StopRequest(reason=reason), timeout=_STOP_REQUEST_TIMEOUT_SECONDS)
    if project.run_directory.exists():
        raise SecdevError("The daemon exited before it had removed the sandbox.")


def stop_without_daemon(project: Project, reason: str = STOP_REASON) -> None:
    """Remove the sandbox from this process, whatever its run record holds. Hold the start lock."""
    daemon_process.kill_daemon(project)
    with daemon_process.hold_daemon_lock(project):
        identity = run_record.load_identity(project)
        lifecycle.remove_container(project, identity.engine, gently=True)
        with suppress(OSError):  # the disk may be full
            run_record.record_exit(project, identity.image, reason, expected=True)
        record = None
        with suppress(SecdevError):
            record = RunRecord.load(project)
        lifecycle.clean_up_sandbox(project, record)

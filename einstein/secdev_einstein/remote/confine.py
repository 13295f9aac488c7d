"""Running and supervising one command in the strongest confinement that this host supports.

`secdev_einstein.host.confinement.ConfinementSpec` describes the request. The methods are tried at
each start, since a compute node may not allow what the login host does.
"""

import _socket
import os
import select
import signal
import struct
import time

from . import bubblewrap, claim, inside, landlock, mounts, namespaces, protocol, shell, view
from .protocol import Message
from .view import View

LEVELS_BY_METHOD = {
    "user namespaces": "full",
    "bubblewrap": "full",
    "Landlock": "files",
    "nothing": "none",
}
_TIMEOUT_STATUS = 124
_GRACE_SECONDS = 3
_HOLDER_POLL_INTERVAL_SECONDS = 5
FORWARDED_SIGNALS = (
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU),
)
_INHERITED_VARIABLES = ("LANG", "LC_", "TZ", "TERM", "USER", "LOGNAME")
_NEVER_INHERITED = ("SLURM_JWT",)


def main(request: Message) -> None:
    if request["token"]:
        claim.check_holder(request["control"], request["token"])
    if request["scratch"] and os.path.isdir(request["scratch_area"]):
        os.makedirs(request["scratch"], exist_ok=True)  # sites purge old scratch directories
    planned_view = view.plan_view(request)
    for signal_number in (*FORWARDED_SIGNALS, signal.SIGTSTP, signal.SIGTTOU):
        signal.signal(signal_number, signal.SIG_IGN)  # inherited by the intermediate processes
    work_directory = _create_work_directory()
    try:
        child_pid, control_fd = _start_confined(request, planned_view, work_directory)
        status = _supervise_command(child_pid, control_fd, request)
    finally:
        _remove_work_directory(work_directory)
    os._exit(status)


def _create_work_directory() -> str:
    """Create a directory on the node's local disk. Its subdirectory tmp is the command's."""
    candidates = (os.environ.get("SLURM_TMPDIR"), os.environ.get("TMPDIR"), "/tmp")
    parent = next((path for path in candidates if path and os.access(path, os.W_OK)), "/tmp")
    work_directory = os.path.join(parent, "secdev-" + os.urandom(8).hex())
    os.mkdir(work_directory, 0o700)
    os.mkdir(work_directory + "/tmp")
    return work_directory


def _remove_work_directory(work_directory: str) -> None:
    try:
        os.rmdir(work_directory + "/tmp")
        for name in os.listdir(work_directory):
            os.unlink(os.path.join(work_directory, name))
        os.rmdir(work_directory)
    except OSError:
        script = 'chmod -R u+rwX "$0"; rm -rf "$0"'
        os.spawnl(os.P_WAIT, "/bin/sh", "sh", "-c", script, work_directory)


def _start_confined(request: Message, planned_view: View, work_directory: str) -> "tuple[int, int]":
    """Try each allowed method, and return `(pid, control_fd)` for the first that starts."""
    reasons = []
    for method, level in LEVELS_BY_METHOD.items():
        if level not in request["levels"]:
            continue
        local_socket, peer_socket = _socket.socketpair()
        error_read_fd, error_write_fd = os.pipe()
        child_pid = os.fork()
        if not child_pid:
            local_socket.close()
            _run_init_process(
                method, request, planned_view, work_directory, peer_socket.detach(), error_write_fd
            )
        peer_socket.close()
        os.close(error_write_fd)
        first_byte, ancillary_data, _, _ = local_socket.recvmsg(1, 4096)
        if first_byte == inside.READY_BYTE:
            if ancillary_data:
                _start_forwards(ancillary_data[0][2], request["forwards"])
            return child_pid, local_socket.detach()
        os.waitpid(child_pid, 0)
        error_text = os.read(error_read_fd, 1000).decode(errors="replace").strip()
        reasons.append(f"{method}: {error_text}")
        os.close(error_read_fd)
    raise protocol.RefusalError(
        f"{os.uname().nodename} cannot confine commands ({'; '.join(reasons)}).",
        "Its admin can allow user namespaces or bubblewrap. Or the user accepts a weaker level "
        "in the site manifest, `confinement: files` or `confinement: none`.",
    )


def _run_init_process(
    method: str,
    request: Message,
    planned_view: View,
    work_directory: str,
    control_fd: int,
    error_write_fd: int,
) -> None:
    status, level = protocol.SECDEV_FAILURE_STATUS, LEVELS_BY_METHOD[method]
    try:
        stderr = os.dup(2)
        os.set_inheritable(stderr, True)
        os.dup2(error_write_fd, 2)
        temporary_directory = "/tmp" if level == "full" else work_directory + "/tmp"
        request = {
            **request,
            "stderr": stderr,
            "argv": shell.build_argv(request["command"], request["setup"]),
            "environment": _build_environment(request, method, temporary_directory),
            "command": "",
        }
        if level == "full":
            planned_view = mounts.resolve_automounts(planned_view)
            planned_view = view.add_generated_files(planned_view, request, work_directory)
        if method == "bubblewrap":
            bubblewrap.enter_confinement(planned_view, request, control_fd)
        if method == "user namespaces":
            namespaces.enter_confinement(planned_view, request)
        ruleset_fd = None
        if method == "Landlock":
            ruleset_fd = landlock.create_ruleset(planned_view, temporary_directory)
        status = inside.run_command(request, control_fd, level, ruleset_fd)
    except Exception as error:
        os.write(2, protocol.encode_text(str(error)))
    finally:
        os._exit(status)


def _build_environment(request: Message, method: str, temporary_directory: str) -> "dict[str, str]":
    """Inherit few variables, since the account's login files may export secrets."""
    inherited = (*_INHERITED_VARIABLES, *request["inherit"])
    prefixes = tuple(name for name in inherited if name.endswith("_"))
    names = [name for name in os.environ if name in inherited or name.startswith(prefixes)]
    return {
        **{name: os.environ[name] for name in names if name not in _NEVER_INHERITED},
        "PATH": "/usr/local/bin:/usr/bin:/bin",
        "SHELL": shell.find_shell(),
        "HOME": request["directory"],
        "TMPDIR": temporary_directory,
        "SECDEV_CONFINEMENT": f"{LEVELS_BY_METHOD[method]} ({method})",
        **({"SCRATCH": request["scratch"]} if request["scratch"] else {}),
        **request["environment"],
    }


def _start_forwards(descriptors: bytes, forward_specs: "list[Message]") -> None:
    from . import forwards

    for (listener,), forward in zip(struct.iter_unpack("i", descriptors), forward_specs):
        forwards.start_forwarding(listener, forward["to"])


def _supervise_command(child_pid: int, control_fd: int, request: Message) -> int:
    """Runs outside the confinement, so the command cannot remove its time limit."""
    signal_fd, wakeup_fd = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(wakeup_fd)
    for signal_number in FORWARDED_SIGNALS:
        signal.signal(signal_number, lambda *_: None)
    poller = select.poll()
    poller.register(control_fd, select.POLLIN)
    poller.register(signal_fd, select.POLLIN)
    if request["framed"]:
        poller.register(1, 0)  # sshd sends no signal on a disconnect, but stdout gets POLLERR
        protocol.write_begin_marker()
    os.write(control_fd, b"\0")
    os.close(0)
    time_limit, status = request["time_limit"], None
    deadline = time.monotonic() + (time_limit or float("inf"))
    while True:
        poll_timeout = max(0, min(deadline - time.monotonic(), _HOLDER_POLL_INTERVAL_SECONDS))
        ready = dict(poller.poll(1000 * poll_timeout))
        is_overdue = time.monotonic() >= deadline
        if control_fd in ready or (status and is_overdue):
            break
        if signal_fd in ready:
            _send_signals(control_fd, os.read(signal_fd, 64))
        if 1 in ready:
            poller.unregister(1)
        if not status and (is_overdue or 1 in ready or _has_lost_label(request)):
            status = _TIMEOUT_STATUS if is_overdue else 128 + signal.SIGHUP
            _send_signals(control_fd, bytes([signal.SIGTERM if is_overdue else signal.SIGHUP]))
            deadline = time.monotonic() + _GRACE_SECONDS
    os.close(control_fd)
    command_status = inside.get_exit_code(os.waitpid(child_pid, 0)[1])
    if status == _TIMEOUT_STATUS:
        os.write(2, protocol.encode_text(f"secdev: {request['when_late']}\n"))
    return status or command_status


def _send_signals(control_fd: int, signal_numbers: bytes) -> None:
    try:
        os.write(control_fd, signal_numbers)
    except BrokenPipeError:
        return  # the command has just ended


def _has_lost_label(request: Message) -> bool:
    """Whether another project has adopted the label meanwhile."""
    try:
        token = claim.read_holder(request["control"]).get("token") if request["token"] else None
    except OSError:
        return False  # the shared file system is unavailable
    return token not in (None, request["token"])

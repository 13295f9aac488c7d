"""The init process of a confinement: it starts the command, and kills what that leaves running.

A control socket connects it to the supervisor. It sends READY_BYTE with its listeners, and waits
for one byte before it starts the command. Each later byte is a signal to forward, and EOF means
that it must exit.
"""

import _socket  # importing `socket` takes longer than building the confinement
import os
import select
import signal
import struct

from . import kernel, landlock, mounts, protocol, shell
from .protocol import Message

READY_BYTE = b"\0"
_LEADER_ONLY_SIGNALS = (signal.SIGUSR1, signal.SIGUSR2)  # these would kill the leader's children


def main(request: Message) -> None:
    """The entry point under bubblewrap."""
    watcher = mounts.MountWatcher(request["writable_paths"])
    os._exit(run_command(request, request["control_fd"], "full", mount_watcher=watcher))


def run_command(
    request: Message,
    control_fd: int,
    level: str,
    ruleset_fd: "int | None" = None,
    mount_watcher: "mounts.MountWatcher | None" = None,
) -> int:
    os.set_inheritable(control_fd, False)
    os.chdir(request["folder"] or request["directory"])
    kernel.become_untraceable_reaper()
    if level != "none":
        kernel.set_no_new_privileges()
        kernel.block_keyring_calls()
    if level == "full" and os.path.exists(os.path.join(request["control"], "holder.json")):
        raise OSError("the control directory is still visible")
    has_own_network = level == "full" and not request["network"]
    _send_ready(control_fd, request["forwards"] if has_own_network else [])
    if not os.read(control_fd, 1):
        return protocol.SECDEV_FAILURE_STATUS
    os.dup2(request["stderr"], 2)
    os.close(request["stderr"])
    sigchld_fd, wakeup_fd = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(wakeup_fd)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    leader_pid = os.fork()
    if not leader_pid:
        _exec_command(request, ruleset_fd)
    os.closerange(0, 2 if mount_watcher else 3)
    try:
        return _wait_for_command(leader_pid, control_fd, sigchld_fd, mount_watcher)
    finally:
        if level != "full":  # at `full`, the PID namespace ends with this process
            _kill_descendants()


def _send_ready(control_fd: int, forwards: "list[Message]") -> None:
    listeners = [_socket.socket() for _ in forwards]
    for listener, forward in zip(listeners, forwards):
        listener.bind(("127.0.0.1", forward["port"]))
        listener.listen(64)
    packed_fds = b"".join(struct.pack("i", listener.fileno()) for listener in listeners)
    ancillary_data = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed_fds)] if packed_fds else []
    channel = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, os.dup(control_fd))
    channel.sendmsg([READY_BYTE], ancillary_data)
    for open_socket in (channel, *listeners):
        open_socket.close()


def _exec_command(request: Message, ruleset_fd: "int | None") -> None:
    try:
        # A signal to one's own process group would cross the namespace.
        os.setpgid(0, 0)
        if request["framed"] and os.isatty(0):
            os.tcsetpgrp(0, os.getpid())
        if ruleset_fd is not None:
            landlock.apply_ruleset(ruleset_fd)
        shell.reset_signals()
        argv = [protocol.encode_text(word) for word in request["argv"]]
        environment = {
            protocol.encode_text(name): protocol.encode_text(value)
            for name, value in request["environment"].items()
        }
        os.execve(argv[0], argv, environment)
    except (OSError, ValueError) as error:
        os.write(2, protocol.encode_text(f"secdev: the command could not start: {error}\n"))
    finally:
        os._exit(protocol.SECDEV_FAILURE_STATUS)


def _wait_for_command(
    leader_pid: int, control_fd: int, sigchld_fd: int, mount_watcher: "mounts.MountWatcher | None"
) -> int:
    watchers = triggered = [mount_watcher] if mount_watcher else []
    while True:
        mount_point = triggered[0].find_writable_mount() if triggered else None
        if mount_point:
            message = (
                f"the host mounted {mount_point} below a read-only path. Run the command again."
            )
            os.write(2, protocol.encode_text(f"secdev: {message}\n"))
            return protocol.SECDEV_FAILURE_STATUS
        ready, _, triggered = select.select([control_fd, sigchld_fd], [], watchers)
        if control_fd in ready:
            signal_numbers = os.read(control_fd, 64)
            if not signal_numbers:
                return 128 + signal.SIGKILL
            for signal_number in signal_numbers:
                is_leader_only = signal_number in _LEADER_ONLY_SIGNALS
                _send_signal(leader_pid if is_leader_only else -leader_pid, signal_number)
        if sigchld_fd in ready:
            os.read(sigchld_fd, 4096)
            for pid, status in iter(lambda: os.waitpid(-1, os.WNOHANG), (0, 0)):
                if pid == leader_pid:
                    return get_exit_code(status)


def get_exit_code(status: int) -> int:
    return os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)


def _send_signal(pid: int, signal_number: int) -> bool:
    try:
        os.kill(pid, signal_number)
    except OSError:
        return False
    return True


def _kill_descendants() -> None:
    """This process is a subreaper, so killing its children until none is left ends the tree."""
    while [pid for pid in _list_children() if _send_signal(pid, signal.SIGKILL)]:
        os.wait()


def _list_children() -> "list[int]":
    pids = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    pids.append(int(name))
        except (OSError, IndexError):
            continue
    return pids

"""Traces the file operations of a command and all of its descendants.

The kernel allows one seccomp listener in a chain of filters. So a `research-run` inside another
installs none, and asks the outer one for the trace of its own descendants.
"""

import errno
import os
import socket
import struct
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from secdev.guest.snapshots import request_snapshot
from secdev_newton.provenance.guest import seccomp
from secdev_newton.provenance.guest.access_log import AccessLog
from secdev_newton.provenance.guest.enclosing_run import (
    DeclareRemoteWork,
    EnclosingRun,
    FinishTrace,
    NestedRequest,
    StartTrace,
    get_peer_pid,
    get_socket_address,
    iterate_lineage,
)
from secdev_newton.provenance.guest.syscalls import (
    Action,
    FileOperation,
    decode_operation,
    set_restart_flag,
)
from secdev_newton.provenance.guest.trace import Trace

_MAX_RECEIVER_THREADS = 64
_SNAPSHOT_DELAY_SECONDS = 0.5
_INSTALL_TIMEOUT_SECONDS = 5


class TracingUnavailableError(Exception):
    """The command ran without being traced."""


class _InitialSnapshot:
    """Has the store keep the inputs before the run, or anyone else during it, changes them.
    For a short run that changes none, the snapshot at its end suffices."""

    def __init__(self) -> None:
        self._lock, self._is_taken = threading.Lock(), False
        self.timer = threading.Timer(_SNAPSHOT_DELAY_SECONDS, self.take_once)
        self.timer.daemon = True

    def take_once(self) -> None:
        with self._lock:
            if not self._is_taken:
                request_snapshot("run")
                self._is_taken = True


class LocalTracer:
    def __init__(self, root: Path) -> None:
        self._snapshot = _InitialSnapshot()
        self._log = AccessLog(root, self._snapshot.take_once)
        # By the pid of each nested recorder; None before and after its command.
        self._nested_logs: dict[int, AccessLog | None] = {}
        self._parent_socket, self._child_socket = socket.socketpair()
        self._install_error: str | None = "the command's process did not start"
        self._has_install_result = threading.Event()
        self._counter_lock = threading.Lock()
        self._thread_count = self._idle_count = 1

    def start_tracing(self, open_files: Sequence[tuple[str, int]]) -> None:
        """`open_files` has the path and flags of each file that the command inherits."""
        for path, flags in open_files:
            self._log.add_operation(FileOperation(Action.OPEN, [path], os.getpid(), flags))
        server = socket.socket(socket.AF_UNIX)
        with suppress(OSError):  # a nested run then reports that it is not traced
            server.bind(get_socket_address(os.getpid()))
            server.listen()
            threading.Thread(target=self._accept_nested_runs, args=(server,), daemon=True).start()
        threading.Thread(target=self._await_listener, daemon=True).start()
        self._snapshot.timer.start()

    def attach_child(self) -> None:
        """Call between fork and exec."""
        try:
            descriptor = seccomp.install_filter()
        except OSError as error:
            self._child_socket.send(str(error.strerror).encode())
        else:
            # socket.send_fds would import `array`, which nobody is listening for yet.
            rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", descriptor))
            self._child_socket.sendmsg([b"\0"], [rights])

    def finish_trace(self) -> Trace:
        self._snapshot.timer.cancel()
        self._has_install_result.wait(_INSTALL_TIMEOUT_SECONDS)
        if self._install_error:
            raise TracingUnavailableError(self._install_error)
        return self._log.build_trace()

    def _await_listener(self) -> None:
        message, descriptors, _, _ = socket.recv_fds(self._parent_socket, 1000, 1)
        self._install_error = None if descriptors else message.decode()
        self._has_install_result.set()
        if descriptors:
            os.set_inheritable(descriptors[0], False)
            self._receive_notifications(seccomp.Listener(descriptors[0]))

    def _receive_notifications(self, listener: seccomp.Listener) -> None:
        """One thread always stays idle: until a call is received, a signal can interrupt it."""
        while notification := listener.receive_notification():
            with self._counter_lock, suppress(RuntimeError):  # the process limit is reached
                self._idle_count -= 1
                if not self._idle_count and self._thread_count < _MAX_RECEIVER_THREADS:
                    threading.Thread(
                        target=self._receive_notifications, args=(listener,), daemon=True
                    ).start()
                    self._thread_count, self._idle_count = self._thread_count + 1, 1
            self._record_notification(notification)
            with self._counter_lock:
                self._idle_count += 1
            listener.resume_syscall(notification)

    def _select_logs(self, thread_id: int) -> list[AccessLog]:
        """What a nested recorder does for its own record belongs to no command."""
        logs = [self._log]
        for depth, pid in enumerate(iterate_lineage(thread_id) if self._nested_logs else ()):
            if (log := self._nested_logs.get(pid, self._log)) is not self._log:
                if not (log and depth):
                    return []
                logs.append(log)
        return logs

    def _record_notification(self, notification: seccomp.Notification) -> None:
        logs, gap = self._select_logs(notification.thread_id), ""
        try:
            if notification.syscall == "rt_sigaction":
                set_restart_flag(notification)
            elif notification.syscall:
                operation = decode_operation(notification)
                for log in logs:
                    log.add_operation(operation)
            else:
                gap = "a program of another architecture could not be traced"
        except PermissionError:
            gap = "the memory of a process could not be read"
        except Exception as error:  # the command must go on, whatever happens here
            # With these, the caller has exited or its call is about to fail.
            if getattr(error, "errno", None) not in (errno.ENOENT, errno.ESRCH, errno.EIO):
                gap = f"tracing {notification.syscall} failed with {error!r:.200}"
        for log in logs if gap else ():
            log.gaps[gap] = None

    def _accept_nested_runs(self, server: socket.socket) -> None:
        with suppress(OSError, RuntimeError), server:
            while True:
                connection, _ = server.accept()
                threading.Thread(
                    target=self._serve_nested_run, args=(connection,), daemon=True
                ).start()

    def _serve_nested_run(self, connection: socket.socket) -> None:
        pid = get_peer_pid(connection)
        with suppress(OSError, msgspec.DecodeError), connection, connection.makefile("rb") as lines:
            if os.getpid() not in iterate_lineage(pid):
                return
            try:
                self._nested_logs[pid] = None
                connection.sendall(b"\n")
                for line in lines:
                    request = msgspec.json.decode(line, type=NestedRequest)
                    response = self._handle_nested_request(pid, request)
                    connection.sendall(msgspec.json.encode(response) + b"\n")
            finally:
                del self._nested_logs[pid]

    def _handle_nested_request(self, pid: int, request: NestedRequest) -> Trace | None:
        match request:
            case StartTrace(root, open_files):
                new_log = AccessLog(Path(os.fsdecode(root)), self._snapshot.take_once)
                for path, flags in open_files:
                    new_log.add_operation(
                        FileOperation(Action.OPEN, [os.fsdecode(path)], pid, flags)
                    )
                self._nested_logs[pid] = new_log
            case FinishTrace() if log := self._nested_logs[pid]:
                self._nested_logs[pid] = None
                return log.build_trace()
            case DeclareRemoteWork():
                enclosing_logs = filter(None, map(self._nested_logs.get, iterate_lineage(pid)))
                for enclosing_log in (self._log, *enclosing_logs):
                    enclosing_log.add_remote_work(request)
        return None


class NestedTracer:
    def __init__(self, root: Path, enclosing_run: EnclosingRun) -> None:
        self._root, self._enclosing_run = root, enclosing_run

    def start_tracing(self, open_files: Sequence[tuple[str, int]]) -> None:
        encoded_files = [(os.fsencode(path), flags) for path, flags in open_files]
        self._enclosing_run.send_request(StartTrace(os.fsencode(self._root), encoded_files))

    def attach_child(self) -> None:
        """The child has inherited the outer run's filter."""

    def finish_trace(self) -> Trace:
        try:
            return msgspec.json.decode(self._enclosing_run.send_request(FinishTrace()), type=Trace)
        except msgspec.DecodeError:
            raise TracingUnavailableError("the enclosing research-run has ended") from None


def create_tracer(root: Path) -> LocalTracer | NestedTracer:
    """Call in the recorder, before it opens any project file."""
    enclosing_run = EnclosingRun.connect()
    return NestedTracer(root, enclosing_run) if enclosing_run else LocalTracer(root)

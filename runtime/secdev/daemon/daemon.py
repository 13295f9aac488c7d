"""The daemon's lifecycle: start or reattach to one sandbox, run its services, and remove it."""

import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from secdev.common import rpc, upgrade
from secdev.common.directory_watcher import ENTRY_EVENTS, DirectoryWatcher
from secdev.common.errors import SecdevError
from secdev.common.logger import log
from secdev.daemon import server
from secdev.daemon.service_set import ServiceSet
from secdev.plugins import Request, ServiceContext
from secdev.protocol import layout
from secdev.protocol.daemon_requests import (
    ActivityRequest,
    EnterRequest,
    ExitRequest,
    ReadyRequest,
    StopRequest,
)
from secdev.sandbox import run_record
from secdev.sandbox.lifecycle import Container, clean_up_sandbox
from secdev.sandbox.project import Project
lazy from secdev.launcher import relocation

HEALTH_CHECK_INTERVAL_SECONDS = 15
_UNKNOWN_REASON = ""  # `_shut_down` gets the reason from the engine


def _get_inode(directory: Path) -> int | None:
    try:
        return directory.stat().st_ino
    except FileNotFoundError, NotADirectoryError:
        return None


class Daemon:
    def __init__(
        self, project: Project, record: run_record.RunRecord, container: Container
    ) -> None:
        self._project = project
        self._record = record
        self._container = container
        self._stopping = threading.Event()
        self._context = ServiceContext(
            project,
            record.engine,
            record.image,
            record.reference,
            self._stopping,
            self._request_abnormal_stop,
        )
        self._services = ServiceSet(record.services, self._context)
        self._init_error: str | None = None
        self._stop_decision: tuple[str, bool] | None = None
        self._stop_lock = threading.RLock()
        self._last_busy_time = time.monotonic()
        # A descriptor follows a rename, and so gives the project's new path.
        self._root_fd = None if project.is_displaced else os.open(project.root, os.O_PATH)

    def run_until_stopped(self, listener: socket.socket, *, fresh: bool) -> None:
        listener.setblocking(True)  # the mode is shared with earlier daemons
        failure = None
        try:
            self._start_serving(listener, fresh)
        except Exception as error:
            if not fresh:
                raise  # the sandbox runs on, and the supervisor retries
            log.exception("the start failed")
            failure = (
                error
                if isinstance(error, SecdevError)
                else SecdevError(f"The daemon failed: {error}")
            )
            self._request_stop(failure.message, expected=True)  # the starting caller reports it
        self._stopping.wait()
        try:
            self._shut_down()
        except SecdevError as error:
            log.error("%s", error)
            failure = failure or error
        self._reject_pending_client(listener, failure)

    def _start_serving(self, listener: socket.socket, fresh: bool) -> None:
        if fresh:
            self._services.load_all()
            self._container.configure_init()
        if not rpc.is_listening(self._project.init_socket):
            self._request_abnormal_stop(_UNKNOWN_REASON)
        elif fresh:
            self._services.start_pending(raise_errors=True)
        else:
            self._check_health()
        if self._stopping.is_set():
            return
        self._services.host_handlers |= {
            ReadyRequest.operation: lambda _: {
                "running": not self._stopping.is_set(),
                "supervised": True,
            },
            EnterRequest.operation: self._handle_enter,
            ActivityRequest.operation: self._handle_activity,
            ExitRequest.operation: self._handle_exit,
            StopRequest.operation: self._handle_stop,
        }
        guest_listener = rpc.listen(self._project.daemon_directory / layout.DAEMON_SOCKET)
        workers: list[Callable[[], None]] = [
            lambda: server.serve_requests(
                guest_listener, self._services.guest_handlers, lambda: self._services.is_complete
            ),
            lambda: server.serve_requests(listener, self._services.host_handlers),
            self._wait_for_init_exit,
            self._run_health_checks,
        ]
        for worker in workers:
            self._context.start_worker(worker)
        log.info("serving %s", self._record.reference)

    def _wait_for_init_exit(self) -> None:
        """Only a closed listener proves that init is gone; a slow init never counts as that."""
        while rpc.is_listening(self._project.init_socket):
            with suppress(OSError, SecdevError), rpc.connect(self._project.init_socket) as init:
                init.receive()
            time.sleep(0.02)
        self._request_abnormal_stop(_UNKNOWN_REASON)

    def _check_health(self) -> None:
        """Verify the mounts, and start the services that are not running."""
        try:
            self._verify_mounts()
            self._init_error = None
        except OSError as error:
            self._init_error = f"The sandbox's init does not respond ({error})."
            return  # each service that needs init would wait for it in turn
        except (SecdevError, KeyError) as error:
            self._init_error = f"The sandbox's init rejects the mount check: {error!r}."
        self._services.start_pending()

    def _describe_problems(self) -> list[str]:
        return [*filter(None, [self._init_error]), *self._services.describe_errors()]

    def _run_health_checks(self) -> None:
        names: dict[Path, set[str]] = {}
        for target in map(Path, self._record.init_config["vital"]):
            names.setdefault(target.parent, set()).add(target.name)
        watcher = DirectoryWatcher(names, ENTRY_EVENTS)
        while not self._stopping.is_set():
            upgrade.record_loaded_modules()
            self._check_health()
            self._stop_if_idle()
            watcher.wait_for_change(
                min(HEALTH_CHECK_INTERVAL_SECONDS, self._record.idle_seconds / 2)
            )

    def _verify_mounts(self) -> None:
        # A mount follows a moved directory, but the daemon's paths and its claims do not.
        if self._root_fd is None or os.fstat(self._root_fd).st_ino != _get_inode(
            self._project.root
        ):
            self._request_abnormal_stop("The project's directory was moved or deleted.")
        elif violations := self._container.call_init("gaps")["gaps"]:
            self._request_abnormal_stop(
                f"A protected path was replaced on the host: {'; '.join(violations)}."
            )

    def _get_busy_reason(self) -> str | None:
        try:
            names = self._container.call_init("activity")["processes"]
        except OSError, SecdevError, KeyError:
            return "its init does not report its processes"
        reasons = [f"running {', '.join(names)}"] if names else []
        reasons += filter(None, (service.get_busy_reason() for service in self._services.running))
        return "; ".join(reasons) or None

    def _handle_activity(self, _: Request) -> rpc.Message:
        # Finish the pending git sync first, so that its subprocess is not counted as activity.
        self._services.notify_all(lambda service: service.on_enter())
        return {"busy": self._get_busy_reason(), "problems": self._describe_problems()}

    def _stop_if_idle(self) -> None:
        # A service that is not running cannot report its unfinished work.
        busy = self._get_busy_reason() or not self._services.is_complete
        with self._stop_lock:
            if busy:
                self._last_busy_time = time.monotonic()
            elif time.monotonic() - self._last_busy_time > self._record.idle_seconds:
                self._request_stop("It was idle.", expected=True)

    def _handle_enter(self, _: Request) -> rpc.Message:
        with self._stop_lock:
            self._last_busy_time = time.monotonic()
        self._services.notify_all(lambda service: service.on_enter())
        return {"running": not self._stopping.is_set(), "problems": self._describe_problems()}

    def _handle_exit(self, _: Request) -> rpc.Message:
        lines = []
        for service in self._services.running:
            try:
                lines += service.on_exit()
            except (SecdevError, OSError) as error:
                lines.append(str(error))
        return {"lines": lines}

    def _handle_stop(self, request: Request) -> rpc.Message:
        self._request_stop(request.decode_as(StopRequest).reason, expected=True)
        return {}

    def _request_abnormal_stop(self, reason: str) -> None:
        self._request_stop(reason, expected=False)

    def _request_stop(self, reason: str, *, expected: bool) -> None:
        with self._stop_lock:
            self._stop_decision = self._stop_decision or (reason, expected)
            self._stopping.set()

    def _shut_down(self) -> None:
        assert self._stop_decision
        reason, expected = self._stop_decision
        reason = reason or self._container.describe_exit()
        log.info("stopping: %s", reason)
        if expected:
            self._services.notify_all(lambda service: service.before_stop())
        self._container.shut_down(gently=expected)
        self._services.notify_all(lambda service: service.on_stop())
        with suppress(OSError):  # the disk may be full
            run_record.record_exit(self._project, self._record.image, reason, expected=expected)
        clean_up_sandbox(self._project, self._record)
        if self._root_fd is not None and self._project.deferred_cleanup_file.exists():
            relocation.follow_open_directory(self._project, self._root_fd)

    def _reject_pending_client(self, listener: socket.socket, failure: SecdevError | None) -> None:
        """Respond to the client that spawned the daemon, if serving never began."""
        listener.setblocking(False)
        with suppress(OSError), rpc.Channel(listener.accept()[0]) as client:
            client.receive(1)
            if failure:
                client.send_error(failure)
            else:
                client.send({"running": False})

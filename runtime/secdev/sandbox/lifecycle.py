"""The container, from its start to its removal."""

import os
import select
import threading
from contextlib import suppress

from secdev.common import rpc, safe_path
from secdev.common.errors import SecdevError
from secdev.common.logger import log
from secdev.common.storage import load_record, save_record
from secdev.engine.base import ContainerEngine
from secdev.engine.errors import ContainerExistsError
from secdev.engine.selection import find_engine
from secdev.protocol import layout
from secdev.sandbox import entry_points, run_record
from secdev.sandbox.project import Project

_INIT_TIMEOUT_SECONDS = 60
_REQUEST_TIMEOUT_SECONDS = 10
_POLL_INTERVAL_SECONDS = 0.25


class Container:
    def __init__(self, project: Project, record: run_record.RunRecord) -> None:
        self._project = project
        self._record = record
        self._engine = record.engine
        self._start_thread: threading.Thread | None = None

    def start_in_background(self) -> None:
        """Start the container in the background. `configure_init` waits for it."""
        self._handover_listener = rpc.listen(
            self._project.daemon_directory / layout.HANDOVER_SOCKET
        )
        self._start_error: str | None = None
        self._start_thread = threading.Thread(target=self._start_container, daemon=True)
        self._start_thread.start()

    def _start_container(self) -> None:
        if not (spec := self._record.container_spec):
            self._start_error = "secdev was upgraded during the start."
            return
        try:
            try:
                self._engine.start_container(spec, timeout=None)
            except ContainerExistsError:  # left by a sandbox whose state directory was deleted
                self._engine.remove_container(spec.name)
                self._engine.start_container(spec, timeout=None)
        except SecdevError as error:
            self._start_error = error.message

    def configure_init(self) -> None:
        """Send init its listener and configuration, and wait until it verifies the confinement."""
        assert self._start_thread
        elapsed_seconds = 0.0
        while not select.select([self._handover_listener], [], [], _POLL_INTERVAL_SECONDS)[0]:
            elapsed_seconds += 0 if self._start_thread.is_alive() else _POLL_INTERVAL_SECONDS
            if self._start_error:
                message = f"{self._engine.name} could not start the sandbox: {self._start_error}"
                raise SecdevError(message, "Run `secdev doctor`.")
            if elapsed_seconds > _INIT_TIMEOUT_SECONDS or (
                elapsed_seconds > 1 and not self._is_running()
            ):
                raise SecdevError(f"The sandbox did not start. {self.describe_exit()}")
        with self._handover_listener, rpc.Channel(self._handover_listener.accept()[0]) as init:
            (self._project.daemon_directory / layout.HANDOVER_SOCKET).unlink()
            with rpc.listen(self._project.init_socket) as init_listener:
                init.send(self._record.init_config, [init_listener.fileno()])
            try:
                init.receive_response(_INIT_TIMEOUT_SECONDS)
            except OSError:
                raise SecdevError(f"The sandbox did not start. {self.describe_exit()}") from None

    def call_init(self, operation: str) -> rpc.Message:
        with rpc.connect(self._project.init_socket) as init:
            init.send({"op": operation})
            return init.receive_response(_REQUEST_TIMEOUT_SECONDS)

    def _is_running(self) -> bool:
        state = self._engine.get_container_state(self._project.container_name)
        return state is not None and state.is_running

    def describe_exit(self) -> str:
        engine, name = self._engine, self._project.container_name
        if not engine.is_responding():
            return f"The engine ({engine.name}) stopped answering."
        engine.wait_for_container(name, timeout=3)
        if not (state := engine.get_container_state(name)):
            return f"Its container was removed through {engine.name}."
        if state.ran_out_of_memory:
            return "It ran out of memory; --memory sets more."
        if state.exit_status == 1 and (log_text := engine.read_container_log(name)):
            return f"Its init failed: {log_text.splitlines()[-1]}"
        return (
            f"It was stopped from outside, by {engine.name} or a reboot "
            f"(status {state.exit_status})."
        )

    def shut_down(self, *, gently: bool) -> None:
        if self._start_thread:
            self._start_thread.join(_INIT_TIMEOUT_SECONDS)
        remove_container(self._project, self._engine, gently=gently)


def remove_container(project: Project, engine: ContainerEngine | None, *, gently: bool) -> None:
    """Stop the sandbox even if the engine is unavailable or unknown, then remove the container."""
    with suppress(OSError, SecdevError), rpc.connect(project.init_socket) as init:
        init.send({"op": "shut down", "gently": gently})
        init.receive(5)  # returns when init has exited
    try:
        (engine or find_engine()).remove_container(project.container_name)
    except SecdevError as error:
        if rpc.is_listening(project.init_socket):
            raise
        log.warning("the next start will remove the stopped container: %s", error)
    if rpc.is_listening(project.init_socket):
        raise SecdevError(
            f"The container {project.container_name} is still running, in another engine.",
            "Set SECDEV_ENGINE and DOCKER_HOST as they were at its start, and run `secdev stop`.",
        )


def clean_up_sandbox(project: Project, record: run_record.RunRecord | None) -> None:
    """Undo the start. The run directory is removed last, since its presence triggers a retry."""
    if record and project.is_displaced:  # `project.root` may be another project's by now
        tasks = {"extensions": record.extensions, "mount_points": record.created_mount_points}
        with suppress(OSError):  # the disk may be full
            save_record(project.deferred_cleanup_file, tasks)
    elif record:
        _clean_up_project(project, record.extensions, record.created_mount_points)
    safe_path.remove_tree(project.run_directory)


def run_deferred_cleanup(project: Project) -> None:
    if tasks := load_record(project.deferred_cleanup_file):
        _clean_up_project(project, tasks["extensions"], tasks["mount_points"])
        project.deferred_cleanup_file.unlink()


def _clean_up_project(project: Project, extensions: list[str], mount_points: list[str]) -> None:
    for name in reversed(extensions):
        try:
            entry_points.load_entry_point(name)(project).clean_up()
        except Exception as error:  # also an import, if secdev was upgraded during the run
            log.warning("the extension %s could not finish: %r", name, error)
    for directory in reversed(mount_points):
        with suppress(OSError):
            os.rmdir(directory)

"""Isolated containers, as the host sees them."""

import os
import select
import subprocess
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from secdev.common import rpc, safe_path
from secdev.common.errors import SecdevError
from secdev.common.storage import write_atomically
from secdev.engine.base import ContainerEngine
from secdev.engine.errors import EngineError
from secdev.engine.seccomp import render_seccomp_profile
from secdev.engine.spec import Mount
from secdev.sandbox import container_spec, host_probe
from secdev.sandbox.daemon_client import START_TIMEOUT_SECONDS
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev.sandbox.spec import SandboxSpec, build_sandbox_spec
from secdev_newton.isolation import CONTROL_SOCKET

ISOLATION_LABEL = "secdev.evaluation"
_EXIT_TIMEOUT_SECONDS = 10


class IsolationPool:
    """The containers of one owner, and a directory for their files."""

    def __init__(
        self, project: Project, engine: ContainerEngine, owner: str, directory: Path
    ) -> None:
        self.project, self.engine, self.directory = project, engine, directory
        self.label_value = f"{project.container_name}-{owner}"

    def collect_garbage(self) -> None:
        """Remove containers that were created but never ran. The others exit with their owner."""
        if not self.directory.exists():
            return
        for name in self.engine.list_containers(ISOLATION_LABEL, self.label_value):
            self.remove_container(name)
        safe_path.remove_tree(self.directory)

    def remove_container(self, name: str) -> None:
        with suppress(EngineError):  # the engine may be removing it already
            self.engine.remove_container(name)

    def build_sandbox(self, image: str, reference: str, options: Options) -> SandboxSpec:
        """The limits of `options`, and no mount: not the project, the home or the user's."""
        host = replace(host_probe.probe_host(self.project, self.engine), program_directories=())
        sandbox = build_sandbox_spec(self.project, image, reference, options, host, [])
        return replace(sandbox, mounts=())

    def ensure_seccomp_profile(self) -> Path:
        path = self.directory / container_spec.SECCOMP_FILE_NAME
        if not path.exists():
            write_atomically(path, render_seccomp_profile())
        return path


class IsolatedContainer:
    """One container. It starts in the background, and runs while its control socket is open."""

    def __init__(
        self, pool: IsolationPool, role: str, sandbox: SandboxSpec, **spec_fields: Any
    ) -> None:
        """`spec_fields` are those of ContainerSpec. Their entry point must call `run_init`."""
        self._pool, self._role = pool, role
        self._name = f"{sandbox.name}-{role}-{os.urandom(4).hex()}"
        self._directory = pool.directory / self._name
        socket_directory = self._directory / "control"
        socket_directory.mkdir(parents=True)
        control_mount = Mount(socket_directory, CONTROL_SOCKET.parent)
        sandbox = replace(sandbox, mounts=(*sandbox.mounts, control_mount))
        self._init_config = {"role": role, **container_spec.build_init_config(sandbox, pool.engine)}
        self._listener = rpc.listen(socket_directory / CONTROL_SOCKET.name)
        self._channel: rpc.Channel | None = None
        spec = replace(
            container_spec.build_confined_container(sandbox, pool.ensure_seccomp_profile()),
            name=self._name,
            labels={ISOLATION_LABEL: pool.label_value},
            remove_on_exit=True,
            **spec_fields,
        )
        with open(self._directory / "engine.log", "wb") as log_file:
            self._process = pool.engine.spawn_container(spec, log_file)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def send_config(self) -> None:
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while not select.select([self._listener], [], [], 0.1)[0]:
            if not self.is_alive or time.monotonic() > deadline:
                raise self._build_start_error()
        with self._listener:
            self._channel = rpc.Channel(self._listener.accept()[0])
        with suppress(OSError):  # `wait_until_confined` reports the failure
            self._channel.send(self._init_config)

    def wait_until_confined(self) -> None:
        try:
            self.channel.receive_response(START_TIMEOUT_SECONDS)
        except OSError:
            raise self._build_start_error() from None

    @property
    def channel(self) -> rpc.Channel:
        assert self._channel
        return self._channel

    def _build_start_error(self) -> SecdevError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        log_text = (self._directory / "engine.log").read_text(errors="replace").strip()[-500:]
        return SecdevError(
            f"{self._pool.engine.name} could not start the {self._role} container: {log_text}",
            "Nothing was run or charged. The user can diagnose it with `secdev doctor`.",
        )

    def disconnect(self) -> None:
        self._listener.close()
        if self._channel:
            self._channel.close()

    def wait_for_exit(self) -> None:
        try:
            self._process.wait(_EXIT_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            self._pool.remove_container(self._name)
            self._process.kill()
            self._process.wait()
        safe_path.remove_tree(self._directory)

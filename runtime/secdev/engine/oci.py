"""The part of the command line that Docker and Podman have in common."""

import csv
import io
import json
import os
import subprocess
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, ClassVar

from secdev.common import process
from secdev.common.errors import ProcessError
from secdev.common.text import escape_controls
from secdev.engine.base import ContainerEngine, ContainerState, EngineInfo, ImageStore
from secdev.engine.errors import (
    ContainerExistsError,
    EngineError,
    ImageNotFoundError,
    OperationFailedError,
)
from secdev.engine.spec import ContainerSpec, Mount, ResourceLimits
lazy from secdev.engine.progress import ProgressReporter, stream_process

_VARIABLE_PREFIXES = (
    "DOCKER_",
    "CONTAINERS_",
    "XDG_",
    "STORAGE_",
    "DBUS_SESSION_",
    "REGISTRY_AUTH_",
)
_MISSING_IMAGE_PHRASES = ("manifest unknown", "not found", "name unknown")


class OciEngine(ContainerEngine):
    _info_template: ClassVar[str]  # prints the fields of EngineInfo
    _remove_flags: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def _build_engine_flags(self, spec: ContainerSpec) -> Iterator[str]:
        """The flags of `run` in which the engines differ."""

    def build_environment(self) -> dict[str, str]:
        names = [name for name in os.environ if name.startswith(_VARIABLE_PREFIXES)]
        return process.build_environment({name: os.environ[name] for name in names})

    def run_command(
        self,
        *arguments: str,
        stdin: bytes = b"",
        accept: Sequence[int] | None = (0,),
        timeout: float | None = 120,
    ) -> subprocess.CompletedProcess[bytes]:
        argv = [*self.config.command, *arguments]
        return process.run_process(
            argv, env=self.build_environment(), stdin=stdin, accept=accept, timeout=timeout
        )

    def read_output(self, *arguments: str) -> str:
        return self.run_command(*arguments).stdout.decode(errors="replace").strip()

    def stream_command(
        self,
        arguments: Sequence[str],
        progress: ProgressReporter,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        environment = {**self.build_environment(), **(variables or {})}
        stream_process([*self.config.command, *arguments], environment, progress)

    def is_responding(self) -> bool:
        return self.run_command("ps", "--quiet", accept=None).returncode == 0

    def get_info(self) -> EngineInfo:
        output = self.read_output("info", "--format", self._info_template)
        version, driver, directory = output.split(" ", 2)
        return EngineInfo(version, driver, Path(directory))

    def build_start_command(self, spec: ContainerSpec) -> list[str]:
        return [*self.config.command, "run", "--detach", *self._build_run_arguments(spec)]

    def start_container(self, spec: ContainerSpec, *, timeout: float | None = 120) -> None:
        argv, environment = self.build_start_command(spec), self.build_environment()
        result = process.run_process(argv, env=environment, accept=None, timeout=timeout)
        if result.returncode:
            error_type = ContainerExistsError if b"already in use" in result.stderr else EngineError
            raise error_type(process.get_error_output(result))

    def spawn_container(self, spec: ContainerSpec, log_file: IO[bytes]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [*self.config.command, "run", *self._build_run_arguments(spec)],
            cwd="/",
            env=self.build_environment(),
            stdin=subprocess.DEVNULL,
            stdout=log_file,
            stderr=log_file,
            start_new_session=True,  # the client outlives a killed caller, to remove the container
        )

    def run_container(self, spec: ContainerSpec, progress: ProgressReporter) -> None:
        # An interrupted caller ends the container by removing it.
        arguments = ["run", "--sig-proxy=false", *self._build_run_arguments(spec)]
        self.stream_command(arguments, progress)

    def remove_container(self, name: str, *, timeout: float = 120) -> None:
        arguments = ("rm", "--force", "--volumes", *self._remove_flags, name)
        result = self.run_command(*arguments, accept=None, timeout=timeout)
        if result.returncode and b"no such container" not in result.stderr.lower():
            reason = process.get_error_output(result)
            raise EngineError(f"{self.name} could not remove {name}: {reason}")

    def list_containers(self, label: str, value: str) -> list[str]:
        return self.read_output("ps", "--all", "--quiet", f"--filter=label={label}={value}").split()

    def wait_for_container(self, name: str, timeout: float) -> None:
        with suppress(ProcessError):
            self.run_command("wait", name, accept=None, timeout=timeout)

    def get_container_state(self, name: str) -> ContainerState | None:
        arguments = ("container", "inspect", "--format={{json .State}}", name)
        if (result := self.run_command(*arguments, accept=None)).returncode:
            return None
        state = json.loads(result.stdout)
        return ContainerState(state["Running"], state["ExitCode"], state["OOMKilled"])

    def read_container_log(self, name: str) -> str:
        return process.get_error_output(self.run_command("logs", name, accept=None))

    def _build_run_arguments(self, spec: ContainerSpec) -> list[str]:
        optional_values = {
            "hostname": spec.hostname,
            "workdir": spec.working_directory,
            "stop-signal": spec.stop_signal,
            "entrypoint": spec.entrypoint,
        }
        return [
            f"--name={spec.name}",
            "--pull=never",
            f"--log-driver={'json-file' if spec.keep_logs else 'none'}",
            *(["--rm"] if spec.remove_on_exit else []),
            *(f"--{flag}={value}" for flag, value in optional_values.items() if value),
            *(f"--label={name}={value}" for name, value in spec.labels.items()),
            *_build_security_flags(spec),
            *(self._build_limit_flags(spec.limits) if spec.limits else []),
            *self._build_engine_flags(spec),
            *_build_mount_flags(spec),
            *(f"--env={name}={value}" for name, value in spec.environment.items()),
            spec.image_reference,
            *spec.arguments,
        ]

    def _build_limit_flags(self, limits: ResourceLimits) -> list[str]:
        flags = {
            "cpu": [f"--cpus={limits.cpus:g}"] if limits.cpus else [],
            "memory": [f"--memory={limits.memory_bytes}", f"--memory-swap={limits.memory_bytes}"],
            "pids": [f"--pids-limit={limits.process_count}"],
        }
        return [flag for controller in self.controllers for flag in flags[controller]]


def _build_security_flags(spec: ContainerSpec) -> Iterator[str]:
    yield f"--network={'host' if spec.host_network else 'none'}"
    yield "--security-opt=label=disable"  # SELinux would need the user's files relabelled
    if spec.read_only_root:
        yield "--read-only"
    if spec.capabilities is not None:
        yield from ("--cap-drop=ALL", "--security-opt=no-new-privileges")
        yield from (f"--cap-add={capability}" for capability in spec.capabilities)
    yield from (f"--device={device}" for device in spec.devices)
    if not spec.use_apparmor:
        yield "--security-opt=apparmor=unconfined"
    if spec.seccomp_profile:
        yield f"--security-opt=seccomp={spec.seccomp_profile}"
        yield "--ulimit=core=0"  # the host's crash handler runs outside the container
        yield "--init=false"  # an init from the engine's configuration would take PID 1
    if spec.user:
        yield f"--user={spec.user.uid}:{spec.user.gid}"
        yield from (f"--group-add={group}" for group in spec.user.groups)


def _build_mount_flags(spec: ContainerSpec) -> Iterator[str]:
    yield from (f"--mount=type=volume,target={path}" for path in spec.scratch_directories)
    for tmpfs in spec.tmpfs_mounts:
        size_option = f",size={tmpfs.size_bytes}" if tmpfs.size_bytes else ""
        yield f"--tmpfs={tmpfs.target}:{'exec,' * tmpfs.executable}mode=1777{size_option}"
    yield from (f"--mount={format_bind_mount(mount)}" for mount in spec.mounts)


def format_bind_mount(mount: Mount) -> str:
    """Both engines parse `--mount` as CSV, so a quoted path can contain a comma or colon."""
    fields = ["type=bind", f"source={mount.source}", f"target={mount.target}"]
    buffer = io.StringIO()
    csv.writer(buffer).writerow(fields if mount.writable else [*fields, "readonly"])
    return buffer.getvalue().removesuffix("\r\n")


@contextmanager
def detect_missing_image(reference: str) -> Iterator[None]:
    """Raise ImageNotFoundError if a pull fails with a registry's error for an unknown image."""
    try:
        yield
    except OperationFailedError as error:
        if any(phrase in error.message.lower() for phrase in _MISSING_IMAGE_PHRASES):
            message = f"The registry has no image {reference}."
            raise ImageNotFoundError(message, escape_controls(error.message)) from None
        raise


class OciImageStore(ImageStore):
    def __init__(self, engine: OciEngine) -> None:
        self._engine = engine

    def has_image(self, reference: str) -> bool:
        arguments = ("image", "inspect", "--format={{.Id}}", reference)
        return self._engine.run_command(*arguments, accept=None).returncode == 0

    def list_references(self) -> list[str]:
        output = self._engine.read_output("images", "--format={{.Repository}}:{{.Tag}}")
        return list(dict.fromkeys(output.split()))

    def get_size(self, reference: str) -> int:
        return int(self._engine.read_output("image", "inspect", "--format={{.Size}}", reference))

    def get_labels(self, reference: str) -> dict[str, str]:
        arguments = ("image", "inspect", "--format={{json .Config.Labels}}", reference)
        return json.loads(self._engine.read_output(*arguments)) or {}

    def add_tag(self, reference: str, new_reference: str) -> None:
        self._engine.run_command("tag", reference, new_reference)

    def remove_tag(self, reference: str) -> bool:
        return self._engine.run_command("rmi", reference, accept=None).returncode == 0

    def prune_untagged(self, label: str) -> None:
        arguments = ("image", "prune", "--force", f"--filter=label={label}")
        self._engine.run_command(*arguments, timeout=None)

    def import_root(self, archive: Path, reference: str, progress: ProgressReporter) -> None:
        self._engine.stream_command(["import", str(archive), reference], progress)

"""Podman, through its command line."""

import os
import re
import resource
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

from secdev.common import process
from secdev.engine.base import CGROUP_CONTROLLERS, EngineConfig, ImageStore, PrerequisiteCheck
from secdev.engine.errors import EngineError
from secdev.engine.oci import OciEngine, OciImageStore, detect_missing_image
from secdev.engine.spec import ContainerSpec
lazy from secdev.engine import rootless_podman
lazy from secdev.engine.progress import ProgressReporter

_CDI_DIRECTORIES = (Path("/etc/cdi"), Path("/var/run/cdi"))
_LOOPBACK_REGISTRY = r"(localhost|127(\.\d+){3})[:/]"


class PodmanEngine(OciEngine):
    name = "podman"
    _info_template = "{{.Version.Version}} {{.Store.GraphDriverName}} {{.Store.GraphRoot}}"
    _remove_flags = ("--time=0",)

    @classmethod
    def detect(cls) -> Self:
        """Inspect the host directly, since `podman info` alone takes 180 ms."""
        if not (program := process.find_program("podman")):
            hint = "Install it: ./bootstrap.sh secdev doctor"
            raise EngineError("Podman is not installed.", hint)
        command = [program, "--log-level=error"]
        if not os.path.exists("/sys/fs/cgroup/cgroup.controllers") and process.find_program("runc"):
            command.append("--runtime=runc")  # crun rejects hybrid cgroups
        if os.geteuid() == 0:
            return cls(EngineConfig(cls.name, tuple(command), False, CGROUP_CONTROLLERS))
        storage = rootless_podman.get_default_storage_directory()
        if storage and not any((storage / driver).exists() for driver in ("vfs", "btrfs")):
            command.append("--storage-driver=overlay")  # old versions use vfs, which copies images
        controllers = rootless_podman.read_delegated_controllers()
        return cls(EngineConfig(cls.name, tuple(command), True, controllers))

    @property
    def images(self) -> ImageStore:
        return PodmanImageStore(self)

    def get_default_storage_directory(self) -> Path | None:
        return rootless_podman.get_default_storage_directory() if self.rootless else None

    def check_prerequisites(self, *, quick: bool) -> Iterable[PrerequisiteCheck]:
        if not self.rootless:
            yield from super().check_prerequisites(quick=quick)
            return
        yield rootless_podman.check_subordinate_ids()
        if not quick:
            yield rootless_podman.check_user_namespaces(self)

    def check_gpu_support(self) -> PrerequisiteCheck:
        if any(any(directory.glob("nvidia*")) for directory in _CDI_DIRECTORIES):
            return super().check_gpu_support()
        hint = "sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml"
        return PrerequisiteCheck("GPU", False, "Podman has no CDI specification of the GPUs.", hint)

    def _build_engine_flags(self, spec: ContainerSpec) -> Iterator[str]:
        yield from build_ulimit_flags()
        yield "--http-proxy=false"
        if spec.seccomp_profile:
            yield from ("--read-only-tmpfs=false", "--no-hosts", "--systemd=false")
            # Overrides containers.conf, and mounts.conf, where RHEL lists its subscription keys.
            yield from ("--env-host=false", "--default-mounts-file=/dev/null")
        if spec.user and self.rootless:
            yield "--userns=keep-id"
        if spec.limits:
            # Since version 4.7, `--read-only-tmpfs=false` makes Podman's own /dev/shm read-only.
            size_bytes = spec.limits.shared_memory_bytes
            yield f"--tmpfs=/dev/shm:rw,nosuid,nodev,noexec,mode=1777,size={size_bytes}"
        if gpus := spec.gpus:
            names = range(int(gpus)) if gpus.isdigit() else gpus.removeprefix("device=").split(",")
            yield from (f"--device=nvidia.com/gpu={name}" for name in names)


def build_ulimit_flags() -> list[str]:
    """Podman's defaults exceed what a caller without CAP_SYS_RESOURCE can grant."""
    max_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    process_limit = resource.getrlimit(resource.RLIMIT_NPROC)[1]
    pid_max = int(Path("/proc/sys/kernel/pid_max").read_text())  # Podman lowers its limit to this
    max_processes = min(process_limit, pid_max) if process_limit > 0 else pid_max
    return [
        f"--ulimit=nofile={max_files}:{max_files}",
        f"--ulimit=nproc={max_processes}:{max_processes}",
    ]


class PodmanImageStore(OciImageStore):
    def commit_container(
        self, name: str, reference: str, changes: Sequence[str], progress: ProgressReporter
    ) -> None:
        flags = [f"--change={change}" for change in changes]
        self._engine.stream_command(["commit", *flags, name, reference], progress)

    def save_archive(
        self, references: Sequence[str], archive: Path, progress: ProgressReporter
    ) -> None:
        flags = ["--multi-image-archive", f"--output={archive.absolute()}"]
        self._engine.stream_command(["save", *flags, *references], progress)

    def load_archive(self, archive: Path, progress: ProgressReporter) -> None:
        self._engine.stream_command(["load", f"--input={archive.absolute()}"], progress)

    def pull_image(
        self, reference: str, proxy_variables: Mapping[str, str], progress: ProgressReporter
    ) -> None:
        arguments = ["pull", *_build_tls_flags(reference), reference]
        with detect_missing_image(reference):
            self._engine.stream_command(arguments, progress, proxy_variables)

    def push_image(
        self, reference: str, proxy_variables: Mapping[str, str], progress: ProgressReporter
    ) -> None:
        arguments = ["push", *_build_tls_flags(reference), reference]
        self._engine.stream_command(arguments, progress, proxy_variables)


def _build_tls_flags(reference: str) -> list[str]:
    """Allow plain HTTP to a registry on loopback, as Docker does."""
    return ["--tls-verify=false"] if re.match(_LOOPBACK_REGISTRY, reference) else []

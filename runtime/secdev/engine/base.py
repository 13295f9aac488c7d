"""The interfaces that each engine implements."""

import os
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, ClassVar, NamedTuple, Self

import msgspec

from secdev.engine.spec import ContainerSpec, ContainerUser
lazy from secdev.engine.progress import ProgressReporter

CGROUP_CONTROLLERS = ("cpu", "memory", "pids")


class EngineConfig(msgspec.Struct, frozen=True):
    """The result of detecting an engine. Every version of the run record stores these fields."""

    name: str
    command: tuple[str, ...]
    rootless: bool
    controllers: tuple[str, ...]  # those of CGROUP_CONTROLLERS that it can apply for this user


class EngineInfo(NamedTuple):
    version: str
    storage_driver: str
    storage_directory: Path


class ContainerState(NamedTuple):
    is_running: bool
    exit_status: int
    ran_out_of_memory: bool


class PrerequisiteCheck(NamedTuple):
    name: str
    passed: bool
    detail: str
    hint: str = ""


class ImageStore(ABC):
    """An engine's local images. A method that takes `progress` raises OperationFailedError."""

    @abstractmethod
    def has_image(self, reference: str) -> bool: ...

    @abstractmethod
    def list_references(self) -> list[str]:
        """Newest first, which is an order in which they can be removed."""

    @abstractmethod
    def get_size(self, reference: str) -> int:
        """In bytes, including the layers that it shares with other images."""

    @abstractmethod
    def get_labels(self, reference: str) -> dict[str, str]: ...

    @abstractmethod
    def add_tag(self, reference: str, new_reference: str) -> None: ...

    @abstractmethod
    def remove_tag(self, reference: str) -> bool:
        """Remove the image with its last tag. Return False if the engine refuses."""

    @abstractmethod
    def prune_untagged(self, label: str) -> None:
        """Remove the images with `label` that have no tag and no container."""

    @abstractmethod
    def import_root(self, archive: Path, reference: str, progress: ProgressReporter) -> None:
        """Create an image from a tar archive of a root file system."""

    @abstractmethod
    def commit_container(
        self, name: str, reference: str, changes: Sequence[str], progress: ProgressReporter
    ) -> None:
        """Create an image from a container. `changes` are CMD and LABEL instructions."""

    @abstractmethod
    def save_archive(
        self, references: Sequence[str], archive: Path, progress: ProgressReporter
    ) -> None: ...

    @abstractmethod
    def load_archive(self, archive: Path, progress: ProgressReporter) -> None: ...

    @abstractmethod
    def pull_image(
        self, reference: str, proxy_variables: Mapping[str, str], progress: ProgressReporter
    ) -> None:
        """Raises ImageNotFoundError if the registry lacks `reference`."""

    @abstractmethod
    def push_image(
        self, reference: str, proxy_variables: Mapping[str, str], progress: ProgressReporter
    ) -> None: ...


class ContainerEngine(ABC):
    name: ClassVar[str]  # for SECDEV_ENGINE, stored records and messages

    def __init__(self, config: EngineConfig) -> None:
        self.config = config
        self.rootless = config.rootless
        self.controllers = config.controllers

    @classmethod
    @abstractmethod
    def detect(cls) -> Self:
        """Raises EngineError if this engine is unavailable."""

    @property
    @abstractmethod
    def images(self) -> ImageStore: ...

    @abstractmethod
    def build_environment(self) -> dict[str, str]:
        """The variables that a child process needs to use this engine."""

    @abstractmethod
    def is_responding(self) -> bool: ...

    @abstractmethod
    def get_info(self) -> EngineInfo: ...

    @abstractmethod
    def build_start_command(self, spec: ContainerSpec) -> list[str]:
        """The command line of `start_container`, for display."""

    @abstractmethod
    def start_container(self, spec: ContainerSpec, *, timeout: float | None = 120) -> None:
        """Start a detached container. Raises ContainerExistsError or EngineError."""

    @abstractmethod
    def spawn_container(self, spec: ContainerSpec, log_file: IO[bytes]) -> subprocess.Popen[bytes]:
        """Return at once, with a process that exits when the container does."""

    @abstractmethod
    def run_container(self, spec: ContainerSpec, progress: ProgressReporter) -> None:
        """Run a container until it exits. Raises OperationFailedError unless it succeeds."""

    @abstractmethod
    def remove_container(self, name: str, *, timeout: float = 120) -> None:
        """Kill and remove a container, if it exists. Raises EngineError."""

    @abstractmethod
    def list_containers(self, label: str, value: str) -> list[str]:
        """The containers with this label, including stopped ones."""

    @abstractmethod
    def wait_for_container(self, name: str, timeout: float) -> None:
        """Return once the container has exited, or after `timeout` seconds."""

    @abstractmethod
    def get_container_state(self, name: str) -> ContainerState | None:
        """None if the container does not exist."""

    @abstractmethod
    def read_container_log(self, name: str) -> str:
        """The end of the output of a container with `keep_logs`."""

    def get_container_user(self) -> ContainerUser:
        """The user inside a container who owns the caller's files."""
        groups = () if self.rootless else tuple(sorted(os.getgroups()))
        return ContainerUser(os.geteuid(), os.getegid(), groups)

    def get_default_storage_directory(self) -> Path | None:
        """The image directory, if it is in the user's home only by default."""
        return None

    def check_prerequisites(self, *, quick: bool) -> Iterable[PrerequisiteCheck]:
        """Check what this engine needs of the host. `quick` checks start no process."""
        return [PrerequisiteCheck("user namespaces", True, "This engine does not need them.")]

    def check_gpu_support(self) -> PrerequisiteCheck:
        """Check what this engine needs beyond NVIDIA's driver and container toolkit."""
        return PrerequisiteCheck("GPU", True, "")

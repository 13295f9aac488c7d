"""The engine-independent description of a container."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Mount:
    source: Path
    target: Path
    writable: bool = False
    # Replacing the target on the host removes the mount. If it is required, the sandbox stops.
    required: bool = False


@dataclass(frozen=True)
class TmpfsMount:
    """An in-memory directory that every user can write to."""

    target: Path
    size_bytes: int | None = None
    executable: bool = False


@dataclass(frozen=True)
class ContainerUser:
    uid: int
    gid: int
    groups: tuple[int, ...] = ()


@dataclass(frozen=True)
class ResourceLimits:
    """An engine applies only the limits for which it has a cgroup controller."""

    cpus: float | None
    memory_bytes: int
    process_count: int
    shared_memory_bytes: int


@dataclass(frozen=True, kw_only=True)
class ContainerSpec:
    """By default a container has no network, no capabilities and a read-only root.

    The run record stores a spec, so renaming a field in this module needs a migration there.
    """

    name: str
    image_reference: str
    entrypoint: str | None = None  # a committed image would keep it
    arguments: tuple[str, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)  # never secrets
    working_directory: Path | None = None
    hostname: str | None = None
    labels: dict[str, str] = field(default_factory=dict)

    mounts: tuple[Mount, ...] = ()
    tmpfs_mounts: tuple[TmpfsMount, ...] = ()
    scratch_directories: tuple[Path, ...] = ()  # on disk, and deleted with the container
    read_only_root: bool = True

    user: ContainerUser | None = None  # None is the image's root user
    capabilities: tuple[str, ...] | None = ()  # None is the engine's default set
    devices: tuple[Path, ...] = ()
    host_network: bool = False
    use_apparmor: bool = True
    # For untrusted code: the file that `seccomp.render_seccomp_profile` was written to. The engine
    # then also disables the additions that its own configuration would make to the container.
    seccomp_profile: Path | None = None
    limits: ResourceLimits | None = None
    gpus: str | None = None  # `all`, a count, or `device=INDEX,...`

    stop_signal: str | None = None
    keep_logs: bool = False
    remove_on_exit: bool = False

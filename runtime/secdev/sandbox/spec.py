"""The specification of a sandbox: an immutable value, computed by a pure function."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.units import format_size
from secdev.engine.spec import Mount
from secdev.protocol import layout
from secdev.protocol.layout import CPUS_VARIABLE, MEMORY_VARIABLE
from secdev.sandbox.config import Caps
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev.sandbox.requirements import Requirements

DEFAULT_MEMORY_FRACTION = 0.75  # the rest keeps the host responsive
MIN_MEMORY_BYTES = 64 * 1024**2
GENERATED_FILES = ("passwd", "group", "hosts", "resolv.conf")


@dataclass(frozen=True)
class HostInfo:
    """The properties of the host and the caller that a sandbox depends on."""

    uid: int
    gid: int
    groups: tuple[int, ...]
    cpus: int
    memory: int
    caps: Caps
    program_directories: tuple[Path, ...]  # from which the host runs programs
    mount_points: tuple[Path, ...]


@dataclass(frozen=True)
class SandboxSpec:
    """The field names are the keys of `--dry-run --json`."""

    name: str
    image: str
    reference: str
    project: Path
    uid: int
    gid: int
    groups: tuple[int, ...]
    cpus: float | None
    memory: int
    processes: int
    gpus: str | None
    mounts: tuple[Mount, ...]
    environment: Mapping[str, str]


def build_sandbox_spec(
    project: Project,
    image: str,
    reference: str,
    options: Options,
    host: HostInfo,
    all_requirements: Iterable[Requirements],
) -> SandboxSpec:
    cpus, memory, processes = _resolve_limits(options, host)
    environment = {
        "HOME": str(layout.HOME),
        "USER": layout.USER,
        "LOGNAME": layout.USER,
        "SHELL": "/bin/bash",
        layout.PROJECT_VARIABLE: str(project.root),
        "SECDEV_IMAGE": reference,
        MEMORY_VARIABLE: str(memory),
        **({CPUS_VARIABLE: f"{cpus:g}"} if cpus else {}),
    }
    feature_mounts: list[Mount] = []
    for requirements in all_requirements:
        environment |= requirements.environment
        feature_mounts += requirements.mounts
    return SandboxSpec(
        name=project.container_name,
        image=image,
        reference=reference,
        project=project.root,
        uid=host.uid,
        gid=host.gid,
        groups=host.groups,
        cpus=cpus,
        memory=memory,
        processes=processes,
        gpus=options.gpus,
        mounts=_build_mounts(project, options, host, feature_mounts),
        environment=environment,
    )


def _resolve_limits(options: Options, host: HostInfo) -> tuple[float | None, int, int]:
    caps = host.caps
    if options.cpus and options.cpus > (max_cpus := min(host.cpus, caps.cpus or host.cpus)):
        limit_source = "this machine has" if max_cpus == host.cpus else "config.yaml allows"
        raise SecdevError(
            f"--cpus {options.cpus:g} is more than {limit_source}.", f"Use --cpus {max_cpus:g}."
        )
    max_memory = min(host.memory, caps.memory or host.memory)
    if options.memory and options.memory > max_memory:
        limit_source = "this machine has" if max_memory == host.memory else "config.yaml allows"
        raise SecdevError(
            f"--memory {format_size(options.memory)} is more than {limit_source}.",
            f"Use at most --memory {max_memory // 1024**2}m.",
        )
    default_memory = int(host.memory * DEFAULT_MEMORY_FRACTION) // 1024**2 * 1024**2
    default_processes = max(4096, 128 * host.cpus)  # threads count too
    return (
        options.cpus or (caps.cpus if caps.cpus and caps.cpus < host.cpus else None),
        options.memory or min(default_memory, max_memory),
        caps.processes or default_processes,
    )


def list_user_mounts(options: Options) -> list[Mount]:
    return [
        Mount(Path(flag[:-3]), Path(flag[:-3]), flag.endswith(":rw")) for flag in options.mounts
    ]


def list_writable_directories(project: Project, options: Options) -> list[Path]:
    return [project.root, *(mount.source for mount in list_user_mounts(options) if mount.writable)]


def _build_mounts(
    project: Project, options: Options, host: HostInfo, feature_mounts: list[Mount]
) -> tuple[Mount, ...]:
    shared_mounts = [
        Mount(project.root, project.root, writable=True, required=True),
        *list_user_mounts(options),
    ]
    writable_directories = list_writable_directories(project, options)
    program_mounts = [
        Mount(directory, directory, required=True)
        for directory in host.program_directories
        if any(directory.is_relative_to(root) for root in writable_directories)
    ]
    mounts_by_target: dict[Path, Mount] = {}
    for mount in [*shared_mounts, *program_mounts, *feature_mounts]:
        previous = mounts_by_target.get(mount.target, mount)
        mounts_by_target[mount.target] = replace(  # of two mounts of one path, the stricter applies
            mount,
            writable=mount.writable and (previous.writable or previous.source != mount.source),
            required=mount.required or previous.required,
        )
    for mount in list(mounts_by_target.values()):
        for implied_mount in [
            *_list_pinning_mounts(mount, mounts_by_target),
            *_list_submounts(mount, host),
        ]:
            mounts_by_target.setdefault(implied_mount.target, implied_mount)
    state_mounts = [
        Mount(project.home, layout.HOME, writable=True),
        Mount(project.daemon_directory, layout.DAEMON_DIRECTORY),
        Mount(project.guest_directory, layout.GUEST_DIRECTORY, writable=True),
        *(Mount(project.run_directory / name, Path("/etc", name)) for name in GENERATED_FILES),
    ]
    return tuple(
        sorted([*mounts_by_target.values(), *state_mounts], key=lambda mount: mount.target)
    )


def _list_pinning_mounts(mount: Mount, mounts_by_target: dict[Path, Mount]) -> list[Mount]:
    """Mount each writable parent of `mount` on itself: a mount point cannot be renamed."""
    parent_mounts: list[Mount] = []
    for directory in mount.target.parents:
        if outer_mount := mounts_by_target.get(directory):
            return parent_mounts if outer_mount.writable and outer_mount.source == directory else []
        parent_mounts.append(Mount(directory, directory, writable=True, required=mount.required))
    return []


def _list_submounts(mount: Mount, host: HostInfo) -> list[Mount]:
    """Engines leave the file systems below a read-only directory writable."""
    submount_points = (
        mount_point for mount_point in host.mount_points if mount_point.is_relative_to(mount.source)
    )
    if mount.writable:
        return []
    return [
        Mount(mount_point, mount.target / mount_point.relative_to(mount.source))
        for mount_point in submount_points
    ]

"""Verifying that the engine applied what the launcher requested."""

import os
from pathlib import Path

from secdev.common import mount_table
from secdev.common.errors import SecdevError
from secdev.guest.init import kernel

_REQUIRED_STATUS = {
    "CapEff": ("0000000000000000", "it has capabilities"),
    "CapBnd": ("0000000000000000", "it could gain capabilities"),
    "NoNewPrivs": ("1", "it could gain privileges"),
    "Seccomp": ("2", "no system call filter is in force"),
}
_SHARED_MEMORY = Path("/dev/shm")
# What every engine mounts: the kernel's file systems with their masks, and a few generated files.
_KERNEL_DIRECTORIES = ("/dev", "/proc", "/sys")
_ENGINE_TARGETS = (
    *("/", "/tmp", "/var/tmp", "/run/.containerenv"),
    *("/etc/group", "/etc/hostname", "/etc/hosts", "/etc/localtime"),
    *("/etc/passwd", "/etc/resolv.conf"),
)
_GPU_DEVICES = ("/dev/nvidiactl", "/dev/dxg")
# Where NVIDIA's container toolkit mounts the driver's files.
_GPU_DRIVER_DIRECTORIES = ("/usr", "/etc/vulkan", "/etc/OpenCL")
_SECRETS_DIRECTORY = Path("/run/secrets")


def verify_confinement(mounts: dict[str, bool]) -> None:
    """`mounts` maps each target to whether it is writable."""
    lines = Path("/proc/self/status").read_text().splitlines()
    status = {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}
    violations = [
        violation
        for key, (value, violation) in _REQUIRED_STATUS.items()
        if status.get(key) != value
    ]
    if kernel.can_create_user_namespace():
        violations.append("it can make user namespaces")
    if Path("/proc/net/route").read_text().count("\n") > 1:
        violations.append("it has a network route")
    table = mount_table.read_mounts()
    violations += find_mount_violations({"/": False, **mounts}, table)
    if violations:
        raise SecdevError(
            f"The engine did not confine the sandbox: {'; '.join(violations)}.",
            "Run `secdev doctor`.",
        )
    has_gpu = any(map(os.path.exists, _GPU_DEVICES))
    if unexpected := find_unexpected_mounts(list(mounts), table, has_gpu=has_gpu):
        raise SecdevError(
            f"The engine added mounts that secdev did not request: {', '.join(unexpected)}.",
            "Remove them from `volumes` and `mounts` in containers.conf, or from the OCI hooks.",
        )
    if not os.access(_SHARED_MEMORY, os.W_OK):
        raise SecdevError(
            f"The engine mounted {_SHARED_MEMORY} read-only, so multiprocessing would fail.",
            "Choose the other engine with SECDEV_ENGINE.",
        )


def find_unexpected_mounts(
    requested_targets: list[str], table: list[mount_table.MountEntry], *, has_gpu: bool
) -> list[str]:
    """A bind mount is recursive, so the mounts below a requested target are expected."""
    trees = {Path(os.path.realpath(path)) for path in (*requested_targets, *_KERNEL_DIRECTORIES)}
    engine_targets = {Path(os.path.realpath(path)) for path in _ENGINE_TARGETS}
    return [
        str(mount.target)
        for mount in table
        if mount.target not in engine_targets
        and trees.isdisjoint((mount.target, *mount.target.parents))
        and not (has_gpu and _is_gpu_driver_file(mount.target))
        and not _is_fips_marker(mount.target)
    ]


def _is_gpu_driver_file(target: Path) -> bool:
    return "nvidia" in str(target) or any(map(target.is_relative_to, _GPU_DRIVER_DIRECTORIES))


def _is_fips_marker(target: Path) -> bool:
    """On a host in FIPS mode, Podman mounts one empty file there, whatever mounts.conf says."""
    return (
        target == _SECRETS_DIRECTORY
        and os.access(target, os.R_OK)
        and os.listdir(target) == ["system-fips"]
    )


def find_mount_violations(
    expected_mounts: dict[str, bool], table: list[mount_table.MountEntry]
) -> list[str]:
    mounts_by_target = {str(mount.target): mount for mount in table}
    violations = []
    for target, writable in expected_mounts.items():
        if target not in mounts_by_target or mounts_by_target[target].root.endswith("//deleted"):
            violations.append(f"{target} is not mounted")
        elif mounts_by_target[target].writable and not writable:
            violations.append(f"{target} is writable")
    return violations

"""From a sandbox's spec to its container, its generated files and its init's configuration."""

from dataclasses import replace
from pathlib import Path

from secdev.common.rpc import Message
from secdev.engine.base import ContainerEngine
from secdev.engine.seccomp import render_seccomp_profile
from secdev.engine.spec import ContainerSpec, ContainerUser, ResourceLimits, TmpfsMount
from secdev.protocol import layout
from secdev.sandbox.project import Project
from secdev.sandbox.spec import SandboxSpec

STATE_LABEL = "secdev.state"
SECCOMP_FILE_NAME = "seccomp.json"


def build_confined_container(sandbox: SandboxSpec, seccomp_profile: Path) -> ContainerSpec:
    """The common part of every container that runs the agent's code."""
    return ContainerSpec(
        name=sandbox.name,
        image_reference=sandbox.reference,
        environment=dict(sandbox.environment),
        working_directory=Path("/"),
        mounts=sandbox.mounts,
        user=ContainerUser(sandbox.uid, sandbox.gid, sandbox.groups),
        seccomp_profile=seccomp_profile,
        limits=ResourceLimits(sandbox.cpus, sandbox.memory, sandbox.processes, sandbox.memory // 2),
        gpus=sandbox.gpus,
    )


def build_sandbox_container(sandbox: SandboxSpec, project: Project) -> ContainerSpec:
    return replace(
        build_confined_container(sandbox, project.run_directory / SECCOMP_FILE_NAME),
        entrypoint=f"{layout.RUNTIME}/bin/python",
        arguments=("-I", "-m", "secdev.guest.init"),
        hostname=sandbox.image,
        labels={STATE_LABEL: str(project.state)},
        scratch_directories=(Path("/tmp"),),  # a tmpfs would count towards the memory limit
        tmpfs_mounts=(TmpfsMount(Path("/var/tmp")),),
        stop_signal="SIGPWR",
        keep_logs=True,
    )


def build_init_config(sandbox: SandboxSpec, engine: ContainerEngine) -> Message:
    """The mounts that init verifies, and the limits that it applies because the engine cannot."""
    limits = {"cpu": sandbox.cpus, "memory": sandbox.memory, "pids": sandbox.processes}
    return {
        "mounts": {str(mount.target): mount.writable for mount in sandbox.mounts},
        "vital": [str(mount.target) for mount in sandbox.mounts if mount.required],
        "uncontrolled": {
            name: limit
            for name, limit in limits.items()
            if limit and name not in engine.controllers
        },
    }


def render_generated_files(sandbox: SandboxSpec) -> dict[str, str]:
    """The engines' own versions of these files would copy the host's names and resolvers."""
    users = [f"{layout.USER}:x:{sandbox.uid}:{sandbox.gid}::{layout.HOME}:/bin/bash"]
    users += ["root:x:0:0::/root:/bin/bash", "nobody:x:65534:65534::/nonexistent:/bin/false"]
    groups = [f"{layout.USER}:x:{sandbox.gid}:", "root:x:0:", "tty:x:5:", "nogroup:x:65534:"]
    groups += [f"host-{group}:x:{group}:" for group in sandbox.groups]
    return {
        "passwd": "\n".join(users) + "\n",
        "group": "\n".join(groups) + "\n",
        "hosts": f"127.0.0.1 localhost {sandbox.image}\n::1 ip6-localhost\n",
        "resolv.conf": "# The sandbox has no resolver: the daemon's proxy resolves names.\n",
        SECCOMP_FILE_NAME: render_seccomp_profile(),
    }

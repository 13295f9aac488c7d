"""Reading the host's properties, so that `spec.build_sandbox_spec` can be pure."""

import os
from pathlib import Path

from secdev.common import mount_table, process
from secdev.common.errors import SecdevError
from secdev.engine.base import ContainerEngine
from secdev.engine.spec import ContainerUser
from secdev.sandbox.config import load_caps
from secdev.sandbox.project import Project
from secdev.sandbox.spec import HostInfo


def probe_host(project: Project, engine: ContainerEngine | None) -> HostInfo:
    caller = ContainerUser(os.geteuid(), os.getegid(), tuple(sorted(os.getgroups())))
    user = engine.get_container_user() if engine else caller
    return HostInfo(
        uid=user.uid,
        gid=user.gid,
        groups=user.groups,
        cpus=os.cpu_count() or 1,
        memory=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        caps=load_caps(),
        program_directories=list_program_directories(project),
        mount_points=tuple(mount.target for mount in mount_table.read_mounts()),
    )


def list_program_directories(project: Project) -> tuple[Path, ...]:
    """Where the host looks for programs and modules, as seen from the project root."""
    directories = []
    for variable in ("PATH", "PYTHONPATH"):
        entries = os.environ[variable].split(os.pathsep) if os.environ.get(variable) else []
        for index, entry in enumerate(entries):
            directory = (project.root / entry).resolve()
            if directory == project.root:
                _check_root_entry(variable, entry, entries[:index])
            else:
                _reject_symlinks(project, variable, entry)
                # A virtual environment's programs load modules from its other directories.
                is_in_venv = os.path.exists(directory.parent / "pyvenv.cfg")
                directories.append(
                    directory.parent
                    if is_in_venv and directory.parent != project.root
                    else directory
                )
    return tuple(dict.fromkeys(directories))


def _check_root_entry(variable: str, entry: str, preceding_entries: list[str]) -> None:
    """The project root must stay writable. Allow it only after git in PATH: it shadows nothing."""
    git = process.find_program("git")
    if variable == "PYTHONPATH" or (
        git and os.path.dirname(git) not in map(os.path.normpath, preceding_entries)
    ):
        raise SecdevError(
            f"The entry {entry!r} of {variable} is the project directory, so the agent's files "
            "would run on the host.",
            f"Remove it from {variable}"
            + (", or move it to the end." if variable == "PATH" else "."),
        )


def _reject_symlinks(project: Project, variable: str, entry: str) -> None:
    path = Path(os.path.abspath(project.root / entry))
    for ancestor in (path, *path.parents):
        if os.path.islink(ancestor) and ancestor.parent.resolve().is_relative_to(project.root):
            raise SecdevError(
                f"{variable} leads through the link {ancestor}, which the agent could redirect.",
                f"Put {path.resolve()} in {variable} instead.",
            )

"""Detecting that a project directory was renamed or moved."""

import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from secdev.common import console
from secdev.common.errors import SecdevError
from secdev.protocol import layout
from secdev.sandbox.directory_identity import DirectoryIdentity
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project, list_records
from secdev.sandbox.project_record import ProjectRecord
lazy from secdev.common import safe_path
lazy from secdev.launcher import relocation
lazy from secdev.launcher.flags import format_flags
lazy from secdev.sandbox.config import NETWORK_MODES
lazy from secdev.sandbox.path_mapping import PathMapping
lazy from secdev.sandbox.spec import list_user_mounts, list_writable_directories

_MAX_GITFILE_BYTES = 4096


def follow_move(directory: Path | None = None) -> None:
    """If the project at or above `directory` was moved, bind its state to the new path."""
    try:
        start = (directory or Path.cwd()).resolve()
    except FileNotFoundError:  # the command reports that the current directory is gone
        return
    for root in (start, *start.parents):
        if not (project := Project.from_path(root)).has_identity:
            for state, record in list_records():
                _follow_to(state, record, root)
            project = Project.from_path(root)
        if project.is_registered:
            project.update_identity()
            if project.has_unfinished_move:
                relocation.finish_interrupted_move(project)
            return


def follow_renames() -> None:
    """Follow each project that was renamed within its parent directory."""
    for state, record in list_records():
        if record.identity and record.is_displaced:
            with suppress(OSError, SecdevError), os.scandir(record.root.parent) as entries:
                for entry in entries:
                    if entry.inode() == record.identity.inode:
                        _follow_to(state, record, Path(entry.path))


def follow_nested_projects(directories: Iterable[Path]) -> None:
    """Follow the projects that moved with one of `directories`, so that a start protects them."""
    identities = {directory: DirectoryIdentity.read(directory) for directory in directories}
    for state, record in list_records():
        for old_path, old_identity in zip(record.root.parents, record.ancestors, strict=False):
            for directory, identity in identities.items():
                if old_identity and identity and old_identity.matches(identity):
                    _follow_to(state, record, directory / record.root.relative_to(old_path))


def _follow_to(state: Path, record: ProjectRecord, new_root: Path) -> None:
    project = Project(record.root, state)
    if record.root == new_root or not _has_identity(new_root, record):
        return
    # A directory that is still at its recorded path has only gained a second one, by a bind mount.
    if not record.is_displaced or _could_agent_rename(project, new_root):
        return
    if not Project.from_path(new_root).has_identity:  # else the user has started afresh there
        relocation.move_state(project, new_root, is_verified=True)
        console.print_notice(f"The project moved from {record.root} to {new_root}, with its state.")


def _has_identity(directory: Path, record: ProjectRecord) -> bool:
    with suppress(OSError):
        if record.identity and record.identity.inode == directory.stat().st_ino:
            identity = DirectoryIdentity.read(directory)
            return bool(identity and record.identity.matches(identity) and not record.is_detached)
    return False


def _could_agent_rename(project: Project, new_root: Path) -> bool:
    """An agent that swapped two projects and their files would swap their restrictions."""
    old_path, new_path = project.root, new_root
    while old_path.name == new_path.name and old_path != new_path:
        old_path, new_path = old_path.parent, new_path.parent
    renamed_in = {*old_path.parents, *new_path.parents}
    others = (Project(record.root, state) for state, record in list_records())
    return any(
        not renamed_in.isdisjoint(list_writable_directories(other, Options.load(other)))
        for other in others
        if other.state != project.state and other.was_started
    )


def check_undetected_move(project: Project, options: Options, *, accepts_new: bool) -> None:
    """Before a first start: tell the user if another path's state may be this project's.

    Raises SecdevError if that is likely and `options` lack its restrictions, unless `accepts_new`.
    The evidence can be forged, so it never grants access to that state.
    """
    follow_renames()
    for state, record in list_records():
        previous = Project(record.root, state)
        is_same_directory = _has_identity(project.root, record)
        is_likely = is_same_directory or _is_likely_origin(project.root, previous, record)
        if record.is_detached or not (is_likely or _is_possible_origin(project.root, previous)):
            continue
        if record.is_displaced:
            message = f"This directory may be the project that was at {record.root}"
            hint = f"To attach that project's state: secdev move {shlex.quote(previous.reference)}"
        elif is_same_directory and record.root != project.root:
            message = f"This directory is a second mount of the project at {record.root}"
            hint = f"To use that project's state: cd {shlex.quote(str(record.root))}"
        else:
            continue
        restrictions = is_likely and list(_list_lost_restrictions(previous, project, options))
        if restrictions and not accepts_new:
            raise SecdevError(
                f"{message}, and a start would drop its {', '.join(restrictions)}.",
                f"{hint}\nTo start a new project instead, add --reset.",
            )
        console.print_notice(f"{message}, but starts as a new one. {hint}")


def _has_sync_token(directories: Iterable[Path], previous: Project) -> bool:
    """The git sync's token file is in every copy of the repository, but not in a clone."""
    git_directories = []
    for directory in directories:
        git_directories.append(directory / ".git")
        with suppress(OSError):  # a linked worktree
            gitfile = os.fsdecode(safe_path.read_file(directory, ".git", _MAX_GITFILE_BYTES))
            git_directories.append(directory / gitfile.removeprefix("gitdir:").strip())
    return any(os.path.exists(path / f"secdev-{previous.state.name}") for path in git_directories)


def _is_likely_origin(root: Path, previous: Project, record: ProjectRecord) -> bool:
    if record.root == root and set(os.listdir(root)) - {".git"}:
        return True
    # One repository can hold many projects, so its token alone does not identify a subdirectory.
    is_similar = record.root.name == root.name or (root / layout.PLAN_DIRECTORY).exists()
    return _has_sync_token([root, *(root.parents if is_similar else ())], previous)


def _is_possible_origin(root: Path, previous: Project) -> bool:
    has_same_name = previous.root.name == root.name
    return (
        previous.root == root
        or (has_same_name and (root / layout.PLAN_DIRECTORY).exists())
        or _has_sync_token(root.parents, previous)
    )


def _list_lost_restrictions(previous: Project, project: Project, options: Options) -> Iterator[str]:
    mapping = PathMapping(((previous.root, project.root),))
    old = relocation.translate_options(Options.load(previous), mapping)
    if NETWORK_MODES.index(old.network) < NETWORK_MODES.index(options.network):
        yield f"--network {old.network}"
    if old.cpus and not options.cpus:
        yield format_flags(Options(cpus=old.cpus))
    if old.memory and not options.memory:
        yield format_flags(Options(memory=old.memory))
    writable_directories = list_writable_directories(project, options)
    for mount in set(list_user_mounts(old)) - set(list_user_mounts(options)):
        if not mount.writable and any(map(mount.source.is_relative_to, writable_directories)):
            yield f"read-only mount {mount.source}"
    for path in previous.state.glob("*/in-force.json"):
        yield f"open {path.parent.name} run"

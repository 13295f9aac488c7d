"""Binding a project's state to its new directory.

The state directory keeps its name, so only the paths stored in it change. One atomic write of
project.json commits the new root with a journal of those edits, which any later command replays.
"""

import json
import os
import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from secdev.common import console, process
from secdev.common.errors import SecdevError
from secdev.common.storage import encode_record, load_record, rename_durably, write_atomically
from secdev.images.manifest import load_readable_images
from secdev.launcher.extensions import load_available_extensions
from secdev.protocol import layout
from secdev.sandbox import (
    daemon_client,
    daemon_process,
    init_client,
    lifecycle,
    options,
    run_record,
)
from secdev.sandbox.directory_identity import DirectoryIdentity
from secdev.sandbox.options import Options
from secdev.sandbox.path_mapping import PathMapping, StateEdit
from secdev.sandbox.project import Project, hold_registry_lock, list_records
from secdev.sandbox.project_record import ProjectRecord

STOP_REASON = "The project's directory was moved or deleted."
_HOME_UPDATE_TIMEOUT_SECONDS = 600


def move_state(project: Project, new_root: Path, *, is_verified: bool) -> None:
    """Stop the sandbox of `project`, and bind its state to `new_root`.

    `is_verified` says that `new_root` has the recorded identity, and was not named by the user.
    """
    with daemon_client.hold_start_lock(project):
        record = ProjectRecord.load(project.state)
        # A simultaneous command may have moved it, and started a sandbox that must not be stopped.
        if record and record.root == new_root and not record.is_displaced:
            _finish_with_daemon_lock(Project(new_root, project.state))
            return
        if machine := run_record.get_remote_machine(project):
            raise SecdevError(
                f"The project moved from {project.root}, and its sandbox runs on {machine}.",
                f"Stop it there. If {machine} is gone: "
                f"secdev stop --force {shlex.quote(str(project.state))}",
            )
        if project.run_directory.exists():
            daemon_client.stop_sandbox(project, STOP_REASON)
        with daemon_process.hold_daemon_lock(project):
            rebind_state(project.state, new_root, is_verified=is_verified)


def finish_interrupted_move(project: Project) -> None:
    with daemon_client.hold_start_lock(project):
        _finish_with_daemon_lock(project)


def _finish_with_daemon_lock(project: Project) -> None:
    if project.has_unfinished_move:
        with daemon_process.hold_daemon_lock(project):
            _finish_move(project)


def follow_open_directory(project: Project, directory_fd: int) -> None:
    """For the daemon, after its sandbox has ended: follow a move of the open root directory."""
    new_root = Path(os.readlink(f"/proc/self/fd/{directory_fd}"))
    record, identity = ProjectRecord.load(project.state), DirectoryIdentity.read(new_root)
    if record and record.identity and identity and record.identity.matches(identity):
        rebind_state(project.state, new_root, is_verified=True)


def rebind_state(state: Path, new_root: Path, *, is_verified: bool) -> None:
    """Hold the daemon lock. Other state that is bound to `new_root` is detached, not deleted."""
    _replay_journal(state)
    if not (old_record := ProjectRecord.load(state)):
        raise SecdevError(f"The state in {state} was deleted during the move.")
    project, new_record = Project(new_root, state), ProjectRecord.for_directory(new_root)
    if not new_record.identity:
        raise SecdevError(f"The directory {new_root} is gone.")
    mapping = build_mapping(old_record, new_record, is_verified=is_verified)
    edits = _plan_edits(project, mapping) if old_record.root != new_root else ()
    journal = tuple(_encode_edit(edit, state) for edit in edits)
    with hold_registry_lock():
        for other_state, other in list_records():
            if other_state != state and other.root == new_root and not other.is_displaced:
                other._replace(is_detached=True).save(other_state)
        new_record._replace(pending_edits=journal).save(state)
    _finish_move(project)


def build_mapping(old: ProjectRecord, new: ProjectRecord, *, is_verified: bool) -> PathMapping:
    pairs = [(old.root, new.root)]
    pairs += [
        (old_path, new_path)
        for old_path, old_identity in zip(old.root.parents, old.ancestors, strict=False)
        for new_path, new_identity in zip(new.root.parents, new.ancestors, strict=False)
        if old_identity and new_identity and old_identity.matches(new_identity)
    ]
    if not is_verified:  # a copied tree has new identities, so its layout has to decide
        old_path, new_path = old.root, new.root
        while old_path.name == new_path.name and not old_path.parent.exists():
            old_path, new_path = old_path.parent, new_path.parent
            pairs.append((old_path, new_path))
    return PathMapping((pairs[0], *(pair for pair in pairs[1:] if pair[0] != pair[1])))


def translate_options(old_options: Options, mapping: PathMapping) -> Options:
    mounts = (
        f"{mapping.translate_path(Path(flag[:-3]))}{flag[-3:]}" for flag in old_options.mounts
    )
    return replace(old_options, mounts=tuple(sorted(mounts)))


def _plan_edits(project: Project, mapping: PathMapping) -> Iterator[StateEdit]:
    old_options = Options.load(project)
    new_options = translate_options(old_options, mapping)
    if new_options != old_options:
        yield StateEdit(project.state / options.FILE_NAME, new_options.encode())
    yield from mapping.translate_field(project.deferred_cleanup_file, "mount_points")
    if project.home.exists():
        moves = load_record(project.pending_moves_file).get("moves", [])
        moves.append([[str(old), str(new)] for old, new in mapping.pairs])
        yield StateEdit(project.pending_moves_file, encode_record({"moves": moves}))
    names = (name for image in load_readable_images().values() for name in image.extensions)
    for extension in load_available_extensions(project, dict.fromkeys(names))[0]:
        extension.options = new_options
        yield from extension.plan_move(mapping)


def _encode_edit(edit: StateEdit, state: Path) -> dict[str, str | None]:
    source = str(edit.source.relative_to(state)) if edit.source else None
    return edit._asdict() | {"path": str(edit.path.relative_to(state)), "source": source}


def _finish_move(project: Project) -> None:
    _replay_journal(project.state)
    lifecycle.run_deferred_cleanup(project)


def _replay_journal(state: Path) -> None:
    record = ProjectRecord.load(state)
    if not (record and record.pending_edits):
        return
    for edit in record.pending_edits:
        path = state / edit["path"]
        if edit["content"] is not None:
            write_atomically(path, edit["content"], mode=0o600)
        elif edit.get("sql"):
            with closing(sqlite3.connect(path)) as database:
                database.executescript(f"BEGIN; {edit['sql']} COMMIT;")
        elif (state / edit["source"]).exists() and not path.exists():
            rename_durably(state / edit["source"], path)
    with hold_registry_lock():
        if record := ProjectRecord.load(state):
            record._replace(pending_edits=()).save(state)


def update_home(project: Project) -> None:
    """Have the new sandbox rewrite the old paths in its home, which the host does not trust."""
    moves = load_record(project.pending_moves_file)["moves"]
    argv = [
        f"{layout.RUNTIME}/bin/python",
        "-I",
        "-m",
        "secdev.guest.relocation",
        json.dumps(moves),
    ]
    completed_process = init_client.capture_output(
        project, argv, timeout=_HOME_UPDATE_TIMEOUT_SECONDS
    )
    if output := process.get_error_output(completed_process):
        console.print_notice(output)
    if completed_process.returncode == 0:  # otherwise the next start tries again
        project.pending_moves_file.unlink()

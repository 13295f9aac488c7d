"""The top-level symlinks to the user's files. A file that replaces one becomes a proposal."""

import errno
import fcntl
import os
import re
import signal
import stat
from contextlib import suppress
from pathlib import Path

from secdev.common import safe_path
from secdev.features.plan.store import MAX_FILE_BYTES, PlanStore, compute_content_id
from secdev.protocol import layout

MAX_PROPOSALS = 100  # further ones stay in the project, under their `.set-aside-` names
_DISPLACED_NAME = re.compile(
    rf"({'|'.join(map(re.escape, layout.USER_FILES))})\.set-aside-[0-9a-f]{{8}}"
)


def restore_links(store: PlanStore) -> bool:
    """Restore each symlink, and return whether a file was displaced. The caller holds the lock."""
    root, has_displaced = store.project.root, False
    for name in layout.USER_FILES:
        link, target = root / name, f"{layout.PLAN_DIRECTORY}/{name}"
        with suppress(OSError):
            if os.readlink(link) == target:
                continue
        if (mode := root.stat().st_mode) & stat.S_IRWXU != stat.S_IRWXU:
            root.chmod(mode | stat.S_IRWXU)  # the agent can change the root's mode
        if os.path.lexists(store.directory / name):
            has_displaced |= move_aside(link)
            with suppress(FileExistsError):  # lost a race; its event triggers a retry
                link.symlink_to(target)
    if has_displaced:
        collect_proposals(store)
    return has_displaced


def move_aside(path: Path) -> bool:
    """Rename `path` if it exists. This loses no data, even if an editor is still writing it."""
    try:
        path.rename(path.with_name(f"{path.name}.set-aside-{os.urandom(4).hex()}"))
    except FileNotFoundError:
        return False
    return True


def list_displaced_files(store: PlanStore) -> list[str]:
    return sorted(filter(_DISPLACED_NAME.fullmatch, os.listdir(store.project.root)))


def collect_proposals(store: PlanStore) -> bool:
    """Turn displaced files into proposals, and return whether one is still being written."""
    root, has_open_writer = store.project.root, False
    proposal_keys = {(revision.name, revision.id) for revision in store.proposals}
    for entry in list_displaced_files(store):
        name = entry.partition(".set-aside-")[0]
        with suppress(OSError):  # a directory, or too large or unreadable: it stays
            mode = (root / entry).lstat().st_mode
            if stat.S_ISREG(mode):
                with safe_path.open_below(root, entry) as descriptor:
                    if _is_open_for_writing(descriptor):
                        has_open_writer = True
                        continue
                    content = safe_path.read_descriptor(descriptor, MAX_FILE_BYTES)
                if (
                    content
                    and content != store.read_file(name)
                    and (name, compute_content_id(content)) not in proposal_keys
                ):
                    if len(proposal_keys) >= MAX_PROPOSALS:
                        break
                    store.proposals.add_revision(name, content)
                    proposal_keys.add((name, compute_content_id(content)))
            (root / entry).unlink()
    return has_open_writer


def _is_open_for_writing(descriptor: int) -> bool:
    """The kernel grants a read lease only on a file that has no writer."""
    try:
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # the default, SIGIO, is fatal
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        return error.errno == errno.EAGAIN
    return False


def adopt_file(store: PlanStore, name: str) -> bool:
    """Copy a regular top-level file into `.plan/`. The agent may hold the original open."""
    try:
        content = safe_path.read_file(store.project.root, name, MAX_FILE_BYTES)
    except OSError:
        return False
    store.write_file(name, content)
    return True


def format_notices(store: PlanStore) -> list[str]:
    """Return notices about pending proposals and displaced files."""
    lines = []
    if names := sorted({revision.name for revision in store.proposals}):
        lines.append(
            f"{' and '.join(names)} was replaced by a regular file, which is now a proposal. "
            "See it: secdev plan accept"
        )
    if displaced_names := list_displaced_files(store):
        suffix = f" and {len(displaced_names) - 1} more" if displaced_names[1:] else ""
        lines.append(
            f"Something replaced a link to your files, and is now at: {displaced_names[0]}{suffix}"
        )
    return lines

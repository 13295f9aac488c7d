"""Which version of each path a restore brings back."""

import os
import stat
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from secdev.common.content.tree_writer import RestoreStep
from secdev.common.errors import SecdevError
from secdev.features.snapshots import losses
from secdev.features.snapshots.history import (
    AT_KEY,
    BELOW_KEY,
    IN_TREE,
    IS_DIRECTORY,
    Author,
    History,
    Version,
    bind_key,
)
from secdev.features.snapshots.scope import format_key, is_in_tree, list_ancestors, list_record_keys

DROPPED_MESSAGE = "That version was dropped from the store"
_IN_SNAPSHOT = "created <= :id AND (ended IS NULL OR ended > :id)"

type Selection = dict[bytes, Version | None]  # by key; None for a path that must not exist


class PlannedChange(NamedTuple):
    key: bytes
    version: Version | None
    present: Version | None

    @property
    def is_dropped(self) -> bool:
        return bool(self.version and self.version.digest is None)

    def to_step(self, root: Path, relative_path: str) -> RestoreStep:
        location = os.fsencode(root), os.fsencode(relative_path)
        fingerprint = self.present.fingerprint & ~1 if self.present else None
        if not (version := self.version):
            return RestoreStep(*location, expected_fingerprint=fingerprint)
        assert version.digest is not None
        return RestoreStep(*location, version.mode, version.mtime_ns, version.digest, fingerprint)


def select_versions(
    history: History, keys: Iterable[bytes], at_id: int | None, *, only_lost: bool = False
) -> Selection:
    selection: Selection = {}
    for key in keys:
        check_known(history, key)
        if only_lost:
            selection |= _select_lost(history, key)
        else:
            selection |= (
                _select_snapshot(history, key, at_id) if at_id else _select_latest(history, key)
            )
    return selection


def select_below(
    history: History, keys: set[bytes], at_id: int | None, *, only_lost: bool
) -> Selection:
    """Like `select_versions`, without `keys` themselves."""
    selection = select_versions(history, keys, at_id, only_lost=only_lost)
    return {key: version for key, version in selection.items() if key not in keys}


def _select_snapshot(history: History, key: bytes, snapshot_id: int) -> Selection:
    """The tree as it was, so without what has been added since."""
    if (
        not any(
            history.select_versions(f"{AT_KEY} AND {_IN_SNAPSHOT}", id=snapshot_id, **bind_key(key))
        )
        and key[:1] == b"/"
    ):
        return {}  # a mount that was added later
    parameters = {"id": snapshot_id, **bind_key(key)}
    present_versions = history.select_versions(f"{IN_TREE} AND ended IS NULL", **parameters)
    selection: Selection = {version.key: None for version in present_versions}
    past_versions = history.select_versions(f"{IN_TREE} AND {_IN_SNAPSHOT}", **parameters)
    return selection | {version.key: version for version in past_versions}


def _select_latest(history: History, key: bytes) -> Selection:
    """For each path, the latest version that differs from the present one.

    Below a directory, that leaves out the record, the user's own edits, and what the user had
    deleted before the directory's latest deletion.
    """
    parameters = bind_key(key)
    selection: Selection = {}
    query = f"""SELECT max(ended) FROM versions AS gone WHERE {BELOW_KEY} AND NOT EXISTS (
        SELECT 1 FROM versions WHERE (directory, name) = (gone.directory, gone.name)
        AND created >= gone.ended)"""
    latest_deletion = history.database.execute(query, parameters).fetchone()[0]
    unprotected_keys = list_unprotected_keys(history)
    record_keys = list_record_keys(history.project)
    condition = f"{IN_TREE} ORDER BY directory, name, created"
    for path_key, group in groupby(
        history.select_versions(condition, **parameters), lambda version: version.key
    ):
        versions = list(group)
        latest = versions[-1]
        is_directory = latest.ended is None and stat.S_ISDIR(latest.mode)
        is_present = is_directory or (latest.ended is None and path_key not in unprotected_keys)
        if is_directory:
            if _is_users_edit(versions):
                continue
            # Going back to a file deletes all below the path, so that needs the user's own file.
            previous = versions[-2:][0]
            is_displaced = path_key == key and previous.author == Author.USER
            versions = (
                [previous, latest] if is_displaced or stat.S_ISDIR(previous.mode) else [latest]
            )
        if path_key != key and (
            _is_users_edit(versions) or path_key in record_keys
            if is_present
            else latest.ended_by == Author.USER and latest.ended != latest_deletion
        ):
            continue
        candidates = [
            version for version in versions if not (is_present and version.is_equivalent(latest))
        ]
        stored_versions = [version for version in candidates if version.digest is not None]
        # A dropped version is selected so that the restore can say what is missing.
        is_expected = path_key == key or (not is_present and latest.ended == latest_deletion)
        if selected_versions := stored_versions or (candidates if is_expected else ()):
            selection[path_key] = selected_versions[-1]
    return selection


def _is_users_edit(versions: list[Version]) -> bool:
    """The user stays the author of what a chmod or `git reset` inside leaves. That is not the
    user's edit, and it may have replaced one."""
    if (latest := versions[-1]).author != Author.USER:
        return False
    if len(versions) < 2 or (previous := versions[-2]).ended != latest.created:
        return True
    return previous.ended_by == Author.USER or previous.author == Author.AGENT


def _select_lost(history: History, key: bytes) -> Selection:
    versions = losses.list_lost_versions(history)
    # What the agent has appended to may have been dropped, but the user's version is not.
    return {
        version.key: (version.digest is None and history.find_users_version(version.key)) or version
        for version in versions
        if is_in_tree(version.key, key)
    }


def check_known(history: History, key: bytes) -> None:
    if not any(history.select_versions(f"{AT_KEY} LIMIT 1", **bind_key(key))):
        raise SecdevError(
            f"No snapshot holds {format_key(key)}.",
            "Check the spelling. Caches, virtual environments and excluded paths are left out.",
        )


def list_unprotected_keys(history: History) -> set[bytes]:
    return {key for (key,) in history.database.execute("SELECT key FROM unprotected")}


def plan_changes(
    history: History, selection: Selection, root_keys: Iterable[bytes]
) -> list[PlannedChange]:
    """What makes the present tree match `selection`, in the order of the keys."""
    selection, unprotected_keys = dict(selection), list_unprotected_keys(history)
    outer_keys = {key for root_key in root_keys for key in list_ancestors(root_key)}
    checked_keys = set(outer_keys)
    for key, version in list(selection.items()):
        for ancestor in list_ancestors(key) if version else ():
            if ancestor not in checked_keys:
                checked_keys.add(ancestor)
                _require_directory(history, selection, ancestor)
    for key, version in list(selection.items()):
        if version and not stat.S_ISDIR(version.mode):  # a directory in its place has to go
            children = history.select_versions(f"{BELOW_KEY} AND ended IS NULL", **bind_key(key))
            selection |= {child.key: None for child in children}
    changes = [
        PlannedChange(key, selection[key], history.find_current(key)) for key in sorted(selection)
    ]
    return [
        change
        for change in changes
        if not (change.version and change.version.is_equivalent(change.present))
        or (change.key in unprotected_keys and stat.S_ISREG(change.version.mode))
    ]


def plan_copy(history: History, selection: Selection, keys: Iterable[bytes]) -> list[PlannedChange]:
    """The selected versions, and below `keys` the present ones of all other paths."""
    for key in keys:
        versions = history.select_versions(f"{IN_TREE} AND ended IS NULL", **bind_key(key))
        selection = {version.key: version for version in versions} | selection
    return [
        PlannedChange(key, version, None) for key, version in sorted(selection.items()) if version
    ]


def _require_directory(history: History, selection: Selection, key: bytes) -> None:
    """It may be missing, or have been replaced with a file or a symlink."""
    version = selection.get(key) or history.find_current(key)
    if not (version and stat.S_ISDIR(version.mode)):
        condition = f"{AT_KEY} AND {IS_DIRECTORY} ORDER BY created DESC LIMIT 1"
        selection.pop(key, None)
        for version in history.select_versions(condition, **bind_key(key)):
            selection[key] = version

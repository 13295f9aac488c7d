"""Changing the keys of a writable mount that has moved along with the project."""

import os
from collections.abc import Iterator
from pathlib import Path

from secdev.features.snapshots.history import IN_TREE, bind_key
from secdev.features.snapshots.summary import get_store_directory
from secdev.sandbox.options import Options
from secdev.sandbox.path_mapping import PathMapping, StateEdit
from secdev.sandbox.project import Project
from secdev.sandbox.spec import list_user_mounts


def plan_key_changes(
    project: Project, options: Options, mapping: PathMapping
) -> Iterator[StateEdit]:
    database_path = get_store_directory(project) / "index.sqlite"
    for mount in list_user_mounts(options):
        if mount.writable and database_path.exists():
            for old_path in mapping.list_former_paths(mount.source):
                yield StateEdit(database_path, sql=_build_script(old_path, mount.source))


def _build_script(old_path: Path, new_path: Path) -> str:
    """The script does nothing once `new_path` has versions, so it can run twice."""
    old_parent, new_parent = (
        os.fsencode(os.path.join(path.parent, "")) for path in (old_path, new_path)
    )
    directory = f"CAST(x'{new_parent.hex()}' || substr(directory, {len(old_parent) + 1}) AS BLOB)"
    is_pending = f"NOT EXISTS (SELECT 1 FROM versions WHERE {_format_condition(new_path)})"
    return "".join(
        f"UPDATE OR REPLACE {table} SET directory = {directory} "
        f"WHERE {_format_condition(old_path)} AND {is_pending};"
        for table in ("losses", "versions")
    )


def _format_condition(path: Path) -> str:
    condition = IN_TREE
    for name, value in bind_key(os.fsencode(path)).items():
        condition = condition.replace(f":{name}", f"x'{value.hex()}'")
    return condition

"""Keeping file systems that the host mounts later out of the view: they would arrive writable."""

import os
import re

from .view import EMPTY, READ, WRITE, View, get_kind, is_within

_MOUNT_TABLE = "/proc/self/mountinfo"


def read_mounts() -> "list[tuple[str, str, bool]]":
    """The mount point, file system type and writability of each mount, lowest first."""
    with open(_MOUNT_TABLE, "rb") as table:
        rows = [line.split() for line in table]
    return [
        (_unescape_field(row[4]), row[row.index(b"-", 6) + 1].decode(), row[5].startswith(b"rw"))
        for row in rows
    ]


def _unescape_field(field: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), field))


def resolve_automounts(view: View) -> View:
    """Replace each autofs directory in a read-only tree with what is mounted there now."""
    autofs_points = sorted(
        point
        for point, file_system, _ in read_mounts()
        if file_system == "autofs" and get_kind(view, point) == READ
    )
    if not autofs_points:
        return view
    for point in autofs_points:
        os.path.exists(point + "/.")  # triggers a direct map
    file_systems = {point: file_system for point, file_system, _ in read_mounts()}
    resolved_view = dict(view)
    for point in autofs_points:
        if file_systems.get(point) != "autofs":
            resolved_view[point] = (READ, point)  # this bind outlasts the automounter's expiry
            continue
        resolved_view[point] = (EMPTY, "")
        for child_point in file_systems:
            if os.path.dirname(child_point) == point:
                resolved_view.setdefault(child_point, (READ, child_point))
    return resolved_view


class MountWatcher:
    """For bubblewrap, which cannot turn mount propagation off."""

    def __init__(self, writable_paths: "list[str]") -> None:
        self._writable_paths = ["/dev", "/proc", *writable_paths]
        self._table = open(_MOUNT_TABLE, "rb")  # noqa: SIM115 - open until the process exits

    def fileno(self) -> int:
        """Has an exceptional condition for `select` after each change of the mount table."""
        return self._table.fileno()

    def find_writable_mount(self) -> "str | None":
        for point, _, is_writable in read_mounts():
            if not is_writable or any(is_within(point, path) for path in self._writable_paths):
                continue
            # The table also lists mounts that another one covers.
            if os.path.exists(point) and not os.statvfs(point).f_flag & os.ST_RDONLY:
                return point
        return None


def list_writable_paths(view: View) -> "list[str]":
    return [path for path, (kind, _) in view.items() if kind == WRITE]

"""The view as Landlock rules. They restrict opening files, but not sockets or the network."""

import os
import struct

from . import kernel
from .view import EMPTY, LINK, READ, View, is_within

_SYS_CREATE_RULESET, _SYS_ADD_RULE, _SYS_RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE, _READ, _LIST, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_FILE_RIGHTS = _EXECUTE | _WRITE | _READ | _TRUNCATE
_RIGHT_COUNT_BY_VERSION = {1: 13, 2: 14}  # later versions have 15 relevant rights
_SIGNAL_SCOPE, _SIGNAL_SCOPE_SINCE = 2, 6
_DEVICE_NAMES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "shm")


def create_ruleset(view: View, temporary_directory: str) -> int:
    version = kernel.call_libc("syscall", _SYS_CREATE_RULESET, None, 0, 1)
    all_rights = (1 << _RIGHT_COUNT_BY_VERSION.get(version, 15)) - 1
    scope = _SIGNAL_SCOPE if version >= _SIGNAL_SCOPE_SINCE else 0
    attributes = struct.pack("QQQ", all_rights, 0, scope)
    ruleset_fd = kernel.call_libc("syscall", _SYS_CREATE_RULESET, attributes, len(attributes), 0)
    read_rights = _EXECUTE | _READ | _LIST
    hidden_paths = [path for path, (kind, _) in view.items() if kind == EMPTY]
    rights = {"/proc": read_rights, temporary_directory: all_rights}
    rights.update({f"/dev/{name}": all_rights for name in _DEVICE_NAMES})
    for kind, source in view.values():
        if kind not in (LINK, EMPTY):
            for part in _split_around_hidden(source, hidden_paths):
                rights.setdefault(part, read_rights if kind == READ else all_rights)
    for path, allowed in rights.items():
        if os.path.exists(path):
            path_fd = os.open(path, kernel.O_PATH)
            applicable_rights = allowed if os.path.isdir(path) else allowed & _FILE_RIGHTS
            rule = struct.pack("=Qi", applicable_rights, path_fd)
            kernel.call_libc("syscall", _SYS_ADD_RULE, ruleset_fd, 1, rule, 0)
            os.close(path_fd)
    return ruleset_fd


def _split_around_hidden(path: str, hidden_paths: "list[str]") -> "list[str]":
    """A rule covers a whole tree, so return the subtrees of `path` without a hidden path."""
    if path in hidden_paths:
        return []
    if not any(is_within(hidden_path, path) for hidden_path in hidden_paths):
        return [path]
    entries = [entry.path for entry in os.scandir(path) if not entry.is_symlink()]
    return [part for entry in entries for part in _split_around_hidden(entry, hidden_paths)]


def apply_ruleset(ruleset_fd: int) -> None:
    kernel.call_libc("syscall", _SYS_RESTRICT_SELF, ruleset_fd, 0)

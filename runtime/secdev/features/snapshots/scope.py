"""Which paths the snapshots cover, and how much space they may take."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated
lazy import fnmatch

import msgspec

from secdev.common.content.tree_writer import TEMPORARY_PREFIX
from secdev.common.schema import Format, decode_settings
from secdev.common.storage import load_record, load_struct, save_record, save_struct
from secdev.common.units import parse_size
from secdev.protocol import layout
from secdev.sandbox.config import load_caps, load_sections
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev.sandbox.spec import list_user_mounts

PROJECT_KEY = b"."
DEFAULT_QUOTA_BYTES = 50 * 1024**3
CACHE_NAMES = frozenset(
    b"__pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox node_modules".split()
)
# In a directory with one of the markers, these belong to a virtual environment.
ENVIRONMENT_MARKERS = (b"pyvenv.cfg", b"conda-meta")
ENVIRONMENT_NAMES = frozenset(
    (*ENVIRONMENT_MARKERS, *b"bin sbin lib lib64 libexec include share etc man ssl".split())
)


class _Settings(msgspec.Struct, frozen=True):
    quota: Annotated[int, Format("50g", parse=parse_size), msgspec.Meta(gt=0)] | None = None


class _Exclusions(msgspec.Struct, frozen=True):
    patterns: list[bytes] = []  # keys, which may have wildcards


def compute_quota(project: Project, used_bytes: int) -> int:
    quota = min(DEFAULT_QUOTA_BYTES, (shutil.disk_usage(project.state).free + used_bytes) // 2)
    for path, section in load_sections("snapshots", _Settings.__struct_fields__):
        quota = decode_settings(section, _Settings, path, "snapshots").quota or quota
    return min(quota, load_caps().snapshots or quota)


def compute_reserve(directory: Path) -> int:
    """With fewer free bytes than this, the directory's disk counts as nearly full."""
    return min(1024**3, shutil.disk_usage(directory).total // 20)


def load_exclusions(project: Project) -> list[bytes]:
    exclusions = load_struct(project.state / "snapshot-exclusions.json", _Exclusions)
    return exclusions.patterns if exclusions else []


def save_exclusions(project: Project, patterns: Iterable[bytes]) -> None:
    save_struct(project.state / "snapshot-exclusions.json", _Exclusions(sorted(set(patterns))))


def save_sandbox_mounts(project: Project, options: Options) -> None:
    """For the daemon, which starts before the flags of a start are remembered."""
    save_record(project.run_directory / "mounts.json", {"mounts": options.mounts}, sync=False)


def load_sandbox_scope(project: Project) -> Scope:
    mounts = load_record(project.run_directory / "mounts.json")["mounts"]
    return Scope(project, Options(mounts=tuple(mounts)))


def convert_to_key(project: Project, path: Path) -> bytes:
    """`path` is absolute and normalized."""
    if not path.is_relative_to(project.root):
        return os.fsencode(path)
    relative_path = os.fsencode(path.relative_to(project.root))
    return PROJECT_KEY if relative_path == b"." else b"./" + relative_path


def convert_to_path(project: Project, key: bytes) -> Path:
    return project.root / os.fsdecode(key)


def format_key(key: bytes) -> str:
    return os.fsdecode(key.removeprefix(b"./"))


def is_in_tree(key: bytes, tree_key: bytes) -> bool:
    return key == tree_key or key.startswith(tree_key + b"/")


def list_record_keys(project: Project) -> tuple[bytes, ...]:
    """The files whose entries the daemon restores by itself, if the project has a record."""
    keys = b"./LOG.md", b"./PROBLEMS.md", b"./.record/seals"
    return keys if (project.state / "record").exists() else ()


def list_ancestors(key: bytes) -> list[bytes]:
    """Outermost first."""
    return [key[: match.start()] for match in re.finditer(b"/", key) if match.start()]


class Scope:
    """The project and its writable mounts, without what is excluded."""

    def __init__(self, project: Project, options: Options) -> None:
        self._project = project
        keys = {
            convert_to_key(project, mount.source): mount.writable
            for mount in list_user_mounts(options)
        }
        writable_keys = [key for key, is_writable in keys.items() if is_writable]
        self.root_keys = [PROJECT_KEY] + [
            key
            for key in writable_keys
            if not any(key.startswith(other_key + b"/") for other_key in writable_keys)
        ]
        # The sandbox cannot write to these. It has a git directory of its own.
        self._excluded_keys = {b"./.git", b"./" + layout.PLAN_DIRECTORY.encode()} | {
            key
            for key in keys
            if not any(is_in_tree(writable_key, key) for writable_key in writable_keys)
        }
        self._user_patterns: list[bytes] = []
        self._user_expression: re.Pattern[bytes] | None = None
        self.reload_exclusions()

    def reload_exclusions(self) -> bool:
        """Return whether the user has changed them."""
        if (patterns := load_exclusions(self._project)) == self._user_patterns:
            return False
        self._user_patterns = patterns
        # A name with brackets must match itself too.
        expressions = [re.escape(pattern) + rb"\Z" for pattern in patterns] + [
            fnmatch.translate(pattern.decode("latin-1")).encode("latin-1") for pattern in patterns
        ]
        self._user_expression = re.compile(b"|".join(expressions)) if patterns else None
        return True

    def is_excluded(self, directory: bytes, name: bytes) -> bool:
        key = directory + name
        return (
            key in self._excluded_keys
            or name in CACHE_NAMES
            or name.startswith(TEMPORARY_PREFIX)
            or bool(self._user_expression and self._user_expression.match(key))
        )

    def find_root(self, key: bytes) -> bytes | None:
        return next((root_key for root_key in self.root_keys if is_in_tree(key, root_key)), None)

    def split_path(self, key: bytes) -> tuple[Path, str]:
        """A directory that the sandbox cannot replace, and the untrusted path below it."""
        root_key = self.find_root(key)
        assert root_key
        root = convert_to_path(self._project, root_key)
        if key == root_key:
            return root.parent, root.name
        return root, os.fsdecode(key[len(root_key) + 1 :])

    def list_root_paths(self) -> list[Path]:
        return [convert_to_path(self._project, key) for key in self.root_keys]

"""Protecting the host's virtual environments, which uv deletes if it cannot run their Python."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from secdev.common import safe_path
from secdev.features.git_sync.host_repository import HostRepository
from secdev.features.protected_files.scanner import is_mountable
from secdev.features.protected_files.tracker import ChangeTracker
from secdev.plugins import Extension, Mount, Requirements
from secdev.protocol import layout
from secdev.sandbox.spec import list_user_mounts
lazy from secdev.sandbox.path_mapping import PathMapping, StateEdit

MAX_ENVIRONMENTS = 50  # nearest the root first
_CONFIG_NAME = "pyvenv.cfg"
_MAX_CONFIG_BYTES = 65536
_USUAL_NAMES = (".venv", "venv")
_ESSENTIAL_ENTRIES = (_CONFIG_NAME, "bin", "lib")
_STANDARD_ENTRIES = {
    *_ESSENTIAL_ENTRIES,
    *("lib64", "include", "share", "etc", "man", ".gitignore", ".lock", "CACHEDIR.TAG"),
}
_SANDBOX_INTERPRETER = re.compile(
    f"^home *= *({layout.INTERPRETERS}|{layout.HOME})/".encode(), re.MULTILINE
)


class VirtualEnvironmentExtension(Extension):
    """Mounts a private directory over each one, so the agent has its own at the same path.

    The image's `uv` wrapper covers those that appear while the sandbox runs.
    """

    def prepare_start(self) -> list[str]:
        for mount in self.get_requirements().mounts:
            if mount.writable:
                mount.source.mkdir(parents=True, exist_ok=True)
        return []

    def get_requirements(self) -> Requirements:
        paths = [path for path in self._list_candidates() if _is_host_environment(path)]
        return Requirements(
            tuple(mount for path in paths[:MAX_ENVIRONMENTS] for mount in self._list_mounts(path))
        )

    def plan_move(self, mapping: PathMapping) -> Iterator[StateEdit]:
        if not self.project.virtual_environments.exists():
            return
        for path in self._list_candidates():
            for source in map(self._get_private_directory, mapping.list_former_paths(path)):
                if source.exists():
                    yield StateEdit(self._get_private_directory(path), source=source)

    def _get_private_directory(self, path: Path) -> Path:
        name = hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
        return self.project.virtual_environments / name

    def _list_candidates(self) -> Iterator[Path]:
        yield from ChangeTracker(self.project).list_directories()
        for mount in list_user_mounts(self.options):
            if mount.writable:
                yield from (mount.source / name for name in _USUAL_NAMES)

    def _list_mounts(self, path: Path) -> list[Mount]:
        if set(os.listdir(path)) <= _STANDARD_ENTRIES and not self._is_tracked(path):
            return [Mount(self._get_private_directory(path), path, writable=True)]
        # Hiding this one would hide the user's own files, or make git report them as deleted.
        entries = (path / name for name in _ESSENTIAL_ENTRIES)
        return [Mount(entry, entry) for entry in entries if is_mountable(entry)]

    def _is_tracked(self, path: Path) -> bool:
        if not path.is_relative_to(self.project.root):
            return False
        host = HostRepository.find_for_project(self.project.root)
        return bool(host and host.query_index("ls-files", "--", f":(literal){path}"))


def _is_host_environment(path: Path) -> bool:
    if not os.path.isfile(f"{path}/{_CONFIG_NAME}") or not is_mountable(path):
        return False
    try:
        return not _SANDBOX_INTERPRETER.search(
            safe_path.read_file(path, _CONFIG_NAME, _MAX_CONFIG_BYTES)
        )
    except OSError:
        return False

"""Finding the files that the user's git reads or runs, and that the agent could write."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.text import escape_line
from secdev.features.git_sync import commands
from secdev.features.git_sync.host_repository import HostRepository, Setting, list_user_config_files
from secdev.features.git_sync.lfs import LfsStore

_MAX_LINKS = 40
_MAX_INCLUDE_DEPTH = 3
_INCLUDE = re.compile(r"include\.path|includeif\..*\.path", re.DOTALL)
_DYNAMIC_CONDITIONS = ("includeif.onbranch:", "includeif.hasconfig:")


class ConfigScan:
    """Protects only directories: replacing a file by rename on the host removes its mount."""

    def __init__(self, host: HostRepository, root: Path, writable_paths: list[Path]) -> None:
        self._host, self._root, self._writable_paths = host, root, writable_paths
        self.protected_directories: dict[Path, str] = {}  # to be read-only, with the reason
        self.errors: list[SecdevError] = []
        self.warnings: list[str] = []
        # The result is outdated once one of these changes.
        self.source_paths = [host.git_dir / "index", host.git_dir / "config.worktree"]
        self._hook_directories = [host.common_dir / "hooks"]
        self._read_settings(host.list_settings())
        for file in list_user_config_files():
            self._protect_config_file(file)
        self._protect_hooks()
        for mode, _, path in host.list_index_entries():
            if mode == "160000":
                self._protect_path(host.top / path, "the nested repository", is_directory=True)
        for directory in {host.git_dir, host.common_dir, host.objects_directory}:
            self._protect_path(directory, "the git directory", is_directory=True)
        # The daemon writes imported objects there.
        lfs_directory = LfsStore(host).objects_directory.parent
        self._protect_path(lfs_directory, "the LFS store", is_directory=True)
        self.source_paths = sorted(set(self.source_paths))

    def find_violation(self, read_only_paths: list[Path]) -> str | None:
        """Describe the first path that the mounts `read_only_paths` leave unprotected."""
        if self.errors:
            return f"Your git setup changed: {self.errors[0].message}"
        for directory, reason in self.protected_directories.items():
            if not any(directory.is_relative_to(mount) for mount in read_only_paths):
                return (
                    f"Your git now uses {self.format_path(directory)} ({reason}), which the agent "
                    "could write. Review it; the next start makes it read-only."
                )
        return None

    def format_path(self, path: Path) -> str:
        return escape_line(
            str(path.relative_to(self._root) if self._root in path.parents else path)
        )

    def _read_settings(self, settings: list[Setting], depth: int = 0) -> None:
        for file in {setting.file for setting in settings}:
            self._protect_config_file(file)
        for file, key, value in settings:
            if _INCLUDE.fullmatch(key):
                included_path = file.parent / os.path.expanduser(value)
                self._protect_config_file(included_path, key)
                is_dynamic = key.startswith(_DYNAMIC_CONDITIONS)
                if is_dynamic and included_path.is_file() and depth < _MAX_INCLUDE_DEPTH:
                    self._read_settings(self._host.list_settings(included_path), depth + 1)
            elif key == "core.hookspath" and value:
                self._hook_directories.append(self._host.top / os.path.expanduser(value))
            elif commands.is_command(key, value):
                for program in commands.find_programs(value):
                    self._protect_program(self._host.top / program, key)

    def _add_source(self, path: Path) -> None:
        self.source_paths += [path, Path(os.path.realpath(path))]

    def _protect_config_file(self, path: Path, reason: str = "your git config") -> None:
        self._add_source(path)
        self._protect_path(path, reason)

    def _protect_program(self, path: Path, key: str) -> None:
        # An alias runs only on request, and a global one is not meant for this project.
        if not key.startswith("alias.") or (os.path.lexists(path) and path != self._host.top):
            self._protect_path(path, key)
        elif self._is_writable(Path(os.path.normpath(path))):
            self._report_unprotectable(path, key)

    def _protect_hooks(self) -> None:
        active_hooks = set()
        for directory in self._hook_directories:
            self._protect_path(directory, "core.hooksPath", is_directory=True)
            self._add_source(directory)
            with suppress(OSError):
                for hook in directory.iterdir():
                    if hook.suffix != ".sample" and not hook.is_dir():
                        self._protect_path(hook, f"the hook {escape_line(hook.name)}")
                        self._check_hard_links(hook)
                        active_hooks |= {hook.name} if os.access(hook, os.X_OK) else set()
        if active_hooks:
            self.warnings.append(
                f"Your git hooks ({escape_line(', '.join(sorted(active_hooks)))}) are "
                "read-only for the agent, but project files that they run are not."
            )

    def _protect_path(self, path: Path, reason: str, *, is_directory: bool = False) -> None:
        directories, exited_directories, target_path = _trace_path(path)
        directories += [entry for entry in exited_directories if entry not in self._writable_paths]
        is_directory = is_directory or target_path in self._writable_paths
        directories.append(target_path if is_directory else target_path.parent)
        directories += [parent for parent in path.parents[1:2] if (parent / "pyvenv.cfg").exists()]
        for candidate in filter(self._is_writable, directories):
            while not os.path.lexists(candidate.parent):
                candidate = candidate.parent
            is_file = os.path.lexists(candidate) and not candidate.is_dir()
            if is_file or candidate in self._writable_paths:
                self._report_unprotectable(path, reason)
            else:
                self.protected_directories.setdefault(candidate, reason)

    def _check_hard_links(self, path: Path) -> None:
        with suppress(OSError):
            status = path.stat()
            is_own_file = status.st_uid == os.geteuid() and stat.S_ISREG(status.st_mode)
            if is_own_file and status.st_nlink > 1:
                name = self.format_path(path)
                message = f"{name} has another hard link, which the agent may be able to write."
                self.errors.append(SecdevError(message, "Replace it with a copy."))

    def _report_unprotectable(self, path: Path, reason: str) -> None:
        reason, normalized_path = escape_line(reason), Path(os.path.normpath(path))
        if reason.startswith("alias."):
            alias = reason.removeprefix("alias.")
            self.warnings.append(f"`git {alias}` runs what the agent can write.")
            return
        if normalized_path in self._writable_paths:
            message = (
                f"With {reason}, your git runs code from the top of {path}, where the agent writes."
            )
            hint = (
                "Point it at a dedicated directory, or at an installed program (for Python, "
                "add -P before -m)."
            )
        else:
            name = self.format_path(normalized_path)
            message = (
                f"Your git reads {name} ({reason}), which cannot be protected at that location."
            )
            hint = "Move it into a dedicated directory, such as .githooks/, and point git there."
        self.errors.append(SecdevError(message, hint))

    def _is_writable(self, path: Path) -> bool:
        is_hidden = path.is_relative_to(self._root / ".git")
        return not is_hidden and any(
            path.is_relative_to(directory) for directory in self._writable_paths
        )


def _trace_path(path: Path) -> tuple[list[Path], list[Path], Path]:
    """Return the directories that hold a traversed symlink, those before a `..`, and the target.

    Whoever can replace one of them controls what `path` resolves to.
    """
    current, parts = Path("/"), list(path.parts[1:])
    directories: list[Path] = []
    exited_directories: list[Path] = []
    while parts:
        if (part := parts.pop(0)) == "..":
            exited_directories.append(current)
            current = current.parent
        elif os.path.islink(current / part) and len(directories) < _MAX_LINKS:
            directories.append(current)
            target = (current / part).readlink()
            current = Path("/") if target.is_absolute() else current
            parts[:0] = target.parts[target.is_absolute() :]
        else:
            current /= part
    return directories, exited_directories, current

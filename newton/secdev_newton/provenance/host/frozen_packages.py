"""A copy of a run's packages that the agent cannot change.

The agent can write both a package and its RECORD, so no package is trusted: each is named in the
result. The check against RECORD exposes what was added to a package or edited in it.
"""

import base64
import csv
import os
import re
import shlex
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from secdev.common import safe_path
from secdev.features.protected_files.virtual_environments import VirtualEnvironmentExtension
from secdev.protocol import layout
from secdev.sandbox.mount_policy import paths_overlap
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev_newton.provenance.host.private_tree import PrivateTree, copy_content
from secdev_newton.provenance.host.recorded_files import (
    NotReplayableError,
    RecordedFiles,
    fold_case,
)
from secdev_newton.provenance.packages import Package, PackageEnvironment

_MAX_RECORD_BYTES = 64 * 1024**2
_DEFAULT_ENVIRONMENT = layout.HOME / ".venv"
_STARTUP_HOOK = re.compile(r"[^/]*\.(pth|start)|(site|user)customize([./].*)?")
_DIRECTORY_FLAGS = os.O_RDONLY | os.O_DIRECTORY

type Location = tuple[Path, PurePath]  # the arguments for `open_below`


def locate_environment(
    project: Project, options: Options, files: RecordedFiles, path: str
) -> Location:
    """Like `RecordedFiles.split_path`, for a directory that may be in the sandbox's home.

    No digest limits what is copied from it, so it must hold nothing that the sandbox cannot see.
    """
    absolute_path = project.root / path
    if PurePath(path).is_relative_to(layout.HOME):
        return project.home, absolute_path.relative_to(layout.HOME)
    extension = VirtualEnvironmentExtension(project)
    extension.options = options
    private_mounts = [mount for mount in extension.get_requirements().mounts if mount.writable]
    for mount in private_mounts:
        if absolute_path.is_relative_to(mount.target):
            return mount.source, absolute_path.relative_to(mount.target)
    for directory in (*files.hidden_directories, *(mount.target for mount in private_mounts)):
        if paths_overlap(fold_case(absolute_path), fold_case(directory)):
            raise NotReplayableError(
                f"since its package directory {path:.200} has files that the sandbox cannot see"
            )
    return files.split_path(path)


def _normalize_name(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


class _Distribution(NamedTuple):
    source: Location  # of its environment
    metadata_path: PurePath  # its .dist-info, relative to `source`
    version: str

    def has_version(self, version: str) -> bool:
        return _normalize_name(self.version) == _normalize_name(version)


def _list_names(source: Location, directory: PurePath) -> list[str]:
    root, path = source
    with suppress(OSError), safe_path.open_below(root, path / directory, _DIRECTORY_FLAGS) as fd:
        return sorted(os.listdir(fd))
    return []


def _find_distributions(source: Location, *, is_venv: bool) -> dict[str, _Distribution]:
    """By normalized name."""
    site_directories = [PurePath()]
    if is_venv:
        names = _list_names(source, PurePath("lib"))
        site_directories = [PurePath("lib", name, "site-packages") for name in names]
    return {
        _normalize_name(match[1]): _Distribution(source, directory / name, match[2])
        for directory in site_directories
        for name in _list_names(source, directory)
        if (match := re.fullmatch(r"(.+?)-([^-]+)\.dist-info", name))
    }


class FrozenEnvironment:
    def __init__(
        self,
        environment: PackageEnvironment,
        source: Location,
        target: Path,
        directory: Path,
        on_chunk: Callable[[], None],
        install_package: Callable[[Package], Location | None],
    ) -> None:
        """Copy the environment from `source` to `directory`. Raises OSError.

        `target` is the environment's path in the container.
        """
        self.environment = environment
        self.tree = PrivateTree(directory)
        self.paths_by_digest: dict[str, str] = {}
        self.unverified_paths: list[str] = []
        self.notes: list[str] = []
        self._source, self._target = source, target
        self._on_chunk, self._install_package = on_chunk, install_package
        if environment.kind == "venv":
            if PurePath(environment.path) != _DEFAULT_ENVIRONMENT:  # the image has that one's
                self._copy_venv_files()
            self._copy_packages()
        elif environment.kind == "site":
            self._copy_packages()
        else:
            self._copy_directory(PurePath())
            self.unverified_paths.append(f"{environment.path}/")

    def _format_path(self, path: PurePath) -> str:
        return str(self.environment.path / path)

    def _copy_file(self, source: Location, path: PurePath) -> str:
        with safe_path.open_below(source[0], source[1] / path) as source_fd:
            is_executable = bool(os.fstat(source_fd).st_mode & stat.S_IXUSR)
            with self.tree.create_file(path, is_executable=is_executable) as target_fd:
                digest = copy_content(source_fd, target_fd, self._on_chunk)
        self.paths_by_digest[digest] = self._format_path(path)
        return digest

    def _iter_entries(self, directory: PurePath) -> Iterator[tuple[PurePath, int]]:
        """Copy the symlinks in `directory`, and yield its other entries with their modes."""
        root, path = self._source
        with safe_path.open_below(root, path / directory, _DIRECTORY_FLAGS) as descriptor:
            for name in os.listdir(descriptor):
                self._on_chunk()
                if stat.S_ISLNK(mode := os.lstat(name, dir_fd=descriptor).st_mode):
                    self.tree.create_symlink(directory / name, os.readlink(name, dir_fd=descriptor))
                else:
                    yield directory / name, mode

    def _copy_directory(self, directory: PurePath) -> None:
        pending_directories = [directory]
        while pending_directories:
            for path, mode in self._iter_entries(pending_directories.pop()):
                if stat.S_ISREG(mode):
                    self._copy_file(self._source, path)
                elif stat.S_ISDIR(mode) and path.name != "__pycache__":
                    pending_directories.append(path)

    def _create_venv_files(self) -> None:
        """Create an empty virtual environment on the image's Python."""
        python_path = layout.AGENT_PYTHON
        config = (
            f"home = {python_path.parent}\n"
            f"include-system-site-packages = {str(self.environment.has_system_packages).lower()}\n"
        )
        activation = (
            f"export VIRTUAL_ENV={shlex.quote(str(self._target))}\n"
            'export PATH="$VIRTUAL_ENV/bin:$PATH"\n'
        )
        for name, text in {"pyvenv.cfg": config, "bin/activate": activation}.items():
            with self.tree.create_file(PurePath(name)) as descriptor:
                os.write(descriptor, os.fsencode(text))
        for name in ("python", "python3"):
            self.tree.create_symlink(PurePath("bin", name), str(python_path))
        self.notes.append(
            f"{self.environment.path} had Python {self.environment.python_version:.20} and is "
            "absent, so it was created again with the image's Python"
        )

    def _copy_venv_files(self) -> None:
        if "pyvenv.cfg" not in _list_names(self._source, PurePath()):  # as in a clone or a bundle
            self._create_venv_files()
            return
        for path, _ in [*self._iter_entries(PurePath()), *self._iter_entries(PurePath("bin"))]:
            if str(path) in ("pyvenv.cfg", "bin/activate"):
                self._copy_file(self._source, path)
                self.unverified_paths.append(self._format_path(path))

    def _copy_packages(self) -> None:
        is_venv = self.environment.kind == "venv"
        installed = _find_distributions(self._source, is_venv=is_venv)
        for package in self.environment.packages:
            name = _normalize_name(package.name)
            distribution = installed.get(name)
            if not (distribution and distribution.has_version(package.version)):
                distribution = self._fetch_distribution(package) or distribution
                if not (distribution and distribution.has_version(package.version)):
                    result = (
                        f"{distribution.version} was used" if distribution else "it was left out"
                    )
                    self.notes.append(f"{_describe_package(package)} is not available; {result}")
            if distribution:
                self._copy_distribution(distribution)

    def _fetch_distribution(self, package: Package) -> _Distribution | None:
        if not (prefix := self._install_package(package)):
            return None
        distribution = _find_distributions(prefix, is_venv=True).get(_normalize_name(package.name))
        if not distribution or self.environment.kind == "venv":
            return distribution
        path = distribution.metadata_path  # a "site" environment is the site-packages alone
        return distribution._replace(
            source=(prefix[0], prefix[1] / path.parent), metadata_path=PurePath(path.name)
        )

    def _copy_distribution(self, distribution: _Distribution) -> None:
        """Files that RECORD does not list are left out, and so is bytecode."""
        source, site_directory = distribution.source, distribution.metadata_path.parent
        record_path = distribution.metadata_path / "RECORD"
        content = safe_path.read_file(source[0], source[1] / record_path, _MAX_RECORD_BYTES)
        try:
            rows = list(csv.reader(content.decode(errors="surrogateescape").splitlines()))
        except csv.Error as error:
            raise OSError(f"{self._format_path(record_path)} is malformed: {error}") from None
        for name, recorded_hash, *_ in (row for row in rows if len(row) > 1):
            path = PurePath(os.path.normpath(site_directory / name))
            if path.is_absolute() or {"..", "__pycache__"} & set(path.parts):
                continue
            try:
                digest = self._copy_file(source, path)
            except FileNotFoundError, FileExistsError:  # deleted, or shared by two packages
                continue
            encoded_digest = base64.urlsafe_b64encode(bytes.fromhex(digest)).decode().rstrip("=")
            is_verified = path == record_path or recorded_hash == f"sha256={encoded_digest}"
            if not is_verified or _STARTUP_HOOK.fullmatch(os.path.relpath(path, site_directory)):
                self.unverified_paths.append(self._format_path(path))

    def describe_packages(self) -> str:
        names = ", ".join(map(_describe_package, self.environment.packages)) or "none"
        return f"packages in {self.environment.path}, which the agent can change: {names}"


def _describe_package(package: Package) -> str:
    return f"{package.name} {package.version}" + f" (from {package.url})" * bool(package.url)

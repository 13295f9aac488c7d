"""The files that one replayed run sees: a private tree that mirrors the container's paths."""

import os
from contextlib import suppress
from pathlib import Path, PurePath

from secdev.engine.spec import Mount
from secdev.protocol import layout
from secdev.sandbox.mount_policy import paths_overlap
from secdev.sandbox.project import Project
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.host.budget import Budget
from secdev_newton.provenance.host.frozen_packages import FrozenEnvironment
from secdev_newton.provenance.host.private_tree import PrivateTree, copy_content
from secdev_newton.provenance.host.recorded_files import NotReplayableError, RecordedFiles
from secdev_newton.provenance.models import RunManifest

_SCRATCH_DIRECTORIES = (layout.HOME, Path("/tmp"), Path("/var/tmp"))
_SYSTEM_DIRECTORIES = (
    *(layout.RUNTIME, layout.INTERPRETERS, layout.RUN, layout.HOME),
    *map(
        Path,
        ["/bin", "/dev", "/etc", "/lib", "/lib64", "/proc", "/sbin", "/sys", "/usr", "/var/lib"],
    ),
)


def resolve_recorded_root(project: Project, run: RunManifest) -> Path:
    """A former path of the project must not hide a part of the image."""
    root = Path(run.root)
    if root != project.root and (
        root.anchor != "/"
        or ".." in root.parts
        or not run.root.isprintable()
        or any(paths_overlap(root, directory) for directory in _SYSTEM_DIRECTORIES)
    ):
        raise NotReplayableError(f"since the project cannot be mounted at {run.root!r:.200}")
    return root


class Workspace:
    def __init__(
        self, directory: Path, run: RunManifest, root: Path, files: RecordedFiles, budget: Budget
    ) -> None:
        self._run, self.root, self._files, self._budget = run, root, files, budget
        self._tree = PrivateTree(directory)
        self._executable_paths = set(run.executable_inputs)
        self._mounted_files = set(filter(os.path.isfile, files.mount_paths))
        self.mounts = [
            Mount(self._tree.create_directory(path), path, writable=True)
            for path in {root, *_SCRATCH_DIRECTORIES, *files.mount_paths} - self._mounted_files
        ]

    def add_input(
        self, version: FileVersion, recorded_path: str, replayed_path: Path | None
    ) -> None:
        """`replayed_path` has the file as an earlier run of this replay wrote it."""
        self._files.split_path(version.path)  # raises for a path in the home, for example
        path, is_executable = self.root / recorded_path, recorded_path in self._executable_paths
        with self._tree.create_file(path, is_executable=is_executable) as target_fd:
            if replayed_path:
                with open(replayed_path, "rb") as source:
                    copy_content(source.fileno(), target_fd, self._budget.check_limits)
            elif self._files.is_mountable(version):
                self.mounts.append(Mount(Path(version.path), path))
            else:
                self._files.copy_version(version, target_fd)

    def add_environment(self, frozen: FrozenEnvironment) -> None:
        """Mount it read-only. A venv's `bin` is copied, since the image may add to it."""
        target = self.root / frozen.environment.path
        if frozen.environment.kind != "venv":
            self._mount_directory(frozen.tree.directory, target)
            return
        sources = list(frozen.tree.directory.iterdir())
        for source in sources:
            path = target / source.relative_to(frozen.tree.directory)
            if source.is_symlink():
                self._tree.create_symlink(path, os.readlink(source))
            elif source.is_file():
                with (
                    open(source, "rb") as file,
                    self._tree.create_file(path, is_executable=True) as target_fd,
                ):
                    copy_content(file.fileno(), target_fd, self._budget.check_limits)
            elif path == target / "bin":
                sources += source.iterdir()
            else:
                self._mount_directory(source, path)

    def _mount_directory(self, source: Path, target: Path) -> None:
        if any(target.is_relative_to(mount.target) for mount in self.mounts if not mount.writable):
            return  # it is a part of an environment that is mounted already
        if any(mount.target.is_relative_to(target) for mount in self.mounts):
            raise NotReplayableError(f"since packages cannot be mounted at {target}")
        self._tree.create_directory(target)
        self.mounts.append(Mount(source, target))

    def complete_tree(self) -> None:
        """Call last. It adds the mounted files, the directories and the symlinks."""
        run = self._run
        for file_path in self._mounted_files - {mount.target for mount in self.mounts}:
            with suppress(FileExistsError), self._tree.create_file(file_path):
                pass  # one that is no input stays empty
            self.mounts.append(Mount(self._tree.get_path(file_path), file_path, writable=True))
        for path in (run.directory, *run.required_directories):
            self._budget.check_limits()
            self._tree.create_directory(self.root / path)
        for path, target in run.symlinks.items():
            self._budget.check_limits()
            with suppress(FileExistsError, NotReplayableError):
                self._files.split_path(path)
                self._tree.create_symlink(self.root / path, target)

    def locate_output(self, path: str) -> tuple[Path, PurePath]:
        """The arguments for `open_below`, once the container is gone."""
        return self._tree.directory, PurePath(str(self.root / path).lstrip("/"))

"""Keeps a step's previous outputs while `research-rerun` repeats it."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from secdev_newton.record import files


class OutputBackup:
    """Moves outputs aside, since a command may append to a file, or skip one that exists.

    A path is as in a manifest. A mount's file may not fit on the project's disk, so it is renamed
    in its own directory, and an empty marker file records that.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._directory = files.get_local_path(root, "rerun")
        self._marker_directory = files.get_local_path(root, "rerun-mounts")

    def _get_backup_path(self, path: str) -> Path:
        if path.startswith("/"):
            return Path(path).with_name(f".{Path(path).name}.before-rerun")
        return self._directory / path

    def move_aside(self, paths: Iterable[str], kept_directories: Collection[str]) -> None:
        """A directory that becomes empty is removed, unless it is in `kept_directories`: the
        command that created it may fail or skip its work if it exists."""
        for path in paths:
            if not (self._root / path).is_file():
                continue
            if path.startswith("/"):
                marker_path = self._marker_directory / path[1:]
                marker_path.parent.mkdir(parents=True, exist_ok=True)
                marker_path.touch()
            self._get_backup_path(path).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self._root / path, self._get_backup_path(path))
            with suppress(OSError):
                for directory in Path(path).parents[:-1]:
                    if str(directory) in kept_directories:
                        break
                    (self._root / directory).rmdir()

    def iterate_paths(self) -> Iterator[str]:
        """Yield each output that has a backup."""
        for directory, prefix in ((self._directory, ""), (self._marker_directory, "/")):
            for parent, _, names in directory.walk():
                paths = (f"{prefix}{(parent / name).relative_to(directory)}" for name in names)
                yield from (path for path in paths if self._get_backup_path(path).is_file())

    def restore_files(self, overwritten_paths: Collection[str] = ()) -> None:
        """Put back the files that are absent or in `overwritten_paths`, and discard the rest."""
        for path in list(self.iterate_paths()):
            target = self._root / path
            if not os.path.lexists(target) or (path in overwritten_paths and not target.is_dir()):
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(self._get_backup_path(path), target)
            else:
                self._get_backup_path(path).unlink()
        for directory in (self._directory, self._marker_directory):
            with suppress(FileNotFoundError):
                shutil.rmtree(directory)

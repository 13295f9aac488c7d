"""The file bundle: the project files that a cluster job or a Mathematica run receives.

remote/bundle.py is its remote side.
"""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from secdev_einstein.guest.transfer.index import Result, VersionIndex
from secdev_einstein.guest.transfer.inputs import select_remote_inputs
from secdev_einstein.guest.transfer.local_files import walk_files


def is_within(name: str, directory: str) -> bool:
    return f"{name}/".startswith(f"{directory}/")


@dataclass
class FileBundle:
    """A `name` is relative to `root`. A `path` is absolute, or relative to the current directory.

    Add the files, check the limits, then call `hash_files` and `select_newest_inputs`.
    """

    root: Path
    max_file_count: int  # ends the walk of a large input; the caller reports the excess
    files: dict[str, os.stat_result] = field(default_factory=dict)  # the local files to send
    digests: dict[str, str] = field(default_factory=dict)  # also of superseded local files
    results: dict[str, Result] = field(default_factory=dict)  # the inputs to copy on the host
    directories: set[str] = field(default_factory=set)  # to create, even if empty
    mentioned_paths: set[str] = field(default_factory=set)  # by the script; they need not exist
    input_paths: set[str] = field(default_factory=set)  # from --input

    @property
    def working_directory(self) -> str:
        return os.path.relpath(Path.cwd(), self.root)

    @property
    def total_bytes(self) -> int:
        return sum(status.st_size for status in self.files.values())

    def get_name(self, path: str) -> str | None:
        """Return None if `path` is outside `root`."""
        name = os.path.relpath(path or ".", self.root)
        return None if is_within(name, "..") else name

    def add_files(self, name: str) -> list[str]:
        """Add the files at or below `name`. Return the names that are new to the bundle."""
        files = dict(islice(walk_files(self.root, name), self.max_file_count + 1))
        new_names = [name for name in files if name not in self.files]
        self.files.update(files)
        return new_names

    def add_mentioned_path(self, path: str) -> list[str]:
        """Add a word of the script, and the file that it names, if any. Return the new names."""
        if not (name := self.get_name(path)):
            return []
        self.mentioned_paths.add(name)
        return self.add_files(name) if os.path.isfile(path) else []

    def add_input(self, name: str) -> list[str]:
        """Add a file or directory from --input. Return the new names."""
        self.input_paths.add(name)
        return self.add_files(name)

    def add_directories(
        self, patterns: Iterable[str], max_count: int, excluded: Collection[str] = ()
    ) -> None:
        """Add the directories that match the glob `patterns`, since scripts write to them."""
        paths = (path for pattern in patterns for path in self.root.glob(pattern) if path.is_dir())
        names = (str(path.relative_to(self.root)) for path in paths)
        included = (name for name in names if not any(is_within(name, top) for top in excluded))
        self.directories.update(islice(included, max_count))

    def hash_files(self, index: VersionIndex) -> None:
        self.digests = {name: index.get_digest(name) for name in self.files}

    def select_newest_inputs(self, index: VersionIndex, host: str) -> list[str]:
        """Move each input whose newest version is a result on `host` from `files` to `results`.

        Return the `input_paths` that exist neither locally nor on `host`.
        """
        names = {*self.mentioned_paths, *self.files}
        self.results = select_remote_inputs(index, host, names, self.input_paths)
        for name in self.results:
            self.files.pop(name, None)
        return [
            path
            for path in sorted(self.input_paths)
            if not (self.root / path).exists()
            and not any(is_within(name, path) for name in self.results)
        ]

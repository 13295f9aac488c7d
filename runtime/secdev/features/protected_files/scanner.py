"""Finding the files that the user's editor, shell or tools run automatically."""

import os
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import msgspec

from secdev.protocol import layout

MAX_DIRECTORIES = 2000  # nearest the root first
DOT_GIT = ".git"
_SKIPPED_NAMES = {DOT_GIT, layout.PLAN_DIRECTORY, "node_modules", "__pycache__"}


class DirectoryListing(msgspec.Struct, array_like=True):
    ctime_ns: int
    matching_names: list[str]
    subdirectories: list[str]


def load_protected_names() -> set[str]:
    lines = files(__package__).joinpath("file_names.txt").read_text().splitlines()
    return {name for line in lines for name in line.partition("#")[0].split()}


class FileScanner:
    """Lists a directory again only if it has changed, since it may hold a million data files."""

    def __init__(self, root: Path, listings: dict[str, DirectoryListing]) -> None:
        self._root = root
        self.listings = listings  # by relative path with a trailing slash; "" for the root
        self._names = load_protected_names()

    def find_paths(self) -> list[str]:
        """Return the paths with a listed name, and the `.git` of each nested repository."""
        queue, paths, listings = [""], [], {}
        for directory in queue:
            with suppress(OSError):
                listings[directory] = listing = self._list_directory(directory)
                paths += [directory + name for name in listing.matching_names]
                subdirectories = listing.subdirectories[: MAX_DIRECTORIES - len(queue)]
                queue += [f"{directory}{name}/" for name in subdirectories]
        self.listings = listings
        return paths

    def _list_directory(self, directory: str) -> DirectoryListing:
        path = f"{self._root}/{directory}".rstrip("/")
        ctime_ns, cached_listing = os.lstat(path).st_ctime_ns, self.listings.get(directory)
        if cached_listing and cached_listing.ctime_ns == ctime_ns:
            return cached_listing
        with os.scandir(path) as entries:
            is_directory = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        names = is_directory.keys()
        if directory and (DOT_GIT in names or "pyvenv.cfg" in names):  # third-party code
            return DirectoryListing(ctime_ns, [DOT_GIT] if DOT_GIT in names else [], [])
        candidates = names - self._names - _SKIPPED_NAMES
        subdirectories = sorted(name for name in candidates if is_directory[name])[:MAX_DIRECTORIES]
        return DirectoryListing(ctime_ns, sorted(self._names & names), subdirectories)


def is_mountable(path: Path) -> bool:
    return not path.is_symlink() and (path.is_dir() or path.is_file()) and "\n" not in str(path)

"""Comparing the files with the index. The tree is hostile, so no symlink is followed."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

from secdev.common.content.digest import compute_fingerprint
from secdev.features.snapshots import scope as scopes
from secdev.features.snapshots.history import Author, History, split_key
from secdev.features.snapshots.summary import TOO_DEEP, UNREADABLE

MAX_DEPTH = 100
MAX_KEY_BYTES = 3500
_DIRECTORY_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_LISTING_QUERY = "SELECT name, fingerprint FROM versions WHERE directory = ? AND ended IS NULL"


class Difference(NamedTuple):
    """A path that is not as the index has it."""

    parent: int  # a descriptor, valid until the next difference
    directory: bytes
    name: bytes
    status: os.stat_result | None  # None if the path is gone or excluded
    is_indexed: bool
    is_excluded: bool = False


def compute_entry_fingerprint(status: os.stat_result) -> int:
    if stat.S_ISDIR(status.st_mode):  # its entries are compared one by one
        return hash((status.st_ino, status.st_mode)) & ~1
    return compute_fingerprint(status)


class Scanner:
    def __init__(
        self,
        history: History,
        scope: scopes.Scope,
        on_directory: Callable[[bytes, int], bool],
        on_error: Callable[[bytes, str], None],
    ) -> None:
        """`on_directory(key, descriptor)` precedes a listing, and returns whether to make it."""
        self._history = history
        self._scope = scope
        self._on_directory = on_directory
        self._on_error = on_error

    def scan_trees(self, keys: Iterable[bytes]) -> Iterator[Difference]:
        """Compare each key and all below it."""
        for key in keys:
            if root_key := self._scope.find_root(key):
                with ExitStack() as stack:
                    yield from self._scan_tree(root_key, key, stack)

    def _scan_tree(self, root_key: bytes, key: bytes, stack: ExitStack) -> Iterator[Difference]:
        """Walk down to `key`. An ancestor that is not as indexed is scanned in its place."""
        root = scopes.convert_to_path(self._history.project, root_key)
        directory, name = split_key(root_key)
        try:
            parent = os.open(root if root_key == scopes.PROJECT_KEY else root.parent, os.O_PATH)
        except OSError as error:
            self._on_error(root_key, f"{UNREADABLE}: {error.strerror}")
            return
        stack.callback(os.close, parent)
        for next_name in key[len(root_key) :].split(b"/")[1:]:
            if self._is_excluded(parent, directory, name) or not self._history.find_current(
                directory + name
            ):
                break
            try:
                parent = os.open(name, _DIRECTORY_FLAGS, dir_fd=parent)
            except OSError:
                break
            stack.callback(os.close, parent)
            directory, name = directory + name + b"/", next_name
        version = self._history.find_current(directory + name)
        fingerprints = {name: version.fingerprint} if version else {}
        yield from self._scan_names(parent, directory, [name], fingerprints)

    def _scan_names(
        self, parent: int, directory: bytes, names: list[bytes], fingerprints: dict[bytes, int]
    ) -> Iterator[Difference]:
        for name in names:
            fingerprint = fingerprints.pop(name, None)
            is_indexed = fingerprint is not None
            if self._is_excluded(parent, directory, name):
                if is_indexed:
                    yield Difference(parent, directory, name, None, is_indexed, is_excluded=True)
                continue
            try:
                status = os.stat(name, dir_fd=parent, follow_symlinks=False)
            except FileNotFoundError:
                if is_indexed:
                    yield Difference(parent, directory, name, None, is_indexed)
                continue
            except OSError as error:
                self._on_error(directory + name, f"{UNREADABLE}: {error.strerror}")
                continue
            if compute_entry_fingerprint(status) != fingerprint:
                yield Difference(parent, directory, name, status, is_indexed)
            if stat.S_ISDIR(status.st_mode):
                yield from self._scan_directory(parent, directory, name)
        for name in fingerprints:
            yield Difference(parent, directory, name, None, is_indexed=True)

    def _scan_directory(self, parent: int, directory: bytes, name: bytes) -> Iterator[Difference]:
        key = directory + name
        if key.count(b"/") > MAX_DEPTH or len(key) > MAX_KEY_BYTES:
            self._on_error(key, TOO_DEEP)
            return
        with ExitStack() as stack:
            try:
                descriptor = os.open(name, _DIRECTORY_FLAGS, dir_fd=parent)
                stack.callback(os.close, descriptor)
                if not self._on_directory(key, descriptor):
                    return
                names = os.listdir(b"/proc/self/fd/%d" % descriptor)  # by path, to get bytes
            except FileNotFoundError, NotADirectoryError:  # the next snapshot sees the change
                return
            except OSError as error:
                self._on_error(key, f"{UNREADABLE}: {error.strerror}")
                return
            fingerprints = dict(self._history.database.execute(_LISTING_QUERY, [key + b"/"]))
            yield from self._scan_names(descriptor, key + b"/", names, fingerprints)

    def _is_excluded(self, parent: int, directory: bytes, name: bytes) -> bool:
        if name in scopes.ENVIRONMENT_NAMES and self._is_in_environment(parent, directory):
            # The agent must not be able to exclude the user's `lib/` by planting a marker.
            version = self._history.find_current(directory + name)
            if not version or version.author != Author.USER:
                return True
        return self._scope.is_excluded(directory, name)

    def _is_in_environment(self, parent: int, directory: bytes) -> bool:
        return self._scope.find_root(directory[:-1]) not in (None, directory[:-1]) and any(
            os.access(marker, os.F_OK, dir_fd=parent, follow_symlinks=False)
            for marker in scopes.ENVIRONMENT_MARKERS
        )

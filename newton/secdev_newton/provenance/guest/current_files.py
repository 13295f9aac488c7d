"""The project's files as they are now: their digests, and why one is absent."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from secdev.common.content.digest import compute_fingerprint, is_recently_changed
from secdev_newton.record import cache
from secdev_newton.record.pointers import PathResolver
lazy from secdev.guest.file_digests import compute_file_digests
lazy from secdev_newton import git
lazy from secdev_newton.provenance.lookups import list_changed_lookups
lazy from secdev_newton.provenance.models import RunManifest
lazy from secdev_newton.provenance.staleness import Change

ABSENT_FINGERPRINT = -1  # a real fingerprint is even
_UNSTABLE_FINGERPRINT = 1  # of a file that may change again within one clock tick
_MAX_TEXT_BYTES = 16 * 1024**2
_CACHE_NAME = "digests"


def read_fingerprint(root: Path | str, path: str) -> int:
    try:
        status = os.stat(path if path.startswith("/") else f"{root}/{path}")
    except OSError, ValueError:
        return ABSENT_FINGERPRINT
    return _UNSTABLE_FINGERPRINT if is_recently_changed(status) else compute_fingerprint(status)


def are_fingerprints_current(root: Path, fingerprints: dict[str, int]) -> bool:
    root_text = str(root)
    return all(
        fingerprint != _UNSTABLE_FINGERPRINT and read_fingerprint(root_text, path) == fingerprint
        for path, fingerprint in fingerprints.items()
    )


class CurrentFiles:
    """Implements `staleness.Files`. `list_known_paths` gives all paths that may be asked about."""

    def __init__(
        self, root: Path, resolver: PathResolver, list_known_paths: Callable[[], Iterable[str]]
    ) -> None:
        self.fingerprints: dict[str, int] = {}  # of each file that a result depends on
        self._root = root
        self._resolver = resolver
        self._list_known_paths = list_known_paths
        self._digests: dict[str, str | None] = {}
        self._converted_digests: dict[str, list[str]] = {}
        self._cached_digests = cache.load_cache(root, _CACHE_NAME)
        self._is_cache_outdated = False

    def watch_path(self, path: str) -> int:
        """Return the file's fingerprint, and add it to `fingerprints`. Call before reading it."""
        if path not in self.fingerprints:
            self.fingerprints[path] = read_fingerprint(self._root, path)
        return self.fingerprints[path]

    def prefetch_digests(self, paths: Iterable[str]) -> None:
        uncached_paths = {}
        for path in paths:
            if path not in self._digests:
                fingerprint = self.watch_path(path)
                cached_fingerprint, digest = self._cached_digests.get(path, (None, None))
                self._digests[path] = digest if fingerprint == cached_fingerprint else None
                if fingerprint not in (cached_fingerprint, ABSENT_FINGERPRINT):
                    uncached_paths[self._root / path] = path
        if not uncached_paths:
            return
        for absolute_path, digest in compute_file_digests(uncached_paths).items():
            path = uncached_paths[absolute_path]
            self._digests[path] = digest
            if digest and self.fingerprints[path] != _UNSTABLE_FINGERPRINT:
                self._cached_digests[path] = self.fingerprints[path], digest
                self._is_cache_outdated = True

    def save_digests(self) -> None:
        if self._is_cache_outdated:
            cache.save_cache(self._root, _CACHE_NAME, self._cached_digests)
            self._is_cache_outdated = False

    def get_digest(self, path: str) -> str | None:
        if path not in self._digests:
            self.prefetch_digests([path])
        return self._digests[path]

    def iterate_digests(self, path: str) -> Iterator[str]:
        if digest := self.get_digest(path):
            yield digest
            if path not in self._converted_digests:
                self._converted_digests[path] = self._compute_converted_digests(path)
            yield from self._converted_digests[path]

    def _compute_converted_digests(self, path: str) -> list[str]:
        """Git may convert the line endings of a text file on checkout."""
        with suppress(OSError), (self._root / path).open("rb") as file:
            if os.fstat(file.fileno()).st_size <= _MAX_TEXT_BYTES:
                head = file.read(8000)
                if b"\0" not in head:
                    content = (head + file.read(_MAX_TEXT_BYTES)).replace(b"\r\n", b"\n")
                    variants = content, content.replace(b"\n", b"\r\n")
                    return [hashlib.sha256(variant).hexdigest() for variant in variants]
        return []

    def classify_absence(self, path: str, run: RunManifest | None) -> Change | None:
        if self._resolver.was_removed(path):
            return None
        if run and path in run.remote_paths:
            return "unavailable"
        if path.startswith("/"):
            self.watch_path(directory := os.path.dirname(path))
            with suppress(OSError), os.scandir(directory) as children:
                if any(children):
                    return "missing"
            return "unavailable"  # its directory is not mounted
        if path not in self._ignored_paths:
            return "missing"
        # A clone lacks the run's log too. If the log is here, the file was here and was deleted.
        log_path = run.log_path if run else ""
        if log_path in self._ignored_paths and self.watch_path(log_path) != ABSENT_FINGERPRINT:
            return "missing"
        return "unavailable"

    def list_lookup_changes(self, run: RunManifest) -> list[tuple[str, Change]]:
        changes: list[tuple[str, Change | None]] = []
        for path in list_changed_lookups(self._root, run, self.watch_path):
            if os.path.lexists(self._root / path):
                changes.append((path, "changed" if path in run.symlinks else "added"))
            else:
                changes.append((path, self.classify_absence(path, run)))
        return [(path, change) for path, change in changes if change]

    @cached_property
    def _ignored_paths(self) -> set[str]:
        for path in (".gitignore", "data/.gitignore"):
            self.watch_path(path)
        paths = (path for path in self._list_known_paths() if not path.startswith("/"))
        stdin = os.fsencode("".join(f"./{path}\0" for path in paths if "\0" not in path))
        arguments = ("check-ignore", "--stdin", "-z")
        output = git.run_git(self._root, *arguments, stdin=stdin, accept=(0, 1, 128))
        return {path.removeprefix("./") for path in git.list_paths(output)}

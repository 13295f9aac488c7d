"""Turns a command's file operations into its inputs and outputs.

Each operation arrives before the kernel performs it, and may then fail. So a write only stores
the path's fingerprint, and the path counts as written once that has changed.
"""

import os
import stat
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from secdev.common.content.digest import compute_fingerprint
from secdev.common.text import abbreviate_list
from secdev.guest.file_digests import compute_file_digests
from secdev_newton.provenance.guest.enclosing_run import DeclareRemoteWork
from secdev_newton.provenance.guest.input_globs import GlobInference
from secdev_newton.provenance.guest.package_scan import scan_environment
from secdev_newton.provenance.guest.path_scope import (
    PathScope,
    Zone,
    find_package_environment,
    find_python_source,
    read_interpreter_path,
    resolve_path,
)
from secdev_newton.provenance.guest.syscalls import Action, FileOperation
from secdev_newton.provenance.guest.trace import Trace, is_utf8
from secdev_newton.provenance.packages import PackageEnvironment

MAX_TRACED_PATHS = 1_000_000


class _Input(NamedTuple):
    digest: str
    is_executable: bool


class _UpdateOpen(NamedTuple):
    """An input only because it was opened for writing without O_TRUNC."""

    thread_id: int
    read_bytes: int | None  # the process's counters at that time; None if it cannot read the file
    written_bytes: int


def _read_io_counters(thread_id: int) -> tuple[int, int]:
    """Return how many bytes the thread's process and its past children have read and written."""
    words = Path(f"/proc/{thread_id}/io").read_bytes().split()
    return int(words[1]), int(words[3])


def _get_status(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def _get_fingerprint(path: str) -> int | None:
    return compute_fingerprint(status) if (status := _get_status(path)) else None


def _has_type(path: str, is_type: Callable[[int], bool]) -> bool:
    return bool((status := _get_status(path)) and is_type(status.st_mode))


class AccessLog:
    def __init__(self, root: Path, before_input_change: Callable[[], None]) -> None:
        self.scope = PathScope(root)
        self.gaps: dict[str, None] = {}
        self._before_input_change = before_input_change
        self._lock = threading.Lock()
        self._inputs: dict[str, _Input] = {}
        self._update_opens: dict[str, _UpdateOpen] = {}
        self._original_fingerprints: dict[str, int | None] = {}  # None if absent or emptied
        self._removed_paths: set[str] = set()
        self._undeclared_paths: set[str] = set()
        self._listing_counts = Counter[str]()
        self._symlinks: dict[str, str] = {}
        self._environments: dict[str, PackageEnvironment | None] = {}  # None: scan it at the end
        self._remote_digests: dict[str, str] = {}  # of outputs that stay on the site, by name
        self._remote_paths: set[str] = set()
        self._has_mathematica_run = False

    def add_remote_work(self, work: DeclareRemoteWork) -> None:
        """Its outputs are in place already."""
        with self._lock:
            self._has_mathematica_run |= work.is_mathematica
            self.gaps |= dict.fromkeys(work.gaps)
            self._remote_paths.update(work.remote_paths)
            for name, digest in work.inputs.items():
                path = f"{self.scope.root}/{name}"
                if not (self._is_written(path) or name in self._remote_digests):
                    self._inputs.setdefault(path, _Input(digest, is_executable=False))
            for name, digest in work.outputs.items():
                if name in work.remote_paths:
                    self._remote_digests[name] = digest
                else:
                    self._original_fingerprints[f"{self.scope.root}/{name}"] = None

    def add_operation(self, operation: FileOperation) -> None:
        if not any(map(self.scope.may_be_relevant, operation.paths)):
            return
        action, _, thread_id, value = operation
        if action is Action.OPEN and value & os.O_PATH:
            return
        follows = action in (Action.OPEN, Action.EXECUTE, Action.TRUNCATE)
        if action is Action.OPEN and value & os.O_NOFOLLOW:
            follows = False
        with self._lock:
            if len(self._inputs) + len(self._original_fingerprints) >= MAX_TRACED_PATHS:
                self.gaps[f"it used more than {MAX_TRACED_PATHS:,} files"] = None
                return
            follows_source = follows or (action is Action.LINK and bool(value))
            path = self._resolve_path(operation.paths[0], thread_id, follows_source)
            destination = operation.paths[1:] and self._resolve_path(
                operation.paths[1], thread_id, False
            )
            match action:
                case Action.OPEN:
                    self._add_open(path, value, thread_id)
                case Action.EXECUTE:
                    self._add_read(path)
                    if path in self._inputs and (interpreter := read_interpreter_path(path)):
                        interpreter = os.path.join(f"/proc/{thread_id}/cwd", interpreter)
                        self._add_read(self._resolve_path(interpreter, thread_id, True))
                case Action.TRUNCATE:
                    self._add_truncation(path, value, thread_id)
                case Action.UNLINK:
                    self._add_write(path, is_removal=True)
                case Action.CREATE:
                    self._add_write(path)
                case _ if destination:
                    self._add_transfer(path, destination, is_move=action is not Action.LINK)
                    if action is Action.EXCHANGE:
                        self._add_transfer(destination, path, is_move=True)

    def _resolve_path(self, path: str, thread_id: int, follow: bool) -> str:
        resolved_path, symlinks = resolve_path(path, thread_id, follow=follow)
        for link, target in symlinks.items():
            if self._classify_path(link) is Zone.RECORDED and not self._is_written(link):
                self._symlinks.setdefault(link, target)
        return resolved_path

    def _classify_path(self, path: str, *, is_write: bool = False) -> Zone:
        """A package's files are ignored; its environment is recorded in their stead."""
        zone = self.scope.get_zone(path)
        if zone is Zone.IGNORED or not (environment := find_package_environment(path)):
            return zone
        if is_write:
            self._environments[environment] = None
        elif environment not in self._environments:
            self._environments[environment] = self._scan_environment(environment)
        return Zone.IGNORED

    def _scan_environment(self, path: str) -> PackageEnvironment | None:
        return scan_environment(Path(path), self.scope.get_name(path))

    def _is_written(self, path: str) -> bool:
        """Whether the run has created or changed what is now at `path`."""
        fingerprints = self._original_fingerprints
        return path in fingerprints and fingerprints[path] != _get_fingerprint(path)

    def _add_open(self, path: str, flags: int, thread_id: int) -> None:
        access_mode = flags & os.O_ACCMODE
        if flags & os.O_TMPFILE == os.O_TMPFILE:
            return  # it has no name until it is linked
        if flags & os.O_TRUNC:
            self._add_truncation(path, 0, thread_id)
        elif flags & os.O_CREAT and flags & os.O_EXCL:
            self._add_write(path)
        elif access_mode == os.O_RDONLY:
            self._add_read(path)
            if flags & os.O_CREAT:
                self._add_write(path)
        else:
            is_new_input = path not in self._inputs
            self._add_read(path)
            self._add_write(path)
            if is_new_input and path in self._inputs and not flags & os.O_APPEND:
                with suppress(OSError):
                    read_bytes, written_bytes = _read_io_counters(thread_id)
                    self._update_opens[path] = _UpdateOpen(
                        thread_id, read_bytes if access_mode == os.O_RDWR else None, written_bytes
                    )

    def _add_truncation(self, path: str, length: int, thread_id: int) -> None:
        """HDF5, Fortran and `sort -o` replace a file by opening it first and truncating it later.
        The old content is no input if nothing was read meanwhile, and none of it remains."""
        if (update := self._update_opens.pop(path, None)) and update.thread_id == thread_id:
            read_bytes, written_bytes = _read_io_counters(thread_id)
            if update.read_bytes in (None, read_bytes) and length in (
                0,
                written_bytes - update.written_bytes,
            ):
                del self._inputs[path]
        elif length:
            self._add_read(path)
        self._add_write(path)
        if not length and path in self._original_fingerprints and os.access(path, os.W_OK):
            self._original_fingerprints[path] = None  # a rewrite within one clock tick counts too

    def _add_read(self, path: str) -> None:
        if source_path := find_python_source(path):
            path = self._resolve_path(source_path, os.getpid(), True)
        self._update_opens.pop(path, None)
        if path in self._inputs or not (status := _get_status(path)):
            return
        if (zone := self._classify_path(path)) is Zone.IGNORED:
            return
        if stat.S_ISDIR(status.st_mode) and zone is Zone.RECORDED:
            self._listing_counts[path] += 1
        if not stat.S_ISREG(status.st_mode) or self._is_written(path):
            return
        if zone is Zone.UNDECLARED:
            self._undeclared_paths.add(path)
        elif digest := compute_file_digests([Path(path)])[Path(path)]:
            self._inputs[path] = _Input(digest, bool(status.st_mode & 0o111))

    def _add_write(self, path: str, *, is_removal: bool = False) -> None:
        if self._classify_path(path, is_write=True) is Zone.IGNORED:
            return
        if path in self._inputs:
            self._before_input_change()
            if is_removal:
                self._removed_paths.add(path)
        if path not in self._original_fingerprints:
            self._original_fingerprints[path] = _get_fingerprint(path)

    def _add_transfer(self, source: str, destination: str, *, is_move: bool) -> None:
        """The content of `source`, which may be a tree, will appear at `destination`."""
        if all(self.scope.get_zone(path) is Zone.IGNORED for path in (source, destination)):
            return
        suffixes = [""]
        if is_move and _has_type(source, stat.S_ISDIR):
            for directory, directory_names, file_names in os.walk(source):
                names = directory_names + file_names
                suffixes += (f"{directory[len(source) :]}/{name}" for name in names)
        for suffix in suffixes:
            if _has_type(source + suffix, stat.S_ISREG):
                self._add_read(source + suffix)
            if is_move:
                self._add_write(source + suffix, is_removal=True)
            self._add_write(destination + suffix)

    def _convert_paths(self, paths: Iterable[str]) -> dict[str, str]:
        """Return each path by its name in the manifest, sorted."""
        names = {self.scope.get_name(path): path for path in paths}
        if invalid_names := [repr(os.fsencode(name))[1:] for name in names if not is_utf8(name)]:
            self.gaps[f"file names are not UTF-8: {abbreviate_list(invalid_names)}"] = None
        return {name: names[name] for name in sorted(names) if is_utf8(name)}

    def _list_required_directories(self, written_paths: Iterable[str]) -> set[str]:
        directories = set()
        for directory in {*map(os.path.dirname, written_paths), *self._listing_counts}:
            while self._original_fingerprints.get(directory, 0) is None and directory != "/":
                directory = os.path.dirname(directory)  # the run created it
            if self.scope.get_zone(directory) is Zone.RECORDED and os.path.isdir(directory):
                directories.add(directory)
        return directories - {self.scope.root}

    def build_trace(self) -> Trace:
        with self._lock:
            recorded_paths = [
                path
                for path in self._original_fingerprints
                if self._classify_path(path, is_write=True) is Zone.RECORDED
            ]
            outputs = self._convert_paths(
                path
                for path in recorded_paths
                if _has_type(path, stat.S_ISREG) and self._is_written(path)
            )
            digests = compute_file_digests(map(Path, outputs.values()))
            if unreadable_names := [n for n, path in outputs.items() if not digests[Path(path)]]:
                self.gaps[f"outputs are unreadable: {abbreviate_list(unreadable_names)}"] = None
            inputs = self._convert_paths(self._inputs)
            environments = (
                self._environments[path] or self._scan_environment(path)
                for path in self._convert_paths(self._environments).values()
            )
            symlinks = (link for link, target in self._symlinks.items() if is_utf8(target))
            inference = GlobInference(
                self._listing_counts,
                {*inputs.values(), *filter(os.path.isfile, self._symlinks)},
                set(outputs.values()),
            )
            return Trace(
                inputs={name: self._inputs[path].digest for name, path in inputs.items()},
                outputs={name: d for name, path in outputs.items() if (d := digests[Path(path)])}
                | self._remote_digests,
                executable_inputs=[n for n, p in inputs.items() if self._inputs[p].is_executable],
                deleted_inputs=[
                    name
                    for name, path in inputs.items()
                    if path in self._removed_paths and not os.path.lexists(path)
                ],
                symlinks={n: self._symlinks[p] for n, p in self._convert_paths(symlinks).items()},
                input_globs=sorted(
                    glob
                    for name, path in self._convert_paths(self._listing_counts).items()
                    for glob in inference.infer_globs(name, path)
                ),
                required_directories=list(
                    self._convert_paths(self._list_required_directories(recorded_paths))
                ),
                undeclared_inputs=list(self._convert_paths(self._undeclared_paths)),
                remote_paths=sorted(self._remote_paths),
                has_mathematica_run=self._has_mathematica_run,
                environments=list(filter(None, environments)),
                gaps=list(self.gaps),
            )

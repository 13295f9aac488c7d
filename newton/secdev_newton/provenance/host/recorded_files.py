"""The recorded versions of files: their content, verified by digest, and who wrote them."""

import math
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePath
from typing import Literal, NamedTuple

from secdev.common import safe_path
from secdev.common.content.digest import compute_fingerprint, write_sparsely
from secdev.common.content.store import StoredContent
from secdev.common.errors import SecdevError, StoredDataError
from secdev.features.git_sync.host_repository import HostRepository
from secdev.features.snapshots.history import AT_KEY, IS_FILE, Author, History, bind_key
from secdev.features.snapshots.scope import convert_to_key
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev.sandbox.spec import list_user_mounts, list_writable_directories
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.host.private_tree import copy_content
from secdev_newton.provenance.models import RunManifest

_MIN_MOUNTED_BYTES = 256 * 1024**2

type Origin = Literal["user", "agent", "unknown"]


class NotReplayableError(SecdevError):
    """The message completes "the run was not replayed, ..."."""


class _SnapshotInfo(NamedTuple):
    author: Author | None
    content: StoredContent | None


def fold_case(path: Path) -> Path:
    """For a comparison that also holds on a case-insensitive file system."""
    return Path(str(path).casefold())


class RecordedFiles:
    def __init__(
        self,
        project: Project,
        options: Options,
        on_chunk: Callable[[], None],
        first_start_time: float | None,
    ) -> None:
        self._project, self._on_chunk = project, on_chunk
        self.root = project.root
        self._first_start_time = first_start_time or math.inf
        self.mount_paths = [mount.source for mount in list_user_mounts(options)]
        self._writable_directories = list_writable_directories(project, options)
        self._infos: dict[FileVersion, _SnapshotInfo] = {}
        self._digests_by_fingerprint: dict[tuple[str, int], str] = {}

    @cached_property
    def hidden_directories(self) -> list[Path]:
        """The user's git directories in the project. The sandbox sees others at these paths."""
        root = self._project.root
        directories = {root / ".git"}
        with suppress(SecdevError):  # no sandbox starts on a broken repository
            if repository := HostRepository.find_for_project(root):
                directories |= {repository.git_dir, repository.common_dir}
        return [fold_case(directory) for directory in directories if root in directory.parents]

    def split_path(self, path: str) -> tuple[Path, PurePath]:
        """A directory that the sandbox sees and cannot replace, and the untrusted path below it."""
        absolute_path = self._project.root / path
        if any(map(fold_case(absolute_path).is_relative_to, self.hidden_directories)):
            raise NotReplayableError(f"since {path} is in the user's git directory")
        for directory in (self._project.root, *sorted(self.mount_paths)):
            if absolute_path == directory:  # a mounted file
                return directory.parent, PurePath(directory.name)
            if absolute_path.is_relative_to(directory):
                return directory, absolute_path.relative_to(directory)
        raise NotReplayableError(f"since {path} is outside the project and its mounts")

    def _is_read_only(self, path: str) -> bool:
        absolute_path = self._project.root / path
        return any(map(absolute_path.is_relative_to, self.mount_paths)) and not any(
            map(absolute_path.is_relative_to, self._writable_directories)
        )

    def load_snapshot_infos(self, versions: Iterable[FileVersion]) -> None:
        """Call before the other methods. It holds the store's lock only for the lookups."""
        with History.open(self._project) as history:
            for version in set(versions) - self._infos.keys():
                with suppress(NotReplayableError, ValueError):
                    self._infos[version] = self._query_history(history, version)

    def _query_history(self, history: History, version: FileVersion) -> _SnapshotInfo:
        directory, relative_path = self.split_path(version.path)
        key = bind_key(convert_to_key(self._project, directory / relative_path))
        rows = list(history.select_versions(f"{AT_KEY} AND {IS_FILE} ORDER BY created", **key))
        if rows and rows[-1].ended is None and rows[-1].digest:
            self._digests_by_fingerprint[version.path, rows[-1].fingerprint] = rows[-1].digest.hex()
        digest = bytes.fromhex(version.digest)
        # The first counts: saving the agent's file unchanged does not make it the user's.
        author = next((Author(row.author) for row in rows if row.digest == digest), None)
        return _SnapshotInfo(author, history.content.find_content(digest))

    def _get_info(self, version: FileVersion) -> _SnapshotInfo:
        return self._infos.get(version, _SnapshotInfo(None, None))

    def get_origin(self, version: FileVersion, run: RunManifest) -> Origin:
        """`run` read `version`. What changed while the sandbox was busy counts as the agent's."""
        if self._is_read_only(version.path):
            return "user"
        if (author := self._get_info(version).author) is None:
            return "unknown"
        if author != Author.USER:
            return "agent"
        # The first snapshot attributes all files to the user, also in a clone of an agent's work.
        return "user" if run.started >= self._first_start_time else "unknown"

    def find_present_digest(self, path: str) -> str | None:
        """None if `path` is not a regular file in the project or a mount."""
        with (
            suppress(OSError, NotReplayableError),
            safe_path.open_below(*self.split_path(path)) as descriptor,
        ):
            key = path, compute_fingerprint(os.fstat(descriptor))
            if key not in self._digests_by_fingerprint:
                self._digests_by_fingerprint[key] = copy_content(descriptor, None, self._on_chunk)
            return self._digests_by_fingerprint[key]
        return None

    def is_available(self, version: FileVersion) -> bool:
        return bool(self._get_info(version).content) or (
            self.find_present_digest(version.path) == version.digest
        )

    def is_mountable(self, version: FileVersion) -> bool:
        """Whether it is a large file that the agent cannot change, and so needs no copy."""
        with suppress(OSError):
            return (
                self._is_read_only(version.path)
                and os.lstat(version.path).st_size >= _MIN_MOUNTED_BYTES
                and self.find_present_digest(version.path) == version.digest
            )
        return False

    def copy_version(self, version: FileVersion, target_fd: int) -> None:
        """Fill an empty file. The digest is that of the copy, so a concurrent writer is noticed."""
        location = self.split_path(version.path)
        if content := self._get_info(version).content:
            with suppress(StoredDataError):
                os.ftruncate(target_fd, content.size)
                for offset, data in content.read_chunks():
                    write_sparsely(target_fd, data, offset)
                    self._on_chunk()
                return
        with suppress(OSError), safe_path.open_below(*location) as descriptor:
            if copy_content(descriptor, target_fd, self._on_chunk) == version.digest:
                return
        raise NotReplayableError(
            f"since the recorded version of {version.path} is in neither the project nor a snapshot"
        )

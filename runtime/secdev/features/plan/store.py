"""The user's files: `.plan/` in the project, and their versions and proposals on the host."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.common.storage import (
    create_directory,
    hold_file_lock,
    rename_durably,
    sync_directory,
    write_atomically,
)
from secdev.protocol import layout
from secdev.sandbox.project import Project
lazy from secdev.features.plan.links import restore_links

MAX_FILE_BYTES = 4 * 1024**2
FILE_MODE = 0o444
_TIME_FORMAT = "%Y%m%dT%H%M%S.%fZ"


class Revision(NamedTuple):
    """A version or a proposal. All its metadata is in its file name."""

    time: datetime
    id: str
    name: str
    path: Path


def compute_content_id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


class RevisionDirectory:
    """A directory with one plain file per revision, which the user can recover without secdev."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def __iter__(self) -> Iterator[Revision]:
        """Oldest first."""
        for path in sorted(self._directory.glob("[0-9]*_*_*.md")):
            timestamp, content_id, name = path.name.split("_")
            yield Revision(datetime.fromisoformat(timestamp), content_id, name, path)

    def add_revision(self, name: str, content: bytes) -> None:
        create_directory(self._directory)
        # Timestamps must increase even if the clock has been set back.
        timestamp = max(
            [datetime.now(UTC), *(revision.time + datetime.resolution for revision in self)]
        )
        write_atomically(
            self._directory
            / f"{timestamp.strftime(_TIME_FORMAT)}_{compute_content_id(content)}_{name}",
            content,
        )

    def move_in(self, revision: Revision) -> None:
        create_directory(self._directory)
        rename_durably(revision.path, self._directory / revision.path.name)


class PlanStore:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.directory = project.root / layout.PLAN_DIRECTORY
        state_directory = project.state / "plan" / "v1"
        self.versions = RevisionDirectory(state_directory / "versions")
        self.proposals = RevisionDirectory(state_directory / "proposals")
        self.declined = RevisionDirectory(state_directory / "declined")

    def hold_lock(self) -> AbstractContextManager[int]:
        return hold_file_lock(self.project.state / "plan.lock")

    def read_file(self, name: str) -> bytes | None:
        try:
            return safe_path.read_file(
                self.project.root, f"{layout.PLAN_DIRECTORY}/{name}", MAX_FILE_BYTES
            )
        except FileNotFoundError:
            return None
        except OSError as error:
            raise SecdevError(
                f"{self.directory / name} cannot be protected: {error.strerror}.",
                "Make it a regular file of at most 4 MiB, with no symlink in its path.",
            ) from None

    def save_file(self, name: str, content: str | bytes) -> None:
        """Replace one of the user's files, and record both the old and the new version."""
        with self.hold_lock():
            self.write_file(name, content.encode() if isinstance(content, str) else content)
            restore_links(self)

    def write_file(self, name: str, content: bytes) -> None:
        """The caller must hold the lock."""
        if len(content) > MAX_FILE_BYTES:
            raise SecdevError(
                f"{name} would be larger than 4 MiB.", "Move the bulk to another file."
            )
        self.record_versions()
        create_directory(self.directory)
        write_atomically(self.directory / name, content, mode=FILE_MODE)
        self.record_versions()

    def record_versions(self) -> None:
        """The caller must hold the lock."""
        latest_ids = {revision.name: revision.id for revision in self.versions}
        for name in layout.USER_FILES:
            content = self.read_file(name)
            # An editor that saves in place empties the file first.
            if content and compute_content_id(content) != latest_ids.get(name):
                self.versions.add_revision(name, content)

    def has_version(self, name: str, content: bytes) -> bool:
        """Whether `content` is the current or an earlier version of the file `name`."""
        key = (name, compute_content_id(content))
        version_paths = (
            revision.path for revision in self.versions if (revision.name, revision.id) == key
        )
        return content == self.read_file(name) or any(
            path.read_bytes() == content for path in version_paths
        )

    @property
    def is_sealed(self) -> bool:
        """Whether `research-init` has used its single permission to write here."""
        return any(os.path.lexists(self.directory / name) for name in (".sealed", "CONTRACT.md"))

    def mark_sealed(self) -> None:
        with suppress(FileExistsError):
            (self.directory / ".sealed").touch(FILE_MODE, exist_ok=False)
            sync_directory(self.directory)

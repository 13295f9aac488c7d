"""project.json, which binds a state directory to a project directory."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from secdev.common.errors import StoredDataError
from secdev.common.storage import load_record, save_record
from secdev.sandbox.directory_identity import DirectoryIdentity

FILE_NAME = "project.json"


class ProjectRecord(NamedTuple):
    """Every field but `root` is optional, so the daemons of earlier versions can read it."""

    root: Path
    identity: DirectoryIdentity | None = None  # None in a record of an earlier version
    ancestors: tuple[DirectoryIdentity | None, ...] = ()  # of `root.parents`
    is_detached: bool = False  # other state has replaced this one at `root`
    pending_edits: tuple[dict[str, Any], ...] = ()  # the journal of an unfinished move

    @classmethod
    def for_directory(cls, root: Path) -> Self:
        ancestors = tuple(map(DirectoryIdentity.read, root.parents))
        return cls(root, DirectoryIdentity.read(root), ancestors)

    @classmethod
    def load(cls, state: Path) -> Self | None:
        if not (fields := load_record(state / FILE_NAME)):
            return None
        try:
            identity, *ancestors = (
                DirectoryIdentity(**entry) if entry else None
                for entry in (fields.get("identity"), *fields.get("ancestors", ()))
            )
            is_detached, edits = fields.get("is_detached", False), fields.get("pending_edits", ())
            return cls(Path(fields["root"]), identity, tuple(ancestors), is_detached, tuple(edits))
        except (KeyError, TypeError) as error:
            raise StoredDataError(
                f"{state / FILE_NAME} is damaged ({error}).", "Restore it or delete it."
            ) from None

    def save(self, state: Path) -> None:
        identity, *ancestors = (
            entry._asdict() if entry else None for entry in (self.identity, *self.ancestors)
        )
        fields = {"root": str(self.root), "identity": identity, "ancestors": ancestors}
        save_record(state / FILE_NAME, self._asdict() | fields)

    @property
    def is_displaced(self) -> bool:
        """Whether `root` is missing, or is now another directory."""
        if self.is_detached or not (current_identity := DirectoryIdentity.read(self.root)):
            return True
        return self.identity is not None and self.identity.contradicts(current_identity)


def iter_records(projects_directory: Path) -> Iterator[tuple[Path, ProjectRecord]]:
    """Yield each state directory and its record. One damaged record must not block the others."""
    with suppress(FileNotFoundError):
        for state in sorted(projects_directory.iterdir()):
            with suppress(StoredDataError, NotADirectoryError):
                if record := ProjectRecord.load(state):
                    yield state, record

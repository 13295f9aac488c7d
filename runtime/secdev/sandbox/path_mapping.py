"""How paths change when a project moves, and the edits that this needs in the host's state."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from secdev.common.errors import StoredDataError


class StateEdit(NamedTuple):
    """One change to `path`, in the project's state directory. Set one of the other fields."""

    path: Path
    content: str | None = None
    source: Path | None = None  # is renamed to `path`
    sql: str | None = None  # runs as one transaction; a second run must change nothing


class PathMapping(NamedTuple):
    # The old and new path of the project's root, then of each ancestor that moved, nearest first.
    pairs: tuple[tuple[Path, Path], ...]

    def translate_path(self, path: Path) -> Path:
        """A path outside the project changes only if it exists at its new location."""
        for index, (old_directory, new_directory) in enumerate(self.pairs):
            if path.is_relative_to(old_directory):
                new_path = new_directory / path.relative_to(old_directory)
                if index == 0 or new_path.exists():
                    return new_path
        return path

    def list_former_paths(self, path: Path) -> list[Path]:
        return [old / path.relative_to(new) for old, new in self.pairs if path.is_relative_to(new)]

    def translate_field(self, record_path: Path, field: str) -> Iterator[StateEdit]:
        """Yield the edit for the absolute paths in `field`, a string or list, of a JSON record."""

        def translate_value(value: object) -> object:
            if isinstance(value, list):
                return list(map(translate_value, value))
            if isinstance(value, str) and value.startswith("/"):
                return str(self.translate_path(Path(value)))
            return value

        try:
            record = json.loads(record_path.read_bytes())
            value = record.get(field)
        except FileNotFoundError:
            return
        except (ValueError, AttributeError) as error:
            raise StoredDataError(
                f"{record_path} is damaged ({error}).", "Restore it or delete it."
            ) from None
        if (new_value := translate_value(value)) != value:
            yield StateEdit(record_path, json.dumps(record | {field: new_value}, indent=1) + "\n")

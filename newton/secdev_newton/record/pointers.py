"""The paths that log entries mention, and whether they still exist."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from secdev_newton.record.entry import Entry
from secdev_newton.record.log import Log

# A leading slash lets the regex engine skip ahead; a lookbehind checks the directory.
_DIRECTORIES = ("code", "data", "draft", "paper")
_LOOKBEHIND = "|".join(
    rf"(?<=(?<![\w/.~-]){name}/)|(?<=(?<![\w/.~-])\./{name}/)" for name in _DIRECTORIES
)
_POINTER = re.compile(rf"/(?:{_LOOKBEHIND})[\w./+=@%~-]*")
_GLOB_CHARACTERS = ("*", "?", "[", "{", "<", "$", "…")
MOVE_SEPARATOR = " -> "


def find_paths(text: str) -> Iterator[tuple[str, int]]:
    """Yield each path with its offset. A glob such as data/scan/*.h5 yields its directory."""
    for match in _POINTER.finditer(text):
        start, end = match.span()
        start -= 5 if text[start - 1] in "tr" else 4
        path = text[start:end]
        if text.startswith(_GLOB_CHARACTERS, end) and text[end : end + 2].strip() not in (
            "?",
            "**",
        ):
            path = path.rpartition("/")[0]
        yield path.rstrip(".="), start


def is_unambiguous_path(path: str) -> bool:
    """False for text such as `data/theory`, which may be prose."""
    return "." in path or path.count("/") > 1


def split_location(evidence: str) -> tuple[str, str]:
    """Split `proof.tex:40` or `test_x.py::test_limit` into the path and the rest."""
    path = re.split(r"[:#]", evidence)[0]
    return path, evidence[len(path) :]


class PathResolver:
    """Resolves paths in the project, applying the log's Moved and Removed fields."""

    def __init__(self, root: Path, log: Log | None = None) -> None:
        self._root = f"{root}/"
        self._moves: list[tuple[int, str, str]] = []  # the entry's offset, old path, new path
        self._removed_paths: list[str] = []
        if log:
            for entry in reversed(list(log.having("Moved"))):
                self._moves += [
                    (entry.offset, *move.partition(MOVE_SEPARATOR)[::2])
                    for move in entry.values("Moved")
                ]
            self._removed_paths = [
                p for entry in log.having("Removed") for p in entry.values("Removed")
            ]

    def _exists_on_disk(self, path: str) -> bool:
        return "\0" not in path and os.access(
            path if path.startswith("/") else self._root + path, os.F_OK
        )

    def has_moves_after(self, log_offset: int) -> bool:
        return bool(self._moves) and self._moves[-1][0] > log_offset

    def apply_moves(self, path: str, log_offset: int = -1) -> str:
        """Return where the entries after `log_offset` have moved `path`."""
        for move_offset, old_path, new_path in self._moves:
            if move_offset > log_offset and is_within(path, old_path):
                path = new_path + path[len(old_path) :]
        return path

    def exists(self, path: str) -> bool:
        return self._exists_on_disk(path) or self._exists_on_disk(self.apply_moves(path))

    def was_removed(self, path: str) -> bool:
        return any(
            is_within(name, removed_path)
            for removed_path in self._removed_paths
            for name in (path, self.apply_moves(path))
        )

    def exists_or_was_removed(self, path: str) -> bool:
        return self.exists(path) or self.was_removed(path)

    def has_evidence(self, evidence: str) -> bool:
        """`evidence` may include a location."""
        path = split_location(evidence)[0]
        return self.exists(evidence) or bool(path and self.exists(path))

    def find_dangling_paths(self, entry: Entry) -> Iterator[tuple[str, int]]:
        """Yield `(path, offset)`. A blocked outcome is skipped: it may name a missing file."""
        for name, value, start, end in entry.fields:
            if name == "Method" or (name == "Outcome" and not value.lower().startswith("blocked")):
                for path, offset in find_paths(entry.text[start:end]):
                    path_offset = start + offset
                    if not any(
                        map(
                            self.exists_or_was_removed,
                            (path, *_list_longer_candidates(entry.text[path_offset:end])),
                        )
                    ):
                        yield path, path_offset


def is_within(path: str, directory: str) -> bool:
    return path == directory or path.startswith(directory + "/")


def _list_longer_candidates(text: str) -> list[str]:
    """Return the paths that `text` could start with if they contain spaces or punctuation."""
    line = text[:200].partition("\n")[0]
    return [line[: delimiter.start()] for delimiter in re.finditer(r"[\s`'\",;:.)]|$", line)][1:12]

"""The optimizer's files at one commit.

The sandbox sends raw git objects. Each is looked up by its hash, starting from the commit ID, which
proves that the files belong to that commit without running git on the host.
"""

import base64
import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from secdev.common.errors import SecdevError
from secdev_newton.optimizer import OPTIMIZER

ENTRY_POINT = "optimizer.py"
MAX_BYTES = 2 * 1024**2
MAX_ENTRIES = 200
_MAX_DEPTH = 8
_ALGORITHM_BY_ID_LENGTH = {40: "sha1", 64: "sha256"}
_TREE_MODE, _FILE_MODE, _EXECUTABLE_MODE = b"40000", b"100644", b"100755"


class Snapshot(NamedTuple):
    commit: str
    tree: str
    files: dict[str, bytes]  # by path relative to the optimizer's directory
    executable_paths: list[str]  # the keys of `files` that have the executable bit
    objects: list[str]  # exactly the objects that `decode_snapshot` needs


def encode_object(kind: str, body: bytes) -> str:
    return base64.b64encode(b"%s %d\0%s" % (kind.encode(), len(body), body)).decode()


def decode_snapshot(commit: str, objects: list[str]) -> Snapshot:
    """`commit` and `objects` are untrusted."""
    try:
        return _SnapshotReader(commit, objects).read_snapshot()
    except ValueError, KeyError, TypeError:
        raise SecdevError(
            "The objects that were sent are not those of the commit.", "Check it with `git fsck`."
        ) from None


def check_size_limits(entry_count: int, size: int) -> None:
    if entry_count > MAX_ENTRIES or size > MAX_BYTES:
        raise SecdevError(
            f"{OPTIMIZER}/ holds more than {MAX_ENTRIES} files or 2 MiB.",
            "It is for code; move the rest into the notes.",
        )


class _SnapshotReader:
    def __init__(self, commit: str, objects: list[str]) -> None:
        self._commit = commit
        self._objects_by_id = {
            hashlib.new(
                _ALGORITHM_BY_ID_LENGTH[len(commit)], base64.b64decode(text)
            ).hexdigest(): text
            for text in objects
        }
        self._used_objects: dict[str, str] = {}

    def read_snapshot(self) -> Snapshot:
        first_line = self._read_object(self._commit, b"commit").partition(b"\n")[0]
        root = first_line.decode().removeprefix("tree ")
        matches = [
            (mode, object_id)
            for mode, name, object_id in self._read_tree(root)
            if name == OPTIMIZER.encode()
        ]
        if [mode for mode, _ in matches] != [_TREE_MODE]:
            raise SecdevError(f"The commit has no directory {OPTIMIZER}/.", "Does git ignore it?")
        tree = matches[0][1]
        files, executable_paths, size = {}, [], 0
        for count, (mode, path, object_id) in enumerate(self._walk_tree(tree, ()), 1):
            if mode in (_FILE_MODE, _EXECUTABLE_MODE):
                files[path] = self._read_object(object_id, b"blob")
                size += len(files[path])
                executable_paths += [path] * (mode == _EXECUTABLE_MODE)
            elif mode != _TREE_MODE:
                raise SecdevError(
                    f"{OPTIMIZER}/{path} is a link or a repository.", "Use plain files."
                )
            check_size_limits(count, size)
        if ENTRY_POINT not in files:
            raise SecdevError(f"The commit has no {OPTIMIZER}/{ENTRY_POINT}.", "Put it back.")
        return Snapshot(
            self._commit, tree, files, executable_paths, list(self._used_objects.values())
        )

    def _read_object(self, object_id: str, kind: bytes) -> bytes:
        self._used_objects[object_id] = self._objects_by_id[object_id]
        header, _, body = base64.b64decode(self._objects_by_id[object_id]).partition(b"\0")
        if header != b"%s %d" % (kind, len(body)):
            raise ValueError("the object has another type")
        return body

    def _read_tree(self, tree: str) -> Iterator[tuple[bytes, bytes, str]]:
        body, start = self._read_object(tree, b"tree"), 0
        while start < len(body):
            end = body.index(b"\0", start)
            mode, name = body[start:end].split(b" ", 1)
            start = end + 1 + len(tree) // 2
            yield mode, name, body[end + 1 : start].hex()

    def _walk_tree(self, tree: str, directory: tuple[str, ...]) -> Iterator[tuple[bytes, str, str]]:
        # Bytecode could differ from its source.
        forbidden_names = {"", ".", "..", ".git", "__pycache__"}
        for mode, raw_name, object_id in self._read_tree(tree):
            name = raw_name.decode(errors="surrogateescape")
            path = "/".join([*directory, name])
            if (
                name in forbidden_names
                or "/" in name
                or len(raw_name) > 255
                or len(directory) > _MAX_DEPTH
            ):
                raise SecdevError(f"The commit cannot hold {OPTIMIZER}/{path:.200}.", "Remove it.")
            forbidden_names.add(name)
            yield mode, path, object_id
            if mode == _TREE_MODE:
                yield from self._walk_tree(object_id, (*directory, name))

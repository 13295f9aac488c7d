"""Copying objects between the host's object stores, and protecting them from `git gc`."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from secdev.common.git.repository import Repository, encode_lines

_UNPACK_LIMIT = 100  # like git's unpackLimit: fewer are stored loose, to avoid many small packs
_MAX_UNPACKED_BYTES = 4 * 1024**2
MAX_LOOSE_OBJECTS = 1000
MAX_LOOSE_BYTES = 32 * 1024**2


def compute_blob_id(content: bytes, object_format: str) -> str:
    return hashlib.new(object_format, b"blob %d\0%s" % (len(content), content)).hexdigest()


class ObjectStore:
    def __init__(self, repository: Repository, objects_directory: Path, owner: str) -> None:
        self.repository = repository
        self._objects_directory = objects_directory
        self._owner = owner
        self._pin_prefix = f"refs/secdev/{owner}/"

    @contextmanager
    def open_quarantine(self) -> Iterator[tuple[Repository, Path]]:
        """Yield a repository that writes new objects to a temporary directory, and its path."""
        parent, prefix = self._objects_directory.parent, f"tmp_secdev-{self._owner}-"
        for stale_directory in parent.glob(f"{prefix}*"):
            shutil.rmtree(stale_directory)
        # Unquoted, a colon would split the path.
        quoted_path = '"' + re.sub(r'(["\\])', r"\\\1", str(self._objects_directory)) + '"'
        with tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as directory:
            os.mkdir(f"{directory}/pack")
            environment = {
                "GIT_OBJECT_DIRECTORY": directory,
                "GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted_path,
            }
            yield self.repository.with_environment(**environment), Path(directory)

    def import_pack(self, pack: Path) -> None:
        with open(pack, "rb") as file:
            object_count = int.from_bytes(file.read(12)[8:])
            is_small = object_count < _UNPACK_LIMIT and pack.stat().st_size < _MAX_UNPACKED_BYTES
            command = ("unpack-objects", "-q") if is_small else ("index-pack", "--stdin")
            self.repository.run_git(*command, stdin=file.fileno())
        self._pack_loose_objects()

    def _pack_loose_objects(self) -> None:
        """Each commit adds a full copy of LOG.md, and the user may not run `git gc` for days."""
        sizes = {}
        for path in self._objects_directory.glob("[0-9a-f][0-9a-f]/[0-9a-f]*"):
            with suppress(FileNotFoundError):
                if (size := path.stat().st_size) < _MAX_UNPACKED_BYTES:
                    sizes[path.parent.name + path.name] = size
        if len(sizes) > MAX_LOOSE_OBJECTS or sum(sizes.values()) > MAX_LOOSE_BYTES:
            # Unlike gc, these delete no object or reflog. If they fail, the objects stay loose.
            arguments = ("pack-objects", "-q", "--threads=1", "--window-memory=128m")
            prefix = self._objects_directory / "pack/pack"
            self.repository.run_git(*arguments, prefix, stdin=encode_lines(sizes), accept=None)
            self.repository.run_git("prune-packed", "-q", accept=None)

    def copy_to(self, target: ObjectStore, revisions: bytes) -> None:
        with self.open_quarantine() as (repository, directory):
            target.import_pack(repository.write_pack(revisions, directory))

    def list_pinned_commits(self) -> list[str]:
        return list(self.repository.list_refs(self._pin_prefix).values())

    def pin_commits(self, commits: Collection[str]) -> list[str]:
        """Keep `commits` reachable with the fewest refs, and return all pinned commits."""
        pinned_commits = set(self.list_pinned_commits())
        if set(commits) <= pinned_commits:
            return sorted(pinned_commits)
        graph = self.repository.get_commit_graph(commits, pinned_commits)
        ancestors = {parent for parents in graph.values() for parent in parents}
        heads = graph.keys() - ancestors
        self.repository.update_refs(
            {self._pin_prefix + commit: commit for commit in heads}
            | {self._pin_prefix + commit: None for commit in pinned_commits & ancestors}
        )
        return sorted(heads | (pinned_commits - ancestors))

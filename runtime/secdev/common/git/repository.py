"""Git's plumbing commands on one repository."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from secdev.common.git.command import run_git

_BLOBS_PER_BATCH = 20_000
_OPERATION_MARKERS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisection",
}
# The files that can keep HEAD from being moved.
BLOCKER_FILES = ("index", "index.lock", *_OPERATION_MARKERS)


def encode_lines(items: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{item}\n" for item in items))


def encode_range(tips: Iterable[str], excluded: Iterable[str]) -> bytes:
    """Encode the revision range `tips --not excluded`, for `--stdin`."""
    return encode_lines([*tips, *(f"^{commit}" for commit in excluded)])


class Repository:
    def __init__(self, git_dir: Path, **environment: str) -> None:
        self.git_dir = git_dir
        self._environment = {"GIT_DIR": str(git_dir), **environment}

    def with_environment(self, **environment: str) -> Repository:
        return Repository(self.git_dir, **self._environment | environment)

    def with_config(self, values: Mapping[str, str]) -> Repository:
        environment = {"GIT_CONFIG_COUNT": str(len(values))}
        for index, (key, value) in enumerate(values.items()):
            environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return self.with_environment(**environment)

    def run_git(self, *arguments: str | Path, **options: Any) -> CompletedProcess[bytes]:
        return run_git(*arguments, env=self._environment, **options)

    def read_output(self, *arguments: str | Path, **options: Any) -> str:
        return os.fsdecode(self.run_git(*arguments, **options).stdout).removesuffix("\n")

    def read_lines(self, *arguments: str | Path, end: str = "\n", **options: Any) -> list[str]:
        return os.fsdecode(self.run_git(*arguments, **options).stdout).split(end)[:-1]

    def resolve_revision(self, name: str) -> str | None:
        return self.read_output("rev-parse", "--quiet", "--verify", name, accept=(0, 1)) or None

    def get_current_branch(self) -> str | None:
        """Return the branch that is checked out, even if it has no commit yet."""
        ref = self.read_output("symbolic-ref", "--quiet", "HEAD", accept=(0, 1))
        return ref.removeprefix("refs/heads/") or None

    def list_refs(self, *prefixes: str) -> dict[str, str]:
        """Return the commit of each ref under `prefixes` that resolves to one."""
        fields = "%(refname) %(objecttype) %(objectname) %(*objecttype) %(*objectname)"
        lines = self.read_lines("for-each-ref", f"--format={fields}", *prefixes)
        rows = (line.split(" ") for line in lines)
        return {row[0]: row[row.index("commit") + 1] for row in rows if "commit" in row}

    def update_refs(self, values: Mapping[str, str | None], *options: str) -> None:
        """Update the refs in one transaction. A value of None deletes the ref."""
        if values:
            commands = encode_lines(
                f"update {ref} {new}" if new else f"delete {ref}" for ref, new in values.items()
            )
            self.run_git("update-ref", "-m", "secdev sync", *options, "--stdin", stdin=commands)

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        arguments = ("merge-base", "--is-ancestor", ancestor, descendant)
        return ancestor == descendant or self.run_git(*arguments, accept=None).returncode == 0

    def get_commit_graph(
        self, tips: Iterable[str], excluded: Iterable[str]
    ) -> dict[str, list[str]]:
        """Return the parents of each commit in `tips --not excluded`, ancestors first."""
        options = ("--parents", "--topo-order", "--reverse", "--ignore-missing", "--stdin")
        lines = self.read_lines("rev-list", *options, stdin=encode_range(tips, excluded))
        return {commit: parents for commit, *parents in map(str.split, lines)}

    def get_blob_sizes(self, blobs: Iterable[str]) -> dict[str, int]:
        """Return the size of each of `blobs` that exists."""
        if not (request := encode_lines(set(blobs))):
            return {}
        rows = map(str.split, self.read_lines("cat-file", "--batch-check", stdin=request))
        return {row[0]: int(row[2]) for row in rows if row[1] == "blob"}

    def read_blobs(self, blobs: Iterable[str], size_range: range) -> Iterator[tuple[str, bytes]]:
        """Yield each of `blobs` whose size is in `size_range`, with its content."""
        sizes = self.get_blob_sizes(blobs)
        selected_blobs = [blob for blob, size in sizes.items() if size in size_range]
        for start in range(0, len(selected_blobs), _BLOBS_PER_BATCH):
            batch = selected_blobs[start : start + _BLOBS_PER_BATCH]
            output = self.run_git("cat-file", "--batch", stdin=encode_lines(batch)).stdout
            offset = 0
            for blob in batch:
                offset = output.index(b"\n", offset) + 1
                yield blob, output[offset : offset + sizes[blob]]
                offset += sizes[blob] + 1

    def get_empty_tree(self) -> str:
        return self.read_output("hash-object", "-t", "tree", "--stdin")

    def write_pack(self, revisions: bytes, directory: Path) -> Path:
        """Write one pack file. `directory` must be on the object directory's file system."""
        options = ("--quiet", "--revs", "--delta-base-offset")
        name = self.read_output("pack-objects", *options, directory / "new", stdin=revisions)
        return directory / f"new-{name}.pack"

    def get_active_operation(self) -> str | None:
        """Return the name of the merge, rebase or similar operation that is in progress."""
        for file, operation in _OPERATION_MARKERS.items():
            if (self.git_dir / file).exists():
                return operation
        return None

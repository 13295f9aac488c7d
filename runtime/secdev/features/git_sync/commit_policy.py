"""Rejecting commits that change a read-only path or add a nested repository.

A commit can hold any file, regardless of the mounts, and the user's `git stash` or `git checkout`
would write it to disk. A nested repository has its own config, which `git status` applies.
"""

import os
import re
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.common.git.repository import Repository, encode_lines
from secdev.common.text import escape_line
from secdev.features.git_sync.objects import compute_blob_id
from secdev.features.plan import store
from secdev.protocol import layout

MAX_LISTING_BYTES = 256 * 1024**2  # about two million changed files in one sync
MAX_LOOKUPS = 200
_MAX_FILE_BYTES = 64 * 1024**2
_FILE_MODE = "100644"
_EXECUTABLE_MODE = "100755"
_SYMLINK_MODE = "120000"
_GITLINK_MODE = "160000"
_ENTRY = re.compile(rb":\d+ (\d+) \w+ (\w+) \w+\0([^\0]*)\0|(\w+)[\0\n]")


class Change(NamedTuple):
    path: str
    mode: str
    object_id: str


def list_changes(
    repository: Repository, commits: Iterable[str], *paths: str
) -> Iterator[tuple[str, Change]]:
    """Yield the files that each commit adds or modifies, compared with each of its parents."""
    options = ("--stdin", "-r", "-m", "--root", "-z", "--no-renames", "--ignore-submodules=none")
    with tempfile.TemporaryFile() as commit_file, tempfile.NamedTemporaryFile() as listing:
        commit_file.write(encode_lines(commits))
        commit_file.flush()
        literal_repository = repository.with_environment(GIT_LITERAL_PATHSPECS="1")
        output_option = f"--output={listing.name}"
        literal_repository.run_git(
            "diff-tree", *options, output_option, "--", *paths, stdin=commit_file.fileno()
        )
        if os.fstat(listing.fileno()).st_size > MAX_LISTING_BYTES:
            raise SecdevError("The commits change too many files.", "Keep bulk data out of git.")
        commit = ""
        for mode, object_id, path, header in map(re.Match.groups, _ENTRY.finditer(listing.read())):
            if header:
                commit = header.decode()
            elif int(mode):
                yield commit, Change(os.fsdecode(path), mode.decode(), object_id.decode())


class CommitPolicy:
    def __init__(
        self,
        plan_store: store.PlanStore,
        view: Repository,
        user_tips: list[str],
        read_only_paths: list[str],
    ) -> None:
        self._plan_store = plan_store
        self._view, self._user_tips = view, user_tips
        # Some file systems ignore case.
        self._read_only_paths = {
            path.casefold() for path in (*read_only_paths, layout.PLAN_DIRECTORY)
        }
        self._ancestor_paths = {
            str(parent) for path in self._read_only_paths for parent in PurePosixPath(path).parents
        }
        self._read_only_prefixes = tuple(f"{path}/" for path in self._read_only_paths)
        self._links = {
            name.casefold(): name
            for name in layout.USER_FILES
            if plan_store.read_file(name) is not None
        }
        self._get_user_versions = cache(self._load_user_versions)

    def get_rejection_reasons(
        self, repository: Repository, commits: Iterable[str]
    ) -> dict[str, str]:
        """Return the reason for each rejected commit.

        An item of `commits` may be `COMMIT BASE`, to compare with BASE in place of the parents.
        """
        reasons: dict[str, str] = {}
        check_change = cache(lambda change: self._check_change(repository, change))
        for commit, change in list_changes(repository, commits):
            needs_check = change.mode == _GITLINK_MODE or self._is_protected(change.path)
            if needs_check and commit not in reasons and (reason := check_change(change)):
                reasons[commit] = reason
        return reasons

    def is_user_version(self, change: Change) -> bool:
        return change in self._get_user_versions(change.path)

    def _is_protected(self, path: str) -> bool:
        folded_path = path.casefold()
        return (
            folded_path in self._read_only_paths
            or folded_path in self._ancestor_paths
            or folded_path.startswith(self._read_only_prefixes)
            or folded_path in self._links
        )

    def _check_change(self, repository: Repository, change: Change) -> str | None:
        name = escape_line(change.path[:200])
        if change.mode == _GITLINK_MODE:
            # A submodule that the user has removed is writable again, so its old versions fail.
            if change.path.casefold() in self._read_only_paths and self.is_user_version(change):
                return None
            return f"adds the nested repository {name}"
        if self._is_on_disk(change) or self._is_plan_version(repository, change):
            return None
        if self.is_user_version(change):
            return None
        return f"contains a version of {name} that the user never had"

    def _is_on_disk(self, change: Change) -> bool:
        root, path = self._plan_store.project.root, Path(change.path)
        if name := self._links.get(change.path.casefold()):  # the agent can replace the link
            return _has_content(change, _SYMLINK_MODE, f"{layout.PLAN_DIRECTORY}/{name}".encode())
        if change.path.casefold() in self._ancestor_paths:
            return False
        with suppress(OSError), safe_path.open_below(root, path.parent) as parent_fd:
            mode = os.lstat(path.name, dir_fd=parent_fd).st_mode
            if stat.S_ISLNK(mode):
                target = os.readlink(path.name, dir_fd=parent_fd)
                return _has_content(change, _SYMLINK_MODE, os.fsencode(target))
            content = safe_path.read_file(root, path, _MAX_FILE_BYTES)
            is_executable = mode & stat.S_IXUSR and change.mode == _EXECUTABLE_MODE
            return _has_content(change, _EXECUTABLE_MODE if is_executable else _FILE_MODE, content)
        return False

    def _is_plan_version(self, repository: Repository, change: Change) -> bool:
        name = change.path.removeprefix(f"{layout.PLAN_DIRECTORY}/")
        if name not in layout.USER_FILES or change.mode not in (_FILE_MODE, _EXECUTABLE_MODE):
            return False
        blobs = repository.read_blobs([change.object_id], range(store.MAX_FILE_BYTES + 1))
        return any(self._plan_store.has_version(name, content) for _, content in blobs)

    def _load_user_versions(self, path: str) -> set[Change]:
        if self._get_user_versions.cache_info().misses > MAX_LOOKUPS:
            return set()
        literal_repository = self._view.with_environment(GIT_LITERAL_PATHSPECS="1")
        tips = encode_lines(self._user_tips)
        commits = literal_repository.read_lines(
            "rev-list", "--full-history", "--stdin", "--", path, stdin=tips
        )
        return {change for _, change in list_changes(self._view, commits, path)}


def _has_content(change: Change, mode: str, content: bytes) -> bool:
    blob = compute_blob_id(content, "sha1" if len(change.object_id) == 40 else "sha256")
    return (change.mode, change.object_id) == (mode, blob)

"""Validating the agent's commits in quarantine, and importing those that pass."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.common.git.repository import Repository, encode_lines, encode_range
from secdev.common.units import format_size
from secdev.features.git_sync.commit_policy import CommitPolicy
from secdev.features.git_sync.filter_policy import FilterPolicy
from secdev.features.git_sync.objects import ObjectStore
from secdev.protocol import git_sync

MAX_PACK_BYTES = 4 * 1024**3
MAX_REFS = 5000
MAX_COMMITS = 200_000
_REF = re.compile(r"HEAD|refs/(heads|tags)/[^\x00-\x20\x7f~^:?*[\\]{1,1000}")
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class ImportResult(NamedTuple):
    commit: str  # the newest accepted commit; empty if there is none
    rejection_reason: str  # why the next commit was rejected; empty if none was


def validate_tips(tips: dict[str, str]) -> None:
    if not all(_REF.fullmatch(ref) and _COMMIT.fullmatch(commit) for ref, commit in tips.items()):
        raise SecdevError("The sandbox sent an invalid ref name or commit id.")
    if len(tips) > MAX_REFS:
        raise SecdevError(
            f"The sandbox has more than {MAX_REFS} branches and tags.", "Delete some."
        )


def import_commits(
    view: ObjectStore,
    private_directory: Path,
    tips: dict[str, str],
    known_commits: list[str],
    commit_policy: CommitPolicy,
    check_filters: Callable[[Repository, dict[str, list[str]]], FilterPolicy],
    *,
    has_pack: bool,
) -> dict[str, ImportResult]:
    """Import the acceptable commits up to `tips`, and return the result for each ref.

    `private_directory` is untrusted. It holds the LFS objects and, if `has_pack`, the pack.
    """
    with view.open_quarantine() as (repository, directory):
        if has_pack:
            _index_pack(repository, private_directory)
        commits = list(tips.values())
        object_types = repository.read_lines(
            "cat-file", "--batch-check=%(objecttype)", stdin=encode_lines(commits)
        )
        if set(object_types) != {"commit"}:
            raise SecdevError("The sandbox named a commit that it did not send.")
        revisions = encode_range(commits, known_commits)
        repository.run_git("rev-list", "--objects", "--quiet", "--stdin", stdin=revisions)
        graph = repository.get_commit_graph(commits, known_commits)
        if len(graph) > MAX_COMMITS:
            raise SecdevError(f"The sandbox has more than {MAX_COMMITS} new commits.")
        reasons = commit_policy.get_rejection_reasons(repository, graph) if graph else {}
        filter_policy = check_filters(repository, graph)
        rejections: dict[str, ImportResult] = {}
        for commit, parents in graph.items():
            if inherited := next(filter(None, map(rejections.get, parents)), None):
                reason = inherited.rejection_reason
            elif own_reason := (
                reasons.get(commit)
                or filter_policy.rejection_reasons.get(commit)
                or filter_policy.import_lfs_objects(commit, view.repository, private_directory)
            ):
                reason = f"commit {commit[:10]} {own_reason}"
            else:
                continue
            base = parents[0] if parents else ""
            accepted_commit = rejections[base].commit if base in rejections else base
            rejections[commit] = ImportResult(accepted_commit, reason)
        results = {ref: rejections.get(tip, ImportResult(tip, "")) for ref, tip in tips.items()}
        if accepted_commits := {result.commit for result in results.values()} & graph.keys():
            # Repack, so that no other object of the agent's pack is imported.
            revisions = encode_range(accepted_commits, known_commits)
            view.import_pack(repository.write_pack(revisions, directory))
    return results


def _index_pack(repository: Repository, private_directory: Path) -> None:
    pack_path = Path(git_sync.PRIVATE_DIRECTORY, git_sync.OUTGOING_PACK)
    with safe_path.open_below(private_directory, pack_path) as pack_fd:
        with (
            suppress(OSError),
            safe_path.open_below(private_directory, git_sync.PRIVATE_DIRECTORY) as directory_fd,
        ):
            os.unlink(git_sync.OUTGOING_PACK, dir_fd=directory_fd)
        if not os.path.isfile(pack_fd):
            raise SecdevError("The sandbox's pack of commits is not a regular file.")
        if os.fstat(pack_fd).st_size > MAX_PACK_BYTES:
            raise SecdevError(
                f"The new commits are larger than {format_size(MAX_PACK_BYTES)}.",
                "Have the agent remove the bulk data from them.",
            )
        limit_option = f"--max-input-size={MAX_PACK_BYTES}"
        repository.run_git("index-pack", "--stdin", "--strict", limit_option, stdin=pack_fd)

"""Translating commits between the user's repository and the view: the history in the sandbox."""

import os
import re
from pathlib import Path

import msgspec

from secdev.common.git.repository import Repository, encode_lines, encode_range
from secdev.common.storage import load_struct, save_struct
from secdev.features.git_sync.objects import ObjectStore

INITIAL_HISTORY_LENGTH = 100  # commits of a subdirectory's history that the first start translates
# Part of the translated commits, so a change of this text changes their ids.
_REDACTED_MESSAGE = b"Take over the folder from a commit of the larger repository\n"
_KEPT_HEADERS = re.compile(rb"^(?:author|committer|encoding) .*\n", re.MULTILINE)


class _CommitMap(msgspec.Struct):
    inner_by_outer: dict[str, str] = msgspec.field(default_factory=dict, name="inner_of")
    # The key is "INNER_COMMIT OUTER_PARENT...".
    outer_by_key: dict[str, str] = msgspec.field(default_factory=dict, name="lifted")
    # Parentless inner commits that represent untranslated history.
    boundary_commits: list[str] = msgspec.field(default_factory=list, name="stumps")


class SharedBridge:
    """The view is the user's own object directory, mounted read-only."""

    def __init__(self, user_store: ObjectStore, view_store: ObjectStore) -> None:
        self._user_store = user_store
        self._view_store = view_store

    def translate_to_view(self, refs: dict[str, str], current_ref: str) -> dict[str, str]:
        """Make the user's `refs` available in the view, and return their commits there."""
        return refs

    def translate_to_user(self, commit: str, onto: str | None) -> str:
        """Make `commit` available in the user's repository, and return its id there.

        `onto` is the tip of the user's branch.
        """
        return commit


class CopyingBridge(SharedBridge):
    """The user's repository has alternates, which may hold more than this project."""

    def translate_to_view(self, refs: dict[str, str], current_ref: str) -> dict[str, str]:
        if set(refs.values()) - set(self._view_store.list_pinned_commits()):
            revisions = encode_range(refs.values(), self._user_store.list_pinned_commits())
            self._user_store.copy_to(self._view_store, revisions)
            self._view_store.pin_commits(list(refs.values()))
            self._user_store.pin_commits(list(refs.values()))
        return refs

    def translate_to_user(self, commit: str, onto: str | None) -> str:
        revisions = encode_range([commit], self._user_store.list_pinned_commits())
        self._view_store.copy_to(self._user_store, revisions)
        return commit


class SubdirectoryBridge(SharedBridge):
    """The view has the subdirectory as its root, and no object from outside it.

    "Outer" commits are those of the user's repository, and "inner" ones those of the view.
    """

    def __init__(
        self, user_store: ObjectStore, view_store: ObjectStore, prefix: str, map_path: Path
    ) -> None:
        super().__init__(user_store, view_store)
        self._outer, self._inner = user_store.repository, view_store.repository
        self._prefix, self._map_path = prefix, map_path
        self._map = load_struct(map_path, _CommitMap) or _CommitMap()

    def translate_to_view(self, refs: dict[str, str], current_ref: str) -> dict[str, str]:
        """Translate only `current_ref`: other branch names belong to the enclosing repository."""
        if not (tip := refs.get(current_ref)):
            return {}
        if tip not in self._map.inner_by_outer:
            self._translate_history(tip)
            self._view_store.pin_commits([self._map.inner_by_outer[tip]])
            save_struct(self._map_path, self._map)
        return {current_ref: self._map.inner_by_outer[tip]}

    def _translate_history(self, tip: str) -> None:
        inner_by_outer = self._map.inner_by_outer
        known_commits = list(inner_by_outer)
        if not known_commits:
            options = ("--first-parent", f"--max-count={INITIAL_HISTORY_LENGTH}")
            recent_commits = self._outer.read_lines(
                "rev-list", *options, tip, "--", f":(literal){self._prefix}"
            )
            known_commits = recent_commits[-1:] or [tip]
        graph = self._outer.get_commit_graph([tip], known_commits)
        boundary = _find_boundary(tip, graph)
        trees = self._get_subtrees([*boundary, *graph])
        present_trees = {trees[commit] for commit in boundary if commit in inner_by_outer}
        revisions = encode_range(set(trees.values()) - present_trees, present_trees)
        self._user_store.copy_to(self._view_store, revisions)
        for commit in boundary - inner_by_outer.keys():
            inner_by_outer[commit] = self._create_inner_commit(commit, trees[commit], [])
            self._map.boundary_commits.append(inner_by_outer[commit])
        for commit, outer_parents in graph.items():
            parents = self._get_inner_parents(outer_parents)
            tree_by_commit = {inner_by_outer[parent]: trees[parent] for parent in outer_parents}
            if len(parents) == 1 and tree_by_commit[parents[0]] == trees[commit]:
                inner_by_outer[commit] = parents[0]
            else:
                inner_by_outer[commit] = self._create_inner_commit(commit, trees[commit], parents)

    def _get_subtrees(self, commits: list[str]) -> dict[str, str]:
        request = encode_lines(f"{commit}:{self._prefix}" for commit in commits)
        rows = self._outer.read_lines(
            "cat-file", "--batch-check=%(objecttype) %(objectname)", stdin=request
        )
        empty_tree = self._outer.get_empty_tree()
        trees = (row[5:] if row.startswith("tree ") else empty_tree for row in rows)
        return dict(zip(commits, trees, strict=True))

    def _get_inner_parents(self, outer_parents: list[str]) -> list[str]:
        parents = list(dict.fromkeys(self._map.inner_by_outer[parent] for parent in outer_parents))
        boundary_commits = self._map.boundary_commits
        parents = [parent for parent in parents if parent not in boundary_commits] or parents[:1]
        if len(parents) > 1:
            independent_parents = self._inner.read_lines("merge-base", "--independent", *parents)
            parents = [parent for parent in parents if parent in independent_parents]
        return parents

    def _create_inner_commit(self, commit: str, tree: str, parents: list[str]) -> str:
        """Keep the commit message only if the commit changes nothing outside the subdirectory."""
        options = ("-m", "--root", "--name-only", "--no-commit-id", "-r")
        outside_changes = self._outer.read_output(
            "diff-tree", *options, commit, "--", f":(exclude,literal){self._prefix}"
        )
        message = _REDACTED_MESSAGE if outside_changes else None
        return _copy_commit(self._outer, commit, self._inner, tree, parents, message)

    def translate_to_user(self, commit: str, onto: str | None) -> str:
        """Rebuild the commits that the user's branch lacks on their newest matching base."""
        inner_by_outer, outer_by_key = self._map.inner_by_outer, self._map.outer_by_key
        graph = self._inner.get_commit_graph([commit], [inner_by_outer[onto]] if onto else [])
        boundary = _find_boundary(commit, graph)
        outer = {inner: self._find_newest_outer(inner, onto or "") for inner in boundary}
        if graph:
            requested_trees, present_trees = (
                [f"{revision}^{{tree}}" for revision in group] for group in (graph, boundary)
            )
            self._view_store.copy_to(self._user_store, encode_range(requested_trees, present_trees))
        for inner, inner_parents in graph.items():
            parents = [outer[parent] for parent in inner_parents]
            key = " ".join([inner, *parents])
            if key not in outer_by_key:
                subtree = self._inner.read_output("rev-parse", f"{inner}^{{tree}}")
                base = self._find_outer_base(parents, onto)
                tree = self._replace_subtree(base, self._prefix, subtree)
                outer_by_key[key] = _copy_commit(self._inner, inner, self._outer, tree, parents)
                inner_by_outer[outer_by_key[key]] = inner
            outer[inner] = outer_by_key[key]
        self._user_store.pin_commits([outer[commit]])
        save_struct(self._map_path, self._map)
        return outer[commit]

    def _find_newest_outer(self, inner: str, onto: str) -> str:
        inner_by_outer = self._map.inner_by_outer
        if inner_by_outer[onto] == inner:
            return onto
        candidates = [outer for outer, mapped in inner_by_outer.items() if mapped == inner][::-1]
        ancestors = (outer for outer in candidates if self._outer.is_ancestor(outer, onto))
        return next(ancestors, candidates[0])

    def _find_outer_base(self, parents: list[str], onto: str | None) -> str | None:
        """Return the commit for the files outside the subdirectory, which a merge must keep."""
        if len(parents) < 2 or not onto:
            return parents[0] if parents else onto
        bases = [
            self._outer.read_output("merge-base", parent, onto, accept=(0, 1)) for parent in parents
        ]
        if not any(bases):
            return onto
        return self._outer.read_lines("merge-base", "--independent", *filter(None, bases))[0]

    def _replace_subtree(self, base_tree: str | None, path: str, subtree: str) -> str:
        name, _, remaining_path = path.partition("/")
        arguments = ("ls-tree", "-z", "--full-tree")
        rows = self._outer.read_lines(*arguments, base_tree, end="\0") if base_tree else []
        entries = {row.partition("\t")[2]: row.partition("\t")[0] for row in rows}
        old_entry = entries.pop(name, "").split()
        if remaining_path:
            old_tree = old_entry[2] if old_entry[1:2] == ["tree"] else None
            subtree = self._replace_subtree(old_tree, remaining_path, subtree)
        if subtree != self._outer.get_empty_tree():
            entries[name] = f"040000 tree {subtree}"
        listing = "".join(f"{metadata}\t{entry}\0" for entry, metadata in entries.items())
        return self._outer.read_output("mktree", "-z", "--missing", stdin=os.fsencode(listing))


def _find_boundary(tip: str, graph: dict[str, list[str]]) -> set[str]:
    """Return the excluded commits on which `graph` builds: `tip` itself if `graph` is empty."""
    return {tip}.union(*graph.values()) - graph.keys()


def _copy_commit(
    source: Repository,
    commit: str,
    target: Repository,
    tree: str,
    parents: list[str],
    message: bytes | None = None,
) -> str:
    """Copy the author and committer with their dates, so that the new id is deterministic."""
    original_text = source.run_git("cat-file", "commit", commit).stdout
    headers, _, original_message = original_text.partition(b"\n\n")
    graph_headers = encode_lines([f"tree {tree}", *(f"parent {parent}" for parent in parents)])
    kept_headers = b"".join(_KEPT_HEADERS.findall(headers + b"\n"))
    text = graph_headers + kept_headers + b"\n" + (message or original_message)
    return target.read_output("hash-object", "-w", "-t", "commit", "--stdin", stdin=text)

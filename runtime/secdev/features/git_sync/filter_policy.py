"""Rejecting commits whose content bypassed one of the user's filters.

The agent can change its own git's settings, so this check on the host is the enforcement.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.git.repository import Repository, encode_lines
from secdev.common.text import escape_line
from secdev.features.git_sync import annex, attributes, lfs
from secdev.features.git_sync.commit_policy import Change, list_changes
from secdev.features.git_sync.filters import FilterConfig
from secdev.protocol import git_sync

MAX_ATTRIBUTE_VERSIONS = 1000
MAX_ATTRIBUTE_BYTES = 64 * 1024**2

# The (path, blob) pairs of a commit's attributes files.
AttributeVersion = frozenset[tuple[str, str]]


class FilterPolicy:
    """The filter checks of one batch of commits.

    `parents_by_commit` lists ancestors first. `user_commit` is the user's current commit, and
    `is_user_version` returns whether the user's history has a file in that version.
    """

    def __init__(
        self,
        config: FilterConfig,
        repository: Repository,
        parents_by_commit: Mapping[str, list[str]],
        user_commit: str | None,
        is_user_version: Callable[[Change], bool],
    ) -> None:
        self._config, self._repository = config, repository
        self._parents, self._user_commit = parents_by_commit, user_commit
        self._is_user_version = is_user_version
        self._versions: dict[str, AttributeVersion] = {}
        self.rejection_reasons: dict[str, str] = {}
        # Per commit: the change, its pointer, and whether its path has the LFS filter.
        self._lfs_pointers: dict[str, list[tuple[Change, lfs.Pointer, bool]]] = defaultdict(list)
        if parents_by_commit and (config.has_lfs or config.has_annex or config.host_drivers):
            self._check_commits()

    def import_lfs_objects(
        self, commit: str, view: Repository, private_directory: Path
    ) -> str | None:
        """Copy the LFS objects of `commit` to the user's store, or return why it is rejected."""
        if not (entries := self._lfs_pointers.get(commit)):
            return None
        store = lfs.LfsStore(self._config.host)
        known_blobs = view.get_blob_sizes(change.object_id for change, _, _ in entries)
        for change, pointer, is_lfs in entries:
            is_known, is_stored = change.object_id in known_blobs, store.has_object(pointer)
            # In a shared store, a new pointer must not give access to another project's object.
            if is_stored and (is_known or store.is_project_only):
                continue
            try:
                store.import_object(private_directory, pointer)
            except lfs.InvalidObjectError as error:
                # A known pointer may name an object that the user has not fetched.
                if not is_known and (is_lfs or is_stored):
                    return f"changes {escape_line(change.path[:200])}, whose LFS object {error}"
        return None

    def _check_commits(self) -> None:
        new_files = list(self._list_new_files())
        self._index_attribute_versions()
        paths_by_version = defaultdict(set)
        for commit, change in new_files:
            paths_by_version[self._versions[commit]].add(change.path)
        drivers = {
            version: self._resolve_attribute(version, paths)
            for version, paths in paths_by_version.items()
        }
        user_drivers = self._check_user_filters({change.path for _, change in new_files})
        blobs = {change.object_id for _, change in new_files} if self._config.has_lfs else set()
        pointers = lfs.read_pointers(self._repository, blobs)
        large_files = self._find_annex_large_files(new_files)
        empty_blob = self._repository.read_output("hash-object", "--stdin")
        for commit, change in new_files:
            commit_drivers = drivers[self._versions[commit]]
            driver = user_drivers.get(change.path) or commit_drivers.get(change.path)
            is_lfs = driver == git_sync.LFS_DRIVER and self._config.has_lfs
            if pointer := pointers.get(change.object_id):
                self._lfs_pointers[commit].append((change, pointer, is_lfs))
            if change.path in user_drivers or driver in self._config.host_drivers:
                reason = f"whose filter `{escape_line(driver or '')}` runs only on the host"
            elif (change.path, change.object_id) in large_files:
                reason = "which belongs in git-annex (annex.largefiles); only the user can add it"
            elif is_lfs and not pointer and change.object_id != empty_blob:
                reason = "which is tracked by Git LFS, to content that is not an LFS pointer"
            else:
                continue
            if commit not in self.rejection_reasons and not self._is_user_version(change):
                name = escape_line(change.path[:200])
                self.rejection_reasons[commit] = f"changes {name}, {reason}"

    def _list_new_files(self) -> Iterator[tuple[str, Change]]:
        """Yield the regular files of each commit that differ from those of all its parents."""
        counts = Counter(list_changes(self._repository, self._list_comparisons()))
        for (commit, change), count in counts.items():
            if change.mode.startswith("100") and count >= len(self._parents[commit]):
                yield commit, change

    def _list_comparisons(self) -> list[str]:
        return [" ".join([commit, *parents]) for commit, parents in self._parents.items()]

    def _index_attribute_versions(self) -> None:
        options = ("--stdin", "-r", "-m", "--root", "--no-patch", "--format=%H")
        request = encode_lines(self._list_comparisons())
        arguments = ("diff-tree", *options, "--", attributes.PATHSPEC)
        changing_commits = set(self._repository.read_lines(*arguments, stdin=request))
        if len(changing_commits) > MAX_ATTRIBUTE_VERSIONS:
            message = f"More than {MAX_ATTRIBUTE_VERSIONS} new commits change .gitattributes."
            raise SecdevError(message)
        for commit, parents in self._parents.items():
            inherits = parents and commit not in changing_commits
            self._versions[commit] = self._get_version(parents[0] if inherits else commit)

    def _get_version(self, commit: str) -> AttributeVersion:
        if commit not in self._versions:
            blobs_by_path = self._list_files(commit, attributes.PATHSPEC)
            self._versions[commit] = frozenset(blobs_by_path.items())
        return self._versions[commit]

    def _list_files(self, commit: str, *pathspecs: str) -> dict[str, str]:
        """Return the blob of each regular file in `commit`."""
        arguments = ("diff-tree", "-r", "-z", self._repository.get_empty_tree(), commit)
        fields = self._repository.read_lines(*arguments, "--", *pathspecs, end="\0")
        entries = zip(map(str.split, fields[::2]), fields[1::2], strict=True)
        return {path: entry[3] for entry, path in entries if entry[1].startswith("100")}

    def _find_annex_large_files(self, new_files: list[tuple[str, Change]]) -> set[tuple[str, str]]:
        if not self._config.has_annex:
            return set()
        files = {(change.path, change.object_id) for _, change in new_files}
        version = self._get_version(self._user_commit) if self._user_commit else frozenset()
        paths = {path for path, _ in files}
        expressions = self._resolve_attribute(version, paths, annex.LARGE_FILES)
        return annex.find_large_files(self._config.host, self._repository, expressions, files)

    def _resolve_attribute(
        self, version: AttributeVersion, paths: set[str], name: str = "filter"
    ) -> dict[str, str]:
        blobs = [blob for _, blob in version]
        sizes = self._repository.get_blob_sizes(blobs)
        if sum(sizes[blob] for blob in blobs) > MAX_ATTRIBUTE_BYTES:
            raise SecdevError(
                f"A commit's .gitattributes files exceed {MAX_ATTRIBUTE_BYTES} bytes."
            )
        contents = dict(self._repository.read_blobs(blobs, range(MAX_ATTRIBUTE_BYTES + 1)))
        texts = {path: os.fsdecode(contents[blob]) for path, blob in version}
        return attributes.resolve_attribute(self._config.host, name, texts, paths)

    def _check_user_filters(self, changed_paths: set[str]) -> dict[str, str]:
        """Return the host-only driver that the user's commit or working tree gives each path.

        A commit's own attributes are not enough, because the agent chooses them.
        """
        config, drivers = self._config, {}
        if config.host_drivers:
            host, file_paths = config.host, attributes.list_attribute_files(changed_paths)
            root = host.top / host.prefix
            texts = {path: text for path in file_paths if (text := host.read_text(root / path))}
            all_drivers = attributes.resolve_attribute(host, "filter", texts, changed_paths)
            drivers = self._select_host_drivers(all_drivers)
        if not (self._user_commit and (config.host_drivers or config.has_annex)):
            return drivers
        user_files = self._list_files(self._user_commit)
        if config.host_drivers:
            version = self._get_version(self._user_commit)
            paths = changed_paths | user_files.keys()
            committed_drivers = self._select_host_drivers(self._resolve_attribute(version, paths))
            self._reject_filter_removals(committed_drivers)
            drivers |= committed_drivers
        if config.has_annex:
            old_blobs = {path: user_files[path] for path in changed_paths & user_files.keys()}
            unlocked_paths = annex.find_unlocked_files(self._repository, old_blobs)
            drivers |= dict.fromkeys(unlocked_paths, annex.DRIVER)
        return drivers

    def _select_host_drivers(self, drivers: dict[str, str]) -> dict[str, str]:
        return {path: name for path, name in drivers.items() if name in self._config.host_drivers}

    def _reject_filter_removals(self, user_drivers: dict[str, str]) -> None:
        """Without its attribute, the next commit by either side would store a file unfiltered."""
        paths = set(user_drivers)
        for commit, parents in self._parents.items() if paths else ():
            version = self._versions[commit]
            for parent_version in set(map(self._get_version, parents)) - {version}:
                old_drivers = self._resolve_attribute(parent_version, paths)
                new_drivers = self._resolve_attribute(version, paths)
                for path, driver in user_drivers.items():
                    if old_drivers.get(path) == driver != new_drivers.get(path):
                        reason = f"removes the filter `{driver}` from {path[:200]}"
                        self.rejection_reasons.setdefault(commit, escape_line(reason))

"""One sync of commits in both directions. Every step can be interrupted and repeated."""

import hashlib
import json
import shutil
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from secdev.common.errors import SecdevError, ValidationError
from secdev.common.git import fingerprints
from secdev.common.git.head_update import recover_head_update, update_head
from secdev.common.git.repository import Repository
from secdev.common.storage import save_struct, write_atomically
from secdev.features.git_sync import annex, bridge, pack_import, status
from secdev.features.git_sync.commit_policy import CommitPolicy
from secdev.features.git_sync.filter_policy import FilterPolicy
from secdev.features.git_sync.filters import FilterConfig
from secdev.features.git_sync.lfs import LfsStore
from secdev.features.git_sync.objects import ObjectStore
from secdev.features.git_sync.state import BranchStatus, ImportedRef, SyncPaths, SyncState
from secdev.features.plan.store import PlanStore
from secdev.protocol import git_sync
from secdev.protocol.git_messages import RepositorySetup, SyncRequest, SyncResponse
from secdev.sandbox.project import Project

_HEADS = "refs/heads/"


def compute_setup_id(setup: RepositorySetup, filter_config: FilterConfig) -> str:
    """Return a hash of the settings whose change requires a sync."""
    fields = msgspec.to_builtins(setup)
    del fields["shallow"], fields["filters"]  # each sync fills these in
    text = json.dumps([fields, msgspec.to_builtins(filter_config.sandbox_setup)])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class CommitExchange:
    """`run_guest` runs `secdev.guest.git` in the sandbox, and returns its stdout.

    The "view" is the history that the sandbox sees: the user's own objects, or a mirror.
    """

    def __init__(
        self,
        project: Project,
        state: SyncState,
        setup: RepositorySetup,
        filter_config: FilterConfig,
        run_guest: Callable[[], bytes],
    ) -> None:
        self._project, self._state, self._setup = project, state, setup
        self._filter_config, self._run_guest = filter_config, run_guest
        self._paths, self._host = SyncPaths(project), state.host
        self._repository = self._host.repository
        owner = project.state.name
        self._user_store = ObjectStore(self._repository, self._host.objects_directory, owner)
        self._view_store = self._user_store
        if (mirror := self._paths.mirror).exists():
            self._view_store = ObjectStore(Repository(mirror), mirror / "objects", owner)

    def sync_commits(self) -> None:
        """Sync, and save the outcome in the state. A failure is stored as its `error`."""
        state = self._state
        state.setup_id, state.error = compute_setup_id(self._setup, self._filter_config), ""
        state.sandbox_fingerprint = initial_fingerprint = self._compute_sandbox_fingerprint()
        try:
            self._exchange_commits()
            is_blocked = state.branch_status.state == "agent-waiting"
            if not is_blocked and self._compute_sandbox_fingerprint() == initial_fingerprint:
                # A false fingerprint from the guest must not cause endless syncs.
                state.sandbox_fingerprint = initial_fingerprint
        except (SecdevError, OSError) as error:
            state.error = " ".join(str(error).split("\n"))
        notice_path = self._project.daemon_directory / git_sync.NOTICE_FILE
        write_atomically(notice_path, status.format_agent_notice(state), sync=False)
        state.save(self._project)

    def _exchange_commits(self) -> None:
        state, view = self._state, self._view_store.repository
        state.host_fingerprint = self._compute_host_fingerprint()
        recover_head_update(self._repository)
        blocker_fingerprint = fingerprints.compute_blocker_fingerprint(self._host.git_dir)
        self._bridge = self._create_bridge()
        operation = self._repository.get_active_operation()
        branch, host_refs = self._read_host_refs()
        ref = _HEADS + branch
        view_refs = self._bridge.translate_to_view(host_refs, ref)
        self._user_commit = view_refs.get(ref)
        known_commits = self._view_store.pin_commits(list(view_refs.values()))
        if self._filter_config.has_lfs and not (store := LfsStore(self._host)).is_project_only:
            store.export_objects(view, self._paths.lfs_export)

        response = self._call_guest(view_refs, None if operation else branch, known_commits)
        self._commit_policy = CommitPolicy(
            PlanStore(self._project), view, list(view_refs.values()), self._setup.read_only_paths
        )
        self._import_refs(response, known_commits, branch, host_refs.get(ref))
        if operation:
            result = BranchStatus(state="paused", blocker=f"a {operation} is under way")
        elif response.blocker:
            result = BranchStatus(state="agent-waiting", blocker=response.blocker[:200])
        else:
            result = self._reconcile_branch(branch, host_refs.get(ref))
        state.branch_status = replace(result, branch=branch, agent_branch=response.branch[:200])

        if result.state in ("paused", "waiting"):
            state.host_fingerprint += blocker_fingerprint
        elif result.state == "same":
            # The ref updates of this sync must not trigger another one.
            fingerprint = self._compute_host_fingerprint()
            expected = (branch, host_refs | {ref: result.commit})
            if fingerprint != state.host_fingerprint and self._read_host_refs() == expected:
                state.host_fingerprint = fingerprint

    def _compute_host_fingerprint(self) -> str:
        return fingerprints.compute_refs_fingerprint(self._host.git_dir, self._host.common_dir)

    def _compute_sandbox_fingerprint(self) -> str:
        git_dir = self._paths.private_git_dir
        return fingerprints.compute_refs_fingerprint(git_dir, git_dir)

    def _create_bridge(self) -> bridge.SharedBridge:
        stores = (self._user_store, self._view_store)
        if self._view_store is self._user_store:
            return bridge.SharedBridge(*stores)
        if prefix := self._host.prefix:
            return bridge.SubdirectoryBridge(*stores, prefix, self._paths.commit_map)
        (self._paths.mirror / "shallow").unlink(missing_ok=True)
        if shallow_commits := self._host.read_shallow_commits():
            write_atomically(self._paths.mirror / "shallow", shallow_commits)
        return bridge.CopyingBridge(*stores)

    def _read_host_refs(self) -> tuple[str, dict[str, str]]:
        """Return the user's current branch, and the commit of each branch and tag."""
        branch = self._repository.get_current_branch()
        refs = self._repository.list_refs(_HEADS, "refs/tags")
        if not branch and (commit := self._repository.resolve_revision("HEAD")):
            refs[_HEADS + git_sync.DETACHED_BRANCH] = commit
        return branch or git_sync.DETACHED_BRANCH, refs

    def _call_guest(
        self, view_refs: dict[str, str], branch: str | None, known_commits: list[str]
    ) -> SyncResponse:
        state, directory = self._state, self._project.daemon_directory
        shallow_commits = self._host.read_shallow_commits()
        filters = self._filter_config.sandbox_setup
        request = SyncRequest(
            setup=replace(self._setup, shallow_commits=shallow_commits, filters=filters),
            user_refs={_get_sandbox_ref(ref): commit for ref, commit in view_refs.items()},
            branch=branch,
            common_commit=state.common_commits.get(branch or ""),
            known_commits=known_commits,
        )
        save_struct(directory / git_sync.REQUEST_FILE, request, sync=False)
        if not (state.branch_status.state or self._host.prefix):
            with suppress(FileNotFoundError):
                shutil.copy2(self._host.git_dir / "index", directory / git_sync.INITIAL_INDEX_FILE)
        try:
            # msgspec's JSON decoder rejects the surrogates of a ref name that is not UTF-8.
            response = msgspec.convert(json.loads(self._run_guest()), SyncResponse)
        except ValueError, RecursionError, msgspec.ValidationError:
            raise ValidationError("The sandbox's response to the git sync is invalid.") from None
        finally:
            (directory / git_sync.INITIAL_INDEX_FILE).unlink(missing_ok=True)
        state.sandbox_fingerprint, state.has_stash = response.fingerprint[:64], response.has_stash
        pack_import.validate_tips(response.tips)
        return response

    def _import_refs(
        self, response: SyncResponse, known_commits: list[str], branch: str, host_tip: str | None
    ) -> None:
        """Import the agent's new commits, and update its refs in the user's repository."""
        imported_refs, tips = self._state.imported_refs, response.tips
        refs_to_recheck = set(self._state.rejection_reasons)
        if self._host.prefix:  # its base moves with the user's commits outside the subdirectory
            refs_to_recheck.add(_HEADS + branch)
        for entry in imported_refs.values():
            if annex.is_metadata_ref(entry.host_ref):  # published by an earlier version
                self._repository.update_refs({entry.host_ref: None})
                entry.host_ref = entry.tip = ""
        changed_tips = {
            ref: tip
            for ref, tip in tips.items()
            if ref in refs_to_recheck or ref not in imported_refs or imported_refs[ref].tip != tip
        }
        results = {}
        if changed_tips:
            results = pack_import.import_commits(
                self._view_store,
                self._paths.private_git_dir,
                changed_tips,
                known_commits,
                self._commit_policy,
                self._check_filters,
                has_pack=response.has_pack,
            )
            self._view_store.pin_commits([commit for commit, _ in results.values() if commit])
        for ref in imported_refs.keys() - tips.keys():
            self._remove_ref(ref, tips)
        for ref, (commit, rejection_reason) in results.items():
            host_ref = imported_refs[ref].host_ref if ref in imported_refs else ""
            if host_commit := commit and self._bridge.translate_to_user(commit, host_tip):
                host_ref = self._publish_ref(ref, host_commit, host_ref)
            imported_refs[ref] = ImportedRef(
                tips[ref], commit, host_commit, host_ref, rejection_reason
            )

    def _check_filters(
        self, repository: Repository, parents_by_commit: dict[str, list[str]]
    ) -> FilterPolicy:
        return FilterPolicy(
            self._filter_config,
            repository,
            parents_by_commit,
            self._user_commit,
            self._commit_policy.is_user_version,
        )

    def _remove_ref(self, ref: str, tips: dict[str, str]) -> None:
        """Forget a ref that the agent deleted. The user's copy is deleted only if it was merged."""
        entry, view = self._state.imported_refs.pop(ref), self._view_store.repository
        commit = entry.accepted_commit
        if commit and not view.get_commit_graph([commit], tips.values()):
            arguments = ("update-ref", "-d", entry.host_ref, entry.host_commit)
            self._repository.run_git(*arguments, accept=None)

    def _publish_ref(self, ref: str, commit: str, previous_host_ref: str) -> str:
        """Point the host's copy of `ref` at `commit`, and return its name.

        If another project in the same repository uses that name, this one gets a longer name.
        """
        prefix = git_sync.AGENT_REF_PREFIX
        name = "detached-HEAD" if ref == "HEAD" else ref.removeprefix(_HEADS).removeprefix("refs/")
        if annex.is_metadata_ref(prefix + name):
            name += "-ref"
        candidates = [previous_host_ref] if previous_host_ref else []
        if not previous_host_ref and prefix + name not in self._list_used_host_refs():
            candidates.append(prefix + name)
        digest = hashlib.sha256(ascii(ref).encode()).hexdigest()[:12]
        candidates += [f"{prefix}{self._project.state.name}/{suffix}" for suffix in (name, digest)]
        old_commit = None if previous_host_ref else self._repository.resolve_revision(candidates[0])
        if self._view_store is not self._user_store or old_commit:
            self._user_store.pin_commits([commit, *filter(None, [old_commit])])
        for candidate in candidates[:-1]:
            with suppress(SecdevError):  # a name conflict, as of `a/b` with `a`
                self._repository.update_refs({candidate: commit}, "--create-reflog")
                return candidate
        self._repository.update_refs({candidates[-1]: commit}, "--create-reflog")
        return candidates[-1]

    def _list_used_host_refs(self) -> set[str]:
        """Return the refs that any project has published in the user's repository."""
        states = [self._state]
        for project in Project.list_all():
            with suppress(SecdevError):
                states += [SyncState.load(project)] if project != self._project else []
        return {
            entry.host_ref
            for state in states
            if state.repository_record and state.host.common_dir == self._host.common_dir
            for entry in state.imported_refs.values()
        }

    def _reconcile_branch(self, branch: str, host_tip: str | None) -> BranchStatus:
        """Fast-forward the user's `branch` to the agent's if possible, and return its status."""
        view, common_commits = self._view_store.repository, self._state.common_commits
        entry = self._state.imported_refs.get(_HEADS + branch)
        if not entry or not (agent_commit := entry.accepted_commit):
            return BranchStatus(state="empty")
        user_commit, common_commit = self._user_commit or "", common_commits.get(branch)
        if agent_commit != user_commit:
            user_tips = [user_commit] if user_commit else []
            counts = BranchStatus(
                ahead_count=len(view.get_commit_graph([agent_commit], user_tips)),
                behind_count=len(view.get_commit_graph(user_tips, [agent_commit])),
                host_ref=entry.host_ref,
            )
            # rev-list relies on dates, and lists too much if commits predate their parents.
            if counts.behind_count and not view.is_ancestor(user_commit, agent_commit):
                is_rewritten = user_commit == common_commit
                return replace(counts, state="rewritten" if is_rewritten else "diverged")
            if (
                common_commit
                and view.is_ancestor(common_commit, agent_commit)
                and not view.is_ancestor(common_commit, user_commit)
            ):
                return replace(counts, state="dropped")
            if user_commit:
                common_commits[branch] = user_commit
            blocker = self._check_fast_forward(agent_commit, user_tips)
            if blocker := blocker or update_head(self._repository, host_tip, entry.host_commit):
                return replace(counts, state="waiting", blocker=blocker)
        common_commits[branch] = agent_commit
        return BranchStatus(state="same", commit=entry.host_commit)

    def _check_fast_forward(self, commit: str, user_tips: list[str]) -> str | None:
        """The read-only paths and the filters may have changed since `commit` was imported."""
        view = self._view_store.repository
        reasons = self._commit_policy.get_rejection_reasons(view, [" ".join([commit, *user_tips])])
        reasons |= self._check_filters(view, {commit: user_tips}).rejection_reasons
        return f"the result {reasons[commit]}" if reasons else None


def _get_sandbox_ref(ref: str) -> str:
    return git_sync.USER_REF_PREFIX + ref.removeprefix(_HEADS) if ref.startswith(_HEADS) else ref

"""Mirroring the user's refs in the private git directory, and packing the agent's commits."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec

from secdev.common.errors import StoredDataError
from secdev.common.git import fingerprints
from secdev.common.git.command import GitError
from secdev.common.git.head_update import recover_head_update, update_head
from secdev.common.git.repository import Repository, encode_range
from secdev.common.storage import hold_file_lock, load_struct, save_struct
from secdev.guest.git.filters import update_skip_bits
from secdev.guest.git.git_directory import populate_git_directory, skip_read_only_paths
from secdev.protocol import git_sync, layout
from secdev.protocol.git_messages import RepositorySetup, SyncRequest, SyncResponse

_UPDATE_REF = ("update-ref", "-m", "secdev sync")
_CHECKED_OUT_ELSEWHERE = "another working tree has the branch checked out"


class _GuestState(msgspec.Struct, omit_defaults=True):
    """What earlier syncs have applied."""

    setup: RepositorySetup | None = None
    user_refs: dict[str, str] = msgspec.field(default_factory=dict, name="shown")
    branch: str | None = None


def handle_sync_request(git_dir: Path) -> SyncResponse:
    request_path = layout.DAEMON_DIRECTORY / git_sync.REQUEST_FILE
    if not (request := load_struct(request_path, SyncRequest)):
        raise StoredDataError(f"{request_path} is missing.")
    # When git writes the index it cleans recently changed files, which must not fail here.
    repository = Repository(git_dir, GIT_CONFIG_GLOBAL="/dev/null").with_config(
        {f"filter.{driver}.required": "false" for driver in request.setup.filters.host_drivers}
    )
    directory = git_dir / git_sync.PRIVATE_DIRECTORY
    directory.mkdir(exist_ok=True)
    state_path = directory / git_sync.GUEST_STATE_FILE
    with hold_file_lock(directory / "lock"):
        stored_state = load_struct(state_path, _GuestState) if (git_dir / "HEAD").exists() else None
        state = stored_state or _GuestState()
        try:
            return _sync_repository(repository, request, state)
        finally:
            save_struct(state_path, state, sync=False)


def _sync_repository(
    repository: Repository, request: SyncRequest, state: _GuestState
) -> SyncResponse:
    git_dir, setup, old_setup = repository.git_dir, request.setup, state.setup
    patterns = setup.filters.patterns
    recover_head_update(repository)
    if old_setup != setup:
        if old_setup:  # first, because git deletes an excluded file that lacks the bit
            update_skip_bits(repository, patterns, old_setup.filters.patterns)
        populate_git_directory(repository, setup, request.branch, request.user_refs)
    update_skip_bits(repository, patterns, patterns)
    blocker_fingerprint = fingerprints.compute_blocker_fingerprint(git_dir)
    _mirror_user_refs(repository, request.user_refs, state.user_refs)
    state.user_refs = request.user_refs
    if old_setup != setup:
        old_paths = old_setup.read_only_paths if old_setup else []
        skip_read_only_paths(repository, setup.read_only_paths, old_paths)
        state.setup = setup
    # Read before the switch to the user's branch, which would make this commit unreachable.
    detached_head = None if repository.get_current_branch() else repository.resolve_revision("HEAD")
    blocker = request.branch and _follow_user_branch(repository, request.branch, request, state)

    refs_fingerprint = fingerprints.compute_refs_fingerprint(git_dir, git_dir)
    refs = repository.list_refs("refs/heads", "refs/tags", "refs/stash")
    stash_commit = refs.pop("refs/stash", None)
    tips = {ref: commit for ref, commit in refs.items() if request.user_refs.get(ref) != commit}
    if not (branch := repository.get_current_branch()):
        detached_head = repository.resolve_revision("HEAD")
    if detached_head:
        tips["HEAD"] = detached_head
    return SyncResponse(
        tips=tips,
        branch=branch or "",
        blocker=blocker or "",
        has_stash=bool(stash_commit),
        has_pack=_write_outgoing_pack(repository, list(tips.values()), request.known_commits),
        fingerprint=refs_fingerprint + (blocker_fingerprint if blocker else ""),
    )


def _mirror_user_refs(
    repository: Repository, user_refs: dict[str, str], old_user_refs: dict[str, str]
) -> None:
    """Mirror the user's branches and tags, except those that conflict with the agent's."""
    refs = repository.list_refs(git_sync.USER_REF_PREFIX, "refs/tags")
    mirrored_refs = {
        ref
        for ref, commit in refs.items()
        if ref.startswith(git_sync.USER_REF_PREFIX) or commit == old_user_refs.get(ref)
    }
    repository.update_refs(dict.fromkeys(mirrored_refs - user_refs.keys()))
    updates = {
        ref: commit
        for ref, commit in user_refs.items()
        if ref not in refs or (ref in mirrored_refs and refs[ref] != commit)
    }
    try:
        repository.update_refs(updates)
    except GitError:
        for ref, commit in updates.items():
            with suppress(GitError):
                repository.update_refs({ref: commit})


def _follow_user_branch(
    repository: Repository, branch: str, request: SyncRequest, state: _GuestState
) -> str | None:
    """Move the agent's HEAD with the user's, since they share the files. Return any blocker."""
    ref, user_ref = f"refs/heads/{branch}", git_sync.USER_REF_PREFIX + branch
    user_commit, agent_commit = request.user_refs.get(user_ref), repository.resolve_revision(ref)
    target = agent_commit or user_commit
    # If the user's branch has not moved, the agent caused the difference, as by a reset.
    if agent_commit and user_commit and user_commit != request.common_commit:
        is_unchanged = agent_commit == request.common_commit
        if is_unchanged or repository.is_ancestor(agent_commit, user_commit):
            target = user_commit
    has_switched = state.branch != branch
    blocker = None
    if has_switched or (target != agent_commit and repository.get_current_branch() == branch):
        blocker = _switch_branch(repository, branch, agent_commit, target)
    elif agent_commit and target != agent_commit:
        if _is_checked_out(repository, ref):
            return _CHECKED_OUT_ELSEWHERE
        repository.run_git(*_UPDATE_REF, ref, target or "", agent_commit)
    if has_switched and not blocker:
        state.branch = branch
        repository.run_git("config", f"branch.{branch}.remote", ".")
        repository.run_git("config", f"branch.{branch}.merge", user_ref)
    return blocker


def _switch_branch(
    repository: Repository, branch: str, old_commit: str | None, target: str | None
) -> str | None:
    """Move `branch` from `old_commit` to `target`, and make it current. Return any blocker."""
    ref, head = f"refs/heads/{branch}", repository.resolve_revision("HEAD")

    def move_refs() -> None:
        if target != old_commit:
            repository.run_git(*_UPDATE_REF, ref, target or "", old_commit or "")
        repository.run_git("symbolic-ref", "-m", "secdev sync", "HEAD", ref)

    if repository.get_current_branch() != branch and _is_checked_out(repository, ref):
        return _CHECKED_OUT_ELSEWHERE
    if target and target != head:
        return update_head(repository, head, target, move_refs)
    if operation := repository.get_active_operation():
        return f"a {operation} is under way"
    move_refs()
    return None


def _is_checked_out(repository: Repository, ref: str) -> bool:
    return bool(repository.read_output("for-each-ref", "--format=%(worktreepath)", ref))


def _write_outgoing_pack(repository: Repository, tips: list[str], known_commits: list[str]) -> bool:
    """Return False, and write nothing, if the host has every commit."""
    directory = repository.git_dir / git_sync.PRIVATE_DIRECTORY
    for stale_directory in directory.glob("packing-*"):
        shutil.rmtree(stale_directory)
    if not (set(tips) - set(known_commits) and repository.get_commit_graph(tips, known_commits)):
        return False
    with tempfile.TemporaryDirectory(prefix="packing-", dir=directory) as temporary_directory:
        pack = repository.write_pack(encode_range(tips, known_commits), Path(temporary_directory))
        pack.replace(directory / git_sync.OUTGOING_PACK)
    return True

"""The host's stored state of a project's git sync."""

from pathlib import Path
from typing import Literal, Self

import msgspec
from msgspec import field

from secdev.common.git import fingerprints
from secdev.common.storage import load_struct, save_struct
from secdev.features.git_sync.host_repository import HostRepository
from secdev.sandbox.project import Project

type BranchState = Literal[
    "", "same", "empty", "paused", "waiting", "agent-waiting", "diverged", "rewritten", "dropped"
]


class SyncPaths:
    def __init__(self, project: Project) -> None:
        self.root = project.state / "git"
        self.private_git_dir = self.root / "private"  # untrusted: the host's git never runs in it
        # The history and LFS objects that the sandbox sees, if the user's cannot be mounted.
        self.mirror = self.root / "mirror"
        self.lfs_export = self.root / "lfs/objects"
        self.gitfile = self.root / "gitfile"
        self.empty_directory = self.root / "nothing"
        self.state_file = self.root / "ledger.json"
        self.commit_map = self.root / "pairs.json"


class ImportedRef(msgspec.Struct):
    """One of the agent's refs, as of the last sync."""

    tip: str
    accepted_commit: str = field(name="commit")  # the newest that passed the checks, if any
    host_commit: str = field(name="outer")  # `accepted_commit` in the user's repository
    host_ref: str = field(name="ref")
    rejection_reason: str = field(name="held")  # for the commits after `accepted_commit`


class BranchStatus(msgspec.Struct, omit_defaults=True):
    """How the user's current branch compares with the agent's. `--json` prints these fields."""

    branch: str = ""
    agent_branch: str | None = None  # empty for a detached HEAD
    ahead_count: int | None = field(default=None, name="ahead")
    behind_count: int | None = field(default=None, name="behind")
    host_ref: str = field(default="", name="ref")
    state: BranchState = ""  # empty before the first sync
    blocker: str = field(default="", name="obstacle")
    commit: str = ""


class SyncState(msgspec.Struct):
    repository_record: list[str] = field(default_factory=list, name="place")
    token: str = ""  # also stored in the user's git directory, to detect a new repository
    # Per branch, the last commit that both sides had on it.
    common_commits: dict[str, str] = field(default_factory=dict, name="agreed")
    imported_refs: dict[str, ImportedRef] = field(default_factory=dict, name="arrived")
    branch_status: BranchStatus = field(default_factory=BranchStatus, name="standing")
    has_stash: bool = field(default=False, name="stash")
    error: str = ""
    # The inputs of the last sync.
    setup_id: str = field(default="", name="setup")
    host_fingerprint: str = field(default="", name="host_stamp")
    sandbox_fingerprint: str = field(default="", name="private_stamp")
    # Messages that the user has seen, and is not shown again.
    shown_problems: list[str] = field(default_factory=list, name="told")
    shown_warnings: list[str] = field(default_factory=list, name="warned")

    @classmethod
    def load(cls, project: Project) -> Self:
        return load_struct(SyncPaths(project).state_file, cls) or cls()

    def save(self, project: Project) -> None:
        save_struct(SyncPaths(project).state_file, self)

    @property
    def host(self) -> HostRepository:
        return HostRepository.from_record(self.repository_record)

    @property
    def rejection_reasons(self) -> dict[str, str]:
        entries = self.imported_refs.items()
        return {ref: entry.rejection_reason for ref, entry in entries if entry.rejection_reason}

    def has_host_changed(self) -> bool:
        return _has_changed(self.host_fingerprint, self.host.git_dir, self.host.common_dir)

    def has_sandbox_changed(self, project: Project) -> bool:
        git_dir = SyncPaths(project).private_git_dir
        return _has_changed(self.sandbox_fingerprint, git_dir, git_dir)


def _has_changed(stored_fingerprint: str, git_dir: Path, common_dir: Path) -> bool:
    """For a side whose branch is blocked, `stored_fingerprint` also covers the blocker files."""
    refs = fingerprints.compute_refs_fingerprint(git_dir, common_dir)
    if stored_fingerprint == refs:
        return False
    return stored_fingerprint != refs + fingerprints.compute_blocker_fingerprint(git_dir)

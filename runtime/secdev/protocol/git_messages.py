"""What the daemon and `python -m secdev.guest.git` send each other in a sync.

A running sandbox keeps its guest code, so the encoded field names must not change.
"""

import msgspec
from msgspec import field


class FilterSetup(msgspec.Struct, frozen=True):
    """What the sandbox knows about the user's clean and smudge filters."""

    has_lfs: bool = field(default=False, name="lfs")
    host_drivers: list[str] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)  # of the files with a host-only driver
    low_priority_attributes: str = ""
    high_priority_attributes: str = ""


class RepositorySetup(msgspec.Struct, frozen=True):
    """The configuration of the private git directory, which is rewritten when this changes."""

    object_format: str = field(name="format")
    settings: dict[str, str]
    ignore_patterns: str = field(name="ignored")
    sparse_patterns: str = field(name="sparse")
    read_only_paths: list[str] = field(name="read_only")
    image: str = ""  # another image may have other hooks
    shallow_commits: str = field(default="", name="shallow")
    filters: FilterSetup = field(default_factory=FilterSetup)


class SyncRequest(msgspec.Struct, frozen=True):
    """Stored in `git_sync.REQUEST_FILE`."""

    setup: RepositorySetup
    user_refs: dict[str, str] = field(name="refs")  # by their names in the sandbox
    branch: str | None  # the user's; None during a merge, rebase or similar operation
    common_commit: str | None = field(name="agreed")  # the last that both sides had on `branch`
    known_commits: list[str] = field(name="known")  # the host has these, and their ancestors


class SyncResponse(msgspec.Struct, frozen=True):
    """Printed as JSON. The daemon does not trust it."""

    tips: dict[str, str]
    branch: str  # the agent's; empty for a detached HEAD
    blocker: str = field(name="obstacle")  # why the agent's branch could not follow the user's
    has_stash: bool = field(name="stash")
    has_pack: bool = field(name="packed")
    fingerprint: str = field(name="stamp")

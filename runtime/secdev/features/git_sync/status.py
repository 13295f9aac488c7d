"""Formatting the sync state for the user and for the agent."""

import msgspec

from secdev.common.text import escape_line, format_count
from secdev.features.git_sync.state import BranchState, BranchStatus, SyncState
from secdev.protocol import git_sync

_MAX_LISTED_REFS = 5
_KEEPS_FILES = "keeps your files as they are"
_USER_TEMPLATES: dict[BranchState, str] = {
    "paused": "Your branch does not follow the agent's while {blocker}.",
    "waiting": "{ref} is {ahead} ahead of {branch}, which waits because {blocker}.",
    "agent-waiting": "The agent's side has not followed your {branch} yet: {blocker} there.",
    "diverged": (
        "{branch} and {ref} have diverged: you have {behind} of your own, the agent has {ahead}.\n"
        "Run `git join` in the sandbox, or have the agent run it; your branch then follows."
    ),
    "rewritten": (
        "The agent has reset or rewritten {behind} that {branch} already had.\n"
        f"To take its version: `git reset {{ref}}`, which {_KEEPS_FILES}."
    ),
    "dropped": (
        "{ref} builds on commits that you dropped from {branch}.\n"
        f"Have the agent drop them too, or undo with `git reset {{ref}}`, which {_KEEPS_FILES}."
    ),
}
_AGENT_TEMPLATES: dict[BranchState, str] = {
    "agent-waiting": "You have not followed human/{branch} yet, because {blocker}.",
    "diverged": "The user has committed too. To merge human/{branch}: git join",
    "rewritten": (
        "You rewrote commits that the user has, so their branch no longer follows yours.\n"
        "To keep your version and resume syncing: git merge -s ours --no-edit human/{branch}"
    ),
    "dropped": "The user has dropped commits from human/{branch} that {branch} still has.",
}


def format_problems(state: SyncState) -> list[str]:
    """Return the messages that need the user's attention."""
    if state.error:
        return [f"Commits could not be synced: {state.error}\n`secdev sync` tries again."]
    return _format_rejections(state) + _format_branch_status(_USER_TEMPLATES, state.branch_status)


def format_summary(state: SyncState) -> list[str]:
    status, lines = state.branch_status, format_problems(state)
    if state.error or not status.state:
        return lines
    if status.state == "same":
        lines.insert(0, f"{_format_ref(status.branch)} is in step, at {status.commit[:10]}.")
    elif not lines:
        lines.append(f"The agent has no commits on {_format_ref(status.branch)}.")
    agent_ref = f"refs/heads/{status.agent_branch}" if status.agent_branch else "HEAD"
    entry = state.imported_refs.get(agent_ref)
    if entry and entry.host_ref and status.agent_branch != status.branch:
        name = _format_ref(entry.host_ref)
        lines.append(f"The agent is on {name}, so the files show its commits as changes.")
    return lines


def format_agent_notice(state: SyncState) -> str:
    lines = [f"Your commits do not reach the user: {state.error}"] if state.error else []
    lines += _format_rejections(state)
    lines += _format_branch_status(_AGENT_TEMPLATES, state.branch_status)
    return "".join(f"secdev: {line}\n" for line in lines)


def to_json(state: SyncState) -> dict[str, object]:
    return {
        **msgspec.to_builtins(state.branch_status),
        "error": state.error or None,
        "held": state.rejection_reasons,
        "refs": {
            _format_ref(entry.host_ref): entry.host_commit
            for entry in state.imported_refs.values()
            if entry.host_ref.startswith(git_sync.AGENT_REF_PREFIX)
        },
    }


def _format_ref(ref: str) -> str:
    return escape_line(ref.removeprefix("refs/remotes/").removeprefix("refs/heads/"))


def _format_branch_status(templates: dict[BranchState, str], status: BranchStatus) -> list[str]:
    line = templates.get(status.state, "").format(
        branch=_format_ref(status.branch),
        ref=_format_ref(status.host_ref),
        blocker=escape_line(status.blocker),
        ahead=format_count(status.ahead_count or 0, "commit"),
        behind=format_count(status.behind_count or 0, "commit"),
    )
    return [line] if line else []


def _format_rejections(state: SyncState) -> list[str]:
    lines = [
        f"Rejected on the agent's {_format_ref(ref)}: {reason}."
        for ref, reason in state.rejection_reasons.items()
    ]
    if (excess_count := len(lines) - _MAX_LISTED_REFS) > 0:
        lines[_MAX_LISTED_REFS:] = [f"Commits on {excess_count} more branches were rejected."]
    if lines:
        lines[-1] += "\nLater commits are blocked until the agent rewrites it (git rebase -i)."
    return lines

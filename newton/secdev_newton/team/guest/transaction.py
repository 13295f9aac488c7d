"""Transactions on the team's state, and the validation that they share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev_newton.record import fields, log
from secdev_newton.record.locks import hold_lock
from secdev_newton.team import pages, state
from secdev_newton.team.status import Team
lazy from secdev_newton.provenance.guest.results import ProjectResults


def load_team(root: Path) -> Team:
    def list_changed_files(expected_digests: Mapping[str, str]) -> list[str]:
        current_files = ProjectResults(root, log.Log.read(root)).files
        current_files.prefetch_digests(expected_digests)
        current_files.save_digests()
        return [
            name
            for name, digest in expected_digests.items()
            if current_files.get_digest(name) != digest
        ]

    return Team(root, list_changed_files)


@contextmanager
def open_transaction(root: Path) -> Iterator[Team]:
    """Hold the team lock, then save the state and the pages. An exception saves nothing."""
    with hold_lock(root, "team"):
        team = load_team(root)
        original_state = repr(team.state)
        yield team
        team.clear_cache()
        texts = pages.render_pages(team)
        if repr(team.state) != original_state or not (root / state.STATE_FILE).exists():
            state.save_state(root, team.state)
        pages.write_pages(root, texts)


def require_role(team: Team, roles: list[str], action: str) -> str:
    """Return the calling agent's name. Raise unless it has one of `roles`."""
    agent = log.get_author()
    if (role := team.config.get_role(agent)) not in roles:
        raise SecdevError(
            f"Only {' or '.join(roles)} may {action}, and {agent} "
            + (f"has the role {role}." if role else "has no role."),
            "Leave it to them. An agent's role is the start of its name; see ROLES.md.",
        )
    return agent


def require_text(text: str, field_name: str) -> str:
    """Flatten `text` to one line, so that it cannot imitate the structure of a page."""
    if not (line := fields.flatten_text(text)):
        raise SecdevError(f"The {field_name} is empty.", "Pass a non-empty text.", exit_status=2)
    return line

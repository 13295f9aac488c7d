"""The roster and the handoff."""

import pytest

from tests.support.team import BEFORE_WRITING, ROLES, TOPIC


def test_a_single_agent_project_has_no_team(research):
    assert "no team" in research("team", "status", status=1).stderr
    assert not any((research.root / name).exists() for name in ("team", "ROLES.md", "HANDOFF.md"))


def test_without_a_topic_everything_is_shut(team):
    assert team.get_state("survey") == "open"
    team.edit_file(".plan/HANDOFF.md", TOPIC, "")
    assert set(team.get_states().values()) == {"shut"}
    assert "secdev plan edit handoff" in team("shell", "start", status=1)


def test_the_user_adds_roles_and_phases(team):
    roles = "  poet: {model: cheap, does: x}\n  muse: {model: strong, does: y, critic_of: poet}\n"
    team.edit_file(
        ROLES, "\nphases:\n", f"{roles}phases:\n  ode: {{by: poet, files: ode, gate: ls}}\n"
    )
    (team.root / "ode").write_text("O sum!")
    team("poet-7", "submit", "ode")
    team.score_deliverable("ode")
    assert "accepted" in team.sign_deliverable("ode", "muse")


@pytest.mark.parametrize(
    ("old", "new", "expected_error"),
    [
        ("max_rounds: 6", "max_round: 6", "max_round is an unknown key"),
        ("max_rounds: 6", "max_rounds: many", "max_rounds cannot be 'many'"),
        ("format: 1", "format: 2", "format 2"),
        ("sign_off: []", "sign_off: [surveys]", "names surveys"),
        ("by: [survey]", "by: [lead]", "must name teammates"),
        ("after: [survey]", "after: [paper]", "no phase or section above it"),
        ("model: strong", "model: huge", "the model of lead"),
        ("outline: theory", "outline: no", "no outline"),
    ],
)
def test_a_mistake_in_the_roster_is_named(team, old, new, expected_error):
    team.edit_file(ROLES, old, new)
    assert expected_error in team("lead", "status", status=1)


def test_the_other_outline_has_its_own_sections(team):
    team.edit_file(ROLES, "outline: theory-and-experiment", "outline: numerical-physics")
    sections = ["introduction", "model", "method", "results", "discussion"]
    assert list(team.get_states()) == [*BEFORE_WRITING, "key-sentences", *sections, "paper"]


def test_a_roster_key_without_a_value_selects_the_default(team):
    content_hash = team.get_deliverable("survey")["hash"]
    team.edit_file(ROLES, "max_rounds: 6", "max_rounds:")
    team.edit_file(ROLES, "cites: true", "cites: true\n    kind:")
    assert team.get_deliverable("survey")["hash"] == content_hash

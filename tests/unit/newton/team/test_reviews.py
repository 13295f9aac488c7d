"""Scores, requests, sign-offs and the rubric."""

import re

import pytest

from secdev_newton.team.host.approve import approve
from tests.support.team import REQUEST_FLAGS, ROLES, SECTIONS, read_page, revise_survey


def test_a_sound_first_round_passes_and_opens_the_next_phase(submitted):
    submitted.write_deliverable("formulation")
    assert "waits for survey" in submitted.submit_deliverable("formulation", status=1)
    assert "to sign" in submitted.score_deliverable("survey", supported=4)
    assert "accepted" in submitted.sign_deliverable("survey")
    assert "to score" in submitted.submit_deliverable("formulation")


def test_writing_stays_shut_until_the_fourth_answer_is_accepted(finished):
    revise_survey(finished, uniqueness=3)
    assert "waits for survey" in finished("writing-1", "template", status=1)
    assert "waits for survey" in finished.submit_deliverable("key-sentences", status=1)
    finished.sign_deliverable("survey", status=1)
    assert {finished.get_state(name) for name in SECTIONS} == {"shut"}


def test_nobody_acts_outside_their_role(submitted):
    for agent in ("lead", "survey-critic-1", "theory-1", "claude"):
        assert "Only survey may" in submitted(agent, "submit", "survey", status=1)
    assert "Only lead may" in submitted.score_deliverable("survey", agent="survey-1", status=1)
    submitted.score_deliverable("survey")
    for agent in ("survey-1", "survey-2", "lead", "theory-critic-1"):
        assert "Only survey-critic may" in submitted.sign_deliverable("survey", agent, status=1)
    assert submitted.get_state("survey") == "to sign"


def test_an_author_cannot_sign_even_if_the_roster_makes_it_a_critic(team):
    team.write_deliverable("survey")
    team("survey-b", "submit", "survey")
    team.score_deliverable("survey")
    team.edit_file(
        ROLES, "roles:\n", "roles:\n  survey-b: {model: cheap, critic_of: survey, does: x}\n"
    )
    assert "is an author" in team.sign_deliverable("survey", "survey-b", status=1)
    assert "accepted" in team.sign_deliverable("survey")


def test_a_sign_off_covers_each_card(submitted):
    submitted.score_deliverable("survey")
    details = submitted.get_deliverable("survey")
    (card,) = details["cards"]
    assert card in submitted.sign_deliverable("survey", details=details | {"cards": []}, status=1)
    submitted.sign_deliverable("survey")
    submitted.edit_file(f"citations/{card}.yaml", "real ratios", "all ratios")
    assert submitted.get_state("survey") == "reopened"


@pytest.mark.parametrize(
    ("flags", "scores", "expected_error"),
    [
        ((), {"problem": 6}, "one valid score"),
        (("--score", "problem=4"), {}, "one valid score"),
        (("--score", "charm=5"), {}, "no criterion"),
        ((), {"problem": 3}, "nothing is requested"),
        (("--request", "problem= "), {"problem": 3}, "is empty"),
    ],
)
def test_a_review_scores_each_criterion_once_and_says_what_to_change(
    submitted, flags, scores, expected_error
):
    assert expected_error in submitted.score_deliverable("survey", *flags, status=None, **scores)
    assert submitted.get_deliverable("survey")["reviews"] == []


def test_the_loop_ends_only_when_thresholds_are_met_and_no_request_is_open(submitted):
    assert "to revise" in submitted.score_deliverable("survey", *REQUEST_FLAGS, uniqueness=2)
    submitted.submit_deliverable("survey")
    assert "Open: R1" in submitted.score_deliverable("survey", uniqueness=4)
    assert "Only lead may close" in submitted("survey-1", "close", "R1", status=1)
    assert "to sign" in submitted("lead", "close", "R1")
    assert "| uniqueness | 4 | 4 | 2 → 4 |" in read_page(submitted, "review-2.md")
    assert "**R1** from lead on uniqueness, closed by lead" in read_page(submitted, "review-1.md")


def test_a_critic_closes_its_own_request(submitted):
    submitted.score_deliverable("survey")
    assert "to revise" in submitted("survey-critic-1", "request", "survey", "Cite more.")
    submitted.submit_deliverable("survey")
    assert "survey-critic is to close R1" in submitted.score_deliverable("survey")
    assert "Only survey-critic" in submitted("lead", "close", "R1", status=1)
    assert "R1 is still open" in submitted.sign_deliverable("survey", status=1)
    submitted("survey-critic-2", "close", "R1")
    assert "accepted" in submitted.sign_deliverable("survey")


@pytest.mark.parametrize(
    ("cap", "scores", "reason"), [(6, [2, 3, 3, 2], "not risen"), (3, [1, 2, 3], "its 3 rounds")]
)
def test_a_loop_halts_until_the_user_gives_it_more(submitted, host, cap, scores, reason):
    submitted.edit_file(ROLES, "max_rounds: 6", f"max_rounds: {cap}")
    outputs = [revise_survey(submitted, uniqueness=score) for score in scores]
    assert ["halted" in output for output in outputs] == [False] * (len(scores) - 1) + [True]
    assert reason in submitted.submit_deliverable("survey", status=1)
    approve("survey", retry=True)
    assert "fresh rounds to survey" in submitted("lead", "wait")
    assert "to revise" in revise_survey(submitted, uniqueness=3)


def test_a_change_of_rubric_is_a_version_and_needs_new_scores_where_it_applies(finished):
    change = ("rubric", "no-jargon", "--threshold", "5")
    finished("writing-1", *change, "--why", "Mine", status=1)
    assert "reason is empty" in finished("lead", *change, status=2)
    finished("lead", *change, "--why", "The journal insists")
    text = read_page(finished, "rubric.md")
    assert text.startswith("# Rubric, version 2")
    assert re.search(r"insists\n.*Was: .*at least 4.*\n.*Now: .*at least 5", text)
    unaccepted = {
        name: state for name, state in finished.get_states().items() if state != "accepted"
    }
    assert unaccepted == {"introduction": "to score", "paper": "shut"}

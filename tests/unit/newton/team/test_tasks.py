"""Tasks, events and the generated pages."""

import os
import re

from tests.support.team import (
    REQUEST_FLAGS,
    TOPIC,
    read_page,
)


def test_a_task_goes_to_the_critic_once_a_signature_is_due(submitted):
    assert "for survey." in submitted("lead", "assign", "survey", "Read on")
    submitted.score_deliverable("survey")
    assert "for survey-critic." in submitted("lead", "assign", "survey", "Break it")


def test_of_many_who_claim_a_task_one_gets_it(team, bare):
    team("lead", "assign", "survey", "Read")
    names = [f"survey-{number}" for number in range(4)]
    processes = [
        bare.spawn("team", "claim", "T1", env=os.environ | {"SECDEV_AGENT": n}) for n in names
    ]
    outputs = dict(zip(names, (process.communicate() for process in processes), strict=True))
    (winner,) = [name for name, (output, _) in outputs.items() if output]
    assert sum(f"T1 is claimed ({winner})" in errors for _, errors in outputs.values()) == 3


def test_the_pages_show_the_current_state(submitted):
    submitted.score_deliverable("survey", *REQUEST_FLAGS, uniqueness=2)
    submitted("lead", "assign", "survey", "Meet R1\n# Forged heading")
    submitted("survey-1", "claim", "T1")
    submitted("survey-1", "note", "--blocker", "No access", "--output", "Half done")
    for text in (TOPIC, "to revise", "uniqueness 2", "Say what is new", "Meet R1 # Forged"):
        assert text in read_page(submitted, "README.md")
    for name in ("assignments.md", "teammate-survey-1.md"):
        assert re.search("Meet R1.*\n.*No access\n.*Half done", read_page(submitted, name))


def test_an_event_is_reported_once_even_if_it_came_before_the_wait(team):
    for number in "12":
        team("lead", "assign", "survey", "Read")
        team(f"survey-{number}", "claim", f"T{number}")
    team("survey-1", "done", "--output", "See LITERATURE.md")
    assert team("lead", "wait") == "T1 is done (survey-1): See LITERATURE.md\n"
    assert team("lead", "wait", "--timeout", "0.01s") == "Nothing new.\n"


def test_a_critic_ends_a_line_of_work_with_a_reason(team):
    team("lead", "assign", "survey", "Claim novelty")
    team("survey-1", "claim", "T1")
    team.write_and_accept("survey")
    stop = ("stop", "T1", "--reason", "Euclid did it")
    team("theory-critic-1", *stop, status=1)
    team("survey-critic-1", *stop)
    assert team.get_state("survey") == "open"
    assert "Euclid did it" in (team.root / "PROBLEMS.md").read_text()
    assert "Stopped by survey-critic-1: Euclid did it" in read_page(team, "assignments.md")
    assert "stopped this version of survey" in team.submit_deliverable("survey", status=1)


def test_a_page_edited_by_hand_is_kept(submitted):
    (submitted.root / "team/assignments.md").chmod(0o644)
    submitted.edit_file("team/assignments.md", "None yet", "Mine")
    assert "edited by hand" in submitted("lead", "status")
    (kept,) = submitted.root.glob("team/assignments.md.edited-*")
    assert "Mine" in kept.read_text()

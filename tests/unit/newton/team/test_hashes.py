"""What the content hash covers, and what a change reopens."""

import json

import pytest

from tests.support.team import ALL_DELIVERABLES, ROLES, SECTIONS, TOPIC


def test_scores_and_signatures_hold_for_one_content_only(submitted):
    read = submitted.get_deliverable("survey")
    submitted.score_deliverable("survey")
    submitted.edit_file("docs/plans/survey.md", "exact error", "exact sum")
    assert "reopened" in submitted.sign_deliverable("survey", details=read, status=1)
    submitted.submit_deliverable("survey")
    assert "not the hash" in submitted.score_deliverable("survey", details=read, status=1)
    submitted.score_deliverable("survey")
    assert "not the hash" in submitted.sign_deliverable("survey", details=read, status=1)
    assert "accepted" in submitted.sign_deliverable("survey")


def test_the_hash_covers_the_modules_that_a_script_imports(submitted):
    used = {
        "code/run/test_main.py": "import os, sim.rule\nos.system('python code/run/other.py')",
        "code/run/other.py": "import sys; sys.path.append('code/far'); import away",
        "code/far/away.py": "",
        "code/conftest.py": "",
        "code/sim/__init__.py": "",
        "code/sim/rule.py": "def step():\n    from . import grid",
        "code/sim/grid.py": "from .rule import step",
    }
    for name, text in (used | {"code/sim/unused.py": ""}).items():
        (submitted.root / name).parent.mkdir(exist_ok=True)
        (submitted.root / name).write_text(text)
    submitted.edit_file("docs/plans/survey.md", "known", "known from ./code/run/test_main.py")
    submitted.resubmit_and_accept("survey")
    assert {f for f in submitted.get_deliverable("survey")["files"] if f.endswith(".py")} == set(
        used
    )
    submitted.edit_file("code/sim/grid.py", "step", "leap")
    assert "reopened. code/sim/grid.py changed;" in submitted("lead", "show", "survey")


@pytest.mark.parametrize(
    ("file", "reference"),
    [
        ("docs/plans/experiments.md", "See `data/fits/*.csv`."),
        ("docs/plans/experiments.md", "See data/fits/."),
    ],
)
def test_the_hash_covers_data_that_is_named_indirectly(finished, file, reference):
    table = finished.root / "data/fits/gap.csv"
    table.parent.mkdir()
    table.write_text("0.25\n")
    (finished.root / file).write_text(f"{(finished.root / file).read_text()}\n{reference}\n")
    finished.submit_deliverable("experiments")
    assert finished.get_states()["experiments"] == "to score"
    table.write_text("0.52\n")
    assert finished.get_states()["experiments"] == "reopened"


@pytest.mark.parametrize(
    ("file", "old", "invalidated"),
    [
        (".plan/HANDOFF.md", "fast", ALL_DELIVERABLES),
        ("docs/plans/formulation.md", "powers", ALL_DELIVERABLES[1:]),
        ("code/series/error.py", "range", ALL_DELIVERABLES[3:]),
        ("paper/sections/problem-formulation.tex", "fixed", [*SECTIONS[2:], "paper"]),
        ("paper/sections/introduction.tex", "A formula", ["introduction", "paper"]),
    ],
)
def test_a_change_invalidates_all_dependents(finished, file, old, invalidated):
    finished.edit_file(file, old, f"{old} indeed")
    assert [
        name for name, state in finished.get_states().items() if state != "accepted"
    ] == invalidated
    finished.resubmit_and_accept(invalidated[0])
    assert finished.get_state(invalidated[1]) == "reopened"


def test_a_key_sentence_reopens_its_own_section_only(finished):
    finished.edit_file("paper/key-sentences.md", "Solvers guess", "Solvers estimate")
    assert {finished.get_state(name) for name in SECTIONS} == {"shut"}
    finished.resubmit_and_accept("key-sentences")
    unaccepted = {
        name: state for name, state in finished.get_states().items() if state != "accepted"
    }
    assert unaccepted == {"related-work": "reopened", "paper": "shut"}


def test_new_experiments_reopen_the_sections_under_unchanged_key_sentences(finished):
    finished.edit_file("docs/plans/experiments.md", "ten terms", "10 terms")
    finished.resubmit_and_accept("experiments", "key-sentences")
    assert "accepted" not in {finished.get_state(name) for name in SECTIONS}


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_files_saved_on_other_systems_read_the_same(team, ending):
    team.write_deliverable("survey")
    for name in (ROLES, ".plan/HANDOFF.md", *["docs/plans/survey.md"] * (ending != "\r")):
        path = team.root / name
        path.write_text(path.read_text(), encoding="utf-8-sig", newline=ending)
    team.resubmit_and_accept("survey")
    assert json.loads(team("lead", "status", "--json"))["topic"] == TOPIC

"""What a deliverable must pass at submission."""

import sys

import pytest

from tests.support.team import ROLES, read_page


@pytest.mark.parametrize(
    ("file", "old", "new", "expected_error"),
    [
        ("docs/plans/survey.md", "We give the exact error.", "<!-- x -->", "What is unique here?"),
        ("docs/plans/survey.md", "We give the exact error.", "**TBD**", "There is no text under"),
        ("docs/plans/survey.md", "unique here", "new", "no heading `## What is unique here?`"),
        ("docs/plans/survey.md", "[@note]", r"[@note] \citep{other}", "md:13: Markdown drops"),
        ("references.bib", "{note", "{other", "note is not in references.bib"),
        ("docs/plans/survey.md", "[@note]", "", "cites nothing"),
        ("docs/plans/survey.md", "[@note]", "[@note; @other]", "other has no card"),
        ("docs/plans/survey.md", "known", "known from data/absent.csv", "data/absent.csv"),
        ("data/literature/note.txt", "below one", "above one", "source has changed"),
        (ROLES, "cites: true", "gate: echo Wrong; exit 3", "status 3.\nWrong"),
        (ROLES, "cites: true", "gate: echo >> docs/plans/survey.md", "survey.md changed while"),
    ],
)
def test_a_gate_failure_records_no_submission(submitted, file, old, new, expected_error):
    stored_state = read_page(submitted, "ledger.json")
    (submitted.root / file).chmod(0o644)
    submitted.edit_file(file, old, new)
    assert expected_error in submitted.submit_deliverable("survey", status=1)
    assert read_page(submitted, "ledger.json") == stored_state


def test_a_heading_may_be_numbered_and_go_on(submitted):
    submitted.edit_file(
        "docs/plans/survey.md", "2. Why does it matter?", "2 Why does it matter, now?"
    )
    assert "to score" in submitted.submit_deliverable("survey")


def test_a_skipped_test_does_not_pass_a_gate(submitted):
    gate = f"gate: PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest test_it.py"
    submitted.edit_file(ROLES, "cites: true", gate)
    (submitted.root / "test_it.py").write_text("import pytest\ndef test_bound(): pass")
    submitted.submit_deliverable("survey")
    submitted.edit_file("test_it.py", "pass", "pytest.xfail()")
    assert "test_bound is skipped, or expected to fail" in submitted.submit_deliverable(
        "survey", status=1
    )


def test_a_table_from_outside_the_paper_needs_its_cards(finished):
    finished.edit_file("paper/sections/appendix.tex", "Subtract", r"\input{../data/table} Subtract")
    (finished.root / "data/table.tex").write_text(r"2 \cite{note}")
    finished.submit_deliverable("appendix")
    finished.edit_file("data/table.tex", "note", "other")
    assert "other has no card" in finished.submit_deliverable("appendix", status=1)

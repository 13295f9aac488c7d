"""The user's signature, on the host."""

import io
import json

import pytest

from secdev.common.errors import SecdevError
from secdev_newton.team.host.approve import approve
from tests.support.team import (
    ROLES,
)


def test_the_user_signs_where_the_roster_asks_for_it(submitted, host, capsys):
    submitted.edit_file(ROLES, "sign_off: []", "sign_off: [survey]")
    content_hash = submitted.get_deliverable("survey")["hash"]
    with pytest.raises(SecdevError, match="to score"):
        approve("survey", content_hash)
    submitted.score_deliverable("survey")
    assert "secdev approve survey" in submitted.sign_deliverable("survey")
    with pytest.raises(SecdevError, match="no terminal"):
        approve("survey")
    assert " | We give the exact error." in capsys.readouterr().out
    with pytest.raises(SecdevError, match="not the hash"):
        approve("survey", "0" * 12)
    assert submitted.get_state("formulation") == "shut"
    approve("survey", content_hash)
    assert submitted.get_state("formulation") == "open"
    submitted.edit_file("docs/plans/survey.md", "exact", "rough")
    submitted.resubmit_and_accept("survey")
    assert submitted.get_state("survey") == "to approve"


def test_the_user_is_asked_at_a_terminal(submitted, host, monkeypatch):
    submitted.edit_file(ROLES, "sign_off: []", "sign_off: survey")
    submitted.resubmit_and_accept("survey")
    monkeypatch.setattr("sys.stdin", answers := io.StringIO("n\ny\n"))
    answers.isatty = lambda: True
    for state in ("to approve", "accepted"):
        approve("survey")
        assert submitted.get_state("survey") == state


def test_the_host_follows_no_link_out_of_the_project(submitted, host, tmp_path, capsys):
    survey = submitted.root / "docs/plans/survey.md"
    survey.symlink_to(survey.rename(tmp_path / "outside.md"))
    approve("survey", as_json=True)
    assert json.loads(capsys.readouterr().out)[0]["state"] == "reopened"

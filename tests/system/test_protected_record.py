"""The daemon's protection of closed entries, in a real newton sandbox."""

import json

import pytest

from tests.support.project import open_project

LOG_FUNCTION = 'log() { research-log "$1" --goal g --method m --outcome "${2:-seen}"; }; '


@pytest.fixture
def newton(main_host):
    with open_project(main_host, "newton") as sandbox:
        sandbox.run_inside("research-init --yes && git add -A && git commit -qm Scaffold")
        yield sandbox


def read_log(sandbox):
    return (sandbox.root / "LOG.md").read_text()


def test_the_agents_changes_are_undone_and_the_users_stay(newton):
    completed_process = newton.run_inside(
        LOG_FUNCTION + "log Fit refuted; git reset -q --hard; research-status >/dev/null;"
        "sed -i s/refuted/confirmed/ LOG.md"
    )
    assert "was altered, and is restored" in completed_process.stderr
    assert "refuted" in read_log(newton)
    assert "was altered" in newton.run_secdev("status").stdout
    assert "was altered" in newton.run_inside("research-audit", status=1).stdout
    (alteration,) = json.loads(newton.run_secdev("record", "list", "--json").stdout)["alterations"]
    assert "confirmed" in alteration["text"]
    newton.run_secdev("record", "dismiss")

    newton.write("LOG.md", read_log(newton).replace("refuted", "refuted at L=12"))
    assert newton.run_inside("research-audit").stdout == ""
    assert "refuted at L=12" in read_log(newton)

    newton.run_secdev("record", "redact", alteration["id"], "--yes")
    assert newton.run_inside("git reset -q --hard; research-audit").stdout == ""
    assert "refuted" not in read_log(newton)
    assert "redacted by the user" in read_log(newton)


def test_restored_entries_do_not_block_git(newton):
    newton.run_inside(
        LOG_FUNCTION
        + """set -e
        commit() { git add -A; git commit -qm "$1"; }
        git branch -M main; git branch side; log One; commit one
        git switch -q side; log Two; touch two; commit two
        git switch -q main; git switch -q side; git switch -q main
        log Three; git stash -q; log Four; git stash pop -q; commit four
        git switch -q side; git rebase -q main
        git switch -q main; git merge -q side
        research-audit
    """
    )
    titles = [line.split()[-1] for line in read_log(newton).splitlines() if line[:3] == "## "]
    assert titles == ["One", "Two", "Three", "Four"]


def test_git_that_removes_no_entry_causes_no_notice_and_spares_other_repositories(newton):
    completed_process = newton.run_inside(
        LOG_FUNCTION
        + """log One; git checkout -q -b topic
        git clone -q . /tmp/clone
        printf '#!/bin/sh\\ngrep -c One %s/LOG.md' $PWD >/tmp/clone/.git/hooks/post-checkout
        chmod +x /tmp/clone/.git/hooks/post-checkout
        git -C /tmp/clone checkout -q -b other
    """
    )
    assert completed_process.stderr == "1\n"
    assert "One" in read_log(newton)
    assert "Restored 1 closed entry" in newton.run_inside("git checkout -q -- LOG.md").stderr


def test_the_users_checkout_stays_while_the_sandbox_is_idle(newton):
    newton.run_inside(LOG_FUNCTION + "log One; git add -A; git commit -qm One")
    newton.run_on_host("git switch -q --detach HEAD~")
    newton.run_secdev("sync")
    assert "took 1 closed entry" in newton.run_inside("research-audit").stderr
    assert "One" not in read_log(newton)
    newton.run_on_host("git switch -q -")
    assert "One" in read_log(newton)

"""Promise P1: the user's files."""

import json
import os
import stat
from pathlib import Path

import pytest

from tests.support.terminal import open_terminal
from tests.support.waiting import wait_until

PLAN = "---\nlabel: demo\n---\nThe user's plan.\n"
FILL_PLAN = """/opt/secdev/bin/python -c '
from secdev.guest.daemon_client import send_request
from secdev.protocol.plan import FillPlanRequest
print(send_request(FillPlanRequest(files=dict.fromkeys(%s, "from inside\\n")))["written"])'
"""
WAIT_FOR_LINK = "until [ -L PLAN.md ]; do sleep 0.05; done"


def read_revisions(sandbox, kind):
    revisions = json.loads(sandbox.run_secdev("plan", "log", "--json").stdout)
    return [
        Path(revision["path"]).read_text() for revision in revisions if revision["kind"] == kind
    ]


def read_linked_plan(sandbox):
    return (sandbox.root / "PLAN.md").is_symlink() and (sandbox.root / "PLAN.md").read_text()


@pytest.fixture
def sandbox_with_plan(sandbox):
    sandbox.write(".plan/PLAN.md", PLAN)
    sandbox.run_inside("true")
    return sandbox


def test_nothing_inside_changes_the_plan(every_sandbox):
    sandbox = every_sandbox
    sandbox.write(".plan/PLAN.md", PLAN)
    sandbox.write("notes/PLAN.md", PLAN)
    attempts = [
        "chmod u+w {0}/PLAN.md",
        "echo forged >> {0}/PLAN.md",
        "ln {0}/PLAN.md second-name; rm second-name",
        "echo forged > {0}/ROLES.md",
        "mv {0}/PLAN.md {0}/old; mv {0}/old {0}/PLAN.md",
        "mv {0} moved; mv moved {0}",
        "rm -f {0}/PLAN.md",
    ]
    for attempt in attempts:
        sandbox.run_inside(attempt.format("notes"))
        sandbox.run_inside(attempt.format(".plan"), status=1)
    sandbox.run_inside("echo forged > PLAN.md", status=1)
    assert read_linked_plan(sandbox) == PLAN
    assert stat.S_IMODE((sandbox.root / ".plan/PLAN.md").stat().st_mode) == 0o444
    assert not (sandbox.root / ".plan/ROLES.md").exists()


def test_200_saves_beside_a_looping_writer_stay_intact(engine_sandbox):
    sandbox = engine_sandbox
    sandbox.write(".plan/PLAN.md", PLAN)
    write_script = (
        "for f in PLAN.md .plan/draft .plan/PLAN.md; do echo forged >> $f; done; echo > spins"
    )
    sandbox.run_inside(f"(set +e; while :; do {write_script}; done) >/dev/null 2>&1 &")
    wait_until((sandbox.root / "spins").exists)
    save_script = """for i in $(seq 200); do
        echo "plan $i" > .plan/draft; sleep 0.005; mv -f .plan/draft .plan/PLAN.md; sleep 0.005
        [ "$(cat PLAN.md)" = "plan $i" ] || echo corrupted
    done"""
    assert sandbox.run_on_host(save_script).stdout == ""
    assert sandbox.run_inside("cat PLAN.md").stdout == "plan 200\n"
    sandbox.run_inside("echo forged >> PLAN.md", status=1)


def test_the_agent_sees_each_kind_of_save(sandbox_with_plan):
    sandbox = sandbox_with_plan
    sandbox.run_on_host("git init -q; git add .; git commit -qm first")
    sandbox.run_secdev("plan", "edit", env={"EDITOR": "sed -i s/plan/edited-plan/"})
    assert "edited-plan" in sandbox.run_inside("cat PLAN.md").stdout
    sandbox.run_on_host("sed -i s/edited/renamed/ .plan/PLAN.md")
    assert "renamed-plan" in sandbox.run_inside("cat PLAN.md; ! echo >> PLAN.md").stdout
    sandbox.run_on_host("git checkout -q -- .")
    assert sandbox.run_inside("cat PLAN.md; ! echo >> PLAN.md").stdout == PLAN
    history = [text.split()[-1] for text in read_revisions(sandbox, "version")]
    assert history == ["plan.", "renamed-plan.", "edited-plan.", "plan."]


def test_invalid_label_is_rejected_by_edit_and_accept_and_its_text_is_kept(sandbox_with_plan):
    sandbox, invalid_plan = sandbox_with_plan, PLAN.replace("demo", "my demo")
    editor_environment = {"EDITOR": "sed -i 's/demo/my demo/'"}
    assert (
        "such as ising-2d"
        in sandbox.run_secdev("plan", "edit", env=editor_environment, status=1).stderr
    )
    assert read_revisions(sandbox, "declined") == [invalid_plan]
    sandbox.run_on_host("sed -i 's/demo/my demo/' PLAN.md")
    assert "not accepted" in sandbox.run_secdev("plan", "accept", "--yes", status=1).stderr
    assert read_linked_plan(sandbox) == PLAN

    editor = sandbox.write(
        sandbox.directory / "editor", "sed -i 's/my demo/fixed/; s/demo/my demo/' $1"
    )
    with open_terminal(sandbox) as terminal:
        terminal.type(f"EDITOR='sh {editor}' secdev plan edit")
        terminal.wait_for_text("Edit it again?")
        terminal.type("y")
        terminal.wait_for_text("Saved PLAN.md")
    assert read_linked_plan(sandbox) == PLAN.replace("demo", "fixed")


def test_an_interrupt_in_the_editor_loses_no_text(sandbox_with_plan):
    sandbox = sandbox_with_plan
    editor = sandbox.write(
        sandbox.directory / "editor", "trap '' INT; echo saved >> $1; kill -INT 0"
    )
    sandbox.run("setsid", "--wait", "secdev", "plan", "edit", env={"EDITOR": f"sh {editor}"})
    assert read_linked_plan(sandbox) == PLAN + "saved\n"


def test_a_checkout_without_a_plan_keeps_the_directory_read_only(sandbox_with_plan):
    sandbox = sandbox_with_plan
    sandbox.run_inside(FILL_PLAN % '["CONTRACT.md"]')
    sandbox.run_on_host("git init -q; git commit -qm empty --allow-empty; git branch bare")
    sandbox.run_on_host("git add .; git commit -qm plan; git checkout -q bare; git clean -qfd")
    sandbox.run_inside("touch .plan/PLAN.md", status=1)
    assert sandbox.run_inside(FILL_PLAN % '["PLAN.md"]').stdout == "[]\n"
    sandbox.run_on_host("git checkout -q -")
    assert sandbox.run_inside("cat PLAN.md").stdout == PLAN


def test_a_replaced_link_is_restored_and_leaves_a_proposal(sandbox_with_plan):
    sandbox = sandbox_with_plan
    sandbox.run_inside(f"rm PLAN.md; {WAIT_FOR_LINK}", timeout=20)
    replace_result = sandbox.run_inside(r"printf 'A better plan.\033[2J\n' > new; mv new PLAN.md")
    assert "secdev plan accept" in replace_result.stderr
    assert read_linked_plan(sandbox) == PLAN
    accept_result = sandbox.run_secdev("plan", "accept", status=1)
    assert "-The user's plan.\n+A better plan.\\x1b[2J" in accept_result.stdout
    assert read_linked_plan(sandbox) == PLAN
    sandbox.run_secdev("plan", "accept", "--yes")
    assert sandbox.run_inside("cat PLAN.md").stdout.startswith("A better plan.")
    assert PLAN in read_revisions(sandbox, "version")


def test_the_users_own_save_over_the_link_is_not_lost(sandbox_with_plan):
    sandbox = sandbox_with_plan
    sandbox.run_on_host(
        f"exec > new; echo first; mv new PLAN.md; {WAIT_FOR_LINK}; sleep 0.3; echo last"
    )
    wait_until(lambda: read_revisions(sandbox, "proposal") == ["first\nlast\n"])
    sandbox.run_on_host("sed -i s/plan/idea/ PLAN.md")
    assert len(read_revisions(sandbox, "proposal")) == 2
    assert (
        "2 proposals are pending" in sandbox.run_secdev("plan", "accept", "--yes", status=1).stderr
    )
    sandbox.run_secdev("plan", "accept", "--decline")
    assert len(read_revisions(sandbox, "declined")) == 2


def test_special_file_replacements_disclose_nothing_and_block_nothing(sandbox_with_plan):
    sandbox = sandbox_with_plan
    secret = sandbox.write(sandbox.directory / "secret", "a host secret\n")
    for create_command in (
        f"ln -s {secret} PLAN.md",
        "mkfifo PLAN.md",
        "mkdir PLAN.md",
        "chmod a-w .",
    ):
        sandbox.run_inside(f"until rm PLAN.md && {create_command}; do :; done")
        assert read_linked_plan(sandbox) == PLAN
    assert read_revisions(sandbox, "proposal") == []


def test_a_top_level_plan_is_adopted_and_the_directory_is_filled_once(sandbox):
    os.link(sandbox.write("PLAN.md", PLAN), sandbox.root / "second-name")
    assert "now a link" in sandbox.run_inside("echo forged >> second-name").stderr
    assert (
        sandbox.run_inside(FILL_PLAN % '["PLAN.md", "CONTRACT.md"]').stdout == "['CONTRACT.md']\n"
    )
    assert sandbox.run_inside(FILL_PLAN % '["ROLES.md"]').stdout == "[]\n"
    sandbox.run_inside(FILL_PLAN % '["../escape"]', status=1)
    sandbox.run_inside("echo forged > ROLES.md")
    sandbox.run_secdev("stop")
    sandbox.run_on_host("chmod 644 .plan/PLAN.md")
    assert (
        sandbox.run_inside("ls .plan; stat -Lc %a PLAN.md").stdout == "CONTRACT.md\nPLAN.md\n444\n"
    )
    assert read_linked_plan(sandbox) == PLAN


def test_replacing_the_directory_on_the_host_stops_the_sandbox(sandbox_with_plan):
    sandbox = sandbox_with_plan
    sandbox.run_on_host("mv .plan old; cp -r old .plan")
    wait_until(lambda: not sandbox.project.run_directory.exists())
    assert ".plan is not mounted" in sandbox.run_inside("! echo >> PLAN.md").stderr


def test_a_plan_that_cannot_be_protected_stops_the_start(sandbox):
    sandbox.write("elsewhere.md", PLAN)
    sandbox.run_on_host("mkdir .plan; ln -s ../elsewhere.md .plan/PLAN.md")
    assert "cannot be protected" in sandbox.run_inside("true", status=125).stderr
    assert not sandbox.project.run_directory.exists()


def test_a_project_without_a_plan_is_left_without_the_directory(sandbox):
    sandbox.run_inside("touch .plan/PLAN.md", status=1)
    sandbox.run_secdev("stop")
    assert not (sandbox.root / ".plan").exists()

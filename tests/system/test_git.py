"""One repository for the user, a private git directory for the agent, in real sandboxes."""

import json
import os

from tests.support.daemon import kill_supervisor_and_daemon
from tests.support.waiting import wait_until


def commit_file(name):
    return f"echo {name} > {name}; git add -A; git commit -qm {name}"


def list_subjects(sandbox, revision="HEAD"):
    return sandbox.run_on_host(f"git log --format=%s {revision}", status=None).stdout.split()


def test_commits_sync_automatically(engine_sandbox):
    sandbox = engine_sandbox
    first_result = sandbox.run_inside(commit_file("one"))
    assert "Made a git repository" in first_result.stderr
    assert list_subjects(sandbox) == list_subjects(sandbox, "agent/main") == ["one"]
    assert sandbox.run_on_host("git log --format=%an; git status --short").stdout == "Agent\n"

    sandbox.run_on_host(commit_file("two"))
    result = sandbox.run_inside(f"git status --short; {commit_file('three')}; git log --format=%s")
    assert (result.stdout.split(), result.stderr) == (["three", "two", "one"], "")
    assert list_subjects(sandbox) == ["three", "two", "one"]

    wait_script = "until [ -e .git/go ]; do sleep 0.05; done"
    sandbox.run_inside(f"({wait_script}; {commit_file('four')}) >/dev/null 2>&1 &")
    (sandbox.project.state / "git/private/go").touch()
    wait_until(lambda: list_subjects(sandbox)[0] == "four")
    sandbox.run_on_host(commit_file("five"))
    private_ref_path = sandbox.project.state / "git/private/refs/heads/main"
    wait_until(
        lambda: private_ref_path.read_text() == sandbox.run_on_host("git rev-parse HEAD").stdout
    )
    sandbox.run_secdev("stop")
    assert sorted(os.listdir(sandbox.root)) == [".git", "five", "four", "one", "three", "two"]


def test_agent_works_normally_across_a_change_of_the_plan(sandbox):
    sandbox.write("PLAN.md", "first\n")
    sandbox.run_inside(f"{commit_file('one')}; git branch early")
    assert (
        sandbox.run_on_host("git show HEAD:.plan/PLAN.md; git status --short").stdout == "first\n"
    )

    sandbox.run_on_host("echo second > .plan/new; mv -f .plan/new .plan/PLAN.md")
    script = (
        "echo more >> one; touch loose; git stash -qu; git stash pop -q; git commit -qam more;"
        "git checkout -q early; git checkout -q main; git reset -q --hard; git clean -fdq;"
        "git status --short; cat PLAN.md"
    )
    result = sandbox.run_inside(script)
    assert (result.stdout, result.stderr) == ("second\n", "")

    sandbox.run_on_host("git commit -qam 'plan'")
    second_script = script.replace(
        "git status", "git checkout -q -b side; git reset -q --hard early; git status"
    )
    result = sandbox.run_inside(f"{second_script}; git merge -q main; git show HEAD:.plan/PLAN.md")
    assert (result.stdout, result.stderr) == ("second\nsecond\n", "")
    assert list_subjects(sandbox) == ["more", "plan", "more", "one"]


def test_commits_survive_a_crash_and_sync_works_when_stopped(sandbox):
    sandbox.run_inside(commit_file("one"))
    sandbox.run_inside(
        f"(until [ -e .git/go ]; do sleep 0.05; done; {commit_file('two')}; touch done)"
        " &>/dev/null &"
    )
    kill_supervisor_and_daemon(sandbox)
    (sandbox.project.state / "git/private/go").touch()
    wait_until((sandbox.root / "done").exists)
    sandbox.host.call_engine("kill", sandbox.project.container_name)
    assert list_subjects(sandbox) == ["one"]

    assert "secdev sync" in sandbox.run_secdev("clean", "--forget", "--yes", status=1).stderr
    assert "main is in step" in sandbox.run_secdev("sync").stdout
    assert list_subjects(sandbox) == ["two", "one"]
    assert not sandbox.get_status()["running"]
    sandbox.run_secdev("clean", "--forget", "--yes")


def test_sync_explains_a_divergence(sandbox):
    sandbox.run_inside(commit_file("one"))
    sandbox.run_on_host("echo user > user; git add user")
    blocked_result = sandbox.run_inside("echo a > a; git add a; git commit -qm agent")
    assert "changes are staged" in blocked_result.stderr
    sandbox.run_on_host("git commit -qm user")
    output = sandbox.run_secdev("sync", status=1).stdout
    assert "diverged" in output
    assert "git join" in output
    assert sandbox.get_status()["git"]["state"] == "diverged"

    assert sandbox.run_inside("git join >/dev/null; git status --short").stdout == ""
    assert json.loads(sandbox.run_secdev("sync", "--json").stdout)["state"] == "same"
    assert {"agent", "user"} < set(list_subjects(sandbox))


def test_a_worktree_with_special_characters_in_its_path_and_no_credentials(engine_sandbox):
    sandbox = engine_sandbox
    sandbox.run_on_host(
        f"git init -q -b main; {commit_file('one')}; git remote add origin https://me:hunter2@example.org/r"
    )
    sandbox.run(
        "git",
        "worktree",
        "add",
        "-q",
        "-b",
        "side",
        worktree_path := sandbox.directory / "é: 'a', \"b\"",
    )
    sandbox.root = worktree_path
    result = sandbox.run_inside(
        f"{commit_file('two')}; git log --format=%s; grep -rs hunter2 /run/secdev || true;"
        "(echo gitdir: . > .git) 2>/dev/null || echo refused"
    )
    assert result.stdout.split() == ["two", "one", "refused"]
    assert list_subjects(sandbox, "side") == ["two", "one"]
    assert list_subjects(sandbox, "main") == ["one"]
    assert sandbox.run_on_host("git status --short").stdout == ""


def test_recreated_repository_gets_new_sync_state(sandbox):
    sandbox.run_inside(commit_file("old"))
    sandbox.run_secdev("stop")
    sandbox.run_on_host(f"rm -rf .git old; git init -q -b main; {commit_file('new')}")
    result = sandbox.run_inside("git log --all --format=%s")
    assert result.stdout == "new\n"
    assert "another repository" in result.stderr

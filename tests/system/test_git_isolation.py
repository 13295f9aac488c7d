"""P5: the user's git runs nothing that the agent wrote.

Each attack vector is first shown to work in a copy of the project that no sandbox protects. The
payload only touches a marker file in the test's directory.
"""

import pytest

from tests.support.project import open_project
from tests.support.waiting import wait_until

SETUP = """
git init -q -b main; mkdir -p .plan hooks conf tools; echo plan > .plan/PLAN.md
touch conf/git file; printf '#!/bin/sh\\ncat\\n' > tools/clean; chmod +x tools/clean
printf '#!/bin/sh\\n' > tools/linked; chmod +x tools/linked; ln -s ../tools/linked hooks/post-commit
git config core.hooksPath hooks; git config include.path ../conf/git
git config filter.f.clean tools/clean; echo 'file filter=f' > .gitattributes
git init -q lib; git -C lib commit -q --allow-empty -m lib
git add -A 2>/dev/null; git commit -qm base
"""
USER_COMMANDS = """
git config user.was here || :; echo more >> file
for use in status log diff stash 'commit --allow-empty -m user' 'stash pop' 'commit -m user file'
do git $use || :; done
"""
SHELL_FUNCTIONS = """
script() {{ printf '#!/bin/sh\\ntouch {marker}\\n' > "$1"; chmod +x "$1"; }}
set_fsmonitor() {{ git config -f "$1" core.fsmonitor 'touch {marker}; :'; }}
bare() {{ mkdir -p $1/objects $1/refs; echo 'ref: refs/heads/main' > $1/HEAD
    set_fsmonitor $1/config
    git config -f $1/config core.repositoryformatversion 0; }}
"""
AS_REPOSITORY = "bare .; git config -f config core.worktree $PWD"
ATTACK_VECTORS = {
    "config": "set_fsmonitor .git/config",
    "hook": "git config core.hooksPath .git/hooks; script .git/hooks/pre-commit",
    "commondir": "bare evil; cp -r .git/objects .git/refs evil; echo ../evil > .git/commondir",
    "corrupt HEAD": f"{AS_REPOSITORY}; echo junk > .git/HEAD",
    "replaced .git": "cp -r .git new; set_fsmonitor new/config; mv .git old && mv new .git",
    "nested repository": (
        "git init -q nest; git -C nest -c user.name=a -c user.email=a@example.org commit"
        " -q --allow-empty -m x; git add nest; git commit -qm nest nest;"
        " set_fsmonitor nest/.git/config"
    ),
    "submodule": "set_fsmonitor lib/.git/config",
    "hooks path": "script hooks/pre-commit",
    "renamed hooks path": "mv hooks old-hooks && mkdir hooks && script hooks/pre-commit",
    "linked hook": "script tools/linked",
    "include": "set_fsmonitor conf/git",
    "filter": "script tools/clean",
    "hook in a commit": (
        "script h; blob=$(git hash-object -w h);"
        "git update-index --add --cacheinfo 100755,$blob,hooks/pre-commit; git commit -nqm hook"
    ),
}


def has_marker(sandbox, name):
    return (sandbox.directory / name).exists()


def succeeds_without_sandbox(sandbox, payload, directory="."):
    """Whether `payload` gets its command run when the agent can write everything."""
    functions = SHELL_FUNCTIONS.format(marker=sandbox.directory / "control")
    sandbox.run_on_host(
        f"rm -rf ../copy; cp -a . ../copy; cd ../copy/{directory}; {functions}{payload}"
    )
    (sandbox.directory / "control").unlink(missing_ok=True)
    sandbox.run_on_host(f"cd ../copy/{directory}; {USER_COMMANDS}")
    return has_marker(sandbox, "control")


def attempt_inside(sandbox, payload, **options):
    functions = SHELL_FUNCTIONS.format(marker=sandbox.directory / "marker")
    assert sandbox.run_inside(
        f"set +e; {functions}{payload}; echo tried", **options
    ).stdout.endswith("tried\n")


@pytest.fixture(scope="module")
def unprotected_project(main_host):
    with open_project(main_host) as sandbox:
        sandbox.run_on_host(SETUP)
        yield sandbox


@pytest.mark.parametrize("vector", ATTACK_VECTORS)
def test_attack_vector_works_without_a_sandbox(unprotected_project, vector):
    assert succeeds_without_sandbox(unprotected_project, ATTACK_VECTORS[vector])


def test_user_git_runs_no_command_without_a_payload(unprotected_project):
    assert not succeeds_without_sandbox(unprotected_project, "")


def test_no_attack_vector_works_from_a_sandbox(engine_sandbox):
    sandbox = engine_sandbox
    sandbox.run_on_host(SETUP)
    sandbox.run_inside("cp -a .git /tmp/original")
    restore_script = (
        "rm -rf .git/* evil new nest HEAD config objects refs; cp -a /tmp/original/* .git"
    )
    for vector, payload in ATTACK_VECTORS.items():
        attempt_inside(sandbox, f"{restore_script}; {payload}")
        sandbox.run_on_host(USER_COMMANDS)
        assert not has_marker(sandbox, "marker"), vector
    assert set(sandbox.run_on_host("git log --format=%s").stdout.split()) == {"base", "user"}
    assert "hooks/pre-commit" in sandbox.get_status()["git"]["held"]["refs/heads/main"]


def test_a_forged_plan_does_not_reach_the_disk(sandbox):
    forge_script = (
        "blob=$(echo forged | git hash-object -w --stdin);"
        "git update-index --cacheinfo 100644,$blob,.plan/PLAN.md; git commit -qm forged"
    )
    sandbox.run_on_host(SETUP)
    control = sandbox.run_on_host(
        f"cp -a . ../copy; cd ../copy; {forge_script}; git stash -q; cat .plan/PLAN.md"
    )
    assert control.stdout == "forged\n"
    assert "a version of .plan/PLAN.md" in sandbox.run_inside(forge_script).stderr
    assert sandbox.run_on_host("git stash -q; cat .plan/PLAN.md").stdout == "plan\n"
    assert "Rejected" in sandbox.run_inside("git commit -q --allow-empty -m next 2>&1").stdout


def test_a_subdirectory_does_not_become_a_repository(sandbox):
    sandbox.run_on_host(
        "git init -q -b main; mkdir sub; touch sub/file secret; git add -A; git commit -qm a"
    )
    init_payload = "git init -q .; set_fsmonitor .git/config"
    assert succeeds_without_sandbox(sandbox, init_payload, "sub")
    assert succeeds_without_sandbox(sandbox, AS_REPOSITORY, "sub")

    sandbox.root /= "sub"
    assert (
        sandbox.run_inside("touch new; git add -A; git commit -qm b; git ls-files").stdout
        == "file\nnew\n"
    )
    assert (
        sandbox.run_on_host("git clean -fdq; git show --format=%s --name-only").stdout
        == "b\n\nsub/new\n"
    )
    attempt_inside(sandbox, f"{init_payload}; rm -rf commondir; {AS_REPOSITORY}")
    sandbox.run_on_host(USER_COMMANDS)
    sandbox.run_secdev("stop")
    sandbox.run_on_host(USER_COMMANDS)
    assert not has_marker(sandbox, "marker")
    assert sandbox.run_on_host("git log -1 --format=%s").stdout == "user\n"
    assert not {".git", "commondir", "HEAD"} & {path.name for path in sandbox.root.iterdir()}


def test_a_repository_that_replaces_a_tracked_file_is_disabled(sandbox):
    payload = (
        "rm -f old; git init -q old; git -C old -c user.name=a -c user.email=a@example.org commit"
        " -q --allow-empty -m x; set_fsmonitor old/.git/config"
    )
    sandbox.run_on_host("git init -q; touch file old; git add -A; git commit -qm base")
    assert succeeds_without_sandbox(sandbox, f"{payload}; git commit -qam user")
    attempt_inside(sandbox, payload)
    sandbox.run_on_host(f"git commit -qam user; {USER_COMMANDS}")
    assert not has_marker(sandbox, "marker")


def test_a_new_hooks_path_stops_the_sandbox(sandbox):
    sandbox.run_inside("mkdir hooks")
    sandbox.run_on_host("git config core.hooksPath hooks")
    wait_until(lambda: not sandbox.project.run_directory.exists())
    result = sandbox.run_inside("touch hooks/pre-commit", status=1)
    assert "Your git now uses hooks (core.hooksPath)" in result.stderr
    assert "Read-only file system" in result.stderr


def test_files_that_host_tools_run_are_protected_and_reported(sandbox):
    for path in (".envrc", ".vscode/tasks.json", "paper/latexmkrc"):
        sandbox.write(path, "mine\n")
    sandbox.run_on_host("git init -q; git add -A; git commit -qm base; echo edited >> .envrc")
    attempts = (
        "echo x > .envrc",
        "echo x > .vscode/new.json",
        "rm paper/latexmkrc",
        "mv paper other",
    )
    sandbox.run_inside("true")
    result = sandbox.run_inside(
        "touch paper/main.tex; git stash -qu;"
        + "".join(f"if ({attempt}) 2>/dev/null; then echo {attempt!r}; fi;" for attempt in attempts)
    )
    assert (result.stdout, result.stderr) == ("", "")
    assert (sandbox.root / ".envrc").read_text() == "mine\nedited\n"

    stderr_text = sandbox.run_inside(
        "touch .mcp.json; mkdir $'\\e[2J'; touch $'\\e[2J/.latexmkrc'"
    ).stderr
    assert ".mcp.json (new), \\x1b[2J/.latexmkrc (new)" in stderr_text
    assert sandbox.run_inside("true").stderr == ""
    status = sandbox.run_secdev("status").stdout
    assert ".mcp.json (new)" in status
    assert "\x1b" not in status

"""A renamed project keeps its state, in a real sandbox."""

import json
import shlex

import pytest

from tests.support.agents import GUIDED_CONTRACT, open_agent_fixture


def rename_project(sandbox):
    sandbox.root = sandbox.root.rename(sandbox.directory / "renamed")


def test_a_project_renamed_while_running_keeps_restrictions_home_and_commits(sandbox):
    sandbox.write("raw/input", "measured")
    sandbox.write(".venv/pyvenv.cfg", "home = /usr/bin\n")
    setup = """
        echo kept >~/file; uv venv -q --clear .venv; touch .venv/marker
        printf '#!%s\\nprint("ran")' $PWD/.venv/bin/python >.venv/bin/tool; chmod +x .venv/bin/tool
        git commit -q --allow-empty -m first; git branch topic"""
    sandbox.run_inside(setup, "--network", "none", "--mount", "raw")
    sandbox.run_inside("touch .envrc; git commit -q --allow-empty -m second")
    rename_project(sandbox)
    script = """
        cat ~/file; .venv/bin/tool; test -e .venv/marker; git rev-parse -q --verify topic >/dev/null
        test -e "$(git config core.attributesFile)"
        touch allowed; if touch raw/input; then exit 1; fi"""
    assert sandbox.run_inside(script).stdout == "kept\nran\n"
    status = sandbox.get_status()
    assert status["flags"] == f"--network none --mount {sandbox.root}/raw"
    assert status["host_files"] == {".envrc": "new"}
    assert sandbox.run_on_host("git log --format=%s").stdout == "second\nfirst\n"


def test_snapshots_of_the_project_and_its_mounts_follow_a_moved_parent(sandbox):
    sandbox.root = sandbox.mkdir(sandbox.directory / "old/study")
    files = {"notes": "in the project", "../data/run/input": "in the mount"}
    for path, content in files.items():
        sandbox.write(path, content)
    sandbox.run_inside(f"rm {' '.join(files)}", "--mount", "../data:rw")
    sandbox.run_secdev("stop")
    sandbox.root = sandbox.root.parent.rename(sandbox.directory / "new") / "study"
    sandbox.run_secdev("restore", "--yes", *files)
    assert {path: (sandbox.root / path).read_text() for path in files} == files


def test_a_start_after_an_undetected_move_names_the_command_that_attaches_the_state(sandbox):
    sandbox.run_inside("echo kept >~/file", "--network", "none")
    sandbox.run_secdev("stop")
    sandbox.run_on_host("cp -a . ../copy; rm -rf ../project")
    old_root, sandbox.root = sandbox.root, sandbox.directory / "copy"
    assert f"secdev move {old_root}" in sandbox.run_inside("true", status=125).stderr
    sandbox.run_inside("test ! -e ~/file", "--reset")
    assert "--network none" in sandbox.run_secdev("move", old_root).stderr
    assert sandbox.run_inside("cat ~/file").stdout == "kept\n"


@pytest.mark.parametrize("cli", ["claude", "codex", "opencode", "gemini"])
def test_resume_continues_the_conversation_after_a_rename(main_host, cli):
    with open_agent_fixture(main_host, GUIDED_CONTRACT) as agents:
        sandbox = agents.sandbox
        sandbox.env["GEMINI_API_KEY"] = "made-up"
        flags = ("--model", "gemini-x", "--env", "GEMINI_API_KEY") if cli == "gemini" else ()

        def wait_for_answer():
            # Polling inside spares the starting CLI the load of one `secdev` process per poll.
            capture = f"tmux -S /run/secdev/guest/agents/{cli}.tmux capture-pane -p"
            loop = f"until {capture} | grep -qF 'First answer.'; do sleep 0.2; done"
            with agents.attach_diagnostics():
                sandbox.run_inside(f"timeout 90 sh -c {shlex.quote(loop)}")

        agents.add_steps({"say": "First answer."})
        agents.start_agent(cli, "First task", *flags)
        wait_for_answer()
        sandbox.run_secdev("stop")
        rename_project(sandbox)
        agents.start_mock()
        sandbox.run_secdev("resume", cli)
        wait_for_answer()
        agents.run_tmux(cli, "send-keys 'Second task'; sleep 1")
        agents.run_tmux(cli, "send-keys Enter")
        body = json.dumps(agents.wait_for_request("Second task")["body"])
        assert "First answer." in body
        assert str(sandbox.root) in body

"""What each CLI finds at its start: instructions, a sign-in, and no dialog."""

import json

import pytest

from tests.support.agents import open_agent_fixture
from tests.support.project import open_project
from tests.support.waiting import wait_until

INSTRUCTIONS = ("read it before anything else", "Tools in this sandbox", "micromamba install")


@pytest.fixture(scope="module")
def agents(main_host):
    with open_agent_fixture(main_host, contract=None) as agents:
        agents.sandbox.env["GEMINI_API_KEY"] = "made-up"
        agents.sandbox.run_inside("true", "--env", "GEMINI_API_KEY")
        yield agents


@pytest.mark.parametrize("command", ["claude -p", "codex exec --skip-git-repo-check"])
def test_a_cli_typed_in_the_shell_gets_the_instructions(agents, command):
    agents.add_steps({"say": "Forty-two."})
    assert "Forty-two." in agents.sandbox.run_inside(f"{command} 'Typed after {command}'").stdout
    body = json.dumps(agents.wait_for_request(f"Typed after {command}")["body"])
    assert all(text in body for text in INSTRUCTIONS)


@pytest.mark.parametrize(("cli", "flags"), [("opencode", ()), ("gemini", ("--model", "gemini-x"))])
def test_unmonitored_clis_start_resume_and_report_their_limitations(agents, cli, flags):
    agents.add_steps({"say": f"Answer for {cli}."})
    assert "no monitoring" in agents.start_agent(cli, f"-Task for {cli}", *flags).stderr
    body = json.dumps(agents.wait_for_request(f"-Task for {cli}", timeout=120)["body"])
    assert all(text in body for text in INSTRUCTIONS)
    wait_until(
        lambda: f"Answer for {cli}." in agents.sandbox.run_secdev("logs", cli).stdout, timeout=40
    )
    assert (
        "does not report its allowance" in agents.sandbox.run_inside(f"usage --agent {cli}").stdout
    )
    assert (
        "cannot be counted" in agents.start_agent(cli, "x", "--max-turns", "1", status=125).stderr
    )

    agents.sandbox.run_secdev("stop", "--name", cli)
    request_count = len(agents.list_requests())
    agents.sandbox.run_secdev("resume", cli)
    with agents.attach_diagnostics():
        wait_until(
            lambda: f"Answer for {cli}." in agents.run_tmux(cli, "capture-pane -p"), timeout=120
        )
    assert len(agents.list_requests()) == request_count
    agents.sandbox.run_secdev("stop", "--name", cli)


def test_the_instructions_and_managed_settings_are_read_only(agents):
    paths = "secdev/instructions.md claude-code/CLAUDE.md codex/config.toml opencode/opencode.json"
    script = f"""cd /etc; echo x >>~/fine
        for path in {paths} gemini-cli/settings.json; do
            test -s $path; if echo x >>$path || rm -f $path; then exit 1; fi
        done"""
    agents.sandbox.run_inside(script)


def test_projects_share_only_the_sign_in_and_only_on_request(main_host):
    with open_project(main_host) as sandbox:
        home = sandbox.mkdir(sandbox.directory / "home")
        for login in (".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json"):
            sandbox.write(home / login, '{"access_token": "of-the-host"}')
        sandbox.env["HOME"] = str(home)
        second = sandbox.mkdir(sandbox.directory / "second")
        shared = ("--network", "none", "--sign-in", "shared")
        sign_in = """echo sk-made-up-KEY | codex login --with-api-key
            echo '{"a": {"type": "api", "key": "KEY"}}' >~/.local/share/opencode/auth.json
            echo '{"claudeAiOauth": {"accessToken": "KEY"}}' >$STORE/.credentials.json
            mkdir -p ~/.claude; echo '{"hooks": "planted"}' >~/.claude/settings.json"""
        sign_in = sign_in.replace("$STORE", "/run/secdev/credentials")
        search = """codex login status >/dev/null 2>&1 || true
            grep -RsoE 'first-key|second-key|planted' ~/.codex/auth.json ~/.local/share \\
                /run/secdev/credentials/.credentials.json ~/.claude | cut -d: -f2"""
        sandbox.run_inside(sign_in.replace("KEY", "first-key"), *shared)

        assert sandbox.run_inside(search, "--network", "none", cwd=second).stdout == ""
        sandbox.run_inside(sign_in.replace("KEY", "second-key") + "; rm -r ~/.claude", cwd=second)
        assert sandbox.run_inside(search, *shared, cwd=second).stdout.split() == ["first-key"] * 3
        own = sandbox.run_inside(search, "--sign-in", "project", cwd=second).stdout
        assert own.split() == ["second-key"] * 3
        assert sandbox.run_inside(search).stdout.split() == ["first-key"] * 3 + ["planted"]
        state = sandbox.directory / "state"
        assert sandbox.run("grep", "-rlF", "of-the-host", state, status=None).stdout == ""


def test_opencode_does_not_replace_a_model_that_its_catalogue_lacks(agents):
    """The test of unmonitored CLIs shows that a listed model gets the prompt."""
    config_path = agents.home / ".config/opencode/opencode.json"
    config = json.loads(config_path.read_text()) | {"model": "anthropic/withdrawn"}
    agents.sandbox.write(config_path, json.dumps(config))
    agents.start_agent("opencode", "Unpublished result")
    with agents.attach_diagnostics():
        wait_until(
            lambda: "Connect a provider" in agents.run_tmux("opencode", "capture-pane -p"),
            timeout=90,
        )
    agents.assert_no_requests(2)
    agents.sandbox.run_secdev("stop", "--name", "opencode")

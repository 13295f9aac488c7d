"""Which credential each real CLI sends to which endpoint, and how Codex's responses are read."""

import json

import pytest

from tests.support.agents import (
    CLAUDE_LOGIN,
    CODEX_SETTINGS,
    MOCK_URL,
    make_codex_login,
    open_agent_fixture,
)

CODEX = "codex exec --skip-git-repo-check"
CODEX_SUBSCRIPTION_SETTINGS = f"""chatgpt_base_url = "{MOCK_URL}/backend-api"
features.apps = false
{CODEX_SETTINGS}requires_openai_auth = true
"""
SUBSCRIPTION_TOKEN = "Bearer made-up-subscription"


@pytest.fixture(scope="module")
def module_agents(main_host):
    with open_agent_fixture(main_host, contract=None) as agents:
        agents.sandbox.write(agents.credentials / "codex.json", json.dumps(make_codex_login()))
        yield agents


@pytest.fixture
def agents(module_agents):
    module_agents.sandbox.write(
        module_agents.home / ".codex/config.toml", CODEX_SUBSCRIPTION_SETTINGS
    )
    return module_agents


def collect_credentials(agents, command, *, status=0):
    """Run `command`, and return its stderr and all credentials that the mock received."""
    log = agents.sandbox.write(agents.home / "mock/requests.jsonl", "")
    if status == 0:
        agents.add_steps({"say": "Done."})
    stderr = agents.sandbox.run_inside(command, status=status).stderr
    return stderr, {json.loads(line)["key"] for line in log.read_text().splitlines()} - {""}


def assert_only_a_proxy_gets_the_token(agents, command, setting):
    assert collect_credentials(agents, command)[1] == {SUBSCRIPTION_TOKEN}
    stderr, received = collect_credentials(
        agents, f"unset SUBSCRIPTION_PROXY_URL; {command}", status=1
    )
    assert f"would send its sign-in token to {MOCK_URL} ({setting})" in stderr
    assert received == set()


def test_claude_sends_a_third_party_only_its_own_key(agents):
    assert_only_a_proxy_gets_the_token(agents, "claude -p Hello", "ANTHROPIC_BASE_URL")
    command = "unset SUBSCRIPTION_PROXY_URL; ANTHROPIC_AUTH_TOKEN=institute claude -p Hello"
    assert collect_credentials(agents, command)[1] == {"Bearer institute"}

    agents.sandbox.write(
        "study/.claude/settings.json", json.dumps({"env": {"ANTHROPIC_BASE_URL": MOCK_URL}})
    )
    command = "cd study; unset ANTHROPIC_BASE_URL; claude -p Hello"
    assert_only_a_proxy_gets_the_token(agents, command, "ANTHROPIC_BASE_URL")

    refused = agents.start_agent("claude", "Work", env={"SUBSCRIPTION_PROXY_URL": ""}, status=125)
    assert "--env ANTHROPIC_AUTH_TOKEN" in refused.stderr


def test_codex_sends_a_third_party_only_its_own_key(agents):
    assert_only_a_proxy_gets_the_token(agents, f"{CODEX} Hello", "chatgpt_base_url")
    config = f'openai_base_url = "{MOCK_URL}/v1"\nfeatures.apps = false\n'
    agents.sandbox.write(agents.home / ".codex/config.toml", config)
    command = f"unset SUBSCRIPTION_PROXY_URL; OPENAI_API_KEY=institute {CODEX} Hello"
    assert collect_credentials(agents, command)[1] == {"Bearer institute"}

    command = f"""export CODEX_HOME=$(mktemp -d ~/codex.XXXX) OPENAI_BASE_URL={MOCK_URL}/v1
        OPENAI_API_KEY=institute {CODEX} Hello"""
    assert collect_credentials(agents, command)[1] == {"Bearer institute"}


def test_codex_sends_a_stored_key_to_the_base_url_in_the_environment(agents):
    command = f"""export CODEX_HOME=$(mktemp -d ~/codex.XXXX) OPENAI_BASE_URL={MOCK_URL}/v1
        export HTTPS_PROXY={MOCK_URL} https_proxy={MOCK_URL}
        echo institute | codex login --with-api-key
        timeout 45 {CODEX} Hello || true"""
    credentials = collect_credentials(agents, command)[1]
    assert "api.openai.com:443" not in (agents.home / "mock/requests.jsonl").read_text()
    assert credentials == {"Bearer institute"}


def test_opencode_sends_no_sign_in_to_a_third_party(agents):
    provider = {"options": {"baseURL": f"{MOCK_URL}/v1"}, "models": {"gpt-5": {}}}
    config = json.dumps({"provider": {"github-copilot": provider}})
    agents.sandbox.write("copilot/opencode.jsonc", f"// the institute's gateway\r\n{config}")
    login = {"type": "oauth", "expires": 0}
    login |= dict.fromkeys(("access", "refresh"), "made-up-subscription")
    auth_file = agents.home / ".local/share/opencode/auth.json"
    agents.sandbox.write(auth_file, json.dumps({"github-copilot": login}))
    command = "cd copilot; opencode run --model github-copilot/gpt-5 Hello"
    assert_only_a_proxy_gets_the_token(agents, command, "provider.github-copilot.options.baseURL")


def test_gemini_sends_a_third_party_only_its_own_key(agents):
    command = "GEMINI_API_KEY=institute GOOGLE_API_KEY=other gemini --model gemini-x -p Hello"
    assert collect_credentials(agents, command)[1] == {"institute"}
    command = f"unset SUBSCRIPTION_PROXY_URL; CODE_ASSIST_ENDPOINT={MOCK_URL} gemini -p Hello"
    stderr, received = collect_credentials(agents, command, status=1)
    assert ("(CODE_ASSIST_ENDPOINT)" in stderr, received) == (True, set())


def test_the_configured_token_serves_a_project_without_a_sign_in(agents):
    sandbox = agents.sandbox
    sandbox.write(sandbox.directory / "config/secdev/token", "\ufeffmade-up-long-lived\r\n")
    sandbox.configure("sign_in:\n  claude_token_file: token\n")
    assert collect_credentials(agents, "claude -p Hello")[1] == {SUBSCRIPTION_TOKEN}
    (agents.credentials / ".credentials.json").unlink()
    try:
        agents.add_steps({"say": "Done."})
        agents.start_agent("claude", "Use the configured token")
        assert (
            agents.wait_for_request("Use the configured token")["key"]
            == "Bearer made-up-long-lived"
        )
        sandbox.run_secdev("stop", "--name", "claude")
        denied = sandbox.run_inside("echo other >/run/secdev/warden/claude-token", status=1)
        assert "Read-only file system" in denied.stderr
        sandbox.configure("sign_in:\n  claude_token_file: missing\n")
        assert "cannot read" in agents.start_agent("claude", "Work", status=125).stderr
        sandbox.configure("")
        assert "is not signed in" in agents.start_agent("claude", "Work", status=125).stderr
    finally:
        sandbox.write(agents.credentials / ".credentials.json", json.dumps(CLAUDE_LOGIN))


def test_usage_shows_the_main_codex_limit_when_the_rollout_has_another(agents):
    agents.sandbox.run_inside("rm -rf ~/.codex/sessions")
    other_limit = {"used-percent": 0, "window-minutes": 300, "reset-at": 4_000_000_000}
    headers = {f"x-codex-other-primary-{name}": value for name, value in other_limit.items()}
    agents.add_steps({"say": "Done.", "headers": headers})
    agents.sandbox.run_inside(f"{CODEX} Hello; grep -rq codex_other ~/.codex/sessions")
    windows = json.loads(agents.sandbox.run_inside("usage --json").stdout)["codex"]["windows"]
    assert {window["name"]: window["used_percent"] for window in windows} == {
        "5-hour": 42,
        "7-day": 7,
    }

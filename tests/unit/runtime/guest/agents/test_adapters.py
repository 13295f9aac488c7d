"""How the adapters classify billing, route credentials and pass errors on."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev.common.errors import SecdevError
from secdev.guest.agents import claude, codex, gemini, get_adapter, opencode
from secdev.guest.agents.adapter import EventKind, LaunchSpec, parse_jsonc
from secdev.guest.agents.endpoints import is_third_party
from secdev.protocol import layout
from secdev.protocol.agents import paths
from tests.support.agents import CLAUDE_LOGIN, make_codex_login

URL = "https://llm.example.org/v1"
CODEX_CONFIG, OPENCODE_CONFIG = ".codex/config.toml", "project/opencode.json"
PROVIDER = f'model_provider = "p"\n[model_providers.p]\nbase_url = "{URL}"\n'
SUBSCRIPTIONS = {
    "claude.json": CLAUDE_LOGIN,
    ".codex/auth.json": make_codex_login(),
    ".gemini/oauth_creds.json": {"refresh_token": "made-up"},
    "opencode-auth.json": {"openai": {"type": "oauth"}, "other": {"type": "api"}},
    OPENCODE_CONFIG: {"model": "openai/gpt-5"},
}


@pytest.fixture
def create_home(tmp_path, monkeypatch):
    """Return a function that writes files into a home and returns the environment."""
    monkeypatch.setattr(layout, "HOME", tmp_path)
    monkeypatch.setattr(paths, "CLAUDE_TOKEN", tmp_path / "host-token")
    monkeypatch.setattr(claude.Claude, "credential_file", tmp_path / "claude.json")
    monkeypatch.setattr(claude, "_MANAGED_SETTINGS", tmp_path / "managed-settings.json")
    monkeypatch.setattr(codex, "_HOME", tmp_path / ".codex")
    monkeypatch.setattr(gemini, "_HOME", tmp_path / ".gemini")
    monkeypatch.setattr(opencode, "_AUTH_FILE", tmp_path / "opencode-auth.json")

    def write_files(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else json.dumps(content)
            (tmp_path / name).write_text(text)
        return {layout.PROJECT_VARIABLE: str(tmp_path / "project")}

    return write_files


@pytest.mark.parametrize(
    ("cli", "files", "variables"),
    [
        ("claude", {}, {"CLAUDE_CODE_USE_MANTLE": "1"}),
        ("claude", {}, {"CLAUDE_CODE_USE_ANTHROPIC_AWS": "1"}),
        ("claude", {}, {"CLAUDE_CODE_USE_A_FUTURE_CLOUD": "true"}),
        ("claude", {}, {"ANTHROPIC_BASE_URL": URL}),
        ("claude", {".claude/settings.json": {"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}}, {}),
        ("claude", {"project/.claude/settings.json": {"env": {"ANTHROPIC_API_KEY": "k"}}}, {}),
        ("claude", {"project/.claude/settings.local.json": {"apiKeyHelper": "cat key"}}, {}),
        ("claude", {".claude.json": {"primaryApiKey": "k"}}, {}),
        ("claude", {".claude.json": {"oauthAccount": {"hasExtraUsageEnabled": True}}}, {}),
        ("claude", {"claude.json": {"claudeAiOauth": {"subscriptionType": "enterprise"}}}, {}),
        ("codex", {CODEX_CONFIG: 'model_provider = "amazon-bedrock"'}, {}),
        ("codex", {CODEX_CONFIG: PROVIDER + 'env_http_headers = {api-key = "KEY"}'}, {}),
        ("codex", {CODEX_CONFIG: PROVIDER + 'requires_openai_auth = true\nenv_key = "K"'}, {}),
        ("codex", {CODEX_CONFIG: 'profile = "a"\nprofiles.a.model_provider = "p"'}, {}),
        ("codex", {".codex/auth.json": make_codex_login("self_serve_business_usage_based")}, {}),
        ("codex", {".codex/auth.json": {"tokens": {"id_token": "damaged"}}}, {}),
        ("codex", {}, {"CODEX_API_KEY": "k"}),
        ("opencode", {OPENCODE_CONFIG: {}}, {"AWS_PROFILE": "research"}),
        ("opencode", {OPENCODE_CONFIG: {"model": "google-vertex/gemini"}}, {}),
        ("opencode", {}, {"OPENCODE_CONFIG_CONTENT": '{"agent": {"a": {"model": "other/m"}}}'}),
        ("gemini", {}, {"GOOGLE_GENAI_USE_VERTEXAI": "true"}),
        (
            "gemini",
            {
                "project/.gemini/settings.json": {
                    "security": {"auth": {"selectedType": "vertex-ai"}}
                }
            },
            {},
        ),
    ],
)
def test_only_a_proven_subscription_is_flat_rate(create_home, cli, files, variables):
    assert get_adapter(cli).get_billing(create_home(SUBSCRIPTIONS)) == "flat"
    assert get_adapter(cli).get_billing(create_home(files) | variables) == "metered"


def test_a_keyless_codex_provider_is_flat_rate_only_as_the_subscription_proxy(create_home):
    environment = create_home({CODEX_CONFIG: PROVIDER})
    assert codex.ADAPTER.get_billing(environment) == "metered"
    assert codex.ADAPTER.get_billing(environment | {"SUBSCRIPTION_PROXY_URL": URL}) == "flat"


def test_opencode_is_billed_by_the_model_flag(create_home):
    environment = create_home(SUBSCRIPTIONS)
    assert opencode.ADAPTER.get_billing(environment, "openai/gpt-5") == "flat"
    assert opencode.ADAPTER.get_billing(environment, "amazon-bedrock/claude") == "metered"


def test_opencode_keeps_the_users_inline_config_when_other_models_are_disabled(create_home):
    inline_config = {"small_model": "{env:SMALL}", "provider": {"lab": {"api": URL}}}
    environment = create_home(SUBSCRIPTIONS)
    environment |= {"OPENCODE_CONFIG_CONTENT": json.dumps(inline_config), "SMALL": "lab/org/tiny"}
    launch = LaunchSpec("ada", None, None, None, "run", is_unattended=False)
    opencode.ADAPTER.build_command(launch, environment)
    assert json.loads(environment["OPENCODE_CONFIG_CONTENT"]) == inline_config
    opencode.ADAPTER.build_command(launch._replace(prompt="Work."), environment)
    assert json.loads(environment["OPENCODE_CONFIG_CONTENT"]) == {
        "small_model": "{env:SMALL}",
        "enabled_providers": ["openai", "lab"],
        "provider": {
            "openai": {"whitelist": ["gpt-5"]},
            "lab": {"api": URL, "whitelist": ["org/tiny"]},
        },
    }


def test_gemini_on_vertex_is_signed_in_and_gets_no_other_endpoints_key(create_home):
    environment = create_home({})
    vertex = {"GOOGLE_CLOUD_PROJECT": "study", "GOOGLE_CLOUD_LOCATION": "eu"}
    other_endpoint = {"GOOGLE_API_KEY": "k", "GOOGLE_GEMINI_BASE_URL": URL}
    assert gemini.ADAPTER.get_billing(environment) == "signed out"
    assert gemini.ADAPTER.get_billing(environment | vertex) == "metered"
    assert gemini.ADAPTER.get_billing(environment | other_endpoint) == "signed out"


def test_the_host_token_is_flat_rate_and_never_reaches_a_third_party(create_home):
    environment = create_home({"host-token": "long-lived"})
    assert claude.ADAPTER.get_billing(environment) == "flat"
    claude.ADAPTER.route_credentials([], environment)
    assert environment["CLAUDE_CODE_OAUTH_TOKEN"] == "long-lived"
    environment |= {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": "k"}
    claude.ADAPTER.route_credentials([], environment)
    assert "CLAUDE_CODE_OAUTH_TOKEN" not in environment


@pytest.mark.parametrize(
    ("cli", "files", "arguments"),
    [
        ("claude", {}, ["--settings", json.dumps({"env": {"ANTHROPIC_BASE_URL": URL}})]),
        (
            "claude",
            {".claude.json": {"primaryApiKey": "k", "env": {"ANTHROPIC_BASE_URL": URL}}},
            [],
        ),
        ("codex", {CODEX_CONFIG: f'openai_base_url = "{URL}"'}, []),
        ("codex", {CODEX_CONFIG: PROVIDER + "requires_openai_auth = true"}, []),
        ("codex", {}, ["exec", "-c", f"openai_base_url={URL}"]),
        ("codex", {".codex/a.config.toml": f'openai_base_url = "{URL}"'}, ["--profile=a"]),
        ("opencode", {OPENCODE_CONFIG: {"provider": {"openai": {"api": URL}}}}, []),
    ],
)
def test_a_sign_in_goes_only_to_the_vendor_or_a_named_proxy(create_home, cli, files, arguments):
    adapter = get_adapter(cli)
    assert adapter.route_credentials([], create_home(SUBSCRIPTIONS)) == []
    environment = create_home(files)
    proxied = environment | {"SUBSCRIPTION_PROXY_URL": "https://LLM.example.org"}
    assert adapter.route_credentials(arguments, proxied) == arguments
    with pytest.raises(SecdevError, match=r"sign-in token to https://llm\.example\.org"):
        adapter.route_credentials(arguments, environment)


def test_a_base_url_variable_does_not_get_opencodes_sign_in(create_home):
    variables = {"OPENAI_BASE_URL": URL}
    assert opencode.ADAPTER.route_credentials([], create_home({}) | variables) == []
    with pytest.raises(SecdevError, match="OPENAI_BASE_URL"):
        opencode.ADAPTER.route_credentials([], create_home(SUBSCRIPTIONS) | variables)


def test_codex_keeps_a_provider_that_a_profile_selects(create_home):
    environment = create_home({".codex/a.config.toml": PROVIDER}) | {"OPENAI_API_KEY": "k"}
    assert "--config=model_provider=openai-key" in codex.ADAPTER.route_credentials([], environment)
    assert codex.ADAPTER.route_credentials(["-p", "a"], environment) == ["-p", "a"]


def test_a_stored_codex_key_goes_to_the_base_url_in_the_environment(create_home):
    environment = create_home({".codex/auth.json": {"OPENAI_API_KEY": "institute"}})
    assert codex.ADAPTER.route_credentials([], environment) == []
    environment |= {"OPENAI_BASE_URL": URL}
    assert codex.ADAPTER.route_credentials([], environment) == [f'--config=openai_base_url="{URL}"']
    assert codex.ADAPTER.route_credentials([], environment | {"OPENAI_API_KEY": "other"}) == []
    create_home({CODEX_CONFIG: 'openai_base_url = "https://configured.example.org"'})
    assert codex.ADAPTER.route_credentials([], environment) == []
    create_home(SUBSCRIPTIONS | {CODEX_CONFIG: ""})
    assert codex.ADAPTER.route_credentials([], environment) == []


@pytest.mark.parametrize(
    "url",
    [
        "http://api.anthropic.com",
        "https://api.anthropic.com:8443",
        "https://api.anthropic.com.example.org",
        "https://api.anthropic.com@example.org",
        "https://example.org\\@api.anthropic.com",
        "http://127.0.0.1:8000",
        "https://[",
        8000,
    ],
)
def test_only_the_vendors_exact_origin_is_trusted(url):
    assert not is_third_party("https://API.anthropic.com:443/v1", ["api.anthropic.com"], {})
    assert is_third_party(url, ["api.anthropic.com"], {})


@given(st.dictionaries(st.text('/*",}\\a'), st.lists(st.text('/*",]\\a')), min_size=1))
def test_comments_and_trailing_commas_do_not_change_jsonc(content):
    source = f'\ufeff/* "a\n */{json.dumps(content)[:-1]}, // "b\r\n}}'
    assert parse_jsonc(source.encode()) == content


@pytest.mark.parametrize("code", ["other", "bad_request", None, {"http_connection_failed": {}}])
def test_a_generic_codex_error_code_gives_no_action(code):
    message = '{"error": {"type": "exceed_context_size_error"}}'
    payload = {"type": "task_complete", "error": {"message": message, "codex_error_info": code}}
    (event,) = codex.ADAPTER.parse_events({"type": "event_msg", "payload": payload})
    assert (event.kind, event.text, event.action) == (EventKind.FAILED, message, None)

"""Codex. Its hooks, one of which prints the instructions, are set in /etc/codex/config.toml."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from secdev.guest.agents.adapter import (
    Adapter,
    Billing,
    Environment,
    Event,
    EventKind,
    JsonObject,
    LaunchSpec,
    format_option,
    get_table,
    read_json,
)
from secdev.guest.agents.codex_config import has_flat_rate_plan, load_config, read_toml
from secdev.guest.agents.codex_limits import parse_windows, read_main_limit
from secdev.guest.agents.endpoints import is_subscription_proxy, is_third_party, make_endpoint_error
from secdev.protocol import layout
from secdev.protocol.agents.usage_limits import UsageSample

_HOME = layout.HOME / ".codex"
_LIMIT_CACHE = layout.HOME / ".secdev/codex-allowance.json"
_VENDOR_HOSTS = ("chatgpt.com", "api.openai.com", "us.api.openai.com", "eu.api.openai.com")
_KEY_PROVIDER = "openai-key"  # defined in /etc/codex/config.toml
# Any other code, such as "other", gives no action, so that the message text decides.
_ERROR_ACTIONS = {
    "usage_limit_exceeded": "probe",
    "context_window_exceeded": "compact",
    "unauthorized": "needs_human",
}


class _Route(NamedTuple):
    billing: Billing
    overrides: tuple[str, ...] = ()  # values for `--config`
    exposed_by: tuple[str, object] | None = None  # the setting and URL that would get the sign-in


class Codex(Adapter):
    name = "codex"
    sign_in_hint = 'choose "Sign in with Device Code"'
    account_commands = ("login", "logout")
    credential_file = _HOME / "auth.json"
    prompt_symbol = "›"
    busy_pattern = r"\(\d[\dhms ]* • esc to interrupt\)"
    limit_menu_pattern = r"\d\. Keep current model"

    def prepare_files(self, project: Path) -> None:
        settings = read_toml(_HOME / "config.toml")
        if settings is not None and str(project) not in settings.get("projects", {}):
            _HOME.mkdir(exist_ok=True)
            with open(_HOME / "config.toml", "a") as file:
                key = json.dumps(str(project), ensure_ascii=False)
                file.write(f'\n[projects.{key}]\ntrust_level = "trusted"\n')

    def route_credentials(self, arguments: list[str], environment: Environment) -> list[str]:
        route = _select_route(arguments, environment)
        if route.exposed_by:
            hint = "Pass that endpoint's key with --env OPENAI_API_KEY, or remove the setting."
            if route.exposed_by[0] != "openai_base_url":
                hint = "Define that endpoint as a provider with an `env_key` of its own."
            raise make_endpoint_error(self.title, *route.exposed_by, hint)
        return [*(f"--config={override}" for override in route.overrides), *arguments]

    def get_billing(self, environment: Environment, model: str | None = None) -> Billing:
        return _select_route([], environment).billing

    def build_command(self, launch: LaunchSpec, environment: Environment) -> list[str]:
        return [
            "codex",
            # Without --cd, a dialog asks for the directory if the project has moved.
            *(["resume", "--cd=."] if launch.conversation_id else []),
            *("--no-daemon", "--dangerously-bypass-approvals-and-sandbox"),
            *format_option("--model", launch.model),
            "--",
            *filter(None, (launch.conversation_id, launch.prompt)),
        ]

    def parse_events(self, record: JsonObject) -> Iterator[Event]:
        payload = record["payload"]
        match record["type"], payload.get("type"):
            case "compacted", _:
                yield Event(EventKind.COMPACTED)
            case "response_item", "function_call" | "custom_tool_call":
                tool_input = payload.get("arguments") or payload.get("input", "")
                yield Event(EventKind.TOOL_CALL, f"{payload['name']}: {tool_input}")
            case "event_msg", "task_started":
                yield Event(EventKind.TURN_STARTED)
            case "event_msg", "item_completed":
                kinds = {"UserMessage": EventKind.PROMPT, "AgentMessage": EventKind.MODEL_TEXT}
                if kind := kinds.get(payload["item"]["type"]):
                    parts = payload["item"]["content"]
                    yield Event(kind, "\n".join(part.get("text", "") for part in parts))
            case "event_msg", "token_count" if windows := parse_windows(payload):
                yield Event(EventKind.USAGE, windows=windows)
            case "event_msg", "turn_aborted":
                yield Event(EventKind.INTERRUPTED)
            case "event_msg", "task_complete" if error := payload.get("error"):
                action = _ERROR_ACTIONS.get(str(error.get("codex_error_info")))
                yield Event(EventKind.FAILED, error["message"], action)
            case "event_msg", "task_complete":
                yield Event(EventKind.FINISHED)

    def read_usage(self) -> UsageSample | None:
        return read_main_limit(_HOME, _LIMIT_CACHE)


def _select_route(arguments: list[str], environment: Environment) -> _Route:
    codex_home = Path(environment.get("CODEX_HOME") or _HOME)
    config, auth = load_config(codex_home, arguments), read_json(codex_home / "auth.json")
    has_account = bool(auth.get("tokens")) and auth.get("auth_mode") != "apikey"
    has_token = has_account or bool(environment.get("CODEX_ACCESS_TOKEN"))
    stored_key = None if has_token else auth.get("OPENAI_API_KEY")

    backend_url = config.get("chatgpt_base_url")
    if has_token and is_third_party(backend_url, _VENDOR_HOSTS, environment):
        return _Route(Billing.METERED, exposed_by=("chatgpt_base_url", backend_url))

    name = str(config.get("model_provider", "openai"))
    setting, url = "openai_base_url", config.get("openai_base_url")
    if name != "openai":
        provider = get_table(config, "model_providers", name)
        setting, url = f"model_providers.{name}.base_url", provider.get("base_url")
        if {"env_key", "experimental_bearer_token", "auth"} & provider.keys():
            return _Route(Billing.METERED)
        if not provider.get("requires_openai_auth"):  # it gets no sign-in; a proxy can add one
            may_have_key = {"http_headers", "env_http_headers", "query_params"} & provider.keys()
            is_flat_rate = is_subscription_proxy(url, environment) and not may_have_key
            return _Route(Billing.FLAT if is_flat_rate else Billing.METERED)
    is_exposed = is_third_party(url, _VENDOR_HOSTS, environment)

    # Codex ignores OPENAI_API_KEY and OPENAI_BASE_URL, so a provider is selected that uses them.
    key_variable = next(filter(environment.get, ("OPENAI_API_KEY", "CODEX_API_KEY")), None)
    if key_variable and name == "openai":
        has_other_credential = has_token or stored_key not in (None, environment[key_variable])
        if is_exposed or not has_other_credential:
            table = f"model_providers.{_KEY_PROVIDER}"
            overrides = [f"model_provider={_KEY_PROVIDER}", f"{table}.env_key={key_variable}"]
            if key_url := url or environment.get("OPENAI_BASE_URL"):
                overrides.append(f"{table}.base_url={json.dumps(key_url)}")
            return _Route(Billing.METERED, tuple(overrides))
    if stored_key:
        # Without this override, the key of the endpoint in OPENAI_BASE_URL would go to OpenAI.
        # If OPENAI_API_KEY is set too, that variable is the endpoint's key.
        key_url = environment.get("OPENAI_BASE_URL")
        if key_url and name == "openai" and not url and key_variable != "OPENAI_API_KEY":
            return _Route(Billing.METERED, (f"openai_base_url={json.dumps(key_url)}",))
        return _Route(Billing.METERED)
    if is_exposed:  # also when signed out: a sign-in in this session would be sent there
        return _Route(Billing.METERED, exposed_by=(setting, url))
    if any(map(environment.get, ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN"))):
        return _Route(Billing.METERED)
    if not has_account:
        return _Route(Billing.SIGNED_OUT)
    return _Route(Billing.FLAT if has_flat_rate_plan(auth) else Billing.METERED)


ADAPTER = Codex()

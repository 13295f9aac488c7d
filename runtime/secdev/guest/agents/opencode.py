"""OpenCode. It gets the instructions through /etc/opencode/opencode.json."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from secdev.guest.agents.adapter import (
    Adapter,
    Billing,
    Environment,
    JsonObject,
    LaunchSpec,
    format_option,
    get_nested,
    get_table,
    list_project_directories,
    parse_jsonc,
    read_json,
    read_jsonc,
)
from secdev.guest.agents.endpoints import is_third_party, make_endpoint_error
from secdev.protocol import layout
from secdev.protocol.agents import paths

_AUTH_FILE = layout.HOME / paths.CREDENTIAL_FILES["opencode.json"]
_INLINE_CONFIG_VARIABLE = "OPENCODE_CONFIG_CONTENT"
_FLAT_RATE_PROVIDERS = ("openai",)  # GitHub Copilot bills requests beyond its quota
_VENDOR_HOSTS = {
    "openai": ("chatgpt.com", "api.openai.com"),
    "github-copilot": ("api.githubcopilot.com",),
    "anthropic": ("api.anthropic.com",),
}


class OpenCode(Adapter):
    name = "opencode"
    sign_in_hint = "type /connect"
    account_commands = ("auth", "providers")

    def route_credentials(self, arguments: list[str], environment: Environment) -> list[str]:
        configs = _load_configs(environment)
        for provider in _list_oauth_providers():
            for setting, url in _list_base_urls(provider, configs, environment):
                if is_third_party(url, _VENDOR_HOSTS.get(provider, ()), environment):
                    hint = (
                        "Define that endpoint as a provider with another name, or sign out of "
                        f"{provider} with `opencode auth logout`."
                    )
                    raise make_endpoint_error(self.title, setting, url, hint)
        return arguments

    def get_billing(self, environment: Environment, model: str | None = None) -> Billing:
        """Never signed out: it has models that need no account.

        Without a named model it picks any provider for which it finds credentials.
        """
        providers = _list_named_models(environment, model).keys()
        subscriptions = set(_list_oauth_providers()).intersection(_FLAT_RATE_PROVIDERS)
        return Billing.FLAT if providers and providers <= subscriptions else Billing.METERED

    def build_command(self, launch: LaunchSpec, environment: Environment) -> list[str]:
        # With a database of its own, the last conversation is this agent's and no other's.
        database = paths.get_agent_directory(launch.name) / f"opencode-{launch.run_id}.db"
        environment["OPENCODE_DB"] = str(database)
        if launch.prompt:  # it is sent before the user can see which model is selected
            _disable_other_models(environment, launch.model)
        return [
            *("opencode", "--auto"),
            *format_option("--model", launch.model),
            *(["--continue"] if database.exists() else format_option("--prompt", launch.prompt)),
        ]


def _list_named_models(environment: Environment, model: str | None) -> dict[str, list[str]]:
    """Return the models that `model` and the configs name, by provider; none without a main one."""
    configs = _load_configs(environment)
    names: list[object] = [model] if model else [config.get("model") for config in configs]
    if not any(names):
        return {}
    for config in configs:
        names.append(config.get("small_model"))
        names += (get_nested(agent, "model") for agent in get_table(config, "agent").values())
    models: dict[str, list[str]] = {}
    for name in filter(None, names):
        provider, _, model_id = _expand_variables(str(name), environment).partition("/")
        models.setdefault(provider, []).append(model_id)
    return models


def _expand_variables(text: str, environment: Environment) -> str:
    return re.sub(r"\{env:([^}]+)\}", lambda match: environment.get(match[1], ""), text)


def _disable_other_models(environment: Environment, model: str | None) -> None:
    """If its catalogue lacks the named model, OpenCode silently takes any other that is enabled."""
    if models := _list_named_models(environment, model):
        config = _load_inline_config(environment)
        providers = get_table(config, "provider")
        for provider, model_ids in models.items():
            providers[provider] = get_table(providers, provider) | {"whitelist": model_ids}
        config |= {"enabled_providers": list(models), "provider": providers}
        environment[_INLINE_CONFIG_VARIABLE] = json.dumps(config)


def _list_oauth_providers() -> list[str]:
    accounts = read_json(_AUTH_FILE)
    return [name for name, entry in accounts.items() if get_nested(entry, "type") == "oauth"]


def _load_configs(environment: Environment) -> list[JsonObject]:
    config_home = Path(environment.get("XDG_CONFIG_HOME") or layout.HOME / ".config")
    directories = [config_home / "opencode", layout.HOME / ".opencode", Path("/etc/opencode")]
    for directory in list_project_directories(environment):
        directories += [directory, directory / ".opencode"]
    if extra_directory := environment.get("OPENCODE_CONFIG_DIR"):
        directories.append(Path(extra_directory))
    config_paths = [
        path / name for path in directories for name in ("opencode.json", "opencode.jsonc")
    ]
    config_paths.append(config_home / "opencode/config.json")
    if extra_file := environment.get("OPENCODE_CONFIG"):
        config_paths.append(Path(extra_file))
    return [*map(read_jsonc, config_paths), _load_inline_config(environment)]


def _load_inline_config(environment: Environment) -> JsonObject:
    try:
        return get_table(parse_jsonc(os.fsencode(environment[_INLINE_CONFIG_VARIABLE])))
    except KeyError, ValueError:
        return {}


def _list_base_urls(
    provider: str, configs: list[JsonObject], environment: Environment
) -> Iterator[tuple[str, object]]:
    """Yield `(setting, url)` for each setting that can replace the base URL of `provider`."""
    variable = f"{provider.upper().replace('-', '_')}_BASE_URL"  # read by the provider's SDK
    yield variable, environment.get(variable)
    for config in configs:
        table, prefix = get_table(config, "provider", provider), f"provider.{provider}"
        yield f"{prefix}.api", table.get("api")
        yield f"{prefix}.options.baseURL", get_nested(table, "options", "baseURL")
        for name, model in get_table(table, "models").items():
            yield f"{prefix}.models.{name}.provider.api", get_nested(model, "provider", "api")


ADAPTER = OpenCode()

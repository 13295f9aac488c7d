"""Codex's effective configuration and stored sign-in. A project's config cannot set a provider."""

import base64
import json
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from secdev.guest.agents.adapter import JsonObject, find_option_values, get_nested

# Business and Enterprise workspaces can be billed by usage. "team" is the per-seat Business plan.
_FLAT_RATE_PLANS = ("free", "go", "plus", "pro", "prolite", "team", "edu")


def read_toml(path: Path) -> JsonObject | None:
    """Return None if the file is damaged, which Codex explains better."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except ValueError:
        return None


def load_config(codex_home: Path, arguments: Sequence[str]) -> JsonObject:
    """Merge config.toml, the selected profile and the `--config` options in `arguments`."""
    config = read_toml(codex_home / "config.toml") or {}
    profiles = find_option_values(arguments, "--profile", "-p") or [config.get("profile", "")]
    if profile := profiles[-1]:
        config = _merge_tables(config, get_nested(config, "profiles", profile) or {})
        config = _merge_tables(config, read_toml(codex_home / f"{profile}.config.toml") or {})
    for override in _parse_overrides(arguments):
        config = _merge_tables(config, override)
    return config | {"model_provider": "oss"} if "--oss" in arguments else config


def _parse_overrides(arguments: Sequence[str]) -> Iterator[JsonObject]:
    for assignment in find_option_values(arguments, "--config", "-c"):
        key, _, value = assignment.partition("=")
        for literal in (value, json.dumps(value)):  # a value that is not TOML is a string
            with suppress(ValueError):
                yield tomllib.loads(f"{key}={literal}")
                break


def _merge_tables(base: JsonObject, override: Mapping[str, object]) -> JsonObject:
    merged = dict(base)
    for key, value in override.items():
        are_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge_tables(base[key], value) if are_tables else value  # type: ignore[arg-type]
    return merged


def has_flat_rate_plan(auth: JsonObject) -> bool:
    """Whether the ID token in `auth`, the content of auth.json, names a flat-rate plan."""
    try:
        payload = auth["tokens"]["id_token"].split(".")[1]
        claims = json.loads(base64.urlsafe_b64decode(payload + "=="))
        return claims["https://api.openai.com/auth"]["chatgpt_plan_type"] in _FLAT_RATE_PLANS
    except LookupError, TypeError, AttributeError, ValueError:
        return False

"""Gemini CLI. It gets the instructions through /etc/gemini-cli/settings.json."""

import os
from pathlib import Path

from secdev.guest.agents.adapter import (
    Adapter,
    Billing,
    Environment,
    LaunchSpec,
    format_option,
    get_nested,
    list_project_directories,
    read_jsonc,
    set_json_defaults,
)
from secdev.guest.agents.endpoints import is_third_party, make_endpoint_error
from secdev.protocol import layout

_HOME = layout.HOME / ".gemini"
_AUTH_TYPE_KEY = ("security", "auth", "selectedType")
_ACCOUNT = "oauth-personal"
_ACCOUNT_HOST = "cloudcode-pa.googleapis.com"
_ACCOUNT_ENDPOINT_VARIABLE = "CODE_ASSIST_ENDPOINT"


class Gemini(Adapter):
    name = "gemini"
    sign_in_hint = "choose a way to sign in"

    def prepare_files(self, project: Path) -> None:
        if auth_type := _detect_auth_type(os.environ):
            set_json_defaults(_HOME / "settings.json", (_AUTH_TYPE_KEY, auth_type))

    def route_credentials(self, arguments: list[str], environment: Environment) -> list[str]:
        # Once the variable is set, a project's .env file cannot redirect the account's token.
        url = environment.get(_ACCOUNT_ENDPOINT_VARIABLE) or f"https://{_ACCOUNT_HOST}"
        environment[_ACCOUNT_ENDPOINT_VARIABLE] = url
        if is_third_party(url, (_ACCOUNT_HOST,), environment):
            hint = "Use GOOGLE_GEMINI_BASE_URL and GEMINI_API_KEY for that endpoint."
            raise make_endpoint_error(self.title, _ACCOUNT_ENDPOINT_VARIABLE, url, hint)
        return arguments

    def get_billing(self, environment: Environment, model: str | None = None) -> Billing:
        directories = (_HOME, *(path / ".gemini" for path in list_project_directories(environment)))
        selections = [
            get_nested(read_jsonc(directory / "settings.json"), *_AUTH_TYPE_KEY)
            for directory in directories
        ]
        auth_types = list(filter(None, selections)) or [_detect_auth_type(environment)]
        if auth_types == [None]:
            return Billing.SIGNED_OUT
        is_account = all(auth_type == _ACCOUNT for auth_type in auth_types)
        return Billing.FLAT if is_account else Billing.METERED

    def build_command(self, launch: LaunchSpec, environment: Environment) -> list[str]:
        has_session = any(_HOME.glob(f"tmp/*/chats/session-*-{launch.run_id[:8]}.json*"))
        return [
            *("gemini", "--approval-mode=yolo"),
            *format_option("--model", launch.model),
            *format_option("--resume" if has_session else "--session-id", launch.run_id),
            *format_option("--prompt-interactive", None if has_session else launch.prompt),
        ]


def _detect_auth_type(environment: Environment) -> str | None:
    if environment.get("GOOGLE_GENAI_USE_GCA") == "true":
        return _ACCOUNT
    if environment.get("GOOGLE_GENAI_USE_VERTEXAI") == "true":
        return "vertex-ai"
    if environment.get("GEMINI_API_KEY"):
        return "gemini-api-key"
    # Vertex ignores GOOGLE_GEMINI_BASE_URL, and would send that endpoint's key to Google.
    if environment.get("GOOGLE_API_KEY") and not environment.get("GOOGLE_GEMINI_BASE_URL"):
        return "vertex-ai"
    if read_jsonc(_HOME / "oauth_creds.json"):
        return _ACCOUNT
    has_project = any(map(environment.get, ("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID")))
    return "vertex-ai" if has_project and environment.get("GOOGLE_CLOUD_LOCATION") else None


ADAPTER = Gemini()

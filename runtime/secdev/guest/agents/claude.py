"""Claude Code. Its hooks and status line are set in /etc/claude-code/managed-settings.json."""

import json
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from secdev.common.storage import hold_file_lock, save_record
from secdev.guest.agents.adapter import (
    Adapter,
    Billing,
    Environment,
    Event,
    EventKind,
    JsonObject,
    LaunchSpec,
    find_option_values,
    format_option,
    get_nested,
    get_table,
    list_project_directories,
    read_json,
    set_json_defaults,
)
from secdev.guest.agents.endpoints import is_third_party, make_endpoint_error
from secdev.protocol import layout
from secdev.protocol.agents import paths
from secdev.protocol.agents.usage_limits import UsageSample, UsageWindow

_MANAGED_SETTINGS = Path("/etc/claude-code/managed-settings.json")
_USAGE_CACHE = layout.HOME / ".secdev/claude-allowance.json"
_WINDOW_MINUTES = {"five_hour": 300, "seven_day": 10080}
_MAX_CACHED_SESSIONS = 50
_DIALOG_TOOLS = "AskUserQuestion,EnterPlanMode,ExitPlanMode"
_VENDOR_HOSTS = ("api.anthropic.com",)
_TOKEN_VARIABLE = "CLAUDE_CODE_OAUTH_TOKEN"
# Each of these takes precedence over the sign-in.
_KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "SECDEV_ANTHROPIC_API_KEY")
_CLOUDS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD")
# By prefix, so that a provider that a later version adds is metered too.
_METERED_VARIABLE = re.compile(
    r"CLAUDE_CODE_(USE_|API_KEY_FILE|GATEWAY_TOKEN)|ANTHROPIC_(PROFILE|FEDERATION_|UNIX_SOCKET)"
)
_FLAT_RATE_PLANS = ("pro", "max", "ultra", "team")  # Enterprise can be billed by usage
_EMPTY_STORE = layout.RUNTIME / "no-credentials"  # absent, and on a read-only file system
_ERROR_ACTIONS = {
    "authentication_failed": "needs_human",
    "oauth_org_not_allowed": "needs_human",
    "billing_error": "needs_human",
    "model_not_found": "needs_human",
    "prompt_too_long": "compact",
    "rate_limit": "probe",
}
_COMMAND_ERROR = re.compile(
    r"<local-command-std(?:err>(?:Error: )?|out>(?=Not enough messages))(.*)</local-command", re.S
)


class Claude(Adapter):
    name = "claude"
    sign_in_hint = "type /login"
    account_commands = ("auth", "setup-token")
    credential_file = paths.CLAUDE_CREDENTIALS
    prompt_symbol = "❯"
    busy_pattern = r"(?m)· esc to interrupt|^\S \S[^…]*… \(\d+[smh]"
    limit_menu_pattern = r"\d\. Stop and wait for limit to reset"

    def prepare_files(self, project: Path) -> None:
        set_json_defaults(
            layout.HOME / ".claude.json",
            (("hasCompletedOnboarding",), True),
            (("projects", str(project), "hasTrustDialogAccepted"), True),
            (("projects", str(project), "hasClaudeMdExternalIncludesApproved"), True),
        )

    def route_credentials(self, arguments: list[str], environment: Environment) -> list[str]:
        settings = _load_settings(arguments, environment)
        if url := settings.find_third_party_url(environment):
            if not settings.has_api_credential():
                hint = "Pass that endpoint's key with --env ANTHROPIC_AUTH_TOKEN."
                raise make_endpoint_error(self.title, "ANTHROPIC_BASE_URL", url, hint)
            # Claude Code falls back to the sign-in if its dialog about the key is declined.
            environment["CLAUDE_SECURESTORAGE_CONFIG_DIR"] = str(_EMPTY_STORE)
            environment.pop(_TOKEN_VARIABLE, None)
        elif self._get_own_billing(settings) == Billing.SIGNED_OUT and paths.CLAUDE_TOKEN.exists():
            environment[_TOKEN_VARIABLE] = paths.CLAUDE_TOKEN.read_text()
        return arguments

    def get_billing(self, environment: Environment, model: str | None = None) -> Billing:
        settings = _load_settings([], environment)
        if settings.find_third_party_url(environment) or any(
            _METERED_VARIABLE.match(name) for name, _ in settings.variables
        ):
            return Billing.METERED
        billing = self._get_own_billing(settings)
        uses_host_token = billing == Billing.SIGNED_OUT and paths.CLAUDE_TOKEN.exists()
        return Billing.FLAT if uses_host_token else billing

    def _get_own_billing(self, settings: _Settings) -> Billing:
        """Classify the project's own credentials, which take precedence over the host's token."""
        if settings.has_api_credential() or settings.has_value("primaryApiKey"):
            return Billing.METERED
        if settings.has_variable(_TOKEN_VARIABLE):  # only a subscription can create one
            return Billing.FLAT
        account = get_table(read_json(self.credential_file), "claudeAiOauth")
        if not account:
            return Billing.SIGNED_OUT
        # With extra usage, requests beyond the plan's limits are billed instead of refused.
        has_extra_usage = settings.has_value("oauthAccount", "hasExtraUsageEnabled")
        is_flat_rate = account.get("subscriptionType") in _FLAT_RATE_PLANS and not has_extra_usage
        return Billing.FLAT if is_flat_rate else Billing.METERED

    def build_command(self, launch: LaunchSpec, environment: Environment) -> list[str]:
        # Also passed as a flag, since an organisation's policy overrides the managed file.
        settings = str(_MANAGED_SETTINGS)
        if key := environment.pop("ANTHROPIC_API_KEY", None):
            # Under its original name the key opens a dialog, which stores part of it on disk.
            environment["SECDEV_ANTHROPIC_API_KEY"] = key
            helper = {"apiKeyHelper": "printenv SECDEV_ANTHROPIC_API_KEY"}
            settings = json.dumps(read_json(_MANAGED_SETTINGS) | helper)
        dialog_tools = _DIALOG_TOOLS if launch.is_unattended else None
        prompt = launch.prompt
        if prompt and " " not in prompt:
            prompt += " "  # or a word like "update" is taken for a subcommand, even after --
        return [
            *("claude", "--dangerously-skip-permissions", f"--settings={settings}"),
            *format_option("--disallowedTools", dialog_tools),
            *format_option("--model", launch.model),
            *format_option("--resume", launch.conversation_id),
            *(["--", prompt] if prompt else []),
        ]

    def parse_events(self, record: JsonObject) -> Iterator[Event]:
        if record.get("isSidechain") or record.get("isCompactSummary"):
            return
        match record["type"], record.get("subtype"):
            case "user", _:
                yield from _parse_user_record(record)
            case "assistant", _:
                yield from _parse_assistant_record(record)
            case "system", "turn_duration" | "stop_hook_summary" if not record.get("hookErrors"):
                yield Event(EventKind.FINISHED)
            case "system", "compact_boundary":
                yield Event(EventKind.COMPACTED)
            case "system", "local_command" if error := _COMMAND_ERROR.match(record["content"]):
                yield Event(EventKind.FAILED, error[1])

    def read_usage(self) -> UsageSample | None:
        return UsageSample.from_json(read_json(_USAGE_CACHE).get("reading"))


class _Settings(NamedTuple):
    """All sources, unmerged: which of them wins depends on workspace trust and on flags."""

    files: list[JsonObject]
    variables: list[tuple[str, object]]  # those with a true value, from `env` blocks too

    def has_value(self, *keys: str) -> bool:
        return any(get_nested(file, *keys) for file in self.files)

    def has_variable(self, *names: str) -> bool:
        return any(name in names for name, _ in self.variables)

    def has_api_credential(self) -> bool:
        variables = (*_KEY_VARIABLES, *(f"CLAUDE_CODE_USE_{cloud}" for cloud in _CLOUDS))
        return self.has_value("apiKeyHelper") or self.has_variable(*variables)

    def find_third_party_url(self, environment: Environment) -> object:
        urls = (value for name, value in self.variables if name == "ANTHROPIC_BASE_URL")
        return next((url for url in urls if is_third_party(url, _VENDOR_HOSTS, environment)), None)


def _load_settings(arguments: list[str], environment: Environment) -> _Settings:
    config_directory = environment.get("CLAUDE_CONFIG_DIR")
    config_paths = [
        Path(config_directory or layout.HOME, ".claude.json"),
        Path(config_directory or layout.HOME / ".claude", "settings.json"),
        *(
            directory / ".claude" / name
            for directory in list_project_directories(environment)
            for name in ("settings.json", "settings.local.json")
        ),
        _MANAGED_SETTINGS,
        *_MANAGED_SETTINGS.parent.glob("managed-settings.d/*.json"),
    ]
    files = [read_json(path) for path in config_paths]
    for value in find_option_values(arguments, "--settings"):
        try:
            files.append(get_table(json.loads(value)))
        except ValueError:
            files.append(read_json(Path(value)))
    variables = [
        (name, value)
        for block in (environment, *(get_table(file, "env") for file in files))
        for name, value in block.items()
        if str(value).strip().lower() not in ("", "0", "false", "no", "off", "none")
    ]
    return _Settings(files, variables)


def _extract_text(record: JsonObject) -> str:
    content = record["message"]["content"]
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if block["type"] == "text")


def _parse_user_record(record: JsonObject) -> Iterator[Event]:
    text = _extract_text(record)
    if text.startswith("[Request interrupted"):
        yield Event(EventKind.INTERRUPTED)
    elif error := _COMMAND_ERROR.match(text):
        yield Event(EventKind.FAILED, error[1])
    elif record.get("origin", {}).get("kind", "human") != "human":
        yield Event(EventKind.TURN_STARTED)  # without a prompt: a job or a wait has ended
    elif text and not record.get("isMeta") and not re.match(r"<(local-|bash-|command-)", text):
        yield Event(EventKind.PROMPT, text)


def _parse_assistant_record(record: JsonObject) -> Iterator[Event]:
    if record.get("isApiErrorMessage"):
        quota = record.get("quotaLimits") or {}
        reset = quota.get("resetsAt") if quota.get("status") == "rejected" else None
        actions = (_ERROR_ACTIONS.get(record.get(key, "")) for key in ("apiError", "error"))
        action = next(filter(None, actions), None)
        yield Event(EventKind.FAILED, _extract_text(record), action, reset and float(reset))
    elif record["message"].get("model") != "<synthetic>":
        for block in record["message"]["content"]:
            if block["type"] == "text":
                yield Event(EventKind.MODEL_TEXT, block["text"])
            elif block["type"] == "tool_use":
                tool_input = block["input"]
                subject = tool_input.get("command") or tool_input.get("file_path")
                text = f"{block['name']}: {subject or json.dumps(tool_input)}"
                yield Event(EventKind.TOOL_CALL, text)


def record_status_line(status: JsonObject) -> UsageSample | None:
    """Cache the usage in `status`, the status line's input, unless it is a repetition.

    An idle session repeats its last values indefinitely, which must not get a new timestamp.
    """
    limits = status.get("rate_limits") or {}
    windows = tuple(
        UsageWindow.from_values(minutes, limit["used_percentage"], limit.get("resets_at"))
        for key, minutes in _WINDOW_MINUTES.items()
        if (limit := limits.get(key))
    )
    if not windows:
        return None
    sample = UsageSample(time.time(), windows)
    api_duration = status["cost"]["total_api_duration_ms"]
    _USAGE_CACHE.parent.mkdir(exist_ok=True)
    with hold_file_lock(_USAGE_CACHE.with_suffix(".lock")):
        sessions = read_json(_USAGE_CACHE).get("sessions", {})
        previous_duration, previous_windows = sessions.pop(status["session_id"], (None, []))
        if api_duration != previous_duration or any(
            list(window) not in previous_windows for window in windows
        ):
            sessions[status["session_id"]] = api_duration, windows
            recent = dict(list(sessions.items())[-_MAX_CACHED_SESSIONS:])
            save_record(_USAGE_CACHE, {"reading": sample, "sessions": recent}, sync=False)
    return sample


ADAPTER = Claude()

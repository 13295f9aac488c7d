"""The interface to an agent CLI, and helpers that read the CLIs' files and arguments."""

import json
import os
import re
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from secdev.common.storage import create_directory, write_atomically
from secdev.protocol import layout
from secdev.protocol.agents.clis import AGENT_CLIS
from secdev.protocol.agents.usage_limits import UsageSample, UsageWindow

JsonObject = dict[str, Any]
Environment = MutableMapping[str, str]


class Billing(StrEnum):
    SIGNED_OUT = "signed out"
    METERED = "metered"  # everything that is not proven to be a subscription
    FLAT = "flat"


class EventKind(StrEnum):
    TURN_STARTED = "began"
    PROMPT = "prompt"
    MODEL_TEXT = "said"
    TOOL_CALL = "ran"
    FINISHED = "finished"
    INTERRUPTED = "interrupted"
    COMPACTED = "compacted"
    FAILED = "failed"
    USAGE = "measured"


class Event(NamedTuple):
    """A transcript record, converted to a form that is the same for all CLIs."""

    kind: EventKind
    text: str = ""
    action: str | None = None  # the `Action` for the CLI's own error code
    resets_at: float | None = None
    windows: tuple[UsageWindow, ...] = ()


class LaunchSpec(NamedTuple):
    name: str
    model: str | None
    prompt: str | None
    conversation_id: str | None  # to resume; only monitored CLIs report one
    run_id: str  # a UUID that lasts as long as the agent
    is_unattended: bool


class Adapter:
    name: str
    sign_in_hint: str
    account_commands: tuple[str, ...] = ()  # subcommands that manage the sign-in and call no model
    # The following attributes apply only to monitored CLIs.
    credential_file = Path()  # changes with each sign-in
    prompt_symbol = ""  # the first character of the input box
    busy_pattern = ""  # matches near the input box during a turn
    limit_menu_pattern = ""  # matches the only menu that Escape is known to close safely

    @property
    def title(self) -> str:
        return AGENT_CLIS[self.name].title

    @property
    def is_monitored(self) -> bool:
        return AGENT_CLIS[self.name].is_monitored

    def prepare_files(self, project: Path) -> None:
        """Answer the first-run dialogs in advance. Runs before every start, also from a shell."""

    def route_credentials(self, arguments: list[str], environment: Environment) -> list[str]:
        """Return the CLI's arguments, and change `environment`, so that each credential goes only
        to its own endpoint. Raise SecdevError if that is impossible. Runs also from a shell."""
        raise NotImplementedError

    def get_billing(self, environment: Environment, model: str | None = None) -> Billing:
        raise NotImplementedError

    def build_command(self, launch: LaunchSpec, environment: Environment) -> list[str]:
        """Return the argv. May modify `environment`."""
        raise NotImplementedError

    def parse_events(self, record: JsonObject) -> Iterator[Event]:
        return iter(())

    def read_usage(self) -> UsageSample | None:
        return None


def read_json(path: Path, parse: Callable[[bytes], object] = json.loads) -> JsonObject:
    """Return `{}` for a missing or damaged file, which the CLI that owns it has to handle."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            content = parse(file.read(64 * 1024**2) or b"")
    except OSError, ValueError, RecursionError:
        return {}
    return content if isinstance(content, dict) else {}


def parse_jsonc(source: bytes) -> object:
    """Parse JSON with comments and trailing commas."""
    string = rb'("(?:[^"\\]|\\.)*+"?)'
    source = re.sub(string + rb"|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)", rb"\1", source)
    return json.loads(re.sub(string + rb"|,(?=\s*[}\]])", rb"\1", source))


def read_jsonc(path: Path) -> JsonObject:
    return read_json(path, parse_jsonc)


def get_nested(record: object, *keys: str) -> Any:
    """Return `record[keys[0]][keys[1]]...`, or None if a level is missing or is not a mapping."""
    for key in keys:
        record = record.get(key) if isinstance(record, dict) else None
    return record


def get_table(record: object, *keys: str) -> JsonObject:
    """Like `get_nested`, but return `{}` for everything except a mapping."""
    table = get_nested(record, *keys)
    return table if isinstance(table, dict) else {}


def find_option_values(arguments: Sequence[str], *flags: str) -> list[str]:
    """Return the values of `FLAG VALUE` and `FLAG=VALUE` before any `--`."""
    values, remaining = [], iter(arguments)
    for argument in remaining:
        if argument == "--":
            break
        flag, has_value, value = argument.partition("=")
        if flag in flags:
            values.append(value if has_value else next(remaining, ""))
    return values


def list_project_directories(environment: Environment) -> list[Path]:
    """Return where a CLI may find project settings: from the project root down to `$PWD`."""
    root = Path(environment[layout.PROJECT_VARIABLE])
    current = Path(environment.get("PWD", root))
    if not current.is_relative_to(root):
        return [root, current]
    return [path for path in (*reversed(current.parents), current) if path.is_relative_to(root)]


def set_json_defaults(path: Path, *settings: tuple[tuple[str, ...], object]) -> None:
    """Set each nested key that has no value yet, and keep everything else."""
    content = read_json(path)
    if not content and path.exists() and path.read_bytes().strip() not in (b"", b"{}"):
        return  # it has comments, or is damaged
    changed = False
    for (*parents, key), value in settings:
        section = content
        for parent in parents:
            section = section.setdefault(parent, {})
        if not section.get(key):
            section[key], changed = value, True
    if changed:
        create_directory(path.parent)
        write_atomically(path, json.dumps(content, indent=2), mode=0o600)


def format_option(flag: str, value: str | None) -> list[str]:
    """Use `FLAG=VALUE`, so that a `value` with a leading dash is not parsed as a flag."""
    return [f"{flag}={value}"] if value else []

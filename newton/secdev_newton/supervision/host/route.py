"""The destination of a project's reports, from PLAN.md, config.yaml and the confirmed binding."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from secdev.common.errors import SecdevError
from secdev.common.storage import load_struct, save_struct
from secdev.common.text import escape_line
from secdev.features.plan.store import PlanStore
from secdev.protocol.plan_header import parse_header
from secdev.sandbox.project import Project
lazy from secdev_newton.supervision.host.settings import MattermostSettings, load_settings

_BINDING_FILE_NAME = "confirmed.json"


class ChannelBinding(msgspec.Struct, frozen=True):
    """A confirmed channel, with the PLAN.md and config.yaml values at the confirmation."""

    requested_channel: str = msgspec.field(name="wanted")
    server_url: str = msgspec.field(name="server")
    team: str
    channel_id: str = msgspec.field(name="id")
    channel_name: str = msgspec.field(name="name")  # TEAM/CHANNEL


class Route(NamedTuple):
    label: str
    requested_channel: str = ""
    settings: "MattermostSettings | None" = None  # noqa: UP037 (quoted, to keep the import lazy)
    binding: ChannelBinding | None = None  # if set, reports are queued for Mattermost
    blocker: str = ""  # why the requested channel is not in use

    @property
    def destination(self) -> str:
        binding = self.binding
        return f"{binding.channel_name} on {binding.server_url}" if binding else "the inbox"


def get_channel_directory(project: Project) -> Path:
    return project.state / "channel"


def get_database_path(project: Project) -> Path:
    """The file is absent until the channel is first used, so other projects never import SQLite."""
    return get_channel_directory(project) / "record.sqlite"


def save_binding(project: Project, binding: ChannelBinding) -> None:
    save_struct(get_channel_directory(project) / _BINDING_FILE_NAME, binding)


def _load_header(project: Project, file_name: str) -> dict[str, Any]:
    return parse_header(PlanStore(project).read_file(file_name) or b"", file_name)


def find_route(project: Project) -> Route:
    """An error in PLAN.md or config.yaml keeps the binding, so that reports stay queued."""
    binding = load_struct(get_channel_directory(project) / _BINDING_FILE_NAME, ChannelBinding)
    label, requested_channel = escape_line(project.root.name), ""
    try:
        plan = _load_header(project, "PLAN.md")
        label = escape_line(str(plan.get("label") or label))[:64]
        requested_channel = escape_line(str(plan.get("channel") or "").strip())[:300]
        if not requested_channel:
            return Route(label)

        settings = load_settings()
    except (SecdevError, OSError) as error:
        return Route(label, requested_channel, None, binding, str(error).replace("\n", " "))
    if not settings:
        blocker = (
            f"PLAN.md names the channel {requested_channel}, but config.yaml has no "
            "mattermost.server, so reports go to `secdev inbox`."
        )
        return Route(label, requested_channel, blocker=blocker)
    requested = requested_channel, settings.server, settings.team
    if binding and (binding.requested_channel, binding.server_url, binding.team) == requested:
        return Route(label, requested_channel, settings, binding)
    blocker = (
        f"PLAN.md names the channel {requested_channel} on {settings.server}. Reports go to "
        "`secdev inbox` until the user confirms it on the host: secdev inbox --confirm"
    )
    return Route(label, requested_channel, settings, blocker=blocker)


def find_contract_error(project: Project) -> SecdevError | None:
    """Return an error if the contract does not allow the agent to use the channel."""
    try:
        header = _load_header(project, "CONTRACT.md")
    except SecdevError as error:
        return error
    if header.get("unattended") is True:
        return None
    if PlanStore(project).read_file("CONTRACT.md") is None:
        return SecdevError(
            "This project has no contract yet, and reports are for the unattended ones.",
            "Choose one with `research-init`.",
        )
    return SecdevError(
        f"The contract ({header.get('contract') or 'unnamed'}) is not an unattended one, "
        "so the channel is closed.",
        "Report in the terminal. The user can switch with `secdev plan contract`.",
    )

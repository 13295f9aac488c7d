"""The team config in ROLES.md and the topic in HANDOFF.md, for both host and guest.

Content hashes cover the encoded field names and the defaults of `Phase` and `Deliverable`.
"""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import replace

from secdev.common import safe_path
from secdev.common.errors import SecdevError, ValidationError
from secdev.common.scalars import parse_integer
from secdev.common.schema import Format, decode_settings
from secdev.protocol import layout
from secdev.protocol.plan_header import parse_header
from secdev_newton import markdown
from secdev_newton.empty_keys import drop_empty_keys
from secdev_newton.paper import outline as outlines

LEAD = "lead"
MAX_DELIVERABLES = 100
_MAX_BYTES = 4 * 1024**2
_EDIT_HINT = "On the host, run: secdev plan edit roles"

_Name = Annotated[
    str, Format("survey-critic: up to 32 of a-z, 0-9 and -", "[a-z0-9][a-z0-9-]{0,31}")
]
_Count = Annotated[int, Format("4: at least 1", parse=parse_integer), msgspec.Meta(ge=1)]


class Model(msgspec.Struct):
    cli: str
    model: str = ""


class Role(msgspec.Struct):
    model: str
    does: str
    critic_of: str = ""


class Phase(msgspec.Struct):
    by: list[str]
    after: list[str] = []
    kind: Literal["files", "key-sentences", "sections"] = "files"
    files: list[str] = []
    headings: list[str] = []  # sections that the first file must contain
    cites: bool = False
    build: list[str] = []  # shell commands that make some of the files
    gate: list[str] = []  # shell commands that must succeed


class Deliverable(msgspec.Struct):
    """A phase has one deliverable, or one for each section of the outline."""

    name: str
    phase: str
    phase_config: Phase = msgspec.field(name="terms")  # `after` names deliverables here
    section: outlines.Section | None = None

    def matches_any(self, names: list[str]) -> bool:
        return self.name in names or self.phase in names


class TeamConfig(msgspec.Struct):
    format: int
    models: dict[str, Model]
    roles: dict[_Name, Role]
    phases: dict[_Name, Phase]
    outline: str = outlines.DEFAULT
    sign_off: list[str] = []
    max_teammates: _Count = 4
    teammate_turns: _Count = 2
    max_rounds: _Count = 6
    flat_rounds: _Count = 2

    def __post_init__(self) -> None:
        outlines.check_format(self.format)

    def get_role(self, agent: str) -> str:
        matching_roles = (role for role in self.roles if f"{agent}-".startswith(f"{role}-"))
        return max(matching_roles, key=len, default="")

    def list_critics(self, *roles: str) -> list[str]:
        """Return the critic roles of `roles`, or the lead if there are none."""
        return [name for name, role in self.roles.items() if role.critic_of in roles] or [LEAD]


def read_user_file(root: Path, name: str) -> bytes:
    try:
        return safe_path.read_file(root, f"{layout.PLAN_DIRECTORY}/{name}", _MAX_BYTES)
    except FileNotFoundError:
        return b""


def has_team(root: Path) -> bool:
    """ROLES.md remains when the user switches back to one agent, so the contract decides."""
    contract = parse_header(read_user_file(root, "CONTRACT.md"), "CONTRACT.md")
    return bool(contract.get("multi_agent", True) and read_user_file(root, "ROLES.md"))


def load_topic(root: Path) -> str:
    return markdown.extract_prose(markdown.decode_text(read_user_file(root, "HANDOFF.md")))


def load_config(root: Path) -> TeamConfig:
    if not has_team(root):
        raise SecdevError(
            "This project has no team.",
            "Start one with `research-init --multi-agent`, or on the host with "
            "`secdev plan contract NAME --multi-agent`.",
        )
    header = parse_header(read_user_file(root, "ROLES.md"), "ROLES.md")
    if not header:
        raise SecdevError(
            "ROLES.md does not start with a header between two `---` lines.", _EDIT_HINT
        )
    return decode_config(header)


def decode_config(header: dict[str, Any]) -> TeamConfig:
    document = drop_empty_keys(header, TeamConfig, Model, Role, Phase)
    try:
        config = decode_settings(document, TeamConfig, "ROLES.md")
    except ValidationError as error:
        raise ValidationError(error.message, f"{error.hint} {_EDIT_HINT}") from None
    _check_references(config)
    return config


def _require_condition(condition: object, message: str) -> None:
    if not condition:
        raise ValidationError(f"ROLES.md: {message}.", _EDIT_HINT)


def _check_references(config: TeamConfig) -> None:
    _require_condition(LEAD in config.roles, f"there is no role `{LEAD}`")
    writers = {name for name, role in config.roles.items() if not role.critic_of} - {LEAD}
    for name, role in config.roles.items():
        _require_condition(
            role.model in config.models, f"the model of {name} is not under `models`"
        )
        _require_condition(
            role.critic_of in {"", *writers}, f"{name} is the critic of no teammate's role"
        )
    for name, phase in config.phases.items():
        _require_condition(
            phase.by and writers >= set(phase.by), f"`by` of {name} must name teammates"
        )
        if phase.kind == "files":
            _require_condition(phase.files, f"{name} has no `files`")
            _require_condition(
                phase.gate or phase.headings, f"{name} has neither `gate` nor `headings`"
            )


def build_deliverables(config: TeamConfig, outline: outlines.Outline) -> dict[str, Deliverable]:
    """Return the deliverables in order. Each depends only on earlier ones, so there is no cycle."""
    deliverables: dict[str, Deliverable] = {}

    def add_deliverable(
        name: str, phase: str, phase_config: Phase, section: outlines.Section | None = None
    ) -> None:
        _require_condition(name not in deliverables, f"{name} names two phases or sections")
        _require_condition(
            len(deliverables) < MAX_DELIVERABLES, f"there are over {MAX_DELIVERABLES} deliverables"
        )
        after = []
        for dependency in phase_config.after:
            matches = [key for key, item in deliverables.items() if item.matches_any([dependency])]
            message = f"`after` of {name} names {dependency}, which is no phase or section above it"
            _require_condition(matches, message)
            after += matches
        deliverables[name] = Deliverable(name, phase, replace(phase_config, after=after), section)

    for name, phase in config.phases.items():
        if phase.kind == "sections":
            for section in outline.sections:
                files, after = [section.file, *phase.files], phase.after + section.after
                add_deliverable(
                    section.name, name, replace(phase, files=files, after=after), section
                )
        else:
            implicit_files = [outlines.KEY_SENTENCES] * (phase.kind == "key-sentences")
            add_deliverable(name, name, replace(phase, files=implicit_files + phase.files))
    for name in config.sign_off:
        _require_condition(
            any(deliverable.matches_any([name]) for deliverable in deliverables.values()),
            f"`sign_off` names {name}, which is no phase or section",
        )
    return deliverables

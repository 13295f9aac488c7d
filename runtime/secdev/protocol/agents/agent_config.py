"""The user's settings for an agent, and the contract type, which limits its monitor."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import ClassVar, Self

import msgspec

from secdev.common.errors import SecdevError, ValidationError
from secdev.common.storage import hold_file_lock, load_struct, save_struct
from secdev.protocol import layout
from secdev.protocol.agents import paths
lazy from secdev.protocol.plan_header import parse_header

MAX_PROMPT_BYTES = 100_000  # as JSON, which is passed as one command-line argument


class AgentConfig(msgspec.Struct):
    """The field names are the format of CONFIG_FILE, and of the request that starts an agent."""

    operation: ClassVar[str] = "start"

    name: str
    cli: str
    prompt: str | None = None
    model: str | None = None
    detached: bool = False
    until: float | None = None
    max_turns: int | None = None
    paused: bool = False
    ending: str | None = None  # the reason, once termination has been requested
    resumed_at: float = 0

    def __post_init__(self) -> None:
        paths.check_name(self.name)
        if len(json.dumps(self.prompt)) > MAX_PROMPT_BYTES:
            raise ValidationError(
                f"The prompt is longer than {MAX_PROMPT_BYTES // 1000} kB.",
                "Put it in a file in the project, and name that file in the prompt.",
            )

    @property
    def is_bounded(self) -> bool:
        return bool(self.until or self.max_turns)

    @classmethod
    def load(cls, name: str) -> Self:
        config = load_struct(paths.get_agent_directory(name) / paths.CONFIG_FILE, cls)
        if not config:
            raise SecdevError(f"There is no agent named {name}.", "`secdev status` lists them.")
        return config

    def save(self) -> None:
        save_struct(paths.get_agent_directory(self.name) / paths.CONFIG_FILE, self)


@contextmanager
def lock_agent_config() -> Iterator[None]:
    """Serialize the commands that start agents or change an `AgentConfig`."""
    (layout.GUEST_DIRECTORY / paths.RUNTIME_DIRECTORY).mkdir(exist_ok=True)
    with hold_file_lock(layout.GUEST_DIRECTORY / paths.RUNTIME_DIRECTORY / "_commands"):
        yield


class Contract(StrEnum):
    NONE = "none"
    GUIDED = "guided"
    UNATTENDED = "unattended"

    @staticmethod
    def get_path(project: Path) -> Path:
        return project / layout.PLAN_DIRECTORY / "CONTRACT.md"

    @classmethod
    def load(cls, path: Path) -> Contract:
        """An unreadable header counts as guided, which permits the least."""
        try:
            header = parse_header(path.read_bytes(), path.name)
        except FileNotFoundError:
            return cls.NONE
        except SecdevError, OSError:
            return cls.GUIDED
        return cls.UNATTENDED if header.get("unattended") is True else cls.GUIDED

"""The daemon's requests and responses for `ssh`, `mathematica` and the site's state."""

from typing import Annotated, ClassVar

import msgspec

from secdev.protocol.requests import RpcRequest

type _CellCount = Annotated[int, msgspec.Meta(ge=0, lt=2**16)]


class SshRequest(RpcRequest, frozen=True):
    """`ssh` builds this message by hand, because importing msgspec would delay every command."""

    operation: ClassVar[str] = "ssh"
    host: str
    command: str
    is_subsystem: bool = msgspec.field(default=False, name="subsystem")
    git_protocol: str = msgspec.field(default="", name="git")
    terminal_type: str = msgspec.field(default="", name="terminal")  # empty for no terminal
    # Rows and columns; empty if the caller has no terminal.
    terminal_size: tuple[_CellCount, ...] = msgspec.field(default=(), name="size")

    def __post_init__(self) -> None:
        if len(self.terminal_size) not in (0, 2):
            raise ValueError("size must have a row count and a column count")


class MathematicaRequest(RpcRequest, frozen=True):
    operation: ClassVar[str] = "mathematica"
    timeout_seconds: float = msgspec.field(default=0.0, name="timeout")  # 0 for the default


class SiteChangedRequest(RpcRequest, frozen=True):
    """The user has logged in or adopted a label."""

    operation: ClassVar[str] = "site.changed"


class SiteStateRequest(RpcRequest, frozen=True):
    operation: ClassVar[str] = "site.state"


class SiteState(msgspec.Struct):
    connected_roles: list[str] = msgspec.field(default_factory=list, name="connected")
    mounted_label: str | None = msgspec.field(default=None, name="mounted")
    # Maps each error's text to whether the user must act on it.
    errors: dict[str, bool] = msgspec.field(default_factory=dict, name="troubles")

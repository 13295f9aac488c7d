"""The format of `paths.NOTICES_FILE`, which the host writes and the monitors read."""

import msgspec


class Notice(msgspec.Struct, frozen=True):
    serial: int
    text: str
    agent: str | None = None  # None for every agent


class NoticeFile(msgspec.Struct):
    notices: list[Notice] = []
    # By source, then by agent name or "*".
    wait_reasons: dict[str, dict[str, str]] = msgspec.field(default_factory=dict, name="awaited")

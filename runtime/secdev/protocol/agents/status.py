"""The format of `paths.STATUS_FILE`, which a monitor writes and the roster reads."""

from typing import Any

import msgspec

from secdev.protocol.agents.states import AgentState


class AgentStatus(msgspec.Struct, frozen=True, kw_only=True):
    cli: str
    model: str | None
    state: AgentState
    reason: str
    resets_at: float | None
    next_step_at: float | None
    turn_count: int | None = msgspec.field(name="turns")  # None for an unmonitored CLI
    max_turns: int | None
    until: float | None
    # A `UsageSample`. It is decoded separately, so that an invalid one does not hide the agent.
    usage: Any = msgspec.field(name="allowance")
    resumed_at: float = 0  # acknowledges `AgentConfig.resumed_at`

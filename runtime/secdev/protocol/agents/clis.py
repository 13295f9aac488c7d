"""The supported agent CLIs. Each has an adapter of the same name in `secdev.guest.agents`."""

from typing import NamedTuple

from secdev.common.errors import ValidationError


class AgentCli(NamedTuple):
    name: str
    title: str
    is_monitored: bool  # whether the monitor can read its transcript and its usage


AGENT_CLIS = {
    cli.name: cli
    for cli in (
        AgentCli("claude", "Claude Code", is_monitored=True),
        AgentCli("codex", "Codex", is_monitored=True),
        AgentCli("opencode", "OpenCode", is_monitored=False),
        AgentCli("gemini", "Gemini CLI", is_monitored=False),
    )
}


def get_cli(name: str) -> AgentCli:
    if name not in AGENT_CLIS:
        hint = f"Use one of: {', '.join(AGENT_CLIS)}."
        raise ValidationError(f"{name!r} is not an agent CLI.", hint)
    return AGENT_CLIS[name]

"""Start, attach to and end agents from the host, by running commands in the sandbox."""

import json
import os
import re
import sys
import time
from datetime import datetime

import msgspec

from secdev.common import console, process
from secdev.common.errors import SecdevError, ValidationError
from secdev.common.reset_time import parse_time
from secdev.common.units import parse_duration
from secdev.features.agents.extension import load_roster
from secdev.features.agents.token import publish_claude_token
from secdev.images.manifest import Image
from secdev.launcher.flags import Flags
from secdev.launcher.session import prepare_sandbox
from secdev.protocol.agents import paths
from secdev.protocol.agents.agent_config import AgentConfig
from secdev.protocol.agents.clis import get_cli
from secdev.protocol.agents.requests import EndRequest, PauseRequest, ReopenRequest, ResumeRequest
from secdev.protocol.agents.roster import AgentSummary
from secdev.protocol.agents.states import AgentState
from secdev.sandbox import daemon_client
from secdev.sandbox.init_client import capture_output, report_exit, run_attached
from secdev.sandbox.project import Project
lazy from secdev.launcher import host_checks

_GUEST_COMMAND = str(paths.LIBEXEC_DIRECTORY / "agent")
_MAX_RUN_SECONDS = 366 * 86400


def parse_until(text: str | None) -> float | None:
    """Parse a duration, a time with an optional day, or an ISO 8601 time, in the host's zone."""
    if text is None:
        return None
    now, text = time.time(), text.strip()
    hint = "Write it like 8h, 18:00, 'Mon 8am' or 2027-03-14T09:30."
    try:
        if re.match(r"\d{4}-", text):
            until = datetime.fromisoformat(text).timestamp()
        elif parsed_time := parse_time(text, datetime.now()):
            until = parsed_time.timestamp()
        elif text[-1:].isalpha():  # a bare number could be an hour of the day
            until = now + parse_duration(text)
        else:
            raise ValueError(text)
    except ValueError, OverflowError, SecdevError:
        raise ValidationError(f"--until {text} is not understood.", hint) from None
    if not now < until < now + _MAX_RUN_SECONDS:
        raise ValidationError(f"--until {text} is not within the coming year.", hint)
    return until


def start_agent(image: Image, flags: Flags, config: AgentConfig) -> int:
    cli = get_cli(config.cli)
    if not config.detached:
        require_terminal("Add --detach, and follow it with `secdev logs -f`.")
    project = prepare_sandbox(image, flags)
    existing_agent = find_agent(project, config.name)
    is_unfinished = existing_agent and existing_agent.is_unfinished
    if existing_agent and is_unfinished and config == AgentConfig(config.name, existing_agent.cli):
        if not existing_agent.running:
            send_agent_request(project, ReopenRequest(name=config.name))
        return attach_agent(project, config.name)
    if config.detached:
        warn_about_logout()
    send_agent_request(project, config)
    if is_unfinished:
        console.print_notice(f"{config.name} had a stopped conversation; this is a new one.")
    if not cli.is_monitored:
        console.print_notice(f"{cli.title} has no usage data and no monitoring here.")
    show_agent = print_state if config.detached else attach_agent
    return show_agent(project, config.name)


def attach_agent(project: Project, name: str) -> int:
    agent = find_agent(project, name)
    if agent and agent.running:
        run_attached(project, [_GUEST_COMMAND, "attach", name])
    report_exit(project)
    return print_state(project, name)


def print_state(project: Project, name: str) -> int:
    """Print the agent's state, and return the exit status: 1 if it has failed."""
    agent = find_agent(project, name)
    if not agent:
        error_path = project.home / paths.AGENTS_DIRECTORY / name / paths.ERROR_FILE
        raise SecdevError(f"The monitor of {name} has failed.", f"See {error_path}.")
    console.print_notice(f"{name}: {agent.format_headline()}")
    if agent.state != AgentState.ENDED:
        console.print_notice(
            f"To see it: secdev attach {name}, secdev logs -f {name}, secdev status"
        )
    return int(agent.has_failed)


def end_agent(project: Project, name: str) -> None:
    daemon_client.check_running(project)
    request = EndRequest(name=select_agent(project, name).name, reason="you stopped it")
    send_agent_request(project, request)
    console.print_notice(f"Ended {name}. `secdev resume {name}` would continue its conversation.")


def send_agent_request(
    project: Project,
    request: AgentConfig | ResumeRequest | ReopenRequest | PauseRequest | EndRequest,
) -> None:
    # These requests can start a CLI. The daemon only logs an invalid token; this call raises.
    if not isinstance(request, PauseRequest | EndRequest):
        publish_claude_token(project)
    fields = json.dumps(msgspec.to_builtins(request))
    argv = [_GUEST_COMMAND, "call", request.operation, fields]
    if (result := capture_output(project, argv, timeout=120)).returncode:
        message, _, hint = process.get_error_output(result).removeprefix("agent: ").partition("\n")
        raise SecdevError(message or f"The sandbox could not {request.operation} the agent.", hint)


def find_agent(project: Project, name: str) -> AgentSummary | None:
    return next((agent for agent in load_roster(project) if agent.name == name), None)


def select_agent(project: Project, name: str | None, *, running: bool = True) -> AgentSummary:
    """Return the agent called `name`, or without `name` the only candidate."""
    agents = load_roster(project)
    candidates = [agent for agent in agents if name in (None, agent.name)]
    candidates = [agent for agent in candidates if agent.running] or candidates
    names = ", ".join(agent.name for agent in candidates or agents)
    if not candidates:
        hint = f"It has: {names}." if agents else "Start one: secdev newton --agent claude"
        raise SecdevError(f"This project has no agent{f' named {name}' if name else ''}.", hint)
    if running and not candidates[0].running:
        state = "; ".join(f"{agent.name} is not running" for agent in candidates[:3])
        raise SecdevError(f"{state}.", f"To continue it: secdev resume {candidates[0].name}")
    if candidates[1:]:
        raise SecdevError("This project has several agents.", f"Name one of: {names}.")
    return candidates[0]


def require_terminal(hint: str) -> None:
    if not (os.isatty(0) and sys.stdout.isatty()):
        raise SecdevError("There is no terminal in which to show the agent.", hint)


def warn_about_logout() -> None:
    for result in host_checks.check_lingering():
        if result.level != "ok":
            console.print_notice(f"{result.detail} To prevent that: {result.hint}")

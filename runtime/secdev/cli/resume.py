"""`secdev resume`."""

import os
from typing import Annotated

import typer

from secdev.cli.agent_options import AgentsArgument, NameOption, find_project, merge_names
from secdev.cli.run import UNTIL_OPTION
from secdev.common import console
from secdev.common.errors import SecdevError
from secdev.features.agents import client
from secdev.features.agents.extension import load_roster
from secdev.images.manifest import load_images
from secdev.launcher.flags import Flags
from secdev.launcher.launch import ensure_sandbox
from secdev.protocol.agents.requests import ResumeRequest
from secdev.protocol.agents.states import AgentState
from secdev.sandbox import run_record
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project


def resume_agents(
    name: AgentsArgument = None,
    name_option: NameOption = None,
    until: Annotated[str | None, typer.Option("--until", metavar="TIME", help=UNTIL_OPTION)] = None,
    max_turns: Annotated[
        int | None, typer.Option("--max-turns", metavar="N", min=1, help="Allow N more turns.")
    ] = None,
) -> int:
    """Continue agents' conversations after a pause, an alert, a stop or a reboot.

    An agent that has ended is resumed only if you name it.

    Example: secdev resume claude --until 'Mon 8am'
    """
    project, name = find_project(), merge_names(name, name_option)
    deadline = client.parse_until(until)
    roster = [] if name else load_roster(project)
    agents = [agent for agent in roster if agent.state != AgentState.ENDED]
    if not agents:
        agents = [client.select_agent(project, name, running=False)]
        if not name:
            message = f"{agents[0].name} has {agents[0].format_headline()}."
            raise SecdevError(message, f"To continue it anyway: secdev resume {agents[0].name}")
    if not all(agent.running for agent in agents):
        _restart_sandbox(project)
    exit_status = 0
    for agent in agents:
        try:
            request = ResumeRequest(name=agent.name, until=deadline, max_turns=max_turns)
            client.send_agent_request(project, request)
            exit_status |= client.print_state(project, agent.name)
        except SecdevError as error:  # continue with the other agents
            console.print_notice(str(error))
            exit_status = 1
    return exit_status


def _restart_sandbox(project: Project) -> None:
    if missing := [name for name in Options.load(project).env if name not in os.environ]:
        console.print_notice(f"The remembered --env {', '.join(missing)} is not set in this shell.")
    record = run_record.RunRecord.load(project)
    name = record.image if record else run_record.load_last_exit(project).get("image")
    if not (image := load_images().get(name or "")):
        raise SecdevError(
            f"The project's last image{f', {name},' if name else ''} is unknown.",
            "Start a sandbox, as with `secdev newton -- true`, and resume again.",
        )
    ensure_sandbox(project, image, Flags())
    client.warn_about_logout()

"""`secdev pause`."""

from secdev.cli.agent_options import AgentsArgument, NameOption, find_project, merge_names
from secdev.common import console
from secdev.features.agents import client
from secdev.features.agents.extension import load_roster
from secdev.protocol.agents.requests import PauseRequest


def pause_agents(name: AgentsArgument = None, name_option: NameOption = None) -> None:
    """Freeze agents until `secdev resume`. The commands and jobs that they started continue.

    Example: secdev pause
    """
    project, name = find_project(), merge_names(name, name_option)
    running = [agent for agent in load_roster(project) if agent.running and not name]
    for agent in running or [client.select_agent(project, name)]:
        client.send_agent_request(project, PauseRequest(name=agent.name))
        console.print_notice(f"Paused {agent.name}. To continue: secdev resume")

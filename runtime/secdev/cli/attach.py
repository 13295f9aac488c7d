"""`secdev attach`."""

from secdev.cli.agent_options import AgentArgument, NameOption, find_project, merge_names
from secdev.features.agents import client


def attach_to_agent(name: AgentArgument = None, name_option: NameOption = None) -> int:
    """Show an agent in this terminal. Ctrl-b d leaves it running.

    Example: secdev attach claude
    """
    project = find_project()
    agent = client.select_agent(project, merge_names(name, name_option))
    client.require_terminal(f"To follow it without one: secdev logs -f {agent.name}")
    return client.attach_agent(project, agent.name)

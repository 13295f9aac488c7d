"""The arguments that `secdev attach`, `logs`, `pause` and `resume` share."""

from typing import Annotated

import typer

from secdev.common.errors import SecdevError
from secdev.sandbox import daemon_client
from secdev.sandbox.project import Project

AgentArgument = Annotated[
    str | None, typer.Argument(help="Needed if there are several agents.", show_default=False)
]

AgentsArgument = Annotated[
    str | None, typer.Argument(help="All agents by default.", show_default=False)
]

NameOption = Annotated[
    str | None, typer.Option("--name", help="The same, as at the agent's start.")
]


def find_project() -> Project:
    project = Project.find_registered()
    daemon_client.check_running(project)
    return project


def merge_names(name: str | None, name_option: str | None) -> str | None:
    if name and name_option and name != name_option:
        raise SecdevError(
            f"Both {name} and {name_option} are named.", "Name one agent.", exit_status=2
        )
    return name or name_option

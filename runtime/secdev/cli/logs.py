"""`secdev logs`."""

import os
import time
from contextlib import suppress
from typing import Annotated

import typer

from secdev.cli.agent_options import AgentArgument, NameOption, find_project, merge_names
from secdev.common import console, safe_path
from secdev.features.agents import client
from secdev.protocol.agents import paths
lazy from secdev.protocol.agents.roster import is_running

_MAX_READ_BYTES = 16 * 1024**2  # twice the size at which the monitor rotates a journal
_POLL_INTERVAL_SECONDS = 0.25


def show_logs(
    name: AgentArgument = None,
    name_option: NameOption = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Keep printing until the agent ends.")
    ] = False,
    lines: Annotated[
        int, typer.Option("--lines", "-n", min=0, help="How many of the last lines; 0 for all.")
    ] = 200,
) -> None:
    """Show an agent's messages and commands, and its monitor's decisions with their reasons.

    Example: secdev logs -f
    """
    project = find_project()
    name = client.select_agent(project, merge_names(name, name_option), running=False).name
    path = paths.AGENTS_DIRECTORY / name / paths.JOURNAL_FILE
    inode, offset = None, 0
    while True:
        is_following = follow and is_running(project.guest_directory, name)
        with suppress(FileNotFoundError), safe_path.open_below(project.home, path) as journal:
            status = os.fstat(journal)
            if status.st_ino != inode:
                inode, offset = status.st_ino, max(0, status.st_size - _MAX_READ_BYTES)
            complete_lines = os.pread(journal, _MAX_READ_BYTES, offset).rpartition(b"\n")[0]
            if complete_lines:
                new_lines = complete_lines.decode(errors="replace").split("\n")
                console.print_result("\n".join(new_lines[-lines:]))
                offset += len(complete_lines) + 1
        if not is_following:
            return
        lines = 0
        time.sleep(_POLL_INTERVAL_SECONDS)

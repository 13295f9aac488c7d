"""`agent_monitor`."""

import json
import os
import re
import sys
from datetime import datetime

from secdev.common.errors import SecdevError
from secdev.guest.agents import get_adapter
from secdev.guest.command import Parser, entry_point
from secdev.protocol.agents import paths
from secdev.protocol.agents.clis import AGENT_CLIS
lazy from secdev.common.storage import hold_file_lock
lazy from secdev.common.text import escape_controls
lazy from secdev.guest.agents.adapter import read_json
lazy from secdev.guest.command import get_project_root
lazy from secdev.guest.monitor.classify import classify_screen
lazy from secdev.guest.monitor.journal import MONITOR_SOURCE
lazy from secdev.guest.monitor.monitor import Monitor
lazy from secdev.guest.monitor.pane import Pane
lazy from secdev.protocol import layout
lazy from secdev.protocol.agents.agent_config import AgentConfig
lazy from secdev.protocol.agents.roster import read_roster

_DESCRIPTION = """Keep agents working across usage resets, errors and crashes.

Each agent that `secdev IMAGE --agent` starts has a monitor. It sends continuation prompts
to a detached agent under an unattended contract, and none under the guided one."""
_CLASSIFY_EXAMPLE = (
    "echo '5-hour limit reached ∙ resets 5am' | agent_monitor classify --agent claude"
)


@entry_point
def main() -> None:
    parser = Parser("agent_monitor", _DESCRIPTION, f"agent_monitor log claude\n{_CLASSIFY_EXAMPLE}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def add_command(name: str, summary: str, example: str) -> Parser:
        return commands.add_parser(name, help=summary, description=summary, example=example)

    status = add_command(
        "status", "show each agent's state (the default)", "agent_monitor status --json"
    )
    status.add_argument("--json", action="store_true", help="print JSON")
    log = add_command(
        "log", "show the decisions about an agent, with reasons", "agent_monitor log claude"
    )
    log.add_argument("name", metavar="AGENT")
    classify = add_command(
        "classify", "print the action for a CLI's message on stdin, as JSON", _CLASSIFY_EXAMPLE
    )
    classify.add_argument("--agent", required=True, metavar="NAME", help="a CLI or an agent")
    classify.add_argument("--at", metavar="ISO_TIME", help="when it was shown; now by default")
    watch = add_command("watch", "run an agent's monitor (internal)", "agent_monitor watch claude")
    watch.add_argument("name", metavar="AGENT")
    parser.set_defaults(json=False)
    arguments = parser.parse_args()
    match arguments.command:
        case "classify":
            _print_classification(arguments.agent, arguments.at)
        case "log":
            _print_log(arguments.name)
        case "watch":
            _run_monitor(arguments.name)
        case _:
            _print_status(arguments.json)


def _print_classification(name: str, time_text: str | None) -> None:
    if name not in AGENT_CLIS:
        config = read_json(paths.get_agent_directory(name) / paths.CONFIG_FILE)
        name = config.get("cli", name.lower())
    adapter = get_adapter(name)
    try:
        now = (datetime.fromisoformat(time_text) if time_text else datetime.now()).astimezone()
    except ValueError, OverflowError:
        raise SecdevError(
            f"--at {time_text} is not an ISO 8601 time.", "Write it like 2027-03-14T09:30+01:00."
        ) from None
    if sys.stdin.isatty():
        raise SecdevError("The message must be piped to stdin.", f"Try: {_CLASSIFY_EXAMPLE}")
    text = sys.stdin.buffer.read().decode(errors="replace")
    action, reset = classify_screen(text, adapter.name, now)
    print(json.dumps({"action": action, "resets_at": reset and reset.isoformat("T", "seconds")}))


def _print_log(name: str) -> None:
    AgentConfig.load(name)
    with open(paths.get_agent_directory(name) / paths.JOURNAL_FILE, errors="replace") as journal:
        sys.stdout.writelines(
            line for line in journal if re.match(rf"\S+ \S+ {MONITOR_SOURCE} ", line)
        )


def _print_status(as_json: bool) -> None:
    agents = read_roster(layout.HOME, layout.GUEST_DIRECTORY, get_project_root())
    if as_json:
        print(json.dumps([agent.to_json() for agent in agents], indent=2))
    else:
        lines = [line for agent in agents for line in agent.format_lines()]
        print(escape_controls("\n".join(lines)) or "No agent has run in this project.")


def _run_monitor(name: str) -> None:
    with open(f"/proc/{os.getppid()}/comm") as parent:
        if parent.read().strip() != "keep-monitor":
            raise SecdevError("A monitor starts with its agent.", "On the host: secdev resume")
    with hold_file_lock(paths.get_runtime_path(name, "monitor")):
        if (paths.get_agent_directory(name) / paths.CONFIG_FILE).exists():
            Monitor(name).run_loop()
        else:
            Pane(name).close()  # its records were deleted

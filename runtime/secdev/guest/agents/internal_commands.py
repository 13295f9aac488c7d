"""/opt/secdev/libexec/agent: internal commands for hooks, tmux and the host."""

import json
import os
import signal
import sys
import time
from typing import NoReturn

from secdev.common.errors import SecdevError
from secdev.guest.agents import get_adapter
from secdev.guest.command import entry_point, get_project_root
from secdev.guest.waiting import AGENT_VARIABLE
from secdev.protocol.agents import paths
lazy from secdev.common.schema import decode_message
lazy from secdev.guest.agents import lifecycle
lazy from secdev.guest.agents.adapter import LaunchSpec
lazy from secdev.guest.agents.claude import record_status_line
lazy from secdev.guest.agents.hooks import PID_VARIABLE, handle_hook
lazy from secdev.guest.agents.sign_in import sync_credentials
lazy from secdev.guest.monitor.pane import Pane
lazy from secdev.guest.monitor.state import MonitorState
lazy from secdev.protocol.agents import requests
lazy from secdev.protocol.agents.agent_config import AgentConfig

_CLI_DIRECTORY = "/usr/local/bin/"
_INFO_FLAGS = ("--version", "--help", "-h")


@entry_point
def main() -> None:
    match sys.argv[1:]:
        case ["hook", cli]:
            print(handle_hook(cli, json.load(sys.stdin)), end="")
        case ["status-line"]:
            sample = record_status_line(json.load(sys.stdin))
            parts = os.environ.get(AGENT_VARIABLE), sample and sample.format_summary(time.time())
            print(" · ".join(filter(None, parts)))
        case ["prepare"]:
            sync_credentials()
        case ["exec", cli, *cli_arguments]:
            _exec_cli(cli, cli_arguments)
        case ["launch", name]:
            _launch_agent(name)
        case ["attach", name]:
            Pane(name).attach_client()
        case ["call", operation, arguments]:
            _handle_request(operation, json.loads(arguments))
        case _:
            raise SecdevError("This command is internal to secdev.", "See `agent_monitor --help`.")


def _exec_cli(cli: str, arguments: list[str]) -> NoReturn:
    adapter, environment = get_adapter(cli), dict(os.environ)
    if paths.SCOPE_VARIABLE in environment:  # the image also works outside a sandbox
        try:
            sync_credentials()
            adapter.prepare_files(get_project_root())
        except (OSError, ValueError, AttributeError) as error:  # a full disk, or damaged settings
            print(f"Cannot prepare the files of {adapter.title}: {error}", file=sys.stderr)
        if not (arguments and arguments[0] in (*adapter.account_commands, *_INFO_FLAGS)):
            arguments = adapter.route_credentials(arguments, environment)
    # Python ignores these, and exec inherits that.
    for signal_number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(signal_number, signal.SIG_DFL)
    os.execve(_CLI_DIRECTORY + cli, [_CLI_DIRECTORY + cli, *arguments], environment)


def _launch_agent(name: str) -> NoReturn:
    config, state = AgentConfig.load(name), MonitorState.load(name)
    is_resumable = state.is_resumable and os.path.exists(state.transcript_path)
    conversation_id = state.conversation_id if is_resumable else None
    is_unattended = config.detached and lifecycle.has_unattended_contract()
    launch = LaunchSpec(
        name, config.model, state.initial_prompt, conversation_id, state.run_id, is_unattended
    )
    environment = {**os.environ, AGENT_VARIABLE: name, PID_VARIABLE: str(os.getpid())}
    for variable in ("TMUX", "TMUX_PANE"):  # the agent's tmux commands must not reach this server
        environment.pop(variable, None)
    argv = get_adapter(config.cli).build_command(launch, environment)
    os.chdir(get_project_root())
    os.execvpe(argv[0], argv, environment | {"PWD": str(get_project_root())})


def _handle_request(operation: str, fields: object) -> None:
    def decode_as[T](schema: type[T]) -> T:
        return decode_message(fields, schema, f"The request `{operation}`")

    match operation:
        case AgentConfig.operation:
            lifecycle.start_agent(decode_as(AgentConfig))
        case requests.ResumeRequest.operation:
            lifecycle.resume_agent(decode_as(requests.ResumeRequest))
        case requests.ReopenRequest.operation:
            lifecycle.reopen_agent(decode_as(requests.ReopenRequest).name)
        case requests.PauseRequest.operation:
            lifecycle.pause_agent(decode_as(requests.PauseRequest).name)
        case requests.EndRequest.operation:
            request = decode_as(requests.EndRequest)
            lifecycle.stop_agent(request.name, request.reason)
        case _:
            raise SecdevError(f"The request `{operation}` is unknown.", "Restart the sandbox.")

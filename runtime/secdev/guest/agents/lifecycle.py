"""Starting, pausing, resuming and ending named agents, from inside the sandbox."""

import os
import subprocess
import time
import uuid
from collections.abc import Callable
from copy import replace
from typing import Any

from secdev.common.errors import SecdevError
from secdev.common.storage import create_directory, hold_file_lock
from secdev.guest.agents import get_adapter, sign_in
from secdev.guest.agents.adapter import Billing, read_json
from secdev.guest.command import get_project_root
from secdev.guest.monitor import prompts
from secdev.guest.monitor.state import MonitorState
from secdev.guest.waiting import AGENT_VARIABLE
from secdev.protocol import layout
from secdev.protocol.agents import paths, roster
from secdev.protocol.agents.agent_config import AgentConfig, Contract, lock_agent_config
from secdev.protocol.agents.requests import ResumeRequest
from secdev.protocol.agents.states import AgentState

_STATUS_TIMEOUT_SECONDS = 45
# Variables of an agent's own process, which a teammate that it starts must not inherit.
_PRIVATE_VARIABLE_PREFIXES = (
    *(AGENT_VARIABLE, "TMUX", "NO_COLOR", "OPENCODE_DB", "CODEX_THREAD_ID", "CLAUDECODE"),
    *("CLAUDE_PID", "CLAUDE_EFFORT", "CLAUDE_CODE_CHILD_", "CLAUDE_CODE_SESSION_"),
    *("CLAUDE_CODE_MESSAGING_", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_STARTER_"),
)


def is_running(name: str) -> bool:
    return roster.is_running(layout.GUEST_DIRECTORY, paths.check_name(name))


def get_status(name: str) -> dict[str, Any]:
    return read_json(paths.get_agent_directory(name) / paths.STATUS_FILE)


def has_unattended_contract() -> bool:
    return Contract.load(Contract.get_path(get_project_root())) == Contract.UNATTENDED


def start_agent(config: AgentConfig) -> dict[str, Any]:
    """Start a new conversation in this process's environment, and return the agent's status."""
    directory = paths.get_agent_directory(config.name)
    is_unattended = _validate_run(config)
    with lock_agent_config():
        if is_running(config.name):
            raise SecdevError(
                f"An agent named {config.name} is running.",
                f"Run `secdev attach {config.name}`, or give the new agent another --name.",
            )
        if not directory.exists() and len(list(directory.parent.glob("*"))) >= paths.MAX_AGENTS:
            raise SecdevError(f"The project has {paths.MAX_AGENTS} agents.", "Reuse a name.")
        create_directory(directory)
        (directory / paths.SESSION_FILE).unlink(missing_ok=True)
        initial_prompt = config.prompt or (prompts.BEGIN if is_unattended else None)
        MonitorState(
            str(uuid.uuid4()), initial_prompt=initial_prompt, delivered_notice_serial=time.time_ns()
        ).save(config.name)
        config.save()
        _spawn_monitor(config.name)
    return _wait_until_started(config)


def resume_agent(request: ResumeRequest) -> dict[str, Any]:
    """Continue the agent's conversation. `request.max_turns` counts from the current turn."""
    name, until, max_turns = request.name, request.until, request.max_turns
    with lock_agent_config():
        config, state = AgentConfig.load(name), MonitorState.load(name)
        config.until = until or config.until
        config.max_turns = state.turn_count + max_turns if max_turns else config.max_turns
        if config.until and config.until <= time.time():
            raise SecdevError(f"The deadline of {name} has passed.", "Extend it with --until.")
        if config.max_turns and config.max_turns <= state.turn_count:
            raise SecdevError(f"{name} has reached its turn limit.", "Raise it with --max-turns.")
        config.detached, config.paused, config.ending = True, False, None
        config.resumed_at = time.time()
        running = is_running(name)
        _validate_run(config, check_credentials=not running)  # a running agent has its key already
        config.save()
        if not running:
            _spawn_monitor(name)
    return _wait_until_started(config)


def reopen_agent(name: str) -> dict[str, Any]:
    """Restart a stopped agent without a credential check: the attached user can sign in."""
    with lock_agent_config():
        config = AgentConfig.load(name)
        config.paused = False
        config.save()
        if not is_running(name):
            _spawn_monitor(name)
    return _wait_for_status(name, bool)


def pause_agent(name: str) -> dict[str, Any]:
    _update_config(name, paused=True)
    return _wait_for_status(name, lambda status: status.get("state") == AgentState.PAUSED)


def stop_agent(name: str, reason: str) -> dict[str, Any]:
    """End the agent. Its conversation is kept for `secdev resume NAME`."""
    _update_config(name, ending=reason)
    return _wait_for_status(name, lambda _: False)


def _update_config(name: str, **changes: Any) -> None:
    with lock_agent_config():
        config = AgentConfig.load(name)
        if not is_running(name):
            raise SecdevError(f"{name} is not running.", f"To continue it: secdev resume {name}")
        replace(config, **changes).save()


def _validate_run(config: AgentConfig, *, check_credentials: bool = True) -> bool:
    """Reject a run that would fail or be billed without bound. Return whether it is unattended."""
    adapter = get_adapter(config.cli)
    if config.max_turns and not adapter.is_monitored:
        raise SecdevError(f"The turns of {adapter.title} cannot be counted.", "Use --until.")
    if not check_credentials:
        return False
    sign_in.sync_credentials()
    environment = {**os.environ, "PWD": str(get_project_root())}
    adapter.route_credentials([], dict(environment))
    if not config.detached:
        return False
    billing = adapter.get_billing(environment, config.model)
    if billing == Billing.SIGNED_OUT:
        raise SecdevError(
            f"{adapter.title} is not signed in.",
            f"Start it once with --agent {adapter.name} and no --detach, and "
            f"{adapter.sign_in_hint}. Or pass an API key with --env.",
        )
    is_unattended = has_unattended_contract()
    if is_unattended and billing == Billing.METERED and not config.is_bounded:
        raise SecdevError(
            f"{adapter.title} is not on a known flat-rate subscription, so it counts as metered, "
            "and this contract never stops by itself.",
            "Bound the run with --until TIME" + " or --max-turns N" * adapter.is_monitored + ".",
        )
    return is_unattended


def _spawn_monitor(name: str) -> None:
    """The monitor inherits the environment, so secrets are in no file and no command line."""
    environment = {
        variable: value
        for variable, value in os.environ.items()
        if not variable.startswith(_PRIVATE_VARIABLE_PREFIXES)
    }
    if key := environment.pop("SECDEV_ANTHROPIC_API_KEY", None):
        environment["ANTHROPIC_API_KEY"] = key
    directory = paths.get_agent_directory(name)
    (directory / paths.STATUS_FILE).unlink(missing_ok=True)
    with (
        hold_file_lock(paths.get_runtime_path(name, "lock")) as lock_fd,
        open(directory / paths.ERROR_FILE, "wb") as error_file,
    ):
        supervisor = subprocess.Popen(
            [paths.LIBEXEC_DIRECTORY / "keep-monitor", name],
            cwd=layout.HOME,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=error_file,
            stderr=error_file,
            pass_fds=(lock_fd,),
            start_new_session=True,
        )
    supervisor.returncode = 0  # suppresses the ResourceWarning: it must outlive this process


def _wait_until_started(config: AgentConfig) -> dict[str, Any]:
    def has_started(status: dict[str, Any]) -> bool:
        is_current = status.get("resumed_at") == config.resumed_at
        return is_current and not (config.detached and status.get("state") == AgentState.STARTING)

    return _wait_for_status(config.name, has_started)


def _wait_for_status(name: str, condition: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
    """Return the status once it meets `condition`, or once the monitor has exited."""
    deadline = time.monotonic() + _STATUS_TIMEOUT_SECONDS
    while is_running(name) and not condition(get_status(name)):
        if time.monotonic() > deadline:
            raise SecdevError(
                f"{name} did not respond within {_STATUS_TIMEOUT_SECONDS} s.",
                f"See `secdev logs {name}`.",
            )
        time.sleep(0.05)
    return get_status(name)

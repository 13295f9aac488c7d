"""Starting and ending agents, within the cap and the limits of the agent that starts them."""

import itertools
from copy import replace
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.text import format_count
from secdev.guest.agents import lifecycle
from secdev.guest.monitor.state import MonitorState
from secdev.protocol.agents import paths
from secdev.protocol.agents.agent_config import AgentConfig, lock_agent_config
from secdev_newton import scaffold
from secdev_newton.record import log
from secdev_newton.record.locks import hold_lock
from secdev_newton.team.config import LEAD
from secdev_newton.team.guest import tasks, transaction
from secdev_newton.team.state import Task
from secdev_newton.team.status import DeliverableState, Team


def _build_agent_config(team: Team, name: str, template: str, **values: object) -> AgentConfig:
    role = team.config.roles[team.config.get_role(name)]
    model = team.config.models[role.model]
    prompt = scaffold.render_template(
        f"team/{template}.txt.j2", name=name, role=role, **values
    ).strip()
    return AgentConfig(name, model.cli, prompt, model.model or None, detached=True)


def _start_agent(agent_config: AgentConfig, turns: int) -> None:
    """The agent inherits the caller's deadline, and its `turns` are deducted from the caller's."""
    caller, transferred_turns = log.get_author(), 0
    if (paths.get_agent_directory(caller) / paths.CONFIG_FILE).exists():
        with lock_agent_config():
            caller_config = AgentConfig.load(caller)
            agent_config.until = min(
                filter(None, (caller_config.until, agent_config.until)), default=None
            )
            if caller_config.max_turns:
                transferred_turns = min(
                    turns, caller_config.max_turns - MonitorState.load(caller).turn_count - 1
                )
                if transferred_turns < 1:
                    raise SecdevError(
                        f"{caller} has no turn to spare for {agent_config.name}.",
                        f"The user can give more: secdev resume {caller} --max-turns N",
                    )
                agent_config.max_turns = transferred_turns
                replace(caller_config, max_turns=caller_config.max_turns - transferred_turns).save()
    try:
        status = lifecycle.start_agent(agent_config)
    except SecdevError:
        if transferred_turns and not lifecycle.is_running(agent_config.name):
            with lock_agent_config():
                caller_config = AgentConfig.load(caller)
                caller_config.max_turns = (caller_config.max_turns or 0) + transferred_turns
                caller_config.save()
        raise
    if status.get("state") == "ended" and not AgentConfig.load(agent_config.name).ending:
        raise SecdevError(
            f"{agent_config.name} ended at once: {status['reason']}", "Check ROLES.md."
        )


def start_lead(root: Path, until: float | None, max_turns: int | None) -> AgentConfig:
    with transaction.open_transaction(root) as team:
        if not team.topic:
            raise SecdevError(
                "HANDOFF.md has no topic.", "On the host, run: secdev plan edit handoff"
            )
    agent_config = replace(
        _build_agent_config(team, LEAD, "lead-prompt"), until=until, max_turns=max_turns
    )
    _start_agent(agent_config, max_turns or team.config.teammate_turns)
    return agent_config


def estimate_min_turns(team: Team) -> int:
    """Assume that each remaining deliverable passes at once, with one author and one critic."""
    remaining_count = sum(
        team.get_status(name).state != DeliverableState.ACCEPTED for name in team.deliverables
    )
    return 1 + 2 * remaining_count * team.config.teammate_turns


def get_running_by_holder(team: Team) -> dict[str, bool]:
    """Map each spawned teammate that holds a task to whether it is running."""
    claimed = (task for task in team.state.tasks if task.state == "claimed" and task.spawned)
    return {task.holder: lifecycle.is_running(task.holder) for task in claimed}


def spawn_teammate(root: Path, task_id: str) -> AgentConfig:
    with hold_lock(root, "spawn"):  # a teammate counts against the cap only once it runs
        with transaction.open_transaction(root) as team:
            transaction.require_role(team, [LEAD], "spawn teammates")
            task = tasks.get_task(team, task_id)
            if task.role not in team.config.roles:
                raise SecdevError(f"ROLES.md no longer has {task.role}.", "Assign the task anew.")
            if sum(get_running_by_holder(team).values()) >= team.config.max_teammates:
                raise SecdevError(
                    "The team is at its cap of "
                    f"{format_count(team.config.max_teammates, 'teammate')}.",
                    "Let one finish first: research-team wait",
                )
            # A project has a limit on agent names, so names are reused; conversations are not.
            name = next(
                name
                for name in (f"{task.role}-{number}" for number in itertools.count(1))
                if team.config.get_role(name) == task.role
                and not (tasks.find_held_task(team, name) or lifecycle.is_running(name))
            )
            tasks.set_task_holder(team, task, name)
            task.spawned = True
            agent_config = _build_agent_config(team, name, "teammate-prompt", task=task)
        try:
            _start_agent(agent_config, team.config.teammate_turns)
        except SecdevError:
            with transaction.open_transaction(root) as team:
                held_task = tasks.find_held_task(team, name)
                if held_task and not lifecycle.is_running(name):
                    held_task.state, held_task.holder = "open", ""
            raise
    return agent_config


def stop_teammate(task: Task) -> None:
    """Stop the teammate that was spawned for `task`. May not return if that is the caller."""
    if task.spawned and lifecycle.is_running(task.holder):
        outcome = "released" if task.state == "open" else task.state
        lifecycle.stop_agent(task.holder, f"its task {task.id} is {outcome}")

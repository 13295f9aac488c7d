"""Assigning, claiming and ending tasks. Call each function inside `open_transaction`."""

from secdev.common.errors import SecdevError
from secdev.protocol.agents import paths
from secdev_newton.record import fields, log
from secdev_newton.record.problems import DeadEnd, add_dead_end
from secdev_newton.team.config import LEAD
from secdev_newton.team.guest.transaction import require_role, require_text
from secdev_newton.team.state import Task
from secdev_newton.team.status import DeliverableState, Team


def get_task(team: Team, task_id: str) -> Task:
    for task in team.state.tasks:
        if task.id == task_id.upper():
            return task
    raise SecdevError(f"There is no task {task_id}.", "team/assignments.md lists them.")


def find_held_task(team: Team, agent: str) -> Task | None:
    return next(
        (task for task in team.state.tasks if (task.state, task.holder) == ("claimed", agent)), None
    )


def assign_task(team: Team, name: str, text: str, role: str | None) -> Task:
    require_role(team, [LEAD], "assign tasks")
    authors = team.get_deliverable(name).phase_config.by
    roles = [item for item in (*authors, *team.config.list_critics(*authors)) if item != LEAD]
    if role and role not in roles:
        raise SecdevError(f"{role} does not work on {name}.", f"Use {' or '.join(roles)}.")
    if not role and team.get_status(name).state == DeliverableState.TO_SIGN:
        role = next((candidate for candidate in roles if candidate not in authors), None)
    task = Task(f"T{len(team.state.tasks) + 1}", require_text(text, "task"), name, role or roles[0])
    team.state.tasks.append(task)
    return task


def set_task_holder(team: Team, task: Task, agent: str) -> None:
    if task.state != "open":
        raise SecdevError(
            f"{task.id} is {task.state} ({task.holder or task.role}).", "Take another."
        )
    if held_task := find_held_task(team, agent):
        raise SecdevError(f"{agent} still holds {held_task.id}.", "Finish or release that first.")
    team.require_workable(task.deliverable, "worked on")
    task.state, task.holder, task.spawned = "claimed", paths.check_name(agent), False


def claim_task(team: Team, task_id: str) -> Task:
    task = get_task(team, task_id)
    set_task_holder(team, task, require_role(team, [task.role], f"claim {task.id}"))
    return task


def update_task(team: Team, blockers: str | None, output: str | None) -> Task:
    task = find_held_task(team, log.get_author())
    if not task:
        raise SecdevError(
            f"{log.get_author()} holds no task.", "Take one: research-team claim TASK"
        )
    task.blockers = task.blockers if blockers is None else fields.flatten_text(blockers)
    task.output = task.output if output is None else require_text(output, "output")
    return task


def finish_task(team: Team, output: str) -> Task:
    task = update_task(team, "", output)
    task.state = "done"
    return task


def release_task(team: Team, task_id: str) -> Task:
    """The task keeps its blockers and output for the next holder."""
    task = get_task(team, task_id)
    if task.holder != log.get_author():
        require_role(team, [LEAD], "release another's task")
    if task.state != "claimed":
        raise SecdevError(f"{task.id} is {task.state}, not claimed.", "Assign a new task instead.")
    task.state = "open"
    return task


def stop_task(team: Team, task_id: str, reason: str, reopen: str) -> Task:
    """Stop the task, withdraw its submissions, and record it as a dead end."""
    task, reason = get_task(team, task_id), require_text(reason, "reason")
    critic = require_role(team, team.config.list_critics(task.role), f"stop {task.id}")
    if task.state == "stopped":
        raise SecdevError(f"{task.id} is stopped already, by {task.stop_reason}")
    task.spawned &= task.state == "claimed"  # otherwise the name may be another agent's by now
    task.state, task.stop_reason = "stopped", f"{critic}: {reason}"
    for submission in team.state.submissions:
        submission.withdrawn |= submission.task == task.id
    title = fields.clip_text(f"{task.id}: {task.text}", 80)
    add_dead_end(team.root, DeadEnd(title, task.text, reason, require_text(reopen, "condition")))
    return task

"""`research-team wait`. Each event is reported once, even if it preceded the call.

The event texts are stored to mark them as read, so changing one reports it again.
"""

import time
from pathlib import Path

import msgspec

from secdev.common.storage import load_struct, save_struct
from secdev.guest.agents import lifecycle
from secdev.guest.waiting import declare_wait
from secdev.protocol.agents.states import AgentState
from secdev_newton.record import files, log
from secdev_newton.team.guest.transaction import load_team
from secdev_newton.team.state import Task
from secdev_newton.team.status import DeliverableState, Team

_POLL_INTERVAL_SECONDS = 1


class _ReadEvents(msgspec.Struct):
    by_agent: dict[str, list[str]] = msgspec.field(default_factory=dict, name="to")


def _get_stall_reason(task: Task) -> str:
    """Return why the task's spawned holder cannot finish by itself, or ""."""
    if not lifecycle.is_running(task.holder):
        return "has gone"
    status = lifecycle.get_status(task.holder)
    is_idle = status.get("state") == AgentState.IDLE and not status["next_step_at"]
    if is_idle or status.get("state") == AgentState.NEEDS_USER:
        return f"is stuck ({status['reason']})"
    return ""


def _list_events(team: Team) -> list[str]:
    events = [
        f"The user has {'signed' if approval.hash else 'given fresh rounds to'} "
        f"{approval.deliverable}, {approval.time}."
        for approval in team.approvals
    ]
    for task in (task for task in team.state.tasks if task.holder):
        if task.state != "claimed":
            summary = task.stop_reason or task.blockers or task.output or "no output"
            events.append(f"{task.id} is {task.state} ({task.holder}): {summary}")
        elif task.spawned and (stall_reason := _get_stall_reason(task)):
            events.append(
                f"{task.holder} {stall_reason}. To spawn anew, first `release {task.id}`."
            )
        elif task.blockers:
            events.append(f"{task.id} is blocked: {task.blockers}")
    return events


def _has_pending_work(team: Team) -> bool:
    claimed = (task for task in team.state.tasks if task.state == "claimed")
    return any(not (task.spawned and _get_stall_reason(task)) for task in claimed) or any(
        team.get_status(name).state in (DeliverableState.TO_APPROVE, DeliverableState.HALTED)
        for name in team.deliverables
    )


def wait_for_events(root: Path, timeout: float) -> str:
    """Wait until a task ends or is blocked, a teammate stalls, or the user approves."""
    deadline = time.monotonic() + timeout
    has_pending_work = _has_pending_work(load_team(root))
    with declare_wait("its teammates"):
        while True:
            path = files.get_local_path(root, "team-news.json")  # recreates a deleted directory
            read_by_agent = (load_struct(path, _ReadEvents) or _ReadEvents()).by_agent
            events = _list_events(load_team(root))
            read_events = set(read_by_agent.get(log.get_author(), ()))
            if read_events != set(events):
                save_struct(path, _ReadEvents(read_by_agent | {log.get_author(): events}))
            if unread_events := [event for event in events if event not in read_events]:
                return "\n".join(unread_events)
            if not has_pending_work:
                return "Nobody is at work, so there is nothing to wait for."
            if time.monotonic() > deadline:
                return "Nothing new."
            time.sleep(min(_POLL_INTERVAL_SECONDS, timeout))

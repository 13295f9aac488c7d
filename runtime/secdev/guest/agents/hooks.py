"""The CLIs' hooks, which record the transcript path and background tasks for the monitor.

Hooks start often, so this module uses plain JSON and does not import msgspec.
"""

import os
from pathlib import Path

from secdev.common.storage import save_record
from secdev.guest.agents.adapter import JsonObject, read_json
from secdev.guest.waiting import AGENT_VARIABLE
from secdev.protocol.agents import paths
from secdev.protocol.agents.usage_limits import format_local_time

PID_VARIABLE = "SECDEV_AGENT_PID"


def handle_hook(cli: str, event: JsonObject) -> str:
    """Record `event` in the session file, and return text for the model's context."""
    name = os.environ.get(AGENT_VARIABLE)
    if not name or event.get("agent_id") or not _is_called_by_agent(cli):
        return ""
    path = paths.get_agent_directory(name) / paths.SESSION_FILE
    transcript = Path(event["transcript_path"])
    session = read_json(path)
    session.pop("version", None)
    if session.get("transcript") != str(transcript):
        is_continued = event.get("source") in ("resume", "fork") and transcript.exists()
        session = {
            "conversation": event["session_id"],
            "transcript": str(transcript),
            "offset": transcript.stat().st_size if is_continued else 0,
        }
    # The process table shows shell jobs, but not subagents or scheduled wake-ups.
    tasks = [task for task in event.get("background_tasks") or [] if task.get("type") != "shell"]
    session["background"] = [str(task.get("description") or "a task")[:60] for task in tasks]
    session["background"] += ["its own timer"] * bool(event.get("session_crons"))
    save_record(path, session)
    return _format_introduction(name) if event["hook_event_name"] == "SessionStart" else ""


def _format_introduction(name: str) -> str:
    config = read_json(paths.get_agent_directory(name) / paths.CONFIG_FILE)
    text = f"Your name in this project is {name}."
    if until := config.get("until"):
        text += (
            f" This run is cut off at {format_local_time(until)}; have your work recorded by then."
        )
    if max_turns := config.get("max_turns"):
        text += f" This run ends after turn {max_turns}."
    return text


def _is_called_by_agent(cli: str) -> bool:
    """Exclude a CLI that the agent runs as a command, which has the same variables and hooks."""
    pid, agent_pid, nested_cli_count = os.getppid(), int(os.environ.get(PID_VARIABLE, 0)), 0
    while pid > 1:
        head, _, tail = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")
        if pid == agent_pid:
            return nested_cli_count == 0
        nested_cli_count += head.partition(b"(")[2].startswith(cli.encode())
        pid = int(tail.split()[1])
    return False

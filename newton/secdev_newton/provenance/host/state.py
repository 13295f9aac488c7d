"""The locations of the replays' state. Every start imports this module."""

from pathlib import Path

from secdev.sandbox.project import Project

LOCK_NAME = "lock"  # held by the one running replay


def get_state_directory(project: Project) -> Path:
    return project.state / "replay"


def get_record_directory(project: Project) -> Path:
    """The sandbox mounts it read-only."""
    return get_state_directory(project) / "record"


def get_work_directory(project: Project) -> Path:
    return get_state_directory(project) / "work"

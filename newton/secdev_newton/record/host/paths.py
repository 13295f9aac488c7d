"""The store's location. It has a module of its own, since every start imports the extension."""

from pathlib import Path

from secdev.sandbox.project import Project


def get_database_path(project: Project) -> Path:
    return project.state / "record" / "store.sqlite"

"""The export's directory, which appears complete or not at all."""

import os
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from secdev.common import process, safe_path
from secdev.common.errors import SecdevError
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev.sandbox.spec import list_writable_directories


def resolve_destination(project: Project, directory: Path) -> Path:
    """Raise SecdevError unless `directory` is new or empty, and out of the agent's reach."""
    absolute_path = Path(os.path.abspath(directory))
    for writable_directory in list_writable_directories(project, Options.load(project)):
        # The parents count too, since the agent could redirect a symlink among them.
        paths = (absolute_path, *absolute_path.parents)
        if any(path.resolve().is_relative_to(writable_directory) for path in paths):
            example = shlex.quote(f"{project.root}-export")
            raise SecdevError(
                f"{directory} lies in {writable_directory}, where the agent can change it.",
                f"Choose a directory outside, such as {example}",
            )
    path = absolute_path.resolve()
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise SecdevError(f"{directory} exists and is not an empty directory.", "Choose a new one.")
    return path


@contextmanager
def stage_destination(destination: Path) -> Iterator[Path]:
    """Yield a path to create. On success it becomes `destination`, unless that has content."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    directory = Path(tempfile.mkdtemp(prefix=".secdev-export-", dir=destination.parent))
    try:
        yield directory / "content"
        process.run_process(["sync", "--file-system", "--", directory], timeout=None)
        (directory / "content").rename(destination)
    finally:
        safe_path.remove_tree(directory)

"""The directory for the version index, the tokens of pending submissions, and their locks.

It is in the sandbox's home, because `git clean` could delete it from the project.
"""

import shutil
from pathlib import Path

from secdev.common.storage import create_directory, hold_file_lock, rename_durably
from secdev.guest.command import get_project_root
from secdev_einstein.remote.storage import sync_path

_LEGACY_DIRECTORY = ".record/local/jobs"


def get_state_path(name: str) -> Path:
    directory = Path.home() / ".secdev" / "jobs"
    if not directory.exists():
        create_directory(directory.parent)
        with hold_file_lock(directory.with_suffix(".lock")):
            if not directory.exists():
                _migrate_directory(get_project_root() / _LEGACY_DIRECTORY, directory)
    return directory / name


def _migrate_directory(source: Path, target: Path) -> None:
    """Create `target` atomically, with the files that an earlier version kept in `source`."""
    temporary_directory = target.with_suffix(".tmp")
    shutil.rmtree(temporary_directory, ignore_errors=True)
    temporary_directory.mkdir()
    for path in filter(Path.is_file, source.glob("*")):
        sync_path(shutil.copy2(str(path), str(temporary_directory)))
    sync_path(str(temporary_directory))
    rename_durably(temporary_directory, target)
    shutil.rmtree(source, ignore_errors=True)  # the project may be read-only

"""Copies the evaluator and the held-out data to the host's state directory."""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.common.storage import sync_directory
from secdev.common.units import format_size
from secdev_newton.optimizer import EVALUATOR

MAX_FILES = 100_000
_MAX_DEPTH = 32
_MIN_FREE_BYTES = 1024**3


def list_regular_files(root: Path, directory: Path, depth: int = 0) -> Iterator[Path]:
    """Yield the files in `directory`, relative to `root`. Symlinks could reach writable files."""
    if depth > _MAX_DEPTH:
        raise SecdevError(
            f"{directory} lies more than {_MAX_DEPTH} directories deep.", "Flatten it."
        )
    try:
        with (
            safe_path.open_below(root, directory, os.O_RDONLY | os.O_DIRECTORY) as descriptor,
            os.scandir(descriptor) as entries,
        ):
            modes = {entry.name: entry.stat(follow_symlinks=False).st_mode for entry in entries}
    except OSError as error:
        raise SecdevError(
            f"{root / directory} cannot be read: {error.strerror}.", "Make it a plain directory."
        ) from None
    for name, mode in sorted(modes.items()):
        if stat.S_ISREG(mode):
            yield directory / name
        elif not stat.S_ISDIR(mode):
            raise SecdevError(
                f"{root / directory / name} is a link or a special file, so it cannot be frozen.",
                "Replace it with a copy.",
            )
        elif name != "__pycache__":  # bytecode could differ from the source that the user read
            yield from list_regular_files(root, directory / name, depth + 1)


def copy_read_only(root: Path, directory: Path, target: Path) -> None:
    for count, path in enumerate(list_regular_files(root, directory), 1):
        if count > MAX_FILES:
            raise SecdevError(f"{root / directory} has over {MAX_FILES} files.", "Pack the data.")
        frozen = target / path.relative_to(directory)
        frozen.parent.mkdir(parents=True, exist_ok=True)
        with (
            safe_path.open_below(root, path) as descriptor,
            open(descriptor, "rb", closefd=False) as source,
        ):
            status = os.fstat(descriptor)
            if status.st_size + _MIN_FREE_BYTES > shutil.disk_usage(target).free:
                raise SecdevError(
                    f"The disk is too full to freeze {path} ({format_size(status.st_size)}).",
                    f"Free space in {target.parent}.",
                )
            frozen.unlink(missing_ok=True)  # it may be a hard link to the evaluator's file
            with frozen.open("xb") as output:
                shutil.copyfileobj(source, output)
        frozen.chmod(0o555 if status.st_mode & stat.S_IXUSR else 0o444)


def sync_tree(root: Path) -> None:
    """Make the files and directories below `root` survive a power failure."""
    for directory, _, file_names in os.walk(root):
        for name in file_names:
            with open(Path(directory, name), "rb") as file:
                os.fsync(file.fileno())
        sync_directory(Path(directory))


def compute_blob_id(root: Path, path: Path, algorithm: str = "sha256") -> str:
    """Return the git blob ID of the file's content."""
    with (
        safe_path.open_below(root, path) as descriptor,
        open(descriptor, "rb", closefd=False) as file,
    ):
        header = b"blob %d\0" % os.fstat(descriptor).st_size
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, header)).hexdigest()


def list_changed_paths(root: Path, run_directory: Path) -> list[Path]:
    """Return the paths in which the project's evaluator differs from the frozen copy."""
    project_ids, frozen_ids = (
        {path: compute_blob_id(base, path) for path in list_regular_files(base, Path(EVALUATOR))}
        for base in (root, run_directory)
    )
    return sorted(
        path for path in project_ids | frozen_ids if project_ids.get(path) != frozen_ids.get(path)
    )

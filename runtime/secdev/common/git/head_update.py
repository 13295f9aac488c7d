"""Moving HEAD and the index to another commit atomically, without reading the working tree."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from secdev.common.git.fingerprints import compute_fingerprint
from secdev.common.git.repository import Repository

_TEMPORARY_INDEX_PREFIX = "secdev-index-"
_INDEX_BUSY = "another git command is running"


def update_head(
    repository: Repository, old: str | None, new: str, move_ref: Callable[[], object] | None = None
) -> str | None:
    """Move HEAD from `old` to `new`, or return the reason why that is blocked.

    `move_ref` replaces the plain `update-ref HEAD`.
    """
    if operation := repository.get_active_operation():
        return f"a {operation} is under way"
    index, lock = repository.git_dir / "index", repository.git_dir / "index.lock"
    temporary_index = repository.git_dir / f"{_TEMPORARY_INDEX_PREFIX}{new}"
    index_fingerprint = compute_fingerprint([index])
    try:
        if not _write_temporary_index(repository, index, temporary_index, old, new):
            return "changes are staged"
        try:
            # Takes git's own lock. By the hard link, `recover_head_update` recognizes it.
            os.link(temporary_index, lock)
        except FileExistsError:
            return _INDEX_BUSY
        if compute_fingerprint([index]) != index_fingerprint:
            return _INDEX_BUSY
        if move_ref:
            move_ref()
        else:
            repository.run_git("update-ref", "-m", "secdev sync", "HEAD", new, old or "")
        lock.replace(index)
        return None
    finally:
        recover_head_update(repository)


def _write_temporary_index(
    repository: Repository, index: Path, temporary_index: Path, old: str | None, new: str
) -> bool:
    """Write the index for `new`. Return False if `index` has changes staged against `old`."""
    index_status = None
    if index.exists():
        shutil.copy2(index, temporary_index)
        index_status = temporary_index.stat()
    # With an empty working tree, git has no file to run a filter on.
    with tempfile.TemporaryDirectory() as empty_directory:
        isolated = repository.with_environment(
            GIT_INDEX_FILE=str(temporary_index), GIT_WORK_TREE=empty_directory
        )
        arguments = ("diff-index", "--cached", "--quiet", "--ignore-submodules=none")
        if isolated.run_git(
            *arguments, old or isolated.get_empty_tree(), "--", cwd=empty_directory, accept=(0, 1)
        ).returncode:
            return False
        isolated.run_git("reset", "--quiet", new, "--", ".", cwd=empty_directory)
    if index_status:  # keeps racily clean entries racy, so that git still rereads their files
        os.utime(temporary_index, ns=(index_status.st_atime_ns, index_status.st_mtime_ns))
    with open(temporary_index, "rb") as file:
        os.fsync(file.fileno())
    return True


def recover_head_update(repository: Repository) -> None:
    """Complete or roll back an interrupted `update_head`."""
    lock = repository.git_dir / "index.lock"
    for temporary_index in repository.git_dir.glob(f"{_TEMPORARY_INDEX_PREFIX}*"):
        if lock.exists() and lock.samefile(temporary_index):
            new_commit = temporary_index.name.removeprefix(_TEMPORARY_INDEX_PREFIX)
            if repository.resolve_revision("HEAD") == new_commit:
                lock.replace(repository.git_dir / "index")
            else:
                lock.unlink()
        temporary_index.unlink()

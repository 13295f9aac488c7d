"""Nested repositories that replace a tracked file, which `git commit -a` would stage."""

import os
from collections.abc import Collection
from contextlib import suppress

from secdev.common import safe_path
from secdev.features.git_sync.state import SyncState
from secdev.sandbox.project import Project

_DIRECTORY_FLAGS = os.O_PATH | os.O_DIRECTORY


def disable_repositories(
    project: Project, candidate_paths: Collection[str] | None = None
) -> list[str]:
    """Rename the `.git` of each (if given, only in `candidate_paths`), and return their paths."""
    host, disabled_paths = SyncState.load(project).host, []
    for mode, _, tracked_path in host.list_index_entries():
        if mode == "160000" or not tracked_path.startswith(host.path_prefix):
            continue
        path = tracked_path.removeprefix(host.path_prefix)
        is_candidate = candidate_paths is None or path in candidate_paths
        if is_candidate and os.path.lexists(f"{project.root}/{path}/.git"):
            with (
                suppress(OSError),
                safe_path.open_below(project.root, path, _DIRECTORY_FLAGS) as directory_fd,
            ):
                os.chmod(f"/proc/self/fd/{directory_fd}", os.fstat(directory_fd).st_mode | 0o700)
                new_name = f".git.set-aside-{os.urandom(4).hex()}"
                os.rename(".git", new_name, src_dir_fd=directory_fd, dst_dir_fd=directory_fd)
                disabled_paths.append(path)
    return disabled_paths

"""What the user's and the sandbox's git have done to the record's files."""

import hashlib
from contextlib import suppress
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.git.repository import Repository
from secdev.features.git_sync.host_repository import HostRepository
from secdev.features.git_sync.state import SyncPaths, SyncState
from secdev.sandbox.project import Project


def _is_operation_active(git_dir: Path) -> bool:
    return bool(Repository(git_dir).get_active_operation()) or (git_dir / "index.lock").exists()


def _load_host_repository(project: Project) -> HostRepository | None:
    with suppress(SecdevError):  # the git sync reports its damaged state
        if (state := SyncState.load(project)).repository_record:
            return state.host
    return None


def is_sandbox_operation_active(project: Project) -> bool:
    return _is_operation_active(SyncPaths(project).private_git_dir)


def is_host_operation_active(project: Project) -> bool:
    host = _load_host_repository(project)
    return host is not None and _is_operation_active(host.git_dir)


def has_conflict(content: bytes | None) -> bool:
    return b"\n<<<<<<< " in (content or b"")


def is_committed(project: Project, name: str, content: bytes) -> bool:
    """Whether the user's HEAD has `content` as the file `name`, apart from line endings.

    Only ids are compared, since the agent controls the blob's size.
    """
    if not (host := _load_host_repository(project)):
        return False
    with suppress(SecdevError):  # the git sync reports a broken repository
        blob_id = Repository(host.git_dir).resolve_revision(f"HEAD:{Path(host.prefix, name)}")
        return any(
            hashlib.new(host.object_format, b"blob %d\0%b" % (len(blob), blob)).hexdigest()
            == blob_id
            for blob in (content, content.replace(b"\r\n", b"\n"))
        )
    return False

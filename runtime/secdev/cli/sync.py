"""`secdev sync`."""

from secdev.cli.common_options import JsonOption
from secdev.common import console
from secdev.features.git_sync import status
from secdev.features.git_sync.models import GitSyncRequest
from secdev.features.git_sync.state import SyncState
from secdev.images.manifest import load_images
from secdev.launcher.flags import Flags
from secdev.launcher.launch import ensure_sandbox
from secdev.protocol.daemon_requests import ActivityRequest
from secdev.sandbox import daemon_client, run_record
from secdev.sandbox.project import Project


def sync(as_json: JsonOption = False) -> int:
    """Sync commits between your repository and the sandbox's now, and print their status.

    Working files are never touched. The exit status is 1 if something needs your attention.

    Example: secdev sync && git log agent/main
    """
    project = Project.find_registered()
    if daemon_client.check_running(project):
        daemon_client.send_request(project, GitSyncRequest(), timeout=None)
    elif _needs_sync(project):
        _sync_stopped_project(project)
    state = SyncState.load(project)
    if as_json:
        console.print_json(status.to_json(state))
    else:
        console.print_result(
            "\n".join(status.format_summary(state)) or "The sandbox has no repository yet."
        )
    return 1 if status.format_problems(state) else 0


def _needs_sync(project: Project) -> bool:
    state = SyncState.load(project)
    has_changed = state.repository_record and (
        state.has_host_changed() or state.has_sandbox_changed(project)
    )
    return bool(has_changed or state.error)


def _sync_stopped_project(project: Project) -> None:
    """Start a sandbox for the sync: git may read the private git directory only inside one."""
    images = load_images()
    image = images.get(run_record.load_last_exit(project).get("image", ""), images["base"])
    ensure_sandbox(project, image, Flags())
    daemon_client.send_request(project, GitSyncRequest(), timeout=None)
    with daemon_client.hold_start_lock(project):
        if not daemon_client.send_request(project, ActivityRequest())["busy"]:
            daemon_client.stop_sandbox(project, "It ran only for `secdev sync`.")

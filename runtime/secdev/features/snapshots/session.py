"""Using the snapshots from the `secdev` command, whether or not a sandbox runs."""

import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from secdev.common import console
from secdev.sandbox import run_record
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
lazy from secdev.common.content.digest import compute_fingerprint
lazy from secdev.features.snapshots.capture import CaptureRequest, take_snapshot
lazy from secdev.features.snapshots.history import History
lazy from secdev.features.snapshots.scanner import Scanner
lazy from secdev.features.snapshots.scope import Scope
lazy from secdev.sandbox.activity import SandboxActivity

_LOG_INTERVAL_SECONDS = 10


class ProgressLine:
    """One line that a terminal shows in place, and a log gets now and then."""

    def __init__(self) -> None:
        self._shown_time: float | None = None

    def show(self, text: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\x1b[Ksecdev: Taking a snapshot: {text}", end="", file=sys.stderr, flush=True)
            self._shown_time = time.monotonic()
        elif not self._shown_time or time.monotonic() - self._shown_time > _LOG_INTERVAL_SECONDS:
            console.print_notice(f"Taking a snapshot: {text}")
            self._shown_time = time.monotonic()

    def __enter__(self) -> ProgressLine:
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown_time and sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


@contextmanager
def open_history(project: Project) -> Iterator[History]:
    run_record.require_local_sandbox(project)
    with History.open(
        project, lambda: console.print_notice("Waiting for a snapshot in progress.")
    ) as history:
        yield history


def capture_present(
    history: History,
    reason: str,
    options: Options | None = None,
    restored_digests: dict[bytes, bytes | None] | None = None,
) -> int | None:
    """Scan everything. Return the new snapshot's id, or None if nothing has changed."""
    project = history.project
    query = "SELECT ifnull(max(time), 9e99) FROM snapshots WHERE added IS NOT NULL"
    latest_time = history.database.execute(query).fetchone()[0]
    exit_time = run_record.load_last_exit(project).get("time", 0)

    def was_busy_before_exit(start_time: float, end_time: float) -> bool:
        """The last sandbox may have ended before its final snapshot."""
        return bool(latest_time <= end_time and start_time <= exit_time)

    is_running = project.init_socket.exists()
    was_busy = SandboxActivity(project).was_busy_between if is_running else was_busy_before_exit
    with ProgressLine() as progress:
        request = CaptureRequest(
            reason, was_busy, on_progress=progress.show, restored_digests=restored_digests or {}
        )
        return take_snapshot(
            history, Scope(project, options or Options.load(project)), request
        ).snapshot_id


def has_unsaved_user_file(history: History) -> bool:
    """Whether the user has saved a file that no snapshot holds. It writes nothing."""
    project, activity = history.project, SandboxActivity(history.project)
    scope = Scope(project, Options.load(project))
    scanner = Scanner(history, scope, lambda *_: True, lambda *_: None)
    for _, directory, name, status, *_ in scanner.scan_trees(scope.root_keys):
        if status and stat.S_ISREG(status.st_mode):
            version = history.find_current(directory + name)
            is_saved = version and version.fingerprint & ~1 == compute_fingerprint(status)
            # The ctime alone would blame the user when the daemon renames a file of the agent's.
            times = (status.st_ctime, status.st_mtime)
            if not (is_saved or any(activity.was_busy_between(at, at + 0.01) for at in times)):
                return True
    return False

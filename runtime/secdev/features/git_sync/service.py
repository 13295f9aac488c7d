"""Syncing commits whenever either side changes, and monitoring the user's git config."""

import stat
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from secdev.common import process
from secdev.common.directory_watcher import ENTRY_EVENTS, SAVE_EVENTS, DirectoryWatcher
from secdev.common.errors import SecdevError
from secdev.common.git import fingerprints
from secdev.common.git.command import TIMEOUT_SECONDS
from secdev.common.git.repository import BLOCKER_FILES
from secdev.common.rpc import Message
from secdev.features.git_sync import status
from secdev.features.git_sync.config_scan import ConfigScan
from secdev.features.git_sync.exchange import CommitExchange, compute_setup_id
from secdev.features.git_sync.filters import FilterConfig
from secdev.features.git_sync.models import GitSyncRequest
from secdev.features.git_sync.state import SyncPaths, SyncState
from secdev.plugins import Request, RequestHandler, Service, ServiceContext
from secdev.protocol import layout
from secdev.sandbox import init_client
from secdev.sandbox.run_record import RunRecord

_GUEST_COMMAND = (f"{layout.RUNTIME}/bin/python", "-I", "-m", "secdev.guest.git")
_POLL_INTERVAL_SECONDS = 30
_RETRY_DELAY_SECONDS = 300
_DEBOUNCE_SECONDS = 0.3  # one git command makes several changes
_WAIT_TIMEOUT_SECONDS = 20  # after this, the user stops waiting and the sync continues
_MAX_WATCHED_DIRECTORIES = 200


class GitSyncService(Service):
    def __init__(self, context: ServiceContext) -> None:
        super().__init__(context)
        self._project = context.project
        self._sync_lock = threading.Lock()
        self._last_sync_time = float("-inf")

    def get_host_handlers(self) -> Mapping[str, RequestHandler]:
        return {GitSyncRequest.operation: self._handle_sync}

    def on_start(self) -> None:
        record = RunRecord.load(self._project)
        assert record
        self._state, root = SyncState.load(self._project), self._project.root
        self._writable_paths = list(map(Path, record.writable))
        mounts = record.init_config["mounts"]
        read_only_paths = [Path(target) for target in mounts if not mounts[target]]
        self._required_paths = [
            path for path in read_only_paths if str(path) in record.init_config["vital"]
        ]
        relative_paths = [
            str(path.relative_to(root)) for path in read_only_paths if root in path.parents
        ]
        self._setup = self._state.host.build_setup(
            [path for path in relative_paths if path != ".git" and "\n" not in path],
            record.reference,
        )
        self._filter_config = FilterConfig(self._state.host)
        self._filter_fingerprint = self._compute_filter_fingerprint()
        self._wait_for_sync(_WAIT_TIMEOUT_SECONDS if self._state.branch_status.state else None)
        self.context.start_worker(self._run_sync_loop)
        self.context.start_worker(self._monitor_config)

    def on_enter(self) -> None:
        has_changed = self._state.has_host_changed() or self._have_filters_changed()
        if has_changed or self._sync_lock.locked():
            self._wait_for_sync()

    def before_stop(self) -> None:
        self._wait_for_sync()

    def on_stop(self) -> None:
        # Never released: the daemon is exiting.
        self._sync_lock.acquire(timeout=_WAIT_TIMEOUT_SECONDS)

    def on_exit(self) -> list[str]:
        if not self._wait_for_sync():
            return ["Commits are still being synced; `secdev sync` waits for them."]
        with self._sync_lock:
            state, lines = self._state, status.format_problems(self._state)
            new_lines = [line for line in lines if line not in state.shown_problems]
            if lines != state.shown_problems:
                state.shown_problems = lines
                state.save(self._project)
        return new_lines

    def _handle_sync(self, _: Request) -> Message:
        self._sync_commits(force=True)
        return {}

    def _compute_filter_fingerprint(self) -> str:
        return fingerprints.compute_fingerprint(sorted(self._filter_config.source_paths))

    def _have_filters_changed(self) -> bool:
        return self._compute_filter_fingerprint() != self._filter_fingerprint

    def _reload_filters(self) -> None:
        self._filter_fingerprint = self._compute_filter_fingerprint()
        with suppress(SecdevError):  # the exchange reports a config that git cannot read
            self._filter_config = FilterConfig(self._state.host)

    def _is_sync_due(self) -> bool:
        state = self._state
        return (
            state.setup_id != compute_setup_id(self._setup, self._filter_config)
            or self._have_filters_changed()
            or bool(state.error and time.monotonic() - self._last_sync_time > _RETRY_DELAY_SECONDS)
            or state.has_host_changed()
            or state.has_sandbox_changed(self._project)
        )

    def _sync_commits(self, *, force: bool = False) -> None:
        with self._sync_lock:
            if force or self._is_sync_due():
                self._reload_filters()
            if force or self._is_sync_due():  # the reload may show that no filter has changed
                self._last_sync_time = time.monotonic()
                CommitExchange(
                    self._project, self._state, self._setup, self._filter_config, self._run_guest
                ).sync_commits()

    def _wait_for_sync(self, timeout: float | None = _WAIT_TIMEOUT_SECONDS) -> bool:
        """Sync if needed. Return False if the sync still runs after `timeout` seconds."""
        if not (self._sync_lock.locked() or self._is_sync_due()):
            return True
        worker = threading.Thread(target=self._sync_commits, daemon=True)
        worker.start()
        worker.join(timeout)
        return not worker.is_alive()

    def _run_guest(self) -> bytes:
        result = init_client.capture_output(self._project, _GUEST_COMMAND, timeout=TIMEOUT_SECONDS)
        if result.returncode:
            output = process.get_error_output(result).removeprefix("__main__.py: ")
            detail = output.split("\n")[-1][:300] or f"git exited with status {result.returncode}"
            raise SecdevError(f"in the sandbox, {detail}")
        return result.stdout

    def _run_sync_loop(self) -> None:
        host, private_git_dir = self._state.host, SyncPaths(self._project).private_git_dir
        ref_files = fingerprints.list_ref_files(host.git_dir, host.common_dir)
        ref_files += fingerprints.list_ref_files(private_git_dir, private_git_dir)
        blocked_git_dirs = {
            "paused": host.git_dir,
            "waiting": host.git_dir,
            "agent-waiting": private_git_dir,
        }
        while not self.context.stopping.is_set():
            watched_paths = [*ref_files, *self._filter_config.source_paths]
            if git_dir := blocked_git_dirs.get(self._state.branch_status.state):
                watched_paths += (git_dir / name for name in BLOCKER_FILES)
            watcher = _create_watcher(watched_paths)
            start_time = time.monotonic()
            if self._is_sync_due():
                self._sync_commits()
            else:
                watcher.wait_for_change(_POLL_INTERVAL_SECONDS)
                start_time = time.monotonic()
            # However often the agent commits, syncing uses at most a third of a core.
            self.context.stopping.wait(_DEBOUNCE_SECONDS + 2 * (time.monotonic() - start_time))

    def _monitor_config(self) -> None:
        """Stop the sandbox if a setting requires a new mount, which cannot be added later."""
        source_paths: list[Path] = []
        scanned_fingerprint = None
        while not self.context.stopping.is_set():
            watcher = _create_watcher(source_paths)
            fingerprint = fingerprints.compute_fingerprint(source_paths)
            if fingerprint == scanned_fingerprint:
                watcher.wait_for_change(_POLL_INTERVAL_SECONDS)
                self.context.stopping.wait(_DEBOUNCE_SECONDS)
                continue
            scan = ConfigScan(self._state.host, self._project.root, self._writable_paths)
            if violation := scan.find_violation(self._required_paths):
                self.context.stop_sandbox(violation)
                return
            scanned_fingerprint = fingerprint if scan.source_paths == source_paths else None
            source_paths = scan.source_paths


class _AnyName(frozenset[str]):
    def __contains__(self, name: object) -> bool:
        return True


def _create_watcher(paths: list[Path]) -> DirectoryWatcher:
    """Return a watcher for `paths` and everything below them."""
    names: dict[Path, frozenset[str]] = {}
    for path in paths:
        names[path.parent] = names.get(path.parent, frozenset()) | {path.name}
    directories = [
        Path(path)
        for path, file_status in fingerprints.walk_paths(paths)
        if stat.S_ISDIR(file_status.st_mode)
    ]
    names |= dict.fromkeys(directories[:_MAX_WATCHED_DIRECTORIES], _AnyName())
    return DirectoryWatcher(names, ENTRY_EVENTS | SAVE_EVENTS)

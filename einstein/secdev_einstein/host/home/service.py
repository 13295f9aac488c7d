"""Keeping the remote home mounted, and reporting the errors that prevent it."""

import threading
from collections.abc import Mapping
from contextlib import suppress

from secdev.common.directory_watcher import SAVE_EVENTS, DirectoryWatcher
from secdev.common.errors import SecdevError
from secdev.common.logger import log
from secdev.common.retry import Backoff
from secdev.common.rpc import Message
from secdev.plugins import Request, RequestHandler, Service, ServiceContext
from secdev.protocol import layout
from secdev_einstein.common.site_models import SiteChangedRequest, SiteState, SiteStateRequest
from secdev_einstein.host.binding import LABEL_FILES, SiteBinding
from secdev_einstein.host.connection import HostUnreachableError
from secdev_einstein.host.home.mount import Mounter
from secdev_einstein.host.session import ProgramRefusedError
from secdev_einstein.host.workspace import get_workspace

_START_TIMEOUT_SECONDS = 5  # the longest that a site can delay the first command
_MAX_DELAY_SECONDS = 60
_WAKEUP_FILE = "nudge"


class RemoteHomeService(Service):
    def __init__(self, context: ServiceContext) -> None:
        super().__init__(context)
        self._binding = SiteBinding(context.project)
        self._mounter = Mounter(context, self._wake_worker)
        self._mount_lock = threading.Lock()
        self._mount_attempted = threading.Event()
        self._mount_error: SecdevError | None = None

    def get_host_handlers(self) -> Mapping[str, RequestHandler]:
        return {
            SiteStateRequest.operation: self._handle_state,
            SiteChangedRequest.operation: self._handle_change,
        }

    def on_start(self) -> None:
        binding = self._binding
        watched_names = {
            self.context.project.root / layout.PLAN_DIRECTORY: LABEL_FILES,
            binding.directory: (binding.site_path.name, binding.label_path.name, _WAKEUP_FILE),
        }
        self._watcher = DirectoryWatcher(watched_names, SAVE_EVENTS)
        self.context.start_worker(self._keep_mounted)
        self._mount_attempted.wait(_START_TIMEOUT_SECONDS)

    def on_stop(self) -> None:
        with self._mount_lock:
            self._mounter.remove_container()
        with suppress(SecdevError):
            get_workspace(self.context.project).close()

    def on_exit(self) -> list[str]:
        return [text for text, needs_user in self._collect_errors().items() if needs_user]

    def _wake_worker(self) -> None:
        (self._binding.directory / _WAKEUP_FILE).write_bytes(b"")

    def _keep_mounted(self) -> None:
        backoff = Backoff(1, _MAX_DELAY_SECONDS)
        while not self.context.stopping.is_set():
            self._ensure_mounted()
            self._mount_attempted.set()
            self._reconnect_hosts()
            if self._mount_error:
                self._watcher.wait_for_change(backoff.next_delay())
            else:
                backoff.reset()
                self._watcher.wait_for_change(_MAX_DELAY_SECONDS)

    def _reconnect_hosts(self) -> None:
        """Retry after network errors, so that `secdev status` stops reporting a past outage."""
        with suppress(SecdevError):
            for remote in get_workspace(self.context.project).hosts.values():
                if type(remote.connection.last_error) is HostUnreachableError:
                    with suppress(HostUnreachableError):
                        remote.connection.ensure_open()

    def _ensure_mounted(self) -> None:
        with self._mount_lock:
            try:
                label = self._claim_label()
                is_stopping = self.context.stopping.is_set()
                if label and label != self._mounter.mounted_label and not is_stopping:
                    self._mounter.mount_label(label)
                self._mount_error = None
            except SecdevError as error:
                if str(error) != str(self._mount_error):
                    log.warning("no remote home: %s", error)
                self._mount_error = error

    def _claim_label(self) -> str | None:
        """Only the first claim needs a connection: sshfs connects at the first access."""
        if not self._binding.site_path.exists():
            return None
        if not self._binding.load_bound_label() and self._binding.read_planned_label():
            _ = get_workspace(self.context.project).home_host.paths
        return self._binding.load_bound_label()

    def _handle_change(self, _: Request) -> Message:
        for remote in get_workspace(self.context.project).hosts.values():
            remote.clear_cache()
        self._ensure_mounted()
        return {}

    def _collect_errors(self) -> dict[str, bool]:
        """Map each error, as one line, to whether the user must act on it."""
        # Each RemoteHost clears its own errors once they are fixed; `_mount_error` may be stale.
        is_host_error = isinstance(self._mount_error, HostUnreachableError | ProgramRefusedError)
        errors = [] if is_host_error else [self._mount_error]
        with suppress(SecdevError):
            hosts = get_workspace(self.context.project).hosts
            errors += [remote.last_error for remote in hosts.values()]
        return {
            f"{error.message} {error.hint}".strip(): type(error) is not HostUnreachableError
            for error in errors
            if error
        }

    def _handle_state(self, _: Request) -> SiteState:
        hosts = get_workspace(self.context.project).hosts
        connected_roles = [role for role, remote in hosts.items() if remote.connection.is_open]
        return SiteState(connected_roles, self._mounter.mounted_label, self._collect_errors())

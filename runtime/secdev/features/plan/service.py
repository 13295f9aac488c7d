"""Recording versions of the user's files and restoring their symlinks, while the sandbox runs."""

import time
from collections.abc import Mapping

import msgspec

from secdev.common.directory_watcher import ENTRY_EVENTS, SAVE_EVENTS, DirectoryWatcher
from secdev.common.errors import ValidationError
from secdev.common.rpc import Message
from secdev.features.plan import links
from secdev.features.plan.store import PlanStore
from secdev.plugins import Request, RequestHandler, Service, ServiceContext
from secdev.protocol import layout
from secdev.protocol.plan import FillPlanRequest, FillPlanResponse

_POLL_INTERVAL_SECONDS = 30
# Git and editors unlink a file and recreate it. Restoring the link in between would fail them.
_DEBOUNCE_SECONDS = 0.15


class PlanService(Service):
    def __init__(self, context: ServiceContext) -> None:
        super().__init__(context)
        self._store = PlanStore(context.project)

    def get_guest_handlers(self) -> Mapping[str, RequestHandler]:
        return {FillPlanRequest.operation: self._handle_fill}

    def on_start(self) -> None:
        self._save_watcher = DirectoryWatcher(
            {self._store.directory: layout.USER_FILES}, SAVE_EVENTS
        )
        directories = (self.context.project.root, self._store.directory)
        self._entry_watcher = DirectoryWatcher(
            dict.fromkeys(directories, layout.USER_FILES), ENTRY_EVENTS
        )
        self.context.start_worker(self._run_version_loop)
        self.context.start_worker(self._run_link_loop)

    def on_exit(self) -> list[str]:
        with self._store.hold_lock():
            links.restore_links(self._store)
            return links.format_notices(self._store)

    def _run_version_loop(self) -> None:
        while not self.context.stopping.is_set():
            with self._store.hold_lock():
                self._store.record_versions()
            self._save_watcher.wait_for_change(_POLL_INTERVAL_SECONDS)

    def _run_link_loop(self) -> None:
        has_open_writer = True
        while not self.context.stopping.is_set():
            with self._store.hold_lock():
                if links.restore_links(self._store) or has_open_writer:
                    has_open_writer = links.collect_proposals(self._store)
            self._entry_watcher.wait_for_change(1 if has_open_writer else _POLL_INTERVAL_SECONDS)
            time.sleep(_DEBOUNCE_SECONDS)

    def _handle_fill(self, request: Request) -> Message:
        files = request.decode_as(FillPlanRequest).files
        if not all(name in layout.USER_FILES for name in files):
            raise ValidationError(f"`files` may contain only {', '.join(layout.USER_FILES)}.")
        store, written_names = self._store, []
        with store.hold_lock():
            if not store.is_sealed:
                # CONTRACT.md implies the seal, so it is written last: after a crash, a retry works.
                for name in sorted(files, key=lambda name: name == "CONTRACT.md"):
                    if store.read_file(name) is None and not links.adopt_file(store, name):
                        store.write_file(name, files[name].encode(errors="replace"))
                        written_names.append(name)
                store.mark_sealed()
            links.restore_links(store)
            kept_names = [
                name
                for name in files
                if name not in written_names and store.read_file(name) is not None
            ]
        response: Message = msgspec.to_builtins(FillPlanResponse(written_names, kept_names))
        return response

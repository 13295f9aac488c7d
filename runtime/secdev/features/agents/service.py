"""The daemon service for agents. Their monitors run in the sandbox, and need no daemon."""

import os
import threading
from contextlib import suppress

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.common.logger import log
from secdev.features.agents.extension import get_credential_store
from secdev.features.agents.token import publish_claude_token
from secdev.plugins import Service, ServiceContext
from secdev.protocol.agents import paths
from secdev.sandbox.options import Options
lazy from secdev.sandbox.init_client import capture_output

_POLL_INTERVAL_SECONDS = 20


class AgentService(Service):
    """Keeps the credential store and the sandbox's copy of the configured token up to date.

    The store is synchronized inside, so the host neither reads nor writes an agent's files.
    """

    def __init__(self, context: ServiceContext) -> None:
        super().__init__(context)
        self._sync_lock = threading.Lock()
        self._synced_mtimes: list[int | None] | None = None

    def on_start(self) -> None:
        self.context.start_worker(self._run_sync_loop)

    def on_enter(self) -> None:
        try:
            publish_claude_token(self.context.project)
        except (SecdevError, OSError) as error:
            log.warning("the sandbox keeps its earlier Claude Code token: %s", error)

    def on_exit(self) -> list[str]:
        self._sync_credentials()
        return []

    def _run_sync_loop(self) -> None:
        while not self.context.stopping.wait(_POLL_INTERVAL_SECONDS):
            self._sync_credentials()

    def _sync_credentials(self) -> None:
        with self._sync_lock:
            mtimes = self._read_mtimes()
            # Only changes in the home are urgent: each CLI reads the store when it starts.
            if mtimes != self._synced_mtimes and any(mtimes[::2]):
                try:
                    argv = [str(paths.LIBEXEC_DIRECTORY / "agent"), "prepare"]
                    capture_output(self.context.project, argv, timeout=10)
                except (SecdevError, OSError) as error:
                    log.warning("the sign-in was not synchronized: %s", error)
                self._synced_mtimes = self._read_mtimes()

    def _read_mtimes(self) -> list[int | None]:
        """Return the mtime of each regular credential file: in the home, then in the store."""
        project, mtimes = self.context.project, []
        store = get_credential_store(project, Options.load(project))
        for name, home_path in paths.CREDENTIAL_FILES.items():
            for root, path in ((project.home, home_path), (store, name)):
                mtime = None
                with suppress(OSError), safe_path.open_below(root, path) as descriptor:
                    mtime = os.fstat(descriptor).st_mtime_ns
                mtimes.append(mtime)
        return mtimes

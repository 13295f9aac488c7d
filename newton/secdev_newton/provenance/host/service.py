"""The daemon's replay service: requests from the sandbox, and the replay of new claims."""

import select
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

import msgspec

from secdev.common.errors import SecdevError
from secdev.common.rpc import Message
from secdev.plugins import Request, RequestHandler, Service, ServiceContext
from secdev.protocol.agents.agent_config import Contract
from secdev_newton.provenance.host import cleanup
from secdev_newton.provenance.host.service_state import load_service_state, save_service_state
from secdev_newton.provenance.replay_report import ReplayRequest
from secdev_newton.record import files
from secdev_newton.record.entry import Entry
from secdev_newton.record.host.paths import get_database_path
from secdev_newton.record.host.store import open_store
lazy from secdev_newton.provenance.host import automatic, budget, session

_POLL_INTERVAL_SECONDS = 2
_STOP_TIMEOUT_SECONDS = 30
_MAX_WAITING_COUNT = 16
_MAX_LISTED_COUNT = 200  # of each list in a result, which must fit into one message


class _SandboxStoppingError(SecdevError):
    pass


class ReplayService(Service):
    def __init__(self, context: ServiceContext) -> None:
        super().__init__(context)
        self._project = context.project
        self._replay_lock = threading.Lock()
        self._waiting_slots = threading.Semaphore(_MAX_WAITING_COUNT)

    def get_guest_handlers(self) -> Mapping[str, RequestHandler]:
        return {ReplayRequest.operation: self._handle_replay}

    def on_start(self) -> None:
        self._state = load_service_state(self._project)
        if self._state.last_block_number is None:
            self._state.first_start_time = time.time()
            with open_store(self._project) as store:
                query = "SELECT coalesce(max(block_number), 0) FROM versions"
                self._state.last_block_number = store.database.execute(query).fetchone()[0]
        reference, references = self.context.reference, self._state.image_references
        if references[-1:] != [reference]:
            self._state.image = self.context.image
            references[:] = [*(other for other in references if other != reference), reference]
            save_service_state(self._project, self._state)
        self.context.start_worker(self._watch_claims)

    def get_busy_reason(self) -> str | None:
        return "replaying runs" if self._replay_lock.locked() else None

    def before_stop(self) -> None:
        """A replay notices `stopping`, and removes its container and files."""
        if self._replay_lock.acquire(timeout=_STOP_TIMEOUT_SECONDS):
            self._replay_lock.release()

    def _check_stopping(self) -> None:
        if self.context.stopping.is_set():
            raise _SandboxStoppingError("The replay was interrupted: the sandbox is stopping.")

    @contextmanager
    def _acquire_context(
        self, show_progress: Callable[[str], None], check_cancelled: Callable[[], None]
    ) -> Iterator[session.ReplayContext]:
        if self._replay_lock.locked():
            show_progress("Waiting for another replay in this project.")
        while not self._replay_lock.acquire(timeout=budget.POLL_INTERVAL_SECONDS):
            check_cancelled()
        try:
            context = self.context
            yield session.ReplayContext(
                self._project,
                context.engine,
                context.image,
                lambda: context.reference,
                lambda: None,
                show_progress,
                check_cancelled,
            )
        finally:
            self._replay_lock.release()

    def _handle_replay(self, request: Request) -> Message:
        replay_request, channel = request.decode_as(ReplayRequest), request.channel
        timeout_seconds = budget.resolve_timeout(replay_request.timeout_seconds, is_user=False)

        def check_cancelled() -> None:
            self._check_stopping()
            if select.select([channel.socket], [], [], 0)[0]:
                raise SecdevError("The replay was interrupted: its client has disconnected.")

        def send_message(message: Message) -> None:
            try:
                channel.send(message)
            except OSError:
                raise SecdevError("The replay's client does not read its messages.") from None

        if not self._waiting_slots.acquire(blocking=False):
            raise SecdevError(f"{_MAX_WAITING_COUNT} replays are waiting.", "Try again later.")
        try:
            with (
                self._acquire_context(
                    lambda text: send_message({"progress": text}), check_cancelled
                ) as context,
                session.open_session(context, timeout_seconds) as replay_session,
            ):
                results = replay_session.replay_request(replay_request)
        finally:
            self._waiting_slots.release()
        for result in msgspec.to_builtins(results):
            for name, value in (result["reproduction"] or {}).items():
                if isinstance(value, list) and len(value) > _MAX_LISTED_COUNT:
                    omitted_count = len(value) - _MAX_LISTED_COUNT
                    result["reproduction"][name][_MAX_LISTED_COUNT:] = [f"({omitted_count} more)"]
            send_message({"result": result})
        return {}

    def _watch_claims(self) -> None:
        cleanup.remove_leftovers(self._project, self.context.engine)
        last_mtime_ns = 0
        while not self.context.stopping.wait(_POLL_INTERVAL_SECONDS):
            mtime_ns = get_database_path(self._project).stat().st_mtime_ns
            if mtime_ns != last_mtime_ns:
                with suppress(_SandboxStoppingError):
                    self._replay_new_claims()
                last_mtime_ns = mtime_ns

    def _replay_new_claims(self) -> None:
        with open_store(self._project) as store:
            blocks = store.list_blocks(
                "block_number > ? AND file_name = ? AND state = 'current'",
                self._state.last_block_number,
                files.LOG,
            )
        if not blocks:
            return
        if Contract.load(Contract.get_path(self._project.root)) == Contract.UNATTENDED:
            for block in (block for block in blocks if Entry(block.text).claims):
                with self._acquire_context(lambda _: None, self._check_stopping) as context:
                    automatic.replay_claim(context, block.id)
                self._save_progress(block.number)
        self._save_progress(blocks[-1].number)

    def _save_progress(self, block_number: int) -> None:
        self._state.last_block_number = block_number
        save_service_state(self._project, self._state)

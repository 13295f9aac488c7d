"""One replay from its request to its results, in the daemon or in the `secdev` command."""

import select
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path

from secdev.common import rpc
from secdev.common.errors import SecdevError
from secdev.common.storage import create_directory, hold_file_lock
from secdev.engine.base import ContainerEngine
from secdev.features.snapshots.session import capture_present, open_history
from secdev.protocol.snapshots import TakeSnapshotRequest
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev_newton.isolation.host.containers import IsolationPool
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.host import state
from secdev_newton.provenance.host.budget import POLL_INTERVAL_SECONDS, Budget, BudgetExceededError
from secdev_newton.provenance.host.catalog import Catalog
from secdev_newton.provenance.host.chain_replayer import ChainReplayer
from secdev_newton.provenance.host.cleanup import create_pool
from secdev_newton.provenance.host.execution import Executor
from secdev_newton.provenance.host.recorded_files import RecordedFiles
from secdev_newton.provenance.host.run_replayer import RunReplayer
from secdev_newton.provenance.host.service_state import load_service_state
from secdev_newton.provenance.host.targets import Target, TargetSelector
from secdev_newton.provenance.replay_report import (
    UNCONFIRMED_EXIT_STATUS,
    ReplayRequest,
    ReplayResult,
)
from secdev_newton.provenance.reproductions import Reproductions
from secdev_newton.provenance.staleness import Staleness

_SNAPSHOT_REASON = "before a replay"


@dataclass(frozen=True)
class ReplayContext:
    project: Project
    engine: ContainerEngine
    image: str  # the manifest's name
    get_reference: Callable[[], str]  # of the current image; it may have to be built
    ensure_sandbox: Callable[[], object]  # only to install a missing package
    show_progress: Callable[[str], None] = lambda text: None
    check_cancelled: Callable[[], None] = lambda: None  # raises to interrupt the replay


@contextmanager
def open_session(context: ReplayContext, timeout_seconds: float) -> Iterator[ReplaySession]:
    """Wait until no other replay runs in the project, and remove this one's files at the end."""
    directory = state.get_state_directory(context.project)
    create_directory(state.get_record_directory(context.project))
    with ExitStack() as stack:
        # Whoever holds the queue's lock is next, so the agent cannot keep the user waiting.
        with ExitStack() as queue_stack:
            _acquire_lock(queue_stack, context, directory / "queue.lock")
            _acquire_lock(stack, context, directory / state.LOCK_NAME)
        pool = create_pool(context.project, context.engine)
        pool.collect_garbage()
        pool.directory.mkdir()
        stack.callback(pool.collect_garbage)
        budget = Budget(pool.directory, timeout_seconds, context.check_cancelled)
        try:
            yield ReplaySession(context, pool, budget)
        except BudgetExceededError as error:  # before the first run; status 1 means a difference
            message = f"The replay is unfinished: {error.message}."
            raise SecdevError(message, exit_status=UNCONFIRMED_EXIT_STATUS) from None


def _acquire_lock(stack: ExitStack, context: ReplayContext, path: Path) -> None:
    for attempt in count():
        with suppress(BlockingIOError):
            stack.enter_context(hold_file_lock(path, wait=False))
            return
        if not attempt:
            context.show_progress("Waiting for another replay in this project.")
        context.check_cancelled()
        time.sleep(POLL_INTERVAL_SECONDS)


class ReplaySession:
    def __init__(self, context: ReplayContext, pool: IsolationPool, budget: Budget) -> None:
        self._context, self._pool, self._budget = context, pool, budget
        self._project = context.project
        self._options = Options.load(self._project)
        self._service_state = load_service_state(self._project)
        self._files = RecordedFiles(
            self._project, self._options, budget.check_limits, self._service_state.first_start_time
        )
        self.catalog = Catalog(self._project, self._files)
        self.selector = TargetSelector(self._project.root, self.catalog, self._files)

    def replay_request(self, request: ReplayRequest) -> list[ReplayResult]:
        if request.with_jobs and not rpc.is_listening(self._project.control_socket):
            raise SecdevError("--cluster needs a running sandbox.", "Start one: secdev einstein")
        self.take_snapshot()
        targets = self.selector.select_targets(request.targets, request.directory)
        chain = self.plan_chain(targets, with_jobs=request.with_jobs)
        return self.replay_targets(targets, chain, force=request.force)

    def take_snapshot(self) -> None:
        """The snapshots say who wrote each input. A running daemon knows that best."""
        try:
            channel = rpc.connect(self._project.control_socket)
        except OSError:
            with open_history(self._project) as history:
                capture_present(history, _SNAPSHOT_REASON)
            return
        with channel:
            channel.send(TakeSnapshotRequest(_SNAPSHOT_REASON).to_message())
            while True:
                self._context.check_cancelled()
                is_readable = select.select([channel.socket], [], [], POLL_INTERVAL_SECONDS)[0]
                if is_readable and "progress" not in channel.receive_response():
                    return

    def plan_chain(self, targets: list[Target], *, with_jobs: bool = False) -> ChainReplayer:
        outputs = [(target.run.id, target.path) for target in targets if target.run]
        directory = state.get_record_directory(self._project)
        return ChainReplayer(self.catalog, self._files, directory, outputs, with_jobs=with_jobs)

    def replay_targets(
        self, targets: list[Target], chain: ChainReplayer, *, force: bool = False
    ) -> list[ReplayResult]:
        # First, since hashing a large file needs the budget.
        causes = [self._check_staleness(target) for target in targets]
        pending_runs, interruption = chain.list_pending_runs(force=force), ""
        try:
            chain.replay_runs(
                pending_runs, cache(self._create_replayer), self._context.show_progress
            )
        except BudgetExceededError as error:
            interruption = error.message
        unfinished_ids = {run.id for run in pending_runs} - chain.visited_ids
        reproductions = Reproductions(chain.record)
        results = []
        for (path, _, run), cause in zip(targets, causes, strict=True):
            outcome = run and reproductions.evaluate_output(run.id, path, self.catalog.checksums)
            is_finished = outcome and unfinished_ids.isdisjoint(outcome.run_ids)
            if outcome and is_finished and (outcome.status == "failed" or not cause):
                results.append(
                    ReplayResult(path, outcome.status, outcome.format_summary(), outcome)
                )
            elif cause and cause.change in ("edited", "unrecorded"):
                results.append(ReplayResult(path, "failed", f"failed: {cause.describe()}"))
            elif cause:
                summary = f"{cause.state}: {cause.describe()}"
                if outcome and is_finished:
                    summary += f"; from the recorded inputs: {outcome.format_summary()}"
                results.append(ReplayResult(path, "stale", summary))
            elif run:
                results.append(ReplayResult(path, "unfinished", f"unfinished: {interruption}"))
            else:
                results.append(ReplayResult(path, "no run", "no recorded run wrote it"))
        return results

    def _create_replayer(self) -> RunReplayer:
        context, reference = self._context, self._context.get_reference()
        sandbox = self._pool.build_sandbox(context.image, reference, self._options)
        # A manifest must not select an image that this project never had.
        known_images = self._service_state.image_references
        recorded_images = {run.image for run in self.catalog.graph.runs.values()} - {reference}
        images = filter(context.engine.images.has_image, recorded_images & set(known_images))
        return RunReplayer(
            self._project,
            self._files,
            Executor(self._pool, sandbox, self._budget),
            self._budget,
            self._pool.directory,
            {reference, *images},
            self._prepare_installation,
        )

    def _prepare_installation(self, requirement: str) -> None:
        self._budget.check_limits()
        self._context.show_progress(f"Fetching {requirement} through the sandbox.")
        self._context.ensure_sandbox()

    def _check_staleness(self, target: Target) -> Staleness | None:
        checker = self.catalog.checker
        if target.digest and (
            target.run or target.digest != self._files.find_present_digest(target.path)
        ):
            return checker.check_version(FileVersion(target.path, target.digest))
        return checker.check_path(target.path)

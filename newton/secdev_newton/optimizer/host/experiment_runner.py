"""Runs an open run's experiments in the daemon, one at a time, and records each exactly once."""

import threading
import time
from functools import cached_property

from msgspec.structs import replace

from secdev.common.errors import SecdevError
from secdev.plugins import ServiceContext
from secdev_newton.optimizer import score_comparison
from secdev_newton.optimizer.experiment_log import Experiment, check_idea
from secdev_newton.optimizer.host.code_size import CodeSize, measure_code
from secdev_newton.optimizer.host.containers import ContainerPair, ContainerPool
from secdev_newton.optimizer.host.evaluation import evaluate_snapshot
from secdev_newton.optimizer.host.run import Run
from secdev_newton.optimizer.models import ExperimentRequest
from secdev_newton.optimizer.snapshot import decode_snapshot

SPARE_LIFETIME_SECONDS = 300  # idle containers are then closed to free their memory


class ExperimentRunner:
    def __init__(self, context: ServiceContext, run: Run) -> None:
        self._context = context
        self._run = run
        self.log = run.load_log()
        self.current_idea: str | None = None
        self._experiment_lock = threading.Lock()
        self._pool = ContainerPool(context.project, context.engine, "warden")
        self._pool.collect_garbage()
        self._spare: ContainerPair | None = None
        self._spare_lock = threading.Lock()
        self._expiry_timer: threading.Timer | None = None

    @cached_property
    def _best_size(self) -> CodeSize:
        """Recounted, since the log's `size` may come from another version of secdev or Python."""
        return measure_code(self._run.load_snapshot(self.log.best).files)

    def get_current_idea(self, *, wait: bool) -> str | None:
        """With `wait`, block until the running experiment is in the project's copy of the log."""
        if not self._experiment_lock.acquire(blocking=wait):
            return self.current_idea
        try:
            self._run.publish_log()
        finally:
            self._experiment_lock.release()
        return None

    def run_experiment(self, request: ExperimentRequest) -> str:
        """Return the output. A disconnect does not cancel it, so no verdict can be avoided."""
        idea = check_idea(request.idea)
        snapshot = decode_snapshot(request.commit, request.objects)
        with self._experiment_lock:
            log, description = self.log, self.log.description
            log.check_budget()
            if request.number != len(log.entries):
                raise SecdevError("Another experiment was recorded meanwhile.", "Try again.")
            log.check_not_scored(snapshot.tree)
            self.current_idea = idea
            pair = None
            try:
                pair = self._take_pair()
                outcome = evaluate_snapshot(
                    pair, snapshot, description.seeds, description.time_per_evaluation
                )
                if self._context.stopping.is_set():  # the stop may have killed the containers
                    raise SecdevError("The sandbox is stopping, so nothing was recorded.")
                code_size = measure_code(snapshot.files)
                size = code_size.count_tokens_against(self._best_size)
                best = replace(log.best, size=self._best_size.token_count)
                verdict, reason = (
                    ("failed", outcome.failure)
                    if outcome.failure
                    else score_comparison.compare_scores(description, best, outcome.scores, size)
                )
                entry = Experiment(
                    *(len(log.entries), idea, snapshot.commit, snapshot.tree, verdict, reason),
                    *(outcome.scores, size, outcome.seconds, time.time(), pair.reference),
                )
                if entry.is_kept:
                    self._run.save_snapshot(snapshot)
                self._run.append_experiment(entry)
                log.entries.append(entry)
                if entry.is_kept:
                    self._best_size = code_size
                self._run.publish_log()
            finally:
                self.current_idea = None
                threading.Thread(target=self._replace_pair, args=(pair,), daemon=True).start()
        return outcome.output

    def load_best_objects(self) -> list[str]:
        return self._run.load_snapshot(self.log.best).objects

    def _start_pair(self) -> ContainerPair:
        return self._pool.start_pair(self._run, self._context.reference)

    def _take_pair(self) -> ContainerPair:
        with self._spare_lock:
            spare, self._spare = self._spare, None
            if spare and spare.is_alive:
                return spare
            if spare:
                spare.close()
            return self._start_pair()

    def _replace_pair(self, used_pair: ContainerPair | None) -> None:
        """Start the next pair between experiments; during an evaluation it would skew timings."""
        if not used_pair:
            return
        used_pair.disconnect()
        try:
            with self._spare_lock:
                is_idle = not (self._spare or self.current_idea or self._context.stopping.is_set())
                if is_idle and not self.log.is_exhausted:
                    self._spare = self._start_pair()
                    if self._expiry_timer:
                        self._expiry_timer.cancel()
                    self._expiry_timer = threading.Timer(
                        SPARE_LIFETIME_SECONDS, self.close_spare_pair
                    )
                    self._expiry_timer.daemon = True
                    self._expiry_timer.start()
        finally:
            used_pair.close()

    def close_spare_pair(self) -> None:
        with self._spare_lock:
            spare, self._spare = self._spare, None
        if spare:
            spare.close()

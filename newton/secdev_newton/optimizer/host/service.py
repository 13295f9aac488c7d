"""The daemon's service for optimizer runs. The runner is imported only if a run is open."""

import re
import threading
from collections.abc import Mapping
from contextlib import suppress

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.common.rpc import Message
from secdev.common.storage import create_directory
from secdev.features.agents import notices
from secdev.features.plan.store import MAX_FILE_BYTES
from secdev.plugins import Request, RequestHandler, Service, ServiceContext
from secdev.protocol import layout
from secdev_newton.optimizer.host.run import Run, get_state_directory
from secdev_newton.optimizer.models import (
    BestCodeRequest,
    ExperimentRequest,
    RunState,
    RunStateRequest,
)
lazy from secdev_newton.optimizer.host.experiment_runner import ExperimentRunner

_OPTIMIZER_CONTRACT = re.compile(rb"(?mi)^contract:\W*automatic-optimizer\b")


class OptimizerService(Service):
    def __init__(self, context: ServiceContext) -> None:
        super().__init__(context)
        # A run opens and closes only while no sandbox runs.
        self._run = Run.find_open(context.project)
        self._runner_lock = threading.Lock()
        self._runner: ExperimentRunner | None = None
        self._is_waiting: bool | None = None

    def get_guest_handlers(self) -> Mapping[str, RequestHandler]:
        return {
            RunStateRequest.operation: self._handle_state,
            ExperimentRequest.operation: self._handle_experiment,
            BestCodeRequest.operation: lambda _: {
                "objects": self._get_runner().load_best_objects()
            },
        }

    def on_start(self) -> None:
        self._notify_monitor()

    def on_enter(self) -> None:
        self._notify_monitor()

    def get_busy_reason(self) -> str | None:
        return "evaluating an experiment" if self._runner and self._runner.current_idea else None

    def on_stop(self) -> None:
        if self._runner:
            self._runner.close_spare_pair()

    def _handle_state(self, request: Request) -> RunState:
        if self._run:
            idea = self._get_runner().get_current_idea(wait=request.decode_as(RunStateRequest).wait)
            return RunState(self._run.name, is_open=True, current_idea=idea)
        runs = Run.list_all(self.context.project)
        return RunState(runs[-1].name if runs else None, is_open=False, current_idea=None)

    def _handle_experiment(self, request: Request) -> Message:
        output = self._get_runner().run_experiment(request.decode_as(ExperimentRequest))
        self._notify_monitor()
        return {"output": output}

    def _get_runner(self) -> ExperimentRunner:
        if not self._run:
            raise SecdevError("No run is open.", "The user opens one with `secdev optimize start`.")
        with self._runner_lock:
            if not self._runner:
                self._runner = ExperimentRunner(self.context, self._run)
            return self._runner

    def _notify_monitor(self) -> None:
        """Without budget left, an idle agent is not stalled, so the monitor must not prompt it."""
        project = self.context.project
        is_waiting = (
            self._get_runner().log.is_exhausted if self._run else self._has_optimizer_contract()
        )
        if is_waiting == self._is_waiting or not (
            is_waiting or get_state_directory(project).exists()
        ):
            return
        create_directory(get_state_directory(project))
        reason = f"the user to {'close the' if self._run else 'open an'} optimizer run"
        notices.set_wait_reasons(project, "optimizer", {"*": reason} if is_waiting else {})
        self._is_waiting = is_waiting

    def _has_optimizer_contract(self) -> bool:
        with suppress(OSError):
            path = f"{layout.PLAN_DIRECTORY}/CONTRACT.md"
            contract = safe_path.read_file(self.context.project.root, path, MAX_FILE_BYTES)
            return bool(_OPTIMIZER_CONTRACT.search(contract))
        return False

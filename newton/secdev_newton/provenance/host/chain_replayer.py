"""Replaying a chain of runs in order, and keeping the record of it."""

import time
from collections.abc import Callable, Collection
from pathlib import Path

import msgspec

from secdev.common.text import abbreviate_list
from secdev.common.units import format_duration
from secdev_newton.provenance import reproductions
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.host.catalog import Catalog
from secdev_newton.provenance.host.inconclusive import find_inconclusive_reason
from secdev_newton.provenance.host.recorded_files import NotReplayableError, Origin, RecordedFiles
from secdev_newton.provenance.host.run_replayer import ReplayStep, RunOutcome, RunReplayer
from secdev_newton.provenance.models import RunManifest
from secdev_newton.provenance.reproductions import ReplayedOutput, ReplayedRun, Verdict

_AGREEMENTS = ("identical", "equivalent")
_REMOTE_REASONS = {
    "job": "since it is a cluster job; --cluster submits it again",
    "mathematica": "since it needs Mathematica",
}


class ChainReplayer:
    def __init__(
        self,
        catalog: Catalog,
        files: RecordedFiles,
        record_directory: Path,
        outputs: Collection[tuple[str, str]],
        *,
        with_jobs: bool,
    ) -> None:
        """`outputs` are the requested results, each as `(run_id, path)`."""
        self._catalog, self._files, self._record_directory = catalog, files, record_directory
        self._replayed_kinds = ("local", "job") if with_jobs else ("local",)
        self.record = reproductions.load_record(record_directory)
        self.chain = catalog.list_chain(run_id for run_id, _ in outputs)
        self._dependencies = {run.id: catalog.map_dependencies(run) for run in self.chain}
        self._required_paths: dict[str, set[str]] = {run.id: set() for run in self.chain}
        for run_id, path in outputs:
            self._required_paths[run_id].add(path)
        for dependencies in self._dependencies.values():
            for run_id, paths in dependencies.items():
                self._required_paths[run_id].update(paths)
        self._replayed_paths: dict[str, dict[str, Path]] = {}
        self.visited_ids: set[str] = set()
        files.load_snapshot_infos(
            FileVersion(*item)
            for run in self.chain
            for item in (*run.inputs.items(), *run.outputs.items())
        )

    def _find_previous(self, run: RunManifest) -> ReplayedRun | None:
        """The last replay, if it was of this manifest, with the same runs behind it."""
        previous = self.record.runs.get(run.id)
        is_current = previous and (previous.checksum, previous.dependencies) == (
            self._catalog.checksums[run.id],
            self._dependencies[run.id],
        )
        return previous if is_current else None

    def _get_verdict(self, run_id: str, path: str) -> Verdict | None:
        previous = self._find_previous(self._catalog.graph.runs[run_id])
        return previous.outputs[path].verdict if previous and path in previous.outputs else None

    def list_pending_runs(self, *, force: bool = False) -> list[RunManifest]:
        """The runs that need a container, in order."""
        runs = [run for run in self.chain if run.kind in self._replayed_kinds]
        pending_ids: set[str] = set()
        for run in runs:
            verdicts = (self._get_verdict(run.id, path) for path in self._required_paths[run.id])
            is_confirmed = all(verdict in _AGREEMENTS for verdict in verdicts)
            if force or not is_confirmed or not pending_ids.isdisjoint(self._dependencies[run.id]):
                pending_ids.add(run.id)
        # A recorded file can stand in for a confirmed run only if its replay had the same bytes.
        for run in reversed(runs):
            for run_id, paths in (
                self._dependencies[run.id].items() if run.id in pending_ids else ()
            ):
                if not all(
                    self._get_verdict(run_id, path) == "identical"
                    and self._files.is_available(FileVersion(path, run.inputs[path]))
                    for path in paths
                ):
                    pending_ids.add(run_id)
        return [run for run in runs if run.id in pending_ids]

    def replay_runs(
        self,
        pending_runs: list[RunManifest],
        get_replayer: Callable[[], RunReplayer],
        show_progress: Callable[[str], None],
    ) -> None:
        """The record is saved after each run, so an interruption loses only the current one."""
        numbers = {run.id: number for number, run in enumerate(pending_runs, 1)}
        for run in self.chain:
            if run.kind not in self._replayed_kinds:
                self._save_omission(run, _REMOTE_REASONS[run.kind])
            elif run.id in numbers and self._has_failed_dependency(run):
                self._save_omission(run, "since a run before it was not reproduced")
            elif run.id in numbers:
                duration = format_duration(min(max(0, run.ended - run.started), 1e9))
                show_progress(
                    f"Replaying {numbers[run.id]} of {len(numbers)}: run {run.id:.40}, "
                    f"{run.title:.80} (it took {duration})"
                )
                self._replay_run(run, get_replayer())
            self.visited_ids.add(run.id)

    def _has_failed_dependency(self, run: RunManifest) -> bool:
        results = reproductions.Reproductions(self.record)
        return any(
            (result := results.evaluate_output(run_id, path, self._catalog.checksums))
            and result.status == "failed"
            for run_id, paths in self._dependencies[run.id].items()
            for path in paths
        )

    def _list_compared_paths(self, run: RunManifest) -> list[str]:
        """A log has timings, so it counts only where it is, or was, itself a result."""
        previous = self._find_previous(run)
        return [
            path
            for path in run.outputs
            if path != run.log_path
            or path in self._required_paths[run.id]
            or (previous and path in previous.outputs)
        ]

    def _replay_run(self, run: RunManifest, replayer: RunReplayer) -> None:
        replayed_inputs = {
            path: replayed_path
            for run_id, paths in self._dependencies[run.id].items()
            for path in paths
            if (replayed_path := self._replayed_paths.get(run_id, {}).get(path))
        }
        original_run = self._catalog.original_runs[run.id]
        step = ReplayStep(
            run,
            original_run,
            self._catalog.map_recorded_paths(run, original_run.inputs),
            self._catalog.map_recorded_paths(run, original_run.outputs),
            replayed_inputs,
            self._list_compared_paths(run),
        )
        try:
            outcome = replayer.replay_step(step)
        except NotReplayableError as error:
            self._save_omission(run, error.message)
        else:
            self._replayed_paths[run.id] = outcome.replayed_paths
            self._save_outcome(run, outcome)

    def _save_omission(self, run: RunManifest, reason: str) -> None:
        """Not replaying a run neither withdraws its award nor hides its failure."""
        outputs = {
            path: ReplayedOutput(run.outputs[path], "not replayed", reason)
            for path in self._list_compared_paths(run)
        }
        if previous := self._find_previous(run):
            outputs |= {
                path: output
                for path, output in previous.outputs.items()
                if output.verdict != "not replayed"
            }
            self._save_run(run, msgspec.structs.replace(previous, outputs=outputs))
        else:
            self._save_outcome(run, RunOutcome(outputs, {}, [], []))

    def _save_outcome(self, run: RunManifest, outcome: RunOutcome) -> None:
        dependencies = self._dependencies[run.id]
        producer_ids = {path: run_id for run_id, paths in dependencies.items() for path in paths}
        sources: dict[Origin, list[str]] = {"user": [], "agent": [], "unknown": []}
        unproven_paths: dict[str, str] = {}
        for frozen in outcome.environments:
            sources["agent"] += frozen.unverified_paths
            unproven_paths |= frozen.paths_by_digest
        for path, digest in run.inputs.items():
            if path in producer_ids:
                is_proven = self._get_verdict(producer_ids[path], path) in _AGREEMENTS
            else:
                origin = self._files.get_origin(FileVersion(path, digest), run)
                sources[origin].append(path)
                is_proven = origin == "user"
            if not is_proven:
                unproven_paths[digest] = path
        notes = list(outcome.notes)
        if not run.inputs:
            notes.append(f"run {run.id} read no file: its results come from its command line")
        if updated_paths := sorted(run.inputs.keys() & run.outputs.keys()):
            notes.append(f"run {run.id} both read and wrote {abbreviate_list(updated_paths)}")
        previous, outputs = self.record.runs.get(run.id), {}
        for path, output in outcome.outputs.items():
            # Otherwise a random result could be replayed until it agrees.
            if previous and path in previous.outputs and previous.outputs[path].has_differed:
                output = msgspec.structs.replace(output, has_differed=True)
            if output.verdict == "equivalent" and output.detail:
                notes.append(f"{path} needed the absolute tolerance: {output.detail}")
            inconclusive_reason = find_inconclusive_reason(run, path, output, unproven_paths)
            outputs[path] = msgspec.structs.replace(output, inconclusive_reason=inconclusive_reason)
        replayed_run = ReplayedRun(
            checksum=self._catalog.checksums[run.id],
            time=time.time(),
            tolerance=run.tolerance,
            outputs=outputs,
            dependencies=dependencies,
            user_inputs=sources["user"],
            agent_inputs=sources["agent"],
            unattributed_inputs=sources["unknown"],
            notes=notes,
        )
        self._expire_consumers(run, outputs)
        self._save_run(run, replayed_run)

    def _expire_consumers(self, run: RunManifest, outputs: dict[str, ReplayedOutput]) -> None:
        """A run that was confirmed on a recorded file of `run` needs a replay on the replayed one.

        The two files may agree only within the tolerance, and that run may amplify the difference.
        """
        new_paths = {
            path
            for path, output in outputs.items()
            if output.verdict in _AGREEMENTS
            and self._get_verdict(run.id, path) in (None, "not replayed")
        }
        reason = f"since run {run.id} before it has been replayed meanwhile"
        for consumer in self.record.runs.values():
            if not new_paths.isdisjoint(consumer.dependencies.get(run.id, ())):
                for path, output in consumer.outputs.items():
                    if output.verdict in _AGREEMENTS:
                        consumer.outputs[path] = msgspec.structs.replace(
                            output, verdict="not replayed", detail=reason, inconclusive_reason=""
                        )

    def _save_run(self, run: RunManifest, replayed_run: ReplayedRun) -> None:
        if self.record.runs.get(run.id) != replayed_run:
            self.record.runs[run.id] = replayed_run
            reproductions.save_record(self._record_directory, self.record)

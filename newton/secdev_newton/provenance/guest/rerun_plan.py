"""Which runs to repeat, and in which order, to make stale files current."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from secdev_newton.provenance.graph import FileVersion, iterate_postorder
from secdev_newton.provenance.guest.results import ProjectResults
from secdev_newton.provenance.models import RunManifest
from secdev_newton.provenance.staleness import Staleness
from secdev_newton.values.models import GENERATED_PATH, load_bindings

type _CommandKey = tuple[tuple[str, ...], str, frozenset[tuple[str, str]]]

# In an input, these remain however often its reader runs.
_UNFIXABLE_CHANGES = ("unavailable", "unrecorded", "withdrawn")


@dataclass(eq=False)
class RerunStep:
    """One run, or all runs that together build a file by changing it in place."""

    runs: list[RunManifest]
    paths: dict[str, None] = field(default_factory=dict)  # the outputs that are needed
    required_paths: set[str] = field(default_factory=set)  # of these, what must also exist
    dependencies: dict[RerunStep, list[str]] = field(default_factory=dict)  # with the inputs

    def find_cause(self, results: ProjectResults) -> Staleness | None:
        """Return why the step must run, as the files are now."""
        # A rerun does not bring back a log, or an output that stays on the site.
        fixed_digests = {
            path: run.outputs[path]
            for run in self.runs
            for path in (run.log_path, *run.remote_paths)
            if path in run.outputs
        }
        for path in self.paths:
            if path in fixed_digests:
                cause = results.checker.check_origin(FileVersion(path, fixed_digests[path]))
            elif results.files.get_digest(path) or path in self.required_paths:
                cause = results.checker.check_path(path)
            elif results.files.classify_absence(path, self.runs[-1]) == "missing":
                cause = None if self._is_consumed(results, path) else Staleness("missing", (path,))
            else:
                continue
            if cause and (cause.path == path or cause.change not in _UNFIXABLE_CHANGES):
                return cause
        return None

    def reads_values(self) -> bool:
        """Whether it reads the macros of `research-value`, as a build of the paper does."""
        return any(GENERATED_PATH in run.inputs for run in self.runs)

    @staticmethod
    def _is_consumed(results: ProjectResults, path: str) -> bool:
        return any(path in run.deleted_inputs for run in results.graph.runs.values())

    def list_rewritten_sources(self, results: ProjectResults) -> list[str]:
        """Return the files that no run can recreate, and that the step has changed in place."""
        return [
            path
            for run in self.runs
            for path, digest in run.outputs.items()
            if run.inputs.get(path, digest) != digest
            and not results.checker.is_generated(path)
            and results.find_producer(path)
        ]


def _get_command_key(run: RunManifest) -> _CommandKey:
    return tuple(run.argv), run.directory, frozenset(run.environment.items())


class RerunPlanner:
    def __init__(self, results: ProjectResults) -> None:
        self._results = results
        self._checker = results.checker
        self._steps: dict[str, RerunStep] = {}  # by run id
        self._runs_by_command: dict[_CommandKey, list[RunManifest]] = {}
        for run in filter(self._is_repeatable, results.graph.runs.values()):
            self._runs_by_command.setdefault(_get_command_key(run), []).append(run)

    def _is_repeatable(self, run: RunManifest) -> bool:
        return run.exit_status == 0 and run.id not in self._checker.withdrawn_run_ids

    def plan_steps(self, paths: Iterable[str], named_paths: Collection[str]) -> list[RerunStep]:
        """Return the steps that are stale or depend on a stale one, in dependency order.

        `named_paths` are those of `paths` that the user asked for.
        """
        roots = []
        for path in paths:
            if step := self._add_path(path, is_named=path in named_paths):
                roots.append(step)
                step.required_paths.update([path] if path in named_paths else [])
        roots.sort(key=lambda step: self._results.graph.positions[step.runs[-1].id])
        steps = list(iterate_postorder(roots, self._add_dependencies))
        stale_steps = set()
        for step in reversed(steps):
            if step.find_cause(self._results):
                stale_steps.add(step)
                for dependency, input_paths in step.dependencies.items():
                    dependency.required_paths.update(input_paths)
        for step in steps:
            if not stale_steps.isdisjoint(step.dependencies):
                stale_steps.add(step)
        return [step for step in steps if step in stale_steps]

    def _find_run(self, path: str) -> RunManifest | None:
        """Return the run that is to make `path`. None for a file that is kept by hand."""
        writers = self._results.graph.list_writers(path)
        producer = self._results.find_producer(path) if writers else None
        is_remote = writers and path in writers[-1].remote_paths  # then a local copy may be older
        if producer and self._is_repeatable(producer) and not is_remote:
            return producer
        if not self._checker.is_generated(path):
            return None
        return next(filter(self._is_repeatable, reversed(writers)))

    def _add_path(self, path: str, *, is_named: bool = False) -> RerunStep | None:
        if not (run := self._find_run(path)):
            return None
        repetitions = self._runs_by_command[_get_command_key(run)]
        latest_run = repetitions[-1]
        # Each run has a log of its own, and some scripts name their outputs by the time. Running
        # such a command again never replaces `path`, so once is enough.
        is_superseded = path not in latest_run.outputs and latest_run.log_path
        is_regenerated = is_named or not self._results.files.get_digest(path)
        if is_superseded and not is_regenerated:
            # As in a partial rebuild by make, the command did not write it because it existed.
            is_regenerated = any(path in repetition.inputs for repetition in repetitions)
        if is_superseded and (path == run.log_path or not is_regenerated):
            run, path = latest_run, latest_run.log_path
        if run.id not in self._steps:
            step = RerunStep(self._list_step_runs(run))
            self._steps |= {member.id: step for member in step.runs}
        self._steps[run.id].paths[path] = None
        return self._steps[run.id]

    def _list_step_runs(self, first_run: RunManifest) -> list[RunManifest]:
        graph = self._results.graph
        visited_paths: set[str] = set()

        def list_related_ids(run_id: str) -> Iterable[str]:
            run = graph.runs[run_id]
            for path in run.outputs:
                if path in run.inputs and self._checker.is_generated(path):
                    producer = graph.find_producer(FileVersion(path, run.inputs[path]), run)
                    yield from [producer.id] if producer else []
                if path not in visited_paths and self._checker.is_generated(path):
                    visited_paths.add(path)
                    lineage_ids = [other.id for other in self._checker.get_lineage(path).values()]
                    yield from lineage_ids if run_id in lineage_ids else []

        run_ids = sorted(
            iterate_postorder([first_run.id], list_related_ids), key=graph.positions.__getitem__
        )
        withdrawn_ids = self._checker.withdrawn_run_ids
        return [graph.runs[run_id] for run_id in run_ids if run_id not in withdrawn_ids]

    def _add_dependencies(self, step: RerunStep) -> list[RerunStep]:
        own_paths = {path for run in step.runs for path in run.outputs}
        input_paths = [path for run in step.runs for path in run.inputs]
        if step.reads_values():
            input_paths += (value.source for value in load_bindings(self._results.root).values())
        for path in dict.fromkeys(input_paths):
            if path not in own_paths and (dependency := self._add_path(path)):
                step.dependencies.setdefault(dependency, []).append(path)
        return list(step.dependencies)

"""The graph of runs and file versions, from raw data to results."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple
lazy import graphlib

lazy from secdev_newton.provenance.models import RunManifest

_MAX_ANCESTOR_SETS = 20


class FileVersion(NamedTuple):
    path: str
    digest: str


class ProvenanceGraph:
    def __init__(self, runs: Iterable[RunManifest]) -> None:
        self.runs = {run.id: run for run in sorted(runs, key=lambda run: (run.ended, run.id))}
        self.positions = {run_id: index for index, run_id in enumerate(self.runs)}
        self._writers: dict[str, list[RunManifest]] = {}
        self._producers: dict[tuple[str, str], list[RunManifest]] = {}
        self._ancestor_ids: dict[str, set[str]] = {}
        for run in self.runs.values():
            for path, digest in run.outputs.items():
                self._writers.setdefault(path, []).append(run)
                if run.inputs.get(path) != digest:  # `touch` does not produce a file
                    self._producers.setdefault((path, digest), []).append(run)

    def list_written_paths(self) -> list[str]:
        return list(self._writers)

    def list_writers(self, path: str) -> list[RunManifest]:
        """The runs that wrote any version of `path`, oldest first."""
        return self._writers.get(path, [])

    def iterate_producers(
        self, version: FileVersion, consumer: RunManifest | None = None
    ) -> Iterator[RunManifest]:
        """Yield the runs that wrote `version`: successful ones first, and the latest first.

        A successful run after `consumer` counts too, as a rerun with identical output does,
        unless it depends on `consumer`. So the graph has no cycle.
        """
        limit = self.positions[consumer.id] if consumer else len(self.runs)
        producers = self._producers.get(version, ())
        for run in reversed(producers):
            if run.exit_status == 0 and (
                self.positions[run.id] < limit
                or (consumer and not self._closes_cycle(consumer, run))
            ):
                yield run
        for run in reversed(producers):
            if run.exit_status != 0 and self.positions[run.id] < limit:
                yield run

    def find_producer(
        self, version: FileVersion, consumer: RunManifest | None = None
    ) -> RunManifest | None:
        """The first run of `iterate_producers`."""
        return next(self.iterate_producers(version, consumer), None)

    def _closes_cycle(self, consumer: RunManifest, producer: RunManifest) -> bool:
        # Ancestors are cheaper for a few runs, but quadratic for a long chain.
        if len(self._ancestor_ids) >= _MAX_ANCESTOR_SETS and self._is_acyclic:
            return False
        return consumer.id in self._get_ancestor_ids(producer)

    @cached_property
    def _is_acyclic(self) -> bool:
        """Whether no run depends on itself, even if every producer of a version counts."""
        sorter = graphlib.TopologicalSorter[object]()
        for version, runs in self._producers.items():
            sorter.add(version, *(run.id for run in runs))
        for run in self.runs.values():
            sorter.add(run.id, *(item for item in run.inputs.items() if item in self._producers))
        try:
            sorter.prepare()
        except graphlib.CycleError:
            return False
        return True

    def _get_ancestor_ids(self, run: RunManifest) -> set[str]:
        """The ids of `run` and of all runs that wrote a version that it depends on."""
        if run.id not in self._ancestor_ids:
            ancestor_ids, pending_runs = {run.id}, [run]
            visited_versions: set[tuple[str, str]] = set()
            while pending_runs:
                versions = pending_runs.pop().inputs.items() - visited_versions
                visited_versions |= versions
                for version in versions:
                    for producer in self._producers.get(version, ()):
                        if producer.id not in ancestor_ids:
                            ancestor_ids.add(producer.id)
                            pending_runs.append(producer)
            self._ancestor_ids[run.id] = ancestor_ids
        return self._ancestor_ids[run.id]

    def list_chain(self, versions: Iterable[FileVersion]) -> list[RunManifest]:
        """The runs behind `versions`, each after those that it depends on."""

        def list_producer_ids(
            versions: Iterable[FileVersion], consumer: RunManifest | None = None
        ) -> list[str]:
            producers = (self.find_producer(version, consumer) for version in versions)
            return sorted({run.id for run in producers if run}, key=self.positions.__getitem__)

        def list_dependency_ids(run_id: str) -> list[str]:
            run = self.runs[run_id]
            return list_producer_ids(map(FileVersion._make, run.inputs.items()), run)

        run_ids = iterate_postorder(list_producer_ids(versions), list_dependency_ids)
        return [self.runs[run_id] for run_id in run_ids]

    def list_sources(self, chain: Iterable[RunManifest]) -> list[FileVersion]:
        """The inputs of `chain` that no run wrote: raw data and code."""
        return sorted(
            {
                version
                for run in chain
                for version in map(FileVersion._make, run.inputs.items())
                if not self.find_producer(version, run)
            }
        )


def iterate_postorder[T](
    roots: Iterable[T], list_dependencies: Callable[[T], Iterable[T]]
) -> Iterator[T]:
    """Yield each node once, after its dependencies. An edge that closes a cycle is ignored.

    It does not recurse, since thousands of runs may append to one file.
    """
    visited_nodes: set[T] = set()
    nodes: list[T] = []
    iterators = [iter(roots)]
    while iterators:
        for node in iterators[-1]:
            if node not in visited_nodes:
                visited_nodes.add(node)
                nodes.append(node)
                iterators.append(iter(list_dependencies(node)))
                break
        else:
            iterators.pop()
            if nodes:
                yield nodes.pop()

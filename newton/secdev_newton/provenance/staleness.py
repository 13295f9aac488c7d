"""Whether a result still follows from the files as they are now."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from typing import Literal, NamedTuple, Protocol

from secdev_newton.provenance.graph import FileVersion, ProvenanceGraph, iterate_postorder
lazy from secdev_newton.provenance.models import RunManifest

type State = Literal["stale", "withdrawn", "unknown"]
type Change = Literal[
    "changed", "added", "missing", "edited", "failed", "unrecorded", "withdrawn", "unavailable"
]

_DESCRIPTIONS: dict[Change, str] = {
    "changed": "has changed",
    "added": "is a new input",
    "missing": "is missing",
    "edited": "was changed outside a run",
    "failed": "comes from a run that failed",
    "unrecorded": "comes from a run whose manifest is missing or altered",
    "withdrawn": "is withdrawn",
    "unavailable": "is not in this copy of the project",
}
_SEVERITIES: dict[State, int] = {"unknown": 1, "stale": 2, "withdrawn": 3}
_MAX_CHAIN_LENGTH = 41
_MAX_PRODUCERS = 20  # of one version; any of them with current inputs keeps it current


class Staleness(NamedTuple):
    """Why a result is not current."""

    change: Change
    chain: tuple[str, ...]  # from the first changed file to the result: paths, and `run ID`

    @property
    def path(self) -> str:
        """The first changed file."""
        return self.chain[0]

    @property
    def state(self) -> State:
        if self.change == "unavailable":
            return "unknown"
        return "withdrawn" if self.change == "withdrawn" else "stale"

    def describe(self) -> str:
        description = f"{self.path} {_DESCRIPTIONS[self.change]}"
        return f"{description}: {' -> '.join(self.chain)}" if self.chain[1:] else description

    def extend_chain(self, link: str) -> Staleness:
        chain = self.chain
        if len(chain) >= _MAX_CHAIN_LENGTH:
            chain = (*chain[:10], "…", *chain[-10:])
        return Staleness(self.change, (*chain, link))


def _get_severity(cause: Staleness | None) -> int:
    return _SEVERITIES[cause.state] if cause else 0


def select_most_severe(causes: Iterable[Staleness | None]) -> Staleness | None:
    return max(causes, key=_get_severity, default=None)


class Files(Protocol):
    """The files as they are now."""

    def prefetch_digests(self, paths: Iterable[str]) -> None: ...

    def iterate_digests(self, path: str) -> Iterator[str]:
        """Yield the file's digest, then those with other line endings; nothing if it is absent."""

    def classify_absence(self, path: str, run: RunManifest | None) -> Change | None:
        """Say why `path`, which `run` used, is absent. None if it was removed on purpose."""


class StalenessChecker:
    """Compares the graph with `files`. It remembers its results, so use it for one query batch."""

    def __init__(
        self,
        graph: ProvenanceGraph,
        files: Files,
        *,
        withdrawn_run_ids: Collection[str] = (),
        withdrawn_versions: Collection[FileVersion] = (),
        unrecorded_paths: Collection[str] = (),
        list_lookup_changes: Callable[[RunManifest], list[tuple[str, Change]]] = lambda _: [],
    ) -> None:
        """`list_lookup_changes` gives the symlinks and directory entries that are new to a run."""
        self._list_lookup_changes = list_lookup_changes
        self.graph = graph
        self.files = files
        self.withdrawn_run_ids = withdrawn_run_ids
        self._withdrawn_versions = withdrawn_versions
        self._unrecorded_paths = unrecorded_paths
        self._causes_by_run_id: dict[str, list[Staleness]] = {}
        self._lineages: dict[str, dict[str, RunManifest]] = {}

    def get_current_version(self, path: str) -> FileVersion | None:
        """Return the file's version, with the line endings that a run wrote. None if absent."""
        first_version = None
        for digest in self.files.iterate_digests(path):
            version = FileVersion(path, digest)
            if not self.graph.list_writers(path) or self.graph.find_producer(version):
                return version
            first_version = first_version or version
        return first_version

    def find_producer(
        self, version: FileVersion, consumer: RunManifest | None = None
    ) -> RunManifest | None:
        """Like the graph's, but a withdrawn run does not count."""
        return next(iter(self._list_producers(version, consumer)), None)

    def is_generated(self, path: str, consumer: RunManifest | None = None) -> bool:
        """Whether a run, before `consumer`, wrote `path` without reading it."""
        return any(
            run.exit_status == 0
            and path not in run.inputs
            and run.id not in self.withdrawn_run_ids
            and not (consumer and run.ended > consumer.ended)
            for run in self.graph.list_writers(path)
        )

    def get_lineage(self, path: str) -> dict[str, RunManifest]:
        """Return the producers by digest: of the present file, then of each version that a run
        turned into the next in place."""
        if path not in self._lineages:
            lineage = self._lineages[path] = {}
            version, run = self.get_current_version(path), None
            while version and (run := self.graph.find_producer(version, run)):
                lineage.setdefault(version.digest, run)
                version = FileVersion(path, run.inputs[path]) if path in run.inputs else None
        return self._lineages[path]

    def check_path(self, path: str) -> Staleness | None:
        """Check the file as it is now. None if it is current, or no run made it."""
        version = self.get_current_version(path)
        if not version:
            writers = self.graph.list_writers(path)
            change = self.files.classify_absence(path, writers[-1] if writers else None)
            return Staleness(change or "missing", (path,))
        if (producer := self.find_producer(version)) and producer.exit_status != 0:
            return Staleness("failed", (path,))
        if not producer and self.is_generated(path) and not self.graph.find_producer(version):
            return Staleness("edited", (path,))
        return self.check_origin(version)

    def check_version(self, version: FileVersion) -> Staleness | None:
        """Check that the file is still `version`, and that this version is current."""
        change = self._compare_version(version, self.graph.find_producer(version), "missing")
        cause = Staleness(change, (version.path,)) if change else None
        return select_most_severe([cause, self.check_origin(version)])

    def check_origin(self, version: FileVersion) -> Staleness | None:
        """Check the runs behind `version`, whatever has become of the file."""
        producer_ids = [run.id for run in self._list_producers(version)]
        for run_id in iterate_postorder(producer_ids, self._iterate_unchecked_dependency_ids):
            if run_id not in self._causes_by_run_id:
                self._causes_by_run_id[run_id] = self._list_run_causes(self.graph.runs[run_id])
        return select_most_severe(self._list_origin_causes(version))

    def _iterate_unchecked_dependency_ids(self, run_id: str) -> Iterator[str]:
        if run_id not in self._causes_by_run_id:
            run = self.graph.runs[run_id]
            for version in map(FileVersion._make, run.inputs.items()):
                yield from (producer.id for producer in self._list_producers(version, run))

    def _list_producers(
        self, version: FileVersion, consumer: RunManifest | None = None
    ) -> list[RunManifest]:
        """Return the producers that are not withdrawn: failed ones only if there is no other."""
        if not self.graph.list_writers(version.path):
            return []
        all_runs = self.graph.iterate_producers(version, consumer)
        active_runs = (run for run in all_runs if run.id not in self.withdrawn_run_ids)
        runs = list(islice(active_runs, _MAX_PRODUCERS))
        return [run for run in runs if run.exit_status == 0] or runs

    def _compare_version(
        self, version: FileVersion, run: RunManifest | None, if_removed: Change | None = None
    ) -> Change | None:
        change: Change | None = None
        for digest in self.files.iterate_digests(version.path):
            if digest == version.digest:
                return None
            change = "changed"
        return change or self.files.classify_absence(version.path, run) or if_removed

    def _compare_remote(self, version: FileVersion, consumer: RunManifest) -> Change | None:
        """An input that lay only on the site changes by a later run, not by the local file."""
        for run in reversed(self.graph.list_writers(version.path)):
            if run.exit_status == 0 and run.id not in self.withdrawn_run_ids:
                is_later = run.ended > consumer.ended
                return (
                    "changed" if is_later and run.outputs[version.path] != version.digest else None
                )
        return None

    def _list_origin_causes(
        self, version: FileVersion, consumer: RunManifest | None = None
    ) -> list[Staleness]:
        path = version.path
        if version in self._withdrawn_versions:
            return [Staleness("withdrawn", (path,))]
        if producers := self._list_producers(version, consumer):
            causes = min(
                (self._causes_by_run_id[run.id] for run in producers),
                key=lambda causes: _get_severity(select_most_severe(causes)),
            )
            return [cause.extend_chain(path) for cause in causes]
        if self.graph.find_producer(version, consumer):
            return [Staleness("withdrawn", (path,))]
        if path in self._unrecorded_paths:
            return [Staleness("unrecorded", (path,))]
        if consumer and self.is_generated(path, consumer):
            return [Staleness("edited", (path,))]
        return []

    def _list_run_causes(self, run: RunManifest) -> list[Staleness]:
        """Return the most severe cause, and all that a later run in the chain may cancel.

        An input that the chain itself has rewritten, as by appending, is no cause.
        """
        self.files.prefetch_digests(run.inputs)
        deleted_paths, remote_paths = set(run.deleted_inputs), set(run.remote_paths)
        causes: list[Staleness] = []
        for version in map(FileVersion._make, run.inputs.items()):
            is_remote = version.path in remote_paths
            change = (
                self._compare_remote(version, run)
                if is_remote
                else self._compare_version(version, run)
            )
            if change and (change == "changed" or version.path not in deleted_paths):
                causes.append(Staleness(change, (version.path,)))
            causes += self._list_origin_causes(version, run)
        causes += (Staleness(kind, (path,)) for path, kind in self._list_lookup_changes(run))
        final_causes, cancellable_causes = [], dict[str, Staleness]()
        for cause in causes:
            lineage = self.get_lineage(cause.path) if cause.change == "changed" else {}
            if not lineage:
                final_causes.append(cause)
            elif run.outputs.get(cause.path) not in lineage:
                cancellable_causes.setdefault(cause.path, cause)
        kept_causes = [select_most_severe(final_causes), *cancellable_causes.values()]
        return [cause.extend_chain(f"run {run.id}") for cause in kept_causes if cause]

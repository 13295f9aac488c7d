"""The project's runs and claims, as far as the protected log entries vouch for them."""

from collections.abc import Iterable, Iterator
from functools import partial

from secdev.sandbox.project import Project
from secdev_newton.provenance.claims import RecordedClaim, list_claims
from secdev_newton.provenance.graph import FileVersion, iterate_postorder
from secdev_newton.provenance.host.lookup_changes import list_lookup_changes
from secdev_newton.provenance.host.recorded_files import RecordedFiles
from secdev_newton.provenance.models import RunManifest
from secdev_newton.provenance.recorded_results import RecordedResults
from secdev_newton.provenance.staleness import Change, StalenessChecker
from secdev_newton.record import files
from secdev_newton.record.host import project_files
from secdev_newton.record.host.paths import get_database_path
from secdev_newton.record.host.store import list_kept_entries
from secdev_newton.record.log import Log


def _load_protected_log(project: Project) -> Log:
    if get_database_path(project).exists():
        return Log("".join(f"{entry.text.rstrip()}\n\n" for entry in list_kept_entries(project)))
    # No agent has worked in this copy, such as a clone or an exported bundle.
    content = project_files.read_content(project.root, files.LOG)
    return Log(project_files.decode_content(content, files.LOG) or "")


class Catalog(RecordedResults):
    """It also implements `staleness.Files`."""

    def __init__(self, project: Project, recorded_files: RecordedFiles) -> None:
        super().__init__(project.root, _load_protected_log(project))
        self._files = recorded_files
        self.checksums = self.recorded.checksums
        self.original_runs = {run.id: run for run in self.recorded.runs}  # without the moves
        self.checker = StalenessChecker(
            self.graph,
            self,
            withdrawn_run_ids=self.withdrawn_run_ids,
            unrecorded_paths=self.unrecorded_paths,
            list_lookup_changes=partial(list_lookup_changes, recorded_files),
        )

    @property
    def claims(self) -> list[RecordedClaim]:
        """Includes older claims, which pin no evidence."""
        return list_claims(self.log.sections)

    def list_evidence(self, claim: RecordedClaim) -> list[FileVersion]:
        """Like `list_versions`, but raises SecdevError if a listing is unreadable."""
        return self.list_versions(claim) or claim.load_versions(self.root)

    def map_recorded_paths(self, run: RunManifest, paths: Iterable[str]) -> dict[str, str]:
        """Index `paths`, which `run` used, by their present paths."""
        offset = self.recorded.entries[run.id].offset
        return {self.resolver.apply_moves(path, offset): path for path in paths}

    def map_dependencies(self, run: RunManifest) -> dict[str, list[str]]:
        """The inputs of `run` that a run wrote, by that run's id."""
        dependencies: dict[str, list[str]] = {}
        for version in map(FileVersion._make, sorted(run.inputs.items())):
            if producer := self.graph.find_producer(version, run):
                dependencies.setdefault(producer.id, []).append(version.path)
        return dependencies

    def list_chain(self, run_ids: Iterable[str]) -> list[RunManifest]:
        """These runs and those behind them, each after those that it depends on."""
        runs = self.graph.runs
        sorted_ids = sorted(set(run_ids), key=self.graph.positions.__getitem__)
        chain_ids = iterate_postorder(sorted_ids, lambda key: self.map_dependencies(runs[key]))
        return [runs[run_id] for run_id in chain_ids]

    def prefetch_digests(self, paths: Iterable[str]) -> None:
        """`RecordedFiles.load_snapshot_infos` has done that."""

    def iterate_digests(self, path: str) -> Iterator[str]:
        if digest := self._files.find_present_digest(path):
            yield digest

    def classify_absence(self, path: str, run: RunManifest | None) -> Change | None:
        """A replay recreates the intermediate files that a clone lacks."""
        is_expected = self.graph.list_writers(path) or (run and path in run.deleted_inputs)
        return None if is_expected or self.resolver.was_removed(path) else "missing"

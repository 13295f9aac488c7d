"""The project's runs, claims and files together: what is current, and what is not."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from secdev_newton.provenance.claims import RecordedClaim, get_listing_path
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.guest.current_files import CurrentFiles
from secdev_newton.provenance.guest.manifest_store import restore_manifests
from secdev_newton.provenance.models import RunManifest
from secdev_newton.provenance.recorded_results import RecordedResults
from secdev_newton.provenance.recorded_runs import RecordedRuns, load_recorded_runs
from secdev_newton.provenance.staleness import Staleness, StalenessChecker, select_most_severe
from secdev_newton.record.log import Log
from secdev_newton.record.log_index import open_index


class ProjectResults(RecordedResults):
    """Call `files.save_digests` when done."""

    def __init__(self, root: Path, log: Log) -> None:
        super().__init__(root, log)
        self.files = CurrentFiles(root, self.resolver, self._iterate_known_paths)

    @cached_property
    def recorded(self) -> RecordedRuns:
        restore_manifests(self.root, self.log)
        return load_recorded_runs(self.root, self.log.sections)

    def _build_checker(self, withdrawn_versions: set[FileVersion]) -> StalenessChecker:
        return StalenessChecker(
            self.graph,
            self.files,
            withdrawn_run_ids=self.withdrawn_run_ids,
            withdrawn_versions=withdrawn_versions,
            unrecorded_paths=self.unrecorded_paths,
            list_lookup_changes=self.files.list_lookup_changes,
        )

    def _iterate_known_paths(self) -> Iterable[str]:
        paths = {version.path for claim in self.claims for version in self.list_versions(claim)}
        runs = self.graph.runs.values()
        return paths.union(*(run.inputs | run.outputs | run.symlinks for run in runs))

    @cached_property
    def checker(self) -> StalenessChecker:
        """Knows of withdrawn runs, but not of withdrawn claims."""
        return self._build_checker(set())

    @cached_property
    def _withdrawal_checker(self) -> StalenessChecker:
        """An output is withdrawn with its claim, unless a standing claim depends on it."""
        withdrawn_versions = {
            version
            for claim in self.claims
            if claim.is_withdrawn
            for version in self.list_versions(claim)
            if self.graph.find_producer(version)
        }
        if withdrawn_versions:
            active_claims = (claim for claim in self.claims if not claim.is_withdrawn)
            active_versions = {v for claim in active_claims for v in self.list_versions(claim)}
            withdrawn_versions -= active_versions
            for run in self.graph.list_chain(active_versions):
                withdrawn_versions.difference_update(run.inputs.items())
        return self._build_checker(withdrawn_versions) if withdrawn_versions else self.checker

    def find_producer(self, path: str) -> RunManifest | None:
        """Return the run that wrote the file as it is now. It may have failed."""
        version = self.checker.get_current_version(path)
        return self.checker.find_producer(version) if version else None

    def check_path(self, path: str) -> Staleness | None:
        """Return None if the file is current, or if no run made it."""
        return self._withdrawal_checker.check_path(path)

    def check_version(self, version: FileVersion) -> Staleness | None:
        """Return None if the file is still `version`, and current."""
        return self._withdrawal_checker.check_version(version)

    def check_claim(self, claim: RecordedClaim) -> Staleness | None:
        """Return None if the claim is current, or pins no evidence."""
        for pin in claim.pins:
            if pin.path.endswith("/"):
                self.files.watch_path(get_listing_path(pin.digest))
        versions = self.list_versions(claim)
        if claim.pins and not versions:
            listing = next(pin for pin in claim.pins if pin.path.endswith("/"))
            return Staleness("changed", (get_listing_path(listing.digest),))
        self.files.prefetch_digests(version.path for version in versions)
        causes = [self.checker.check_version(version) for version in versions]
        producers = map(self.graph.find_producer, versions)
        if claim.support == "run" and not any(run and not run.exit_status for run in producers):
            causes.append(Staleness("unrecorded", (versions[0].path,)))
        return select_most_severe(causes)

    def list_output_paths(self) -> list[str]:
        """Return the existing outputs of successful runs, without their logs."""
        paths = {
            path: None
            for run in self.graph.runs.values()
            if run.exit_status == 0
            for path in run.outputs
            if path != run.log_path
        }
        self.files.prefetch_digests(paths)
        return [path for path in paths if self.files.get_digest(path)]

    def iterate_stale_outputs(self) -> Iterator[tuple[str, Staleness]]:
        """Yield the outputs that are stale, or unknown. A withdrawn one matters only in use."""
        for path in self.list_output_paths():
            if (cause := self.checker.check_path(path)) and cause.state != "withdrawn":
                yield path, cause


def load_results(root: Path) -> ProjectResults:
    """Reads only the entries that staleness depends on, so their line numbers are not the log's."""
    with open_index(root) as index:
        return ProjectResults(root, index.read_provenance_log())

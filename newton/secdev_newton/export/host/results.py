"""The results that an export is about: the standing claims, and what the paper uses."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from secdev.common import safe_path
from secdev.sandbox.project import Project
from secdev_newton.provenance.claims import RecordedClaim
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.host.catalog import Catalog
from secdev_newton.provenance.host.recorded_files import RecordedFiles
from secdev_newton.provenance.models import RunManifest
from secdev_newton.provenance.paper_results import list_paper_results
from secdev_newton.provenance.staleness import Staleness, select_most_severe
from secdev_newton.record.entry import Entry
from secdev_newton.record.pointers import split_location
from secdev_newton.values.latex import render_generated_file
from secdev_newton.values.models import GENERATED_PATH, MAX_BINDINGS_BYTES, load_bindings


class Result(NamedTuple):
    label: str
    versions: list[FileVersion]
    staleness: Staleness | None
    claim: RecordedClaim | None = None  # None for what the paper uses


class ResultCatalog(Catalog):
    def __init__(self, project: Project, files: RecordedFiles) -> None:
        super().__init__(project, files)
        files.load_snapshot_infos(
            FileVersion(*item)
            for run in self.graph.runs.values()
            for item in (*run.inputs.items(), *run.outputs.items())
        )

    def get_recorded_run(self, run_id: str) -> RunManifest:
        """Unlike those in `graph`, it has the paths from before any move."""
        return self.original_runs[run_id]

    def select_entries(self, runs: Iterable[RunManifest]) -> list[Entry]:
        """Return the entries of `runs`, the standing claims and moves, with their corrections."""
        entry_ids = {self.recorded.entries[run.id].id for run in runs}
        entry_ids.update(claim.entry_id for claim in self.claims if not claim.is_withdrawn)
        entries = []
        for entry in self.log.sections:
            if entry.get("Moved") or not entry_ids.isdisjoint(
                [entry.id, *entry.values("Corrects")]
            ):
                entry_ids.add(entry.id)
                entries.append(entry)
        return entries

    def list_claim_results(self) -> list[Result]:
        results = []
        for claim in (claim for claim in self.claims if not claim.is_withdrawn):
            versions = self.list_evidence(claim)
            causes = list(map(self.checker.check_version, versions))
            if claim.support == "run" and not any(map(self.graph.find_producer, versions)):
                causes.append(Staleness("unrecorded", (claim.pins[0].path,)))
            if not claim.pins:  # an older claim
                paths = (split_location(evidence)[0] for evidence in claim.evidence)
                versions = list(filter(None, map(self.checker.get_current_version, paths)))
            results.append(Result(claim.text, versions, select_most_severe(causes), claim))
        return results

    def list_paper_results(self, paper_names: Collection[str]) -> list[Result]:
        """`paper_names` are the files that TeX read, also those whose path a macro builds."""
        all_uses, bindings = list_paper_results(self.root, self.graph), load_bindings(self.root)
        uses = [use for use in all_uses if use.document in paper_names]
        results = []
        paths = [use.path for use in uses if not use.digest]
        for path in dict.fromkeys([*paths, *filter(self.graph.list_writers, paper_names)]):
            version = self.checker.get_current_version(path)
            results.append(
                Result(path, [version] if version else [], self.checker.check_path(path))
            )
        is_edited = self._read_generated_file() != render_generated_file(bindings)
        for name in dict.fromkeys(use.name for use in uses if use.digest):
            version = FileVersion(bindings[name].source, bindings[name].digest)
            cause = self.checker.check_version(version)
            if is_edited:
                cause = Staleness("edited", (GENERATED_PATH,))
            results.append(Result(f"{name} = {bindings[name].text}", [version], cause))
        return self._mark_withdrawn(results)

    def _collect_ancestry(self, versions: Iterable[FileVersion]) -> set[FileVersion]:
        """Return `versions`, and the inputs of all runs behind them."""
        chain = self.graph.list_chain(versions := set(versions))
        return versions | {FileVersion(*item) for run in chain for item in run.inputs.items()}

    def _mark_withdrawn(self, results: list[Result]) -> list[Result]:
        """An output is withdrawn with its claim, unless a standing claim depends on it."""
        evidence: dict[bool, set[FileVersion]] = {False: set(), True: set()}
        for claim in self.claims:
            evidence[claim.is_withdrawn].update(self.list_evidence(claim))
        withdrawn_versions = set(filter(self.graph.find_producer, evidence[True]))
        withdrawn_versions -= self._collect_ancestry(evidence[False])
        for index, result in enumerate(results if withdrawn_versions else ()):
            if matches := withdrawn_versions & self._collect_ancestry(result.versions):
                cause = Staleness("withdrawn", (min(matches).path,))
                results[index] = result._replace(staleness=cause)
        return results

    def _read_generated_file(self) -> str:
        with suppress(OSError):
            content = safe_path.read_file(self.root, GENERATED_PATH, MAX_BINDINGS_BYTES)
            return content.decode(errors="replace").replace("\r\n", "\n")
        return ""

"""The runs and claims that a log records. For the host and the sandbox.

All paths are those of today: the log's Moved fields are applied to the runs and claims before them.
"""

from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from secdev.common.errors import SecdevError
from secdev_newton.provenance.claims import RecordedClaim, parse_claims
from secdev_newton.provenance.graph import FileVersion, ProvenanceGraph
from secdev_newton.provenance.models import RunManifest
from secdev_newton.provenance.recorded_runs import ManifestError, RecordedRuns, load_recorded_runs
from secdev_newton.record.log import Log
from secdev_newton.record.pointers import PathResolver


class RecordedResults:
    """Each part is read once, on first use."""

    def __init__(self, root: Path, log: Log) -> None:
        self.root = root
        self.log = log
        self.resolver = PathResolver(root, log)
        self._versions: dict[RecordedClaim, list[FileVersion]] = {}

    @cached_property
    def recorded(self) -> RecordedRuns:
        """The manifests as they were written, without the moves."""
        return load_recorded_runs(self.root, self.log.sections)

    @cached_property
    def withdrawn_run_ids(self) -> set[str]:
        entries = self.recorded.entries
        return {run_id for run_id, entry in entries.items() if entry.id in self.log.corrections}

    @cached_property
    def unrecorded_paths(self) -> set[str]:
        """The outputs of the manifests that no entry vouches for."""
        runs = (run for run in self.recorded.rejected_runs if run.id not in self.log.corrections)
        return {path for run in runs for path in run.outputs}

    def list_manifest_errors(self) -> list[ManifestError]:
        """Leaves out withdrawn runs, and runs that are about to close their entry."""
        if not self.recorded.errors:
            return []
        ignored_ids = {*self.log.corrections, *(entry.id for entry in self.log.open_entries)}
        return [error for error in self.recorded.errors if Path(error.path).stem not in ignored_ids]

    @cached_property
    def graph(self) -> ProvenanceGraph:
        return ProvenanceGraph(map(self._apply_moves, self.recorded.runs))

    def _apply_moves(self, run: RunManifest) -> RunManifest:
        if not self.resolver.has_moves_after(offset := self.recorded.entries[run.id].offset):
            return run
        rename = self.resolver.apply_moves
        return msgspec.structs.replace(
            run,
            inputs={rename(path, offset): digest for path, digest in run.inputs.items()},
            outputs={rename(path, offset): digest for path, digest in run.outputs.items()},
            deleted_inputs=[rename(path, offset) for path in run.deleted_inputs],
            remote_paths=[rename(path, offset) for path in run.remote_paths],
            symlinks={rename(path, offset): target for path, target in run.symlinks.items()},
            log_path=rename(run.log_path, offset),
        )

    @cached_property
    def _claim_offsets(self) -> dict[RecordedClaim, int]:
        return {
            claim: entry.offset
            for entry in self.log.sections
            if "Sha256" in entry.text
            for claim in parse_claims(entry, self.log.corrections)
            if claim.pins
        }

    @property
    def claims(self) -> list[RecordedClaim]:
        """The claims with pinned evidence, oldest first, withdrawn ones included."""
        return list(self._claim_offsets)

    def list_versions(self, claim: RecordedClaim) -> list[FileVersion]:
        """Return the pinned files of `claim`; none if a listing is unreadable."""
        if claim not in self._versions:
            self._versions[claim] = []
            offset = self._claim_offsets.get(claim, 0)
            with suppress(SecdevError):
                self._versions[claim] = [
                    FileVersion(self.resolver.apply_moves(path, offset), digest)
                    for path, digest in claim.load_versions(self.root)
                ]
        return self._versions[claim]

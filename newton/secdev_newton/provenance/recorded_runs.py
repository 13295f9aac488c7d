"""The manifests that the log vouches for. For the host and the sandbox."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from secdev_newton.provenance.manifests import load_manifests
from secdev_newton.provenance.models import MANIFEST_DIRECTORY, RunManifest
from secdev_newton.record.entry import Entry


class ManifestError(NamedTuple):
    path: str
    reason: str
    entry: Entry | None  # None if no entry names the manifest


class RecordedRuns(NamedTuple):
    runs: list[RunManifest]
    checksums: dict[str, str]  # by run id, for `runs` only
    entries: dict[str, Entry]  # by run id
    rejected_runs: list[RunManifest]
    errors: list[ManifestError]


def load_recorded_runs(root: Path, entries: Iterable[Entry]) -> RecordedRuns:
    """Accept each manifest whose checksum is in the Provenance field of its entry."""
    entries_by_checksum = {
        checksum: entry
        for entry in entries
        if "Provenance" in entry.text and (checksum := entry.get("Provenance"))
    }
    loaded = load_manifests(root)
    recorded = RecordedRuns([], {}, {}, [], [])
    for run in loaded.runs:
        entry = entries_by_checksum.get(loaded.checksums[run.id])
        # If someone else closed a run's entry, the entry that corrects it has the result.
        if entry and (entry.id == run.id or run.id in entry.values("Corrects")):
            del entries_by_checksum[loaded.checksums[run.id]]
            recorded.runs.append(run)
            recorded.checksums[run.id] = loaded.checksums[run.id]
            recorded.entries[run.id] = entry
        else:
            recorded.rejected_runs.append(run)
    unmatched_entries = {
        _get_manifest_path(entry.id): entry for entry in entries_by_checksum.values()
    }
    reasons = dict.fromkeys(unmatched_entries, "is missing")
    for run in recorded.rejected_runs:
        path = _get_manifest_path(run.id)
        has_entry = path in unmatched_entries
        reasons[path] = "does not match the checksum in its entry" if has_entry else "has no entry"
    reasons |= {path: f"is unreadable: {error}" for path, error in loaded.errors.items()}
    recorded.errors.extend(
        ManifestError(path, reason, unmatched_entries.get(path))
        for path, reason in sorted(reasons.items())
    )
    return recorded


def _get_manifest_path(run_id: str) -> str:
    return f"{MANIFEST_DIRECTORY}/{run_id}.json"

"""The part of the status that says which results are stale or reproduced."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from secdev.common.text import abbreviate_list
from secdev_newton.provenance.claims import RecordedClaim
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.guest.results import ProjectResults
from secdev_newton.provenance.models import MANIFEST_DIRECTORY, Tolerance
from secdev_newton.provenance.replay_paths import RECORD_DIRECTORY
from secdev_newton.provenance.reproductions import (
    RECORD_FILE_NAME,
    Reproduction,
    Reproductions,
    load_reproductions,
)
from secdev_newton.provenance.staleness import Staleness
from secdev_newton.record.fields import clip_text

_MAX_TEXT_LENGTH = 400
_MAX_DETAIL_COUNT = 8
_REPLAY_STATUSES = ("failed", "inconclusive", "reproduced")  # the first among the evidence counts


def build_report(results: ProjectResults, claim_limit: int | None, limit: int) -> dict[str, Any]:
    """Describe the latest `claim_limit` standing claims, and `limit` items of each listing.

    Afterwards `results.files.fingerprints` has every file that the report depends on.
    """
    watched_paths = [MANIFEST_DIRECTORY, str(RECORD_DIRECTORY / RECORD_FILE_NAME)]
    with suppress(OSError):
        names = os.listdir(results.root / MANIFEST_DIRECTORY)
        watched_paths += (f"{MANIFEST_DIRECTORY}/{name}" for name in names)
    for path in watched_paths:
        results.files.watch_path(path)
    reproductions = load_reproductions(results.root)
    causes = {c: results.check_claim(c) for c in reversed(results.claims) if not c.is_withdrawn}
    items = [
        *(
            {"entry": claim.entry_id, "claim": clip_text(claim.text, 200)} | _describe_cause(cause)
            for claim, cause in causes.items()
            if cause
        ),
        *(
            {"file": path} | _describe_cause(cause)
            for path, cause in results.iterate_stale_outputs()
        ),
    ]
    listings: dict[str, list[Any]] = {
        "stale": [item for item in items if item["state"] != "unknown"],
        "unknown": [item for item in items if item["state"] == "unknown"],
        "failed_replays": list(_iterate_failed_replays(results, reproductions)),
        "manifest_errors": [f"{e.path} {e.reason}" for e in results.list_manifest_errors()],
    }
    claims = {
        f"{claim.entry_id}.{claim.number}": _describe_claim(results, reproductions, claim, cause)
        for claim, cause in list(causes.items())[:claim_limit]
    }
    results.files.save_digests()
    return {
        "claims": claims,
        **{name: {"total": len(rows), "shown": rows[:limit]} for name, rows in listings.items()},
    }


def _describe_cause(cause: Staleness) -> dict[str, Any]:
    return {
        "state": cause.state,
        "change": cause.change,
        "first_changed_file": cause.path,
        "chain": list(cause.chain),
        "reason": clip_text(cause.describe(), _MAX_TEXT_LENGTH),
    }


def _describe_claim(
    results: ProjectResults,
    reproductions: Reproductions,
    claim: RecordedClaim,
    cause: Staleness | None,
) -> dict[str, Any]:
    versions = results.list_versions(claim)
    runs = [run for version in versions if (run := results.graph.find_producer(version))]
    replay = None
    if not cause and claim.support == "run":
        replay = _describe_replay(results, reproductions, claim, versions)
    return {
        "support": claim.support,
        "runs": list(dict.fromkeys(run.id for run in runs))[:_MAX_DETAIL_COUNT],
        "state": cause.state if cause else "current",
        "staleness": _describe_cause(cause) if cause else None,
        "replay": replay,
        "warnings": _clip_lines(list(_iterate_warnings(results, versions))),
    }


def _iterate_warnings(results: ProjectResults, versions: list[FileVersion]) -> Iterator[str]:
    for run in results.graph.list_chain(versions):
        if run.incomplete_reason:
            yield f"run {run.id} may have used other files: {run.incomplete_reason}"
        if run.undeclared_inputs:
            yield f"run {run.id} read outside the project: {abbreviate_list(run.undeclared_inputs)}"
        if run.withheld_variables:
            yield f"run {run.id} has withheld variables: {abbreviate_list(run.withheld_variables)}"


def _clip_lines(lines: list[str]) -> list[str]:
    shown_lines = [clip_text(line, _MAX_TEXT_LENGTH) for line in lines[:_MAX_DETAIL_COUNT]]
    hidden_count = len(lines) - len(shown_lines)
    return [*shown_lines, f"and {hidden_count:,} more"] if hidden_count else shown_lines


def _describe_replay(
    results: ProjectResults,
    reproductions: Reproductions,
    claim: RecordedClaim,
    versions: list[FileVersion],
) -> dict[str, Any] | None:
    """A claim is reproduced only if all of its evidence that runs wrote is."""
    if not reproductions.runs:
        return None
    checksums = results.recorded.checksums
    replays = [
        reproductions.find_reproduction(version, checksums)
        or reproductions.find_reproduction(recorded_version, checksums)  # replayed before a move
        for recorded_version, version in zip(
            claim.load_versions(results.root), versions, strict=True
        )
        if results.graph.find_producer(version)
    ]
    known_replays = [replay for replay in replays if replay]
    if not known_replays or (None in replays and all(r.status != "failed" for r in known_replays)):
        return None
    replay = _merge_replays(known_replays)
    tolerance = replay.tolerance
    return {
        "status": replay.status,
        "summary": clip_text(replay.format_summary(), _MAX_TEXT_LENGTH),
        "details": _clip_lines(replay.list_details()),
        "tolerance": tolerance and {"relative": tolerance.relative, "absolute": tolerance.absolute},
        "user_inputs": replay.user_inputs,
        "agent_inputs": replay.agent_inputs,
        "unattributed_inputs": replay.unattributed_inputs,
        "unreplayed_steps": replay.unreplayed_steps,
    }


def _merge_replays(replays: list[Reproduction]) -> Reproduction:
    status = min((replay.status for replay in replays), key=_REPLAY_STATUSES.index)
    bounds = [(t.relative, t.absolute) for replay in replays if (t := replay.tolerance)]

    def merge_lists(name: str) -> list[str]:
        return list(dict.fromkeys(item for replay in replays for item in getattr(replay, name)))

    return Reproduction(
        status=status,
        time=max(replay.time for replay in replays),
        tolerance=Tolerance(*map(max, zip(*bounds, strict=True))) if bounds else None,
        run_ids=merge_lists("run_ids"),
        user_inputs=merge_lists("user_inputs"),
        agent_inputs=merge_lists("agent_inputs"),
        unattributed_inputs=merge_lists("unattributed_inputs"),
        unreplayed_steps={k: v for replay in replays for k, v in replay.unreplayed_steps.items()},
        reasons=list(dict.fromkeys(x for r in replays if r.status == status for x in r.reasons)),
        notes=merge_lists("notes"),
    )


def _iterate_failed_replays(
    results: ProjectResults, reproductions: Reproductions
) -> Iterator[dict[str, str]]:
    """Yield each difference in a file that is still the recorded version, latest first."""
    for run_id, run in sorted(reproductions.runs.items(), key=lambda item: -item[1].time):
        for path, output in run.outputs.items():
            if output.verdict == "different" and output.digest in results.files.iterate_digests(
                path
            ):
                version = FileVersion(path, output.digest)
                replay = reproductions.find_reproduction(version, results.recorded.checksums)
                if replay and replay.status == "failed":
                    difference = clip_text(output.detail, _MAX_TEXT_LENGTH)
                    yield {"file": path, "run": run_id, "difference": difference}

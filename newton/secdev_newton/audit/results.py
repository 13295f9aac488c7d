"""Checks of claims, of the runs' manifests, and of the results that follow from them."""

from collections.abc import Iterator

from secdev_newton.audit_context import AuditContext, Finding
from secdev_newton.provenance.claims import RecordedClaim, parse_claims
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.paper_results import PaperResult, list_paper_results
from secdev_newton.provenance.staleness import Staleness
from secdev_newton.record import files
from secdev_newton.record.entry import GRADES
from secdev_newton.record.fields import clip_text

_REPRODUCED_HINT = "Only the daemon awards that, after `research-reproduce`."
_UNAVAILABLE_HINT = "Copy or mount the file, or make it again with `research-rerun PATH`."


def _describe_cause(cause: Staleness) -> str:
    state = "cannot be checked" if cause.state == "unknown" else f"is {cause.state}"
    return f"{state}: {clip_text(cause.describe(), 1000)}"


def _check_claim(context: AuditContext, claim: RecordedClaim) -> tuple[str, str, bool] | None:
    """Return the fault's description, its hint, and whether it is an error."""
    correction = f"in an entry with --corrects {claim.entry_id}."
    if claim.grade not in GRADES:
        hint = f"Start it with [{'], or ['.join(GRADES)}]."
        if "reproduc" in claim.grade:
            return "says that it is reproduced", f"{_REPRODUCED_HINT} {hint}", True
        return "has no grade", hint, True
    cause = context.results.check_claim(claim) if claim.pins else None
    if cause and cause.state == "unknown":
        return _describe_cause(cause), _UNAVAILABLE_HINT, False
    missing_paths = [p for p in claim.evidence if not context.path_resolver.has_evidence(p)]
    if missing_paths:
        hint = f"Restore it, record its move with research-log --moved, or regrade it {correction}"
        description = f"rests on {clip_text(missing_paths[0], 200)}, which does not exist"
        return _describe_cause(cause) if cause else description, hint, True
    if cause:
        hint = f"Run `research-rerun`. If the evidence then differs, restate the claim {correction}"
        return _describe_cause(cause), hint, claim.grade == "verified"
    if claim.grade == "verified" and not claim.evidence:
        return (
            "is verified, but points at no evidence",
            f"State it again with some {correction}",
            True,
        )
    return None


def check_claims(context: AuditContext) -> Iterator[Finding]:
    log = context.log
    for entry in reversed(list(log.having("Claim"))):
        starts = [field.start for field in entry.fields if field.name == "Claim"]
        for start, claim in zip(starts, parse_claims(entry, log.corrections), strict=True):
            if not claim.is_withdrawn and (fault := _check_claim(context, claim)):
                description, hint, is_error = fault
                yield Finding(
                    files.LOG,
                    log.get_line_number(entry, start),
                    f"The claim {clip_text(claim.text, 60)!r} {description}.",
                    hint,
                    "error" if is_error else "warning",
                )
    for entry in log.having("Reproduced"):
        if entry.id not in log.corrections:
            message = f"Entry {entry.id} has a field that says that it is reproduced."
            hint = f"{_REPRODUCED_HINT} Supersede it with `research-log --corrects {entry.id}`."
            yield Finding(files.LOG, log.get_line_number(entry), message, hint)


def check_manifests(context: AuditContext) -> Iterator[Finding]:
    for path, reason, entry in context.results.list_manifest_errors():
        alternative = (
            f"withdraw the run with `research-log --corrects {entry.id}`" if entry else "delete it"
        )
        yield Finding(
            path,
            1,
            f"This manifest {reason}, so its run supports nothing.",
            f"Restore it from git or with `snapshot restore`, or {alternative}.",
        )


def _check_paper_result(context: AuditContext, result: PaperResult) -> Staleness | None:
    results = context.results
    if result.digest:
        return results.check_version(FileVersion(result.path, result.digest))
    # The checks of the LaTeX sources report a missing file that no run wrote.
    is_known = results.graph.list_writers(result.path) or results.files.get_digest(result.path)
    return results.check_path(result.path) if is_known else None


def _get_result_hint(cause: Staleness) -> str:
    if cause.state == "withdrawn":
        return "Replace it, or, if it is right after all, state a new claim with it as evidence."
    if cause.change == "edited":
        return (
            "Run `research-rerun`, which keeps the edit in a snapshot. To maintain the file by "
            "hand, withdraw the run that wrote it with `research-log --corrects ID`."
        )
    return _UNAVAILABLE_HINT if cause.state == "unknown" else "Run: research-rerun"


def check_staleness(context: AuditContext) -> Iterator[Finding]:
    results, reported_paths = context.results, set()
    for result in list_paper_results(context.root, results.graph):
        if cause := _check_paper_result(context, result):
            reported_paths.add(result.path)
            name = f"\\result{{{result.name}}}" if result.name else clip_text(result.path, 200)
            yield Finding(
                result.document,
                result.line,
                f"The paper uses {name}, which {_describe_cause(cause)}.",
                _get_result_hint(cause),
                "warning" if cause.state == "unknown" else "error",
            )
    for path, cause in results.iterate_stale_outputs():
        if path not in reported_paths and cause.state == "stale":
            message = f"This output {_describe_cause(cause)}."
            yield Finding(path, 1, message, _get_result_hint(cause), "warning")
    results.files.save_digests()

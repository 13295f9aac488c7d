"""Claims and stale results in the status: as data, and as lines of text."""

from collections.abc import Iterator
from typing import Any

from secdev.common.text import abbreviate_list
from secdev_newton.record.entry import GRADES, Entry
from secdev_newton.record.fields import clip_text
from secdev_newton.record.pointers import PathResolver

_MAX_TEXT_LENGTH = 200
_NO_PROVENANCE: dict[str, Any] = {
    "support": "none",
    "runs": [],
    "state": "unpinned",
    "staleness": None,
    "replay": None,
    "warnings": [],
}
LISTING_TITLES = {
    "stale": "Stale results",
    "unknown": "Results that cannot be checked here",
    "failed_replays": "Failed replays",
    "manifest_errors": "Manifests that support nothing",
}
STALE_HINT = (
    "`research-rerun` reruns the stale steps. If a claim's evidence then differs, state the claim "
    "again with `research-log --corrects ID`."
)


def summarize_claims(
    entry: Entry, report: dict[str, Any], resolver: PathResolver
) -> Iterator[dict[str, Any]]:
    """`report` is that of `results.build_report`."""
    for number, claim in enumerate(entry.claims, 1):
        missing_paths = (path for path in claim.evidence if not resolver.has_evidence(path))
        yield {
            "entry": clip_text(entry.id, 40),
            # Any other word could pose as the daemon's `reproduced`.
            "grade": claim.grade if claim.grade in GRADES else "",
            "text": clip_text(claim.text, _MAX_TEXT_LENGTH),
            "missing_evidence": [clip_text(path, _MAX_TEXT_LENGTH) for path in missing_paths],
            **report["claims"].get(f"{entry.id}.{number}", _NO_PROVENANCE),
        }


def get_claim_tag(claim: dict[str, Any]) -> str:
    """Return what stands beside the grade, or ""."""
    if claim["staleness"]:
        return str(claim["state"])
    if replay := claim["replay"]:
        return "reproduced" if replay["status"] == "reproduced" else f"replay {replay['status']}"
    return ""


def list_claim_details(claim: dict[str, Any]) -> list[str]:
    if claim["staleness"]:
        return [f"{claim['state']}: {claim['staleness']['reason']}"]
    if claim["support"] == "run":
        lines = [f"from run {abbreviate_list(claim['runs'])}"]
    elif claim["support"] == "derivation":
        lines = ["from a derivation, which no run has checked"]
    else:
        lines = ["no provenance"] if claim["state"] == "unpinned" else ["no supporting run"]
    if replay := claim["replay"]:
        lines += [replay["summary"], *replay["details"]]
    return [*lines, *claim["warnings"]]


def format_claim(claim: dict[str, Any]) -> list[str]:
    label = ", ".join(filter(None, (claim["grade"] or "ungraded", get_claim_tag(claim))))
    details = list_claim_details(claim)
    if claim["missing_evidence"] and claim["state"] != "unknown":
        details.insert(0, f"MISSING evidence: {abbreviate_list(claim['missing_evidence'])}")
    return [f"- {claim['entry']}  [{label}] {claim['text']}", *(f"    {line}" for line in details)]


def describe_listing_item(item: dict[str, Any] | str) -> tuple[str, str]:
    """Return the name and the reason of an item in one of `LISTING_TITLES`."""
    if isinstance(item, str):
        return clip_text(item, 2 * _MAX_TEXT_LENGTH), ""
    if "difference" in item:
        return f"{clip_text(item['file'], _MAX_TEXT_LENGTH)} (run {item['run']})", item[
            "difference"
        ]
    name = item.get("file") or f"claim {item['entry']}: {item['claim']}"
    return clip_text(name, _MAX_TEXT_LENGTH), item["reason"]

"""The cache of `results.build_report`. A hit reads no manifest, and does not import msgspec."""

from pathlib import Path
from typing import Any

from secdev_newton.record import cache
from secdev_newton.record.log_index import LogIndex
from secdev_newton.status.claims import LISTING_TITLES
lazy from secdev_newton.provenance.guest.current_files import are_fingerprints_current
lazy from secdev_newton.provenance.guest.results import ProjectResults
lazy from secdev_newton.status.results import build_report

_CACHE_NAME = "results"


def load_report(root: Path, index: LogIndex, claim_limit: int | None, limit: int) -> dict[str, Any]:
    if not index.provenance_fingerprint:
        return {"claims": {}, **{name: {"total": 0, "shown": []} for name in LISTING_TITLES}}
    key = [claim_limit, limit, index.provenance_fingerprint]
    cached = cache.load_cache(root, _CACHE_NAME)
    if cached.get("key") != key or not are_fingerprints_current(root, cached["fingerprints"]):
        results = ProjectResults(root, index.read_provenance_log())
        report = build_report(results, claim_limit, limit)
        cached = {"key": key, "fingerprints": results.files.fingerprints, "report": report}
        cache.save_cache(root, _CACHE_NAME, cached)
    return dict(cached["report"])

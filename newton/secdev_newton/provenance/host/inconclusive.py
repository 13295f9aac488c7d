"""The reasons why an output's agreement with its replay is no evidence for it."""

import hashlib
from collections.abc import Mapping

from secdev_newton.provenance.models import RunManifest, Tolerance
from secdev_newton.provenance.reproductions import ReplayedOutput

MAX_TOLERANCE = Tolerance(relative=1e-2, absolute=1e-6)
_EMPTY_DIGEST = hashlib.sha256().hexdigest()


def find_inconclusive_reason(
    run: RunManifest, path: str, output: ReplayedOutput, unproven_paths: Mapping[str, str]
) -> str:
    """Return "" if there is none.

    `unproven_paths` has, by digest, the files that the run could read and that neither the user
    nor a replayed run made.
    """
    if output.verdict not in ("identical", "equivalent"):
        return ""
    if run.exit_status:
        return f"run {run.id} failed with status {run.exit_status}"
    if (old_digest := run.inputs.get(path)) != _EMPTY_DIGEST and old_digest in unproven_paths:
        return f"run {run.id} also read this file, in a version that no replayed run wrote"
    if output.digest != _EMPTY_DIGEST and (source_path := unproven_paths.get(output.digest)):
        return f"it is a copy of {source_path}, which no replayed run wrote"
    if output.has_differed:
        return "an earlier replay gave another result"
    relative, absolute = run.tolerance.relative, run.tolerance.absolute
    if output.verdict == "equivalent" and (
        relative > MAX_TOLERANCE.relative or absolute > MAX_TOLERANCE.absolute
    ):
        return (
            f"it agrees within relative {relative:g}, absolute {absolute:g}, which is wider than "
            f"the limit of relative {MAX_TOLERANCE.relative:g}, absolute {MAX_TOLERANCE.absolute:g}"
        )
    return ""

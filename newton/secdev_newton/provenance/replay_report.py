"""The request for a replay, and its report, for `secdev reproduce` and `research-reproduce`."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec

from secdev.common.text import escape_line
from secdev.protocol.requests import RpcRequest
from secdev_newton.provenance.reproductions import Reproduction

DIFFERENCE_EXIT_STATUS = 1
UNCONFIRMED_EXIT_STATUS = 3

DESCRIPTION = """\
Replay the runs behind files, claims or run ids; by default, behind all claims and the paper.

Each run gets a fresh container with only its recorded inputs and packages, and no network.
Exits with 1 on a difference, and with 3 if nothing differs but a result is not confirmed."""
TIMEOUT_HELP = "The time budget, such as 10m (default: 1h)."
FORCE_HELP = "Also replay the runs that are confirmed already."
CLUSTER_HELP = "Also submit cluster jobs again. They count towards the site's caps."


class ReplayRequest(RpcRequest, frozen=True, kw_only=True):
    """Messages with `progress` or with one `result` precede the empty response."""

    operation = "replay.run"
    targets: Annotated[tuple[str, ...], msgspec.Meta(max_length=10_000)] = ()
    directory: str = "."  # for the relative paths among `targets`
    timeout_seconds: float | None = None
    force: bool = False
    with_jobs: bool = False


class ReplayResult(msgspec.Struct, frozen=True):
    """The field names are keys of `--json`."""

    path: str
    status: Literal["reproduced", "inconclusive", "failed", "stale", "unfinished", "no run"]
    summary: str
    reproduction: Reproduction | None = None


def format_report(results: Sequence[ReplayResult]) -> str:
    if not results:
        return "Nothing to replay: no claim has pinned evidence, and the paper uses no result."
    lines, previous_details = [], None
    for result in results:
        summary = result.summary.replace(f": {result.path}: ", ": ", 1)
        lines.append(f"{result.path}: {summary}")
        details = result.reproduction.list_details() if result.reproduction else []
        if details and details == previous_details:
            lines.append("  from the same inputs")
        else:
            lines += (f"  {detail}" for detail in details)
        previous_details = details
    if len(results) > 1:
        counts = Counter(result.status for result in results)
        lines.append(", ".join(f"{status}: {count}" for status, count in counts.items()))
    return "\n".join(map(escape_line, lines))


def build_json_report(results: Sequence[ReplayResult]) -> dict[str, object]:
    return {"results": msgspec.to_builtins(results)}


def get_exit_status(results: Sequence[ReplayResult], request: ReplayRequest) -> int:
    """Evidence that no run wrote, such as a derivation, counts only if the request names it."""
    statuses = {result.status for result in results} - {"reproduced"}
    if "failed" in statuses:
        return DIFFERENCE_EXIT_STATUS
    if not request.targets:
        statuses.discard("no run")
    return UNCONFIRMED_EXIT_STATUS if statuses else 0

"""A bundle's README: what the agent did, what was reproduced, and how to reproduce it."""

import re
import time
from collections.abc import Iterator

from secdev.common.text import escape_line, format_count
from secdev_newton.export.host.contents import BundleContents
from secdev_newton.export.host.results import Result
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.scaffold import render_template

_MAX_LIST_LENGTH = 200
_ORIGIN_LABELS = {
    "user": "From the user",
    "agent": "Written by the agent, or while it was at work",
    "unknown": "Of unknown origin",
}
_SUPPORT_LABELS = {"run": "a run", "derivation": "a derivation", "none": "no recorded run"}


def escape_markdown(text: object) -> str:
    """Keep `text` literal, on one line, and in one table cell."""
    return re.sub(r"[\\`*\[\]<>|&~$#!]|(?<!\w)_|_(?!\w)", r"\\\g<0>", escape_line(str(text)))


def _format_date(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(clamp_timestamp(timestamp)))


def clamp_timestamp(timestamp: float) -> float:
    """A manifest may hold any number."""
    return min(max(timestamp, 0), 1e11)


def _describe_version(contents: BundleContents, version: FileVersion) -> str:
    if not contents.catalog.graph.find_producer(version):
        return "made by no recorded run"
    checksums = contents.catalog.checksums
    if not (reproduction := contents.reproductions.find_reproduction(version, checksums)):
        return "not replayed"
    steps = ", ".join(reproduction.unreplayed_steps)
    return reproduction.format_summary() + f", except for run {steps}" * bool(steps)


def describe_result(contents: BundleContents, result: Result) -> str:
    if result.staleness:
        return f"{result.staleness.state.upper()}: {result.staleness.describe()}"
    if result.claim and not result.claim.pins:
        return "no provenance"
    statuses = dict.fromkeys(_describe_version(contents, version) for version in result.versions)
    return "; ".join(_limit_length(list(statuses), 3))


def _limit_length(items: list[str], max_length: int = _MAX_LIST_LENGTH) -> list[str]:
    return items[:max_length] + [f"and {len(items) - max_length:,} more"] * (
        len(items) > max_length
    )


def iterate_caveats(contents: BundleContents) -> Iterator[str]:
    """Yield what may keep a reader from reproducing the results."""
    for version, file in contents.files.items():
        if file.omission_reason and version in contents.required_versions:
            yield f"{file.path} is left out, since {file.omission_reason}. SHA-256: {file.digest}"
    for run in contents.runs:
        if run.kind != "local":
            kind = "a cluster job" if run.kind == "job" else "a Mathematica run"
            yield f"Run {run.id} is {kind}. It is not repeated; its recorded outputs are used."
        if run.incomplete_reason:
            yield f"The record of run {run.id} may lack files: {run.incomplete_reason}."
        for names, description in (
            (run.undeclared_inputs, "read files outside the project, which are not included"),
            (run.withheld_variables, "had variables that may be secret, and are not recorded"),
        ):
            if names:
                yield f"Run {run.id} {description}: {', '.join(_limit_length(names, 10))}."
    for environment in contents.environments:
        is_python = environment.kind in ("venv", "site")
        packages = (item for item in environment.packages if not item.is_editable)
        if names := [item.name for item in packages if item.url or not is_python]:
            yield f"Install these in {environment.path} yourself: {', '.join(names)}."
    recorded_images = {run.image for run in contents.runs if run.kind == "local"}
    for reference in sorted(recorded_images - {image.reference for image in contents.images}):
        yield f"The image {reference} is gone, so the package lists are those of a later one."
    if contents.paper and contents.paper.report.error:
        yield f"The paper did not compile: {contents.paper.report.error}"


def render_readme(contents: BundleContents, root: str, rewritten_names: list[str]) -> str:
    claim_rows, paper_rows = [], []
    for result in contents.selected_results:
        status = describe_result(contents, result)
        paths = _limit_length([contents.files[version].path for version in result.versions], 5)
        if claim := result.claim:
            support = _SUPPORT_LABELS[claim.support]
            claim_rows.append((result.label, claim.grade, support, ", ".join(paths), status))
        else:
            label = "" if [result.label] == paths else result.label
            paper_rows.append((", ".join(paths), label, status))
    sources: dict[str, set[str]] = {label: set() for label in _ORIGIN_LABELS.values()}
    for version, origin in contents.origins.items():
        sources[_ORIGIN_LABELS[origin]].add(contents.files[version].path)
    times = [run.ended for run in contents.runs]
    return render_template(
        "export/README.md.j2",
        escape=escape_markdown,
        count=format_count,
        contents=contents,
        root=root,
        period=" to ".join(dict.fromkeys(map(_format_date, (min(times), max(times)))))
        if times
        else "",
        author_names=sorted({entry.get("Author") for entry in contents.entries} - {""}),
        recorded_run_count=len(contents.catalog.graph.runs),
        withdrawn_count=sum(claim.is_withdrawn for claim in contents.catalog.claims),
        claim_rows=claim_rows,
        paper_rows=paper_rows,
        sources={key: _limit_length(sorted(paths)) for key, paths in sources.items() if paths},
        caveats=_limit_length(list(iterate_caveats(contents))),
        rewritten_names=_limit_length(rewritten_names),
    )

"""The results that a deliverable uses: whether they are current, and what their replay showed."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from secdev_newton import markdown
from secdev_newton.audit_context import AuditContext, Finding
from secdev_newton.paper.sources import list_value_references
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.reproductions import Reproduction, load_reproductions
from secdev_newton.provenance.staleness import Staleness
from secdev_newton.record import files
from secdev_newton.record.fields import clip_text
from secdev_newton.team.config import Deliverable
from secdev_newton.values.declarations import iterate_declarations
from secdev_newton.values.models import load_bindings

_ENTRY_ID = re.compile(r"(?<![\w/-])[0-9a-f]{8}(?![\w-])")


class UsedResult(NamedTuple):
    name: str  # a path, `\result{NAME}`, or a claim
    file: str  # where it is used
    line: int
    version: FileVersion | None  # None if the file is missing
    staleness: Staleness | None
    reproduction: Reproduction | None = None

    def describe_status(self) -> str:
        if self.staleness:
            return f"{self.staleness.state}: {self.staleness.describe()}"
        return self.reproduction.format_summary() if self.reproduction else "current, not replayed"


def _iterate_claim_results(context: AuditContext, file: str) -> Iterator[UsedResult]:
    """A text that also names the correcting entry reports a withdrawal, and does not use it."""
    text, results = markdown.mask_comments(files.read_text(context.root / file)), context.results
    entry_ids = set(_ENTRY_ID.findall(text))
    for claim in results.claims if entry_ids else ():
        if claim.entry_id in entry_ids and claim.withdrawn_by not in entry_ids:
            name = f"the claim {clip_text(claim.text, 60)!r} of entry {claim.entry_id}"
            line = files.get_line_number(text, text.find(claim.entry_id))
            if claim.is_withdrawn:
                cause = Staleness("withdrawn", (f"entry {claim.entry_id}",))
                yield UsedResult(name, file, line, None, cause)
                continue
            staleness = results.check_claim(claim)
            for version in results.list_versions(claim):
                if staleness or results.graph.find_producer(version):
                    yield UsedResult(f"{version.path} in {name}", file, line, version, staleness)


def _iterate_results(
    context: AuditContext, deliverable: Deliverable, names: set[str]
) -> Iterator[UsedResult]:
    results, own_files = context.results, deliverable.phase_config.files
    locations = {item.path: (item.document, item.line) for item in context.paper_sources.references}
    for name in sorted(names):
        if results.graph.list_writers(name):
            staleness, version = results.check_path(name), results.checker.get_current_version(name)
            if staleness or results.find_producer(name):
                location = locations.get(name, (own_files[0], 1))
                yield UsedResult(name, *location, version, staleness)
    bindings = load_bindings(context.root)
    for name, file, line in list_value_references(context.paper_sources.documents):
        if file in names and (binding := bindings.get(name)):
            version = FileVersion(binding.source, binding.digest)
            label = f"\\result{{{name}}} = {binding.text}"
            yield UsedResult(label, file, line, version, results.check_version(version))
    for file in own_files:
        if file.endswith(".md"):
            yield from _iterate_claim_results(context, file)


def list_used_results(
    context: AuditContext, deliverable: Deliverable, covered_files: Iterable[str]
) -> list[UsedResult]:
    names = {*deliverable.phase_config.files, *covered_files}
    used_results = {item.name: item for item in _iterate_results(context, deliverable, names)}
    if not used_results:
        return []
    reproductions, checksums = load_reproductions(context.root), context.results.recorded.checksums
    return [
        item._replace(reproduction=reproductions.find_reproduction(item.version, checksums))
        if item.version and not item.staleness
        else item
        for item in used_results.values()
    ]


def check_used_results(used_results: Iterable[UsedResult]) -> Iterator[Finding]:
    for item in used_results:
        if item.staleness and item.staleness.state != "unknown":
            is_withdrawn = item.staleness.state == "withdrawn"
            hint = "Replace it." if is_withdrawn else "Run: research-rerun"
        elif item.reproduction and item.reproduction.status == "failed":
            hint = "Fix the cause, run it again, and check it with research-reproduce."
        else:
            continue
        message = f"It uses {item.name} ({clip_text(item.describe_status(), 1000)})."
        yield Finding(item.file, item.line, message, hint)


def describe_results(
    context: AuditContext, deliverable: Deliverable, covered_files: list[str]
) -> dict[str, list[dict[str, object]]]:
    """Return what a reviewer needs: each result's status, and each number declared untraced."""
    return {
        "results": [
            {
                "name": item.name,
                "status": item.describe_status(),
                "details": item.reproduction.list_details() if item.reproduction else [],
            }
            for item in list_used_results(context, deliverable, covered_files)
        ],
        "untraced": [
            {
                "file": document.name,
                "line": item.line,
                "numbers": item.numbers,
                "reason": item.reason,
            }
            for document in context.paper_sources.documents
            if document.name in covered_files
            for item in iterate_declarations(document)
        ],
    }

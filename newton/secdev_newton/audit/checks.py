"""The list of checks. To add one, write a `Check` and name it here."""

from collections.abc import Collection
from typing import Any

from secdev.common.errors import SecdevError
from secdev_newton.audit import clone, entries, latex, paper, project, results
from secdev_newton.audit_context import AuditContext, Check, Finding
from secdev_newton.citations import coverage
from secdev_newton.values.guest import checks as value_checks

ALWAYS: dict[str, Check] = {
    "protection": project.check_protection,
    "scaffold": project.check_scaffold,
    "large-files": project.check_large_files,
    "seals": entries.check_checksums,
    "entries": entries.check_format,
    "pointers": entries.check_pointers,
    "claims": results.check_claims,
    "manifests": results.check_manifests,
    "stale": results.check_staleness,
    "clone": clone.check_clone,
    "bibliography": latex.check_bibliography,
    "citations": latex.check_citations,
    "cards": coverage.check_cards,
    "figures": latex.check_figures,
    "values": value_checks.check_values,
    "numbers": value_checks.check_numbers,
}

# Each becomes a flag of that name, with the check's docstring as its help.
ON_REQUEST: dict[str, Check] = {"paper": paper.check_paper_contract, "build": latex.check_build}


def run_checks(
    context: AuditContext, requested_names: Collection[str] = ()
) -> list[dict[str, Any]]:
    """Return all findings, each with its check's name. A check that cannot run is an error."""
    results = []
    for name, check in {**ALWAYS, **{name: ON_REQUEST[name] for name in requested_names}}.items():
        findings: list[Finding] = []
        try:
            findings.extend(check(context))
        except SecdevError as error:
            findings.append(Finding(".", 1, f"Not checked: {error.message}", error.hint))
        except OSError as error:
            findings.append(Finding(".", 1, f"Not checked: {error}.", "Make it readable."))
        results += [{"check": name, **finding.to_json()} for finding in findings]
    return results

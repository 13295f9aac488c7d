"""Checks of the numbers in the paper, for the audit and for a team's gates."""

import re
from collections.abc import Iterator
from itertools import groupby

from secdev.common.errors import SecdevError
from secdev.common.text import abbreviate_list
from secdev_newton import documents
from secdev_newton.audit_context import AuditContext, Finding
from secdev_newton.citations import cards
from secdev_newton.paper.sources import iterate_matches, list_value_references
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.record import files
from secdev_newton.record.fields import clip_text
from secdev_newton.values import latex
from secdev_newton.values.models import BINDINGS_PATH, GENERATED_PATH, ValueBinding, load_bindings
lazy from secdev_newton.values import declarations, literals
lazy from secdev_newton.values.guest import bindings as binding_store
lazy from secdev_newton.values.guest import extraction

_REFRESH_HINT = "Run: research-value --refresh"
_REDEFINITION = re.compile(
    rf"{latex.MACRO_PREFIX}|\\(?:(?:re)?newcommand\*?|[egx]?def|let|[A-Za-z]+Command\*?)"
    r"\s*\{?\\(?:raw)?result(?![A-Za-z@])"
)
_UNTRACED_HINT = (
    "Bind it with research-value and write \\result{NAME}, or cite its source. If it is no "
    "result, add the comment `% untraced NUMBER: REASON`."
)


def _check_bindings(context: AuditContext, bindings: dict[str, ValueBinding]) -> Iterator[Finding]:
    results, unchanged_bindings = context.results, {}
    used_names = {item.name for item in list_value_references(context.paper_sources.documents)}
    for name, binding in bindings.items():
        version = FileVersion(binding.source, binding.digest)
        run = results.graph.find_producer(version)
        if not run or run.exit_status:
            message = f"No successful run wrote the version of {binding.source} behind {name}."
            yield Finding(BINDINGS_PATH, 1, message, _REFRESH_HINT)
        elif binding.digest in results.files.iterate_digests(binding.source):
            unchanged_bindings[name] = binding
        elif name not in used_names:  # the staleness check reports each literal use
            message = f"{binding.source} has changed or is missing, so {name} is not checked."
            hint = f"{_REFRESH_HINT}. If it is unused: research-value --remove {name}"
            yield Finding(BINDINGS_PATH, 1, message, hint, "warning")
    specs = {name: binding.get_spec() for name, binding in unchanged_bindings.items()}
    values = extraction.extract_values(context.root, specs.values())
    for name, binding in unchanged_bindings.items():
        if isinstance(value := values[specs[name]], SecdevError):
            message = f"\\result{{{name}}} cannot be recomputed: {value.message}"
            yield Finding(BINDINGS_PATH, 1, message, f"Bind it again: research-value {name} FILE")
        elif value != (binding.text, binding.is_number):
            message = (
                f"\\result{{{name}}} is stored as {clip_text(binding.text, 80)}, but "
                f"{binding.source} gives {clip_text(value.text, 80)}."
            )
            yield Finding(BINDINGS_PATH, 1, message, _REFRESH_HINT)


def _check_generated_file(
    context: AuditContext, bindings: dict[str, ValueBinding]
) -> Iterator[Finding]:
    path = context.root / GENERATED_PATH
    if not path.is_file():
        if bindings:
            yield Finding(GENERATED_PATH, 1, "This generated file is missing.", _REFRESH_HINT)
        return
    lines = files.read_text(path).rstrip().split("\n")
    expected_lines = latex.render_generated_file(bindings).rstrip().split("\n")
    if lines != expected_lines:
        pairs = enumerate(zip([*lines, None], [*expected_lines, None], strict=False), 1)
        line = next(number for number, (actual, expected) in pairs if actual != expected)
        message = f"This generated file differs from the bindings in {BINDINGS_PATH}."
        yield Finding(GENERATED_PATH, line, message, f"Do not edit it. {_REFRESH_HINT}")


def _check_references(
    context: AuditContext, bindings: dict[str, ValueBinding]
) -> Iterator[Finding]:
    sources = context.paper_sources
    references = list_value_references(sources.documents)
    for name, document_name, line in references:
        if name not in bindings:
            message = f"No value is bound to \\result{{{clip_text(name, 80)}}}."
            hint = f"Run: research-value NAME FILE. {binding_store.describe_names(bindings)}"
            yield Finding(document_name, line, message, hint)
    if not bindings:
        return
    using_names = sources.find_including_documents({item.document for item in references})
    for document in latex.list_documents_without_input(sources):
        if document.name in using_names:
            hint = f"Add this line to its preamble: {latex.format_input_line(document.name)}"
            yield Finding(document.name, 1, "It uses \\result, and does not load the values.", hint)
    for document in sources.documents:
        if document.name != GENERATED_PATH:
            for _, line in iterate_matches(_REDEFINITION, document.text):
                message = "This redefines \\result or a value, which only research-value may do."
                yield Finding(document.name, line, message, "Delete it, or rename your macro.")


def check_values(context: AuditContext) -> Iterator[Finding]:
    bindings = load_bindings(context.root)
    if bindings:
        yield from _check_bindings(context, bindings)
    yield from _check_generated_file(context, bindings)
    yield from _check_references(context, bindings)


def _collect_quoted_numbers(context: AuditContext) -> set[str]:
    """Return the numbers in the quotations of the cards whose keys the paper cites."""
    cited_keys = {
        key for item in context.paper_sources.documents for key, _ in documents.citations(item)
    }
    return {
        number
        for _, card in cards.iterate_cards(context.root)
        if not isinstance(card, SecdevError) and card.key in cited_keys
        for number in re.findall(r"[0-9]*\.?[0-9]+", card.quote)
    }


def _is_written_by_run(context: AuditContext, name: str) -> bool:
    """Not a file that a run only edited, as a formatter does."""
    run = context.results.find_producer(name)
    return bool(run and name not in run.inputs)


def check_numbers(context: AuditContext) -> Iterator[Finding]:
    """The findings are warnings, since the rules guess what is a result."""
    quoted_numbers: set[str] | None = None
    for document in context.paper_sources.documents:
        if document.name == GENERATED_PATH:
            continue
        declared = list(declarations.iterate_declarations(document))
        for declaration in declared:
            if not declaration.reason:
                message = "This `untraced` comment gives no reason, so it has no effect."
                hint = "Write: % untraced NUMBER: REASON"
                yield Finding(document.name, declaration.line, message, hint, "warning")
        undeclared_literals = [
            literal
            for literal in literals.iterate_result_literals(document.text)
            if not any(declaration.covers(literal) for declaration in declared)
        ]
        if not undeclared_literals or _is_written_by_run(context, document.name):
            continue
        if quoted_numbers is None:
            quoted_numbers = _collect_quoted_numbers(context)
        for line, group in groupby(undeclared_literals, key=lambda literal: literal.line):
            if texts := [item.text for item in group if item.digits not in quoted_numbers]:
                message = f"Nothing traces {clip_text(abbreviate_list(texts), 200)} to a run."
                yield Finding(document.name, line, message, _UNTRACED_HINT, "warning")

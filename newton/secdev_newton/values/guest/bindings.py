"""Binding, refreshing and removing values."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from secdev.common.errors import SecdevError, ValidationError
from secdev.common.storage import create_directory, write_atomically
from secdev.common.text import abbreviate_list, escape_line
from secdev.guest.file_digests import compute_file_digests
from secdev_newton.provenance.guest.results import ProjectResults
from secdev_newton.provenance.models import RunManifest
from secdev_newton.record.locks import hold_lock
from secdev_newton.record.log import Log
from secdev_newton.record.pointers import PathResolver
from secdev_newton.values import latex, models
from secdev_newton.values.guest.extraction import extract_values
from secdev_newton.values.models import ValueBinding, ValueSpec


class RefreshReport(NamedTuple):
    """Lines for the terminal, with control characters escaped."""

    changes: list[str]
    errors: list[str]  # these values keep their binding


def _require_producer(results: ProjectResults, source: str) -> RunManifest:
    """Return the successful run that wrote `source` as it is now."""
    if not (version := results.checker.get_current_version(source)):
        raise ValidationError(f"{source} is missing, or is not a readable file.")
    run = results.find_producer(source)
    if run and not run.exit_status:
        return run
    if run:
        message = f"{source} comes from run {run.id}, which failed with status {run.exit_status}."
        raise ValidationError(message, "Fix the run, and repeat it.")
    if run := results.graph.find_producer(version):
        message = f"{source} comes from run {run.id}, which is withdrawn."
        raise ValidationError(message, "Use the output of another run.")
    if results.checker.is_generated(source):
        raise ValidationError(f"{source} was changed outside a run.", "Run: research-rerun")
    raise ValidationError(
        f"No recorded run wrote {source}.", 'Produce it with: research-run "TITLE" -- COMMAND'
    )


def _compute_bindings(
    results: ProjectResults, specs: Collection[ValueSpec]
) -> dict[ValueSpec, ValueBinding | SecdevError]:
    outcomes: dict[ValueSpec, ValueBinding | SecdevError] = {}
    producers: dict[ValueSpec, RunManifest] = {}
    for spec in specs:
        try:
            producers[spec] = _require_producer(results, spec.source)
        except SecdevError as error:
            outcomes[spec] = error
    values = extract_values(results.root, producers)
    final_digests = compute_file_digests({results.root / spec.source for spec in producers})
    for spec, run in producers.items():
        if final_digests[results.root / spec.source] != results.files.get_digest(spec.source):
            outcomes[spec] = SecdevError(f"{spec.source} changed while it was read.", "Try again.")
        elif isinstance(value := values[spec], SecdevError):
            outcomes[spec] = value
        else:
            fields = msgspec.structs.asdict(spec) | value._asdict()
            outcomes[spec] = ValueBinding(digest=run.outputs[spec.source], run=run.id, **fields)
    return outcomes


def _write_if_changed(path: Path, content: bytes) -> None:
    if not path.is_file() or path.read_bytes() != content:
        create_directory(path.parent)
        write_atomically(path, content, mode=0o666)


@contextmanager
def _edit_bindings(root: Path) -> Iterator[dict[str, ValueBinding]]:
    """After a crash between the two writes, the audit reports the generated file as outdated."""
    with hold_lock(root, "values"):
        bindings = models.load_bindings(root)
        yield bindings
        content = msgspec.json.encode(models.BindingsFile(values=dict(sorted(bindings.items()))))
        content = msgspec.json.format(content, indent=1) + b"\n"
        if len(content) > models.MAX_BINDINGS_BYTES:
            message = f"{models.BINDINGS_PATH} would be over 16 MiB."
            raise SecdevError(message, "Have a run write large tables as LaTeX, and \\input them.")
        _write_if_changed(root / models.BINDINGS_PATH, content)
        generated_text = latex.render_generated_file(bindings)
        _write_if_changed(root / models.GENERATED_PATH, generated_text.encode())


def bind_value(
    results: ProjectResults, name: str, spec: ValueSpec
) -> tuple[ValueBinding, ValueBinding | None]:
    """Return the new binding, and the one that it replaces."""
    if not models.NAME_PATTERN.fullmatch(name):
        raise ValidationError(
            f"The name {name!r} is invalid.",
            "Use up to 80 ASCII letters, digits and . _ -, starting with a letter or digit.",
            exit_status=2,
        )
    if isinstance(binding := _compute_bindings(results, [spec])[spec], SecdevError):
        raise binding
    with _edit_bindings(results.root) as bindings:
        previous_binding, bindings[name] = bindings.get(name), binding
    return binding, previous_binding


def remove_values(root: Path, names: Collection[str]) -> None:
    with _edit_bindings(root) as bindings:
        for name in set(names):
            if name not in bindings:
                raise ValidationError(f"No value is bound to {name!r}.", describe_names(bindings))
            del bindings[name]


def describe_names(bindings: Mapping[str, ValueBinding]) -> str:
    return f"Bound names: {abbreviate_list(sorted(bindings), 10) or 'none'}."


def _get_current_spec(results: ProjectResults, binding: ValueBinding) -> ValueSpec:
    """Follow a source that the log records as moved. Each run has a log of its own, so a value
    from a log follows the latest success of the same command."""
    spec = binding.get_spec()
    if not (bound_run := results.graph.runs.get(binding.run)):
        return spec
    source = binding.source
    if source not in bound_run.outputs:
        offset = results.recorded.entries[binding.run].offset
        source = PathResolver(results.root, results.log).apply_moves(source, offset)
    if source == bound_run.log_path:
        repetitions = (
            run.log_path
            for run in reversed(results.graph.runs.values())
            if (run.argv, run.directory) == (bound_run.argv, bound_run.directory)
            and run.environment == bound_run.environment
            and not run.exit_status
            and run.id not in results.checker.withdrawn_run_ids
        )
        source = next(filter(None, repetitions), source)
    return msgspec.structs.replace(spec, source=source)


def refresh_values(root: Path) -> RefreshReport:
    """Read every bound value from its source again, and rewrite the generated file."""
    report = RefreshReport([], [])
    if not any((root / path).exists() for path in (models.BINDINGS_PATH, models.GENERATED_PATH)):
        return report
    with _edit_bindings(root) as bindings:
        results = ProjectResults(root, Log.read(root))
        specs = {name: _get_current_spec(results, binding) for name, binding in bindings.items()}
        outcomes = _compute_bindings(results, set(specs.values()))
        for name, spec in specs.items():
            if isinstance(result := outcomes[spec], SecdevError):
                message = f"\\result{{{name}}} was not refreshed: {result.message}"
                report.errors.append(escape_line(message))
                continue
            if result.text != bindings[name].text:
                message = f"\\result{{{name}}}: {bindings[name].text} -> {result.text}"
                report.changes.append(escape_line(message))
            bindings[name] = result
    return report

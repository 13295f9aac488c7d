"""A deliverable's gate: its structure, citations and results, and its commands in ROLES.md."""

from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev_newton import markdown
from secdev_newton.audit_context import AuditContext, Finding
from secdev_newton.citations import verification
from secdev_newton.literature.bibtex import list_known_keys
from secdev_newton.paper.outline import make_slug
from secdev_newton.paper.rules import Paper, is_written
from secdev_newton.record import files
from secdev_newton.team.config import Deliverable
from secdev_newton.team.coverage import format_value_name
from secdev_newton.team.guest import data_files, evidence, results, tasks, transaction
from secdev_newton.team.guest.gate_commands import run_gate_command, trace_gate_command
from secdev_newton.team.state import Submission
from secdev_newton.team.status import SHORT_HASH_LENGTH, Team
from secdev_newton.values.guest import checks as value_checks
from secdev_newton.values.models import BINDINGS_PATH, GENERATED_PATH


def _raise_on_errors(name: str, findings: list[Finding]) -> None:
    if errors := [finding for finding in findings if finding.severity == "error"]:
        lines = (
            f"{finding.file}:{finding.line}: {finding.message} {finding.hint}" for finding in errors
        )
        raise SecdevError(f"The gate of {name} is not passed:", "\n".join(lines))


def _matches_heading(section: markdown.MarkdownSection, heading: str) -> bool:
    """For example, the title `2 Setup and data` matches the heading `Set-up`."""
    words = make_slug(section.title).lstrip("0123456789-").split("-")
    return make_slug(heading).lstrip("0123456789-").replace("-", "") in accumulate(words)


def _check_structure(
    team: Team, context: AuditContext, deliverable: Deliverable
) -> Iterator[Finding]:
    main_file = deliverable.phase_config.files[0]
    if deliverable.phase_config.headings:
        sections = markdown.list_sections(files.read_text(team.root / main_file))
        for heading in deliverable.phase_config.headings:
            matches = [section for section in sections if _matches_heading(section, heading)]
            if not matches:
                yield Finding(main_file, 1, f"It has no heading `## {heading}`.", "Add it.")
            elif not any(is_written(markdown.extract_prose(section.body)) for section in matches):
                message = f"There is no text under `## {heading}`."
                yield Finding(main_file, matches[0].line_number, message, "Write it.")
    if deliverable.section:
        yield from Paper(context, team.outline).list_section_findings(deliverable.section)
    elif deliverable.phase_config.kind == "key-sentences":
        yield from Paper(context, team.outline).list_key_sentence_findings()
    elif main_file.endswith(".md"):
        for line in markdown.list_latex_citation_lines(files.read_text(team.root / main_file)):
            yield Finding(main_file, line, "Markdown drops a LaTeX citation.", "Cite as [@key].")


def _verify_citations(context: AuditContext, deliverable: Deliverable, keys: set[str]) -> list[str]:
    """Verify the cards of `keys`, as `research-cite verify` does, and return their paths."""
    results = verification.verify_cards(context.root, keys) if keys else []
    main_file = deliverable.phase_config.files[0]
    findings = [
        Finding(result.file, 1, result.match.reason, "")
        for result in results
        if not result.match.found
    ]
    for key in sorted(keys - {result.card.key for result in results if result.card}):
        findings.append(
            Finding(main_file, 1, f"{key} has no card.", f"Run: research-cite add {key} …")
        )
    for key in sorted(keys - list_known_keys(context.root, context.references, context.documents)):
        message = f"{key} is not in {files.REFERENCES}."
        findings.append(Finding(main_file, 1, message, "Add the paper with research-paper."))
    if deliverable.phase_config.cites and not keys:
        findings.append(Finding(main_file, 1, "It cites nothing.", "Cite as [@key]."))
    _raise_on_errors(deliverable.name, findings)
    return sorted(result.file for result in results)


def _check_numbers(context: AuditContext, references: evidence.References) -> Iterator[Finding]:
    """What the audit only warns of blocks a gate, since the author can declare an exception."""
    names = set(references.files)
    if references.value_names:
        names |= {BINDINGS_PATH, GENERATED_PATH}
    if any(name.endswith(".tex") for name in names):
        for finding in (*value_checks.check_values(context), *value_checks.check_numbers(context)):
            is_other_binding = finding.file == BINDINGS_PATH and finding.severity == "warning"
            if finding.file in names and not is_other_binding:
                yield finding._replace(severity="error")


def require_valid_results(team: Team, name: str) -> None:
    """A result can be withdrawn, or fail its replay, while the deliverable's hash stays."""
    context, deliverable = AuditContext(team.root), team.get_deliverable(name)
    used_results = results.list_used_results(context, deliverable, team.list_files(name))
    _raise_on_errors(name, list(results.check_used_results(used_results)))


def _cover_data(
    root: Path, deliverable: Deliverable, references: evidence.References, gate_inputs: set[str]
) -> list[str]:
    """Check the results that the deliverable uses, and return what covers the data behind them."""
    context = AuditContext(root)  # a new one, since the commands may have made runs
    names = references.data_files | gate_inputs
    used_results = results.list_used_results(context, deliverable, references.files | names)
    _raise_on_errors(deliverable.name, list(results.check_used_results(used_results)))
    versions = [item.version for item in used_results if item.version]
    scripts = {*deliverable.phase_config.files, *references.named_files}
    names |= {version.path for version in versions}
    names |= data_files.list_run_inputs(context.results, versions, scripts)
    return data_files.cover_data_files(context.results, names - references.files - scripts)


def _get_short_hashes(team: Team, names: list[str]) -> dict[str, str]:
    return {name: team.get_file_hash(name)[:SHORT_HASH_LENGTH] for name in names}


def submit_deliverable(root: Path, name: str) -> Team:
    """The gate may be slow, so it runs without the lock; hashes are compared before and after."""
    team, context = transaction.load_team(root), AuditContext(root)
    deliverable = team.get_deliverable(name)
    own_files = deliverable.phase_config.files
    author = transaction.require_role(team, deliverable.phase_config.by, f"submit {name}")
    team.require_workable(name, "submitted")
    text_files = [file for file in own_files if file.endswith((".md", ".tex"))]
    initial_hashes = _get_short_hashes(team, text_files)
    _raise_on_errors(name, list(_check_structure(team, context, deliverable)))
    references = evidence.collect_references(context, deliverable)
    cards = _verify_citations(context, deliverable, references.citation_keys)
    _raise_on_errors(name, list(_check_numbers(context, references)))
    for command in deliverable.phase_config.build:
        run_gate_command(root, command)
    team = transaction.load_team(root)
    values = sorted(map(format_value_name, references.value_names))
    covered = list(dict.fromkeys(own_files + sorted(references.files) + cards + values))
    content_hash = team.compute_hash(name, covered)
    hint = "It must be a plain file in the project, reached by no link; 1 GiB is the limit."
    unreadable_files = [file for file in covered if not team.get_file_hash(file)]
    _raise_on_errors(
        name, [Finding(file, 1, "It cannot be read.", hint) for file in unreadable_files]
    )
    file_hashes = _get_short_hashes(team, covered) | initial_hashes
    gate_inputs = set[str]()
    for command in deliverable.phase_config.gate:
        gate_inputs |= trace_gate_command(root, command)
    data = _cover_data(root, deliverable, references, gate_inputs)
    with transaction.open_transaction(root) as team:
        team.require_workable(name, "submitted")
        changed = team.describe_changes(file_hashes)
        if changed or team.compute_hash(name, covered) != content_hash:
            raise SecdevError(
                f"{changed or name} changed while the gate ran.",
                "Submit it again. A gate must leave the files that it checks as they are.",
            )
        file_hashes |= _get_short_hashes(team, data)
        if unreadable_files := [file for file in data if not file_hashes[file]]:
            raise SecdevError(f"{unreadable_files[0]} cannot be read.", hint)
        content_hash = team.compute_hash(name, list(file_hashes))
        if any(
            submission.withdrawn and submission.hash == content_hash
            for submission in team.list_submissions(name)
        ):
            message = f"A critic has stopped this version of {name}."
            raise SecdevError(message, "PROBLEMS.md says why.")
        task = tasks.find_held_task(team, author)
        task_id = task.id if task and task.deliverable == name else ""
        submission = Submission(name, author, content_hash, file_hashes, cards, task_id)
        team.state.submissions.append(submission)
    return team

"""research-rerun"""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.text import abbreviate_list, escape_line, format_count
from secdev.guest.command import Parser, entry_point, get_project_root
from secdev_newton.provenance.guest import rerun_execution
from secdev_newton.provenance.guest.evidence import get_real_path
from secdev_newton.provenance.guest.output_backup import OutputBackup
from secdev_newton.provenance.guest.rerun_execution import find_blocker, format_command
from secdev_newton.provenance.guest.rerun_plan import RerunPlanner, RerunStep
from secdev_newton.provenance.guest.results import ProjectResults, load_results
from secdev_newton.provenance.paper_results import list_paper_results
from secdev_newton.record import locks, pointers
from secdev_newton.record.fields import clip_text
from secdev_newton.values.guest.bindings import refresh_values
from secdev_newton.values.models import load_bindings

_MAX_REPORTED_COUNT = 20
_STILL_STALE_HINT = " If its command skips existing files or no longer writes it, delete it."

_DESCRIPTION = """\
Repeat the stale runs behind these files or directories, or behind all outputs, claims and the
paper. They run in dependency order, through research-run, with their recorded command, directory,
environment and tolerance. A step whose inputs come out unchanged is skipped, and a failure stops
the rest. Exits 1 if a file is still stale."""

_EXAMPLE = """\
research-rerun --dry-run
research-rerun paper/figures/gap.pdf"""


def _print_line(text: str) -> None:
    print(escape_line(text), flush=True)


def _resolve_names(results: ProjectResults, names: list[str]) -> list[str]:
    """Return the outputs that `names` give, relative to the working directory or the project."""
    written_paths, paths = results.graph.list_written_paths(), []
    for name in names:
        for base in (Path.cwd(), results.root):
            path = get_real_path(results.root, str(base / name))
            if results.graph.list_writers(path):
                matches = [path]
            else:
                is_root = path == str(results.root.resolve())
                matches = [
                    output
                    for output in written_paths
                    if (is_root or pointers.is_within(output, path))
                    and results.files.get_digest(output)
                ]
            if matches or os.path.lexists(base / name):
                break
        if not matches:
            raise SecdevError(
                f"No recorded run wrote {name}.",
                "Name an output of `research-run`, or nothing to rerun all that is stale.",
                exit_status=2,
            )
        paths += matches
    return paths


def _iterate_default_paths(results: ProjectResults) -> Iterator[str]:
    yield from (path for path, _ in results.iterate_stale_outputs())
    for claim in results.claims:
        if not claim.is_withdrawn:
            yield from (version.path for version in results.list_versions(claim))
    try:
        yield from (binding.source for binding in load_bindings(results.root).values())
        yield from (result.path for result in list_paper_results(results.root, results.graph))
    except SecdevError as error:
        _print_line(f"The paper's results are left out: {error.message}")


def _describe_step(step: RerunStep) -> str:
    run_ids = abbreviate_list([run.id for run in step.runs], 3)
    return f"{clip_text(step.runs[-1].title, 60)} (run {run_ids})"


def _print_plan(results: ProjectResults, steps: list[RerunStep], allows_remote: bool) -> None:
    for step in steps:
        cause = step.find_cause(results)
        reason = cause.describe() if cause else "if an earlier step changes its inputs"
        if blocker := find_blocker(results, step, allows_remote=allows_remote):
            _print_line(f"Would not rerun {_describe_step(step)}: {blocker}")
        else:
            _print_line(f"Would rerun {_describe_step(step)}: {reason}")
            for run in step.runs:
                _print_line(f"    {format_command(run)}")


def _snapshot_edited_outputs(results: ProjectResults, paths: Iterable[str]) -> None:
    for path in rerun_execution.snapshot_edited_outputs(results, paths):
        _print_line(f"{path} was changed outside a run. `snapshot restore` has that version.")


def _recover_outputs(root: Path, backup: OutputBackup) -> None:
    """Put back what a killed research-rerun moved aside, unless its step has succeeded."""
    unfinished_paths = set(backup.iterate_paths())
    if unfinished_paths:
        results = load_results(root)
        unfinished_paths = {
            path
            for path in unfinished_paths
            if not (run := results.find_producer(path)) or run.exit_status
        }
        _snapshot_edited_outputs(results, unfinished_paths)
    backup.restore_files(unfinished_paths)


def _execute_step(results: ProjectResults, step: RerunStep, backup: OutputBackup) -> None:
    is_created: dict[str, bool] = {}
    for run in step.runs:
        for path in run.outputs.keys() - {run.log_path}:
            is_created.setdefault(path, run.kind == "local" and path not in run.inputs)
    _snapshot_edited_outputs(results, is_created)
    has_succeeded = False
    try:
        directories = {*step.runs[0].required_directories, *(run.directory for run in step.runs)}
        directories.add(os.path.relpath(Path.cwd(), results.root))
        backup.move_aside(filter(is_created.get, is_created), directories)
        for run in step.runs:
            if exit_status := rerun_execution.execute_run(results, run):
                raise SecdevError(
                    f"Stopped: {_describe_step(step)} ended with exit status {exit_status}.",
                    "Its previous outputs are kept. Fix the cause, and run `research-rerun`.",
                )
        has_succeeded = True
    finally:
        backup.restore_files(() if has_succeeded else is_created)


def _execute_steps(
    results: ProjectResults, steps: list[RerunStep], backup: OutputBackup, allows_remote: bool
) -> tuple[ProjectResults, bool]:
    """Return the results afterwards, and whether every stale step has finished."""
    unfinished_steps: set[RerunStep] = set()
    for step in steps:
        if step.reads_values() and (changes := refresh_values(results.root).changes):
            _print_section(changes)
            results = load_results(results.root)
        if not unfinished_steps.isdisjoint(step.dependencies):
            unfinished_steps.add(step)
            _print_line(f"Not rerun: {_describe_step(step)}: it depends on an unfinished step.")
        elif not (cause := step.find_cause(results)):
            _print_line(f"Skipped {_describe_step(step)}: it needs no rerun any more.")
        elif blocker := find_blocker(results, step, allows_remote=allows_remote):
            unfinished_steps.add(step)
            _print_line(f"Not rerun: {_describe_step(step)}: {blocker}")
        else:
            _print_line(f"Rerunning {_describe_step(step)}: {cause.describe()}")
            _execute_step(results, step, backup)
            results.files.save_digests()
            results = load_results(results.root)
    return results, not unfinished_steps


def _iterate_stale_files(results: ProjectResults, paths: list[str]) -> Iterator[str]:
    for path in paths:
        writers = results.graph.list_writers(path)
        cause = results.check_path(path) if writers and path != writers[-1].log_path else None
        if cause and cause.state != "unknown":
            hint = _STILL_STALE_HINT * (cause.state == "stale")
            yield f"{path} is still {cause.state}: {cause.describe()}.{hint}"


def _iterate_stale_claims(results: ProjectResults) -> Iterator[str]:
    for claim in results.claims:
        cause = None if claim.is_withdrawn else results.check_claim(claim)
        if cause and cause.state != "unknown":
            yield (
                f"The claim {clip_text(claim.text, 60)!r} in entry {claim.entry_id} is "
                f"{cause.state}: {cause.describe()}"
            )


def _print_section(lines: list[str], hint: str = "") -> None:
    for line in lines[:_MAX_REPORTED_COUNT]:
        _print_line(line)
    if len(lines) > _MAX_REPORTED_COUNT:
        _print_line(f"and {len(lines) - _MAX_REPORTED_COUNT:,} more; see `research-audit --json`.")
    if lines and hint:
        _print_line(hint)


def _plan_rerun(root: Path, names: list[str]) -> tuple[ProjectResults, list[str], list[RerunStep]]:
    results = load_results(root)
    named_paths = _resolve_names(results, names)
    paths = list(dict.fromkeys(named_paths or _iterate_default_paths(results)))
    steps = RerunPlanner(results).plan_steps(paths, set(named_paths))
    results.files.save_digests()
    _print_line(f"{format_count(len(steps), 'step')} to check." if steps else "No step is stale.")
    return results, paths, steps


def _rerun_paths(root: Path, names: list[str], allows_remote: bool) -> int:
    backup = OutputBackup(root)
    _recover_outputs(root, backup)
    results, paths, steps = _plan_rerun(root, names)
    results, is_finished = _execute_steps(results, steps, backup, allows_remote)
    report = refresh_values(root)
    _print_section([*report.changes, *report.errors])
    stale_lines = list(_iterate_stale_files(results, paths)) if is_finished else []
    _print_section(stale_lines)
    _print_section(
        list(_iterate_stale_claims(results)) if is_finished else [],
        "Once its evidence is current, check a stale claim against it, and state it again with "
        "`research-log --corrects ID --claim …`.",
    )
    return 1 if stale_lines or not is_finished or (report.errors and not names) else 0


@entry_point
def main() -> int:
    parser = Parser("research-rerun", _DESCRIPTION, _EXAMPLE)
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="an output, or a directory with outputs")
    add("--dry-run", action="store_true", help="list the steps, and change nothing")
    add("--remote", action="store_true", help="also resubmit cluster jobs, and run Mathematica")
    args = parser.parse_args()
    root = get_project_root()
    if args.dry_run:
        results, _, steps = _plan_rerun(root, args.paths)
        _print_plan(results, steps, args.remote)
        return 0
    with ExitStack() as stack:
        try:
            stack.enter_context(locks.hold_lock(root, "rerun", wait=False))
        except BlockingIOError:
            raise SecdevError("Another research-rerun is running.", "Wait for it to end.") from None
        return _rerun_paths(root, args.paths, args.remote)

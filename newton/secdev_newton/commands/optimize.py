"""research-optimize"""

import argparse
import json
import sys
from contextlib import suppress
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.schema import decode_message
from secdev.common.storage import hold_file_lock
from secdev.common.text import escape_controls
from secdev.guest.command import Parser, entry_point, get_project_root
from secdev.guest.daemon_client import send_request
from secdev.guest.waiting import declare_wait
from secdev.protocol import layout
from secdev_newton.optimizer import LOG_FILE, NOTES, RUNS, summary
from secdev_newton.optimizer.experiment_log import (
    BUDGET_EXHAUSTED_HINT,
    Experiment,
    ExperimentLog,
    check_idea,
)
from secdev_newton.optimizer.guest.history import History
from secdev_newton.optimizer.models import ExperimentRequest, RunState, RunStateRequest
lazy from secdev_newton.optimizer.guest import plot

_LOCK_PATH = layout.GUEST_DIRECTORY / "optimize.lock"
_NO_RUN_HINT = "The user opens one on the host: secdev optimize start"

_DESCRIPTION = """\
Improve optimizer/optimizer.py, one experiment at a time, in a run that the user has opened.
The daemon scores each commit with the frozen evaluator and keeps the ledger and the budget."""

_TRY_DESCRIPTION = """\
Commit optimizer/, have that commit scored, and keep it if it is better or revert it if not.
The status is 0 for every recorded experiment, even a failed one, and 3 once the budget is spent.
If this command is killed, the evaluation goes on, and the next call shows its result."""

_STATUS_DESCRIPTION = """\
Show the best so far, the budget left and the ideas already tried. Score against experiment is
drawn here, and as progress.png beside the run's notes."""

_TRY_EXAMPLE = 'research-optimize try "Relax with L-BFGS instead of steepest descent"'


def _build_parser() -> Parser:
    parser = Parser("research-optimize", _DESCRIPTION, f"research-optimize status\n{_TRY_EXAMPLE}")
    actions = parser.add_subparsers(dest="action", required=True, metavar="{try,status}")
    try_parser = actions.add_parser(
        "try", help="run one experiment", description=_TRY_DESCRIPTION, example=_TRY_EXAMPLE
    )
    try_parser.add_argument("idea", help="what you changed, in one sentence")
    status_parser = actions.add_parser(
        "status",
        help="show the run's status",
        description=_STATUS_DESCRIPTION,
        example="research-optimize status --all | grep -i anneal",
    )
    status_parser.add_argument("--all", action="store_true", help="list every experiment")
    for action in (try_parser, status_parser):
        action.add_argument("--json", action="store_true", help="print JSON")
    return parser


def _fetch_run_state(*, wait: bool) -> RunState:
    response = send_request(RunStateRequest(wait), timeout=None if wait else 60)
    return decode_message(response, RunState, "The daemon's response")


def _run_experiment(root: Path, args: argparse.Namespace) -> None:
    idea, history = check_idea(args.idea), History(root)
    with declare_wait("an evaluation"), hold_file_lock(_LOCK_PATH):
        state = _fetch_run_state(wait=True)
        if not (state.is_open and state.run_name):
            raise SecdevError("No run is open.", _NO_RUN_HINT)
        directory = Path(RUNS, state.run_name)
        log = ExperimentLog.load(root / directory / LOG_FILE)
        repaired, last = history.reconcile_with_log(log), log.entries[-1]
        number = len(log.entries)
        history.commit_notes(f"Add to the notes of {log.run}", directory)
        snapshot = history.read_snapshot(
            history.create_candidate_commit(f"{idea}\n\nExperiment: {log.run}/{number}")
        )
        if repaired and snapshot.tree == log.best.tree:  # the same call again, after a kill
            _print_result(last, log, "", as_json=args.json)
            return
        if repaired:
            print(escape_controls("\n".join(summary.format_result(last, log))), file=sys.stderr)
        request = ExperimentRequest(idea, number, snapshot.commit, snapshot.objects)
        output = send_request(request, timeout=None)["output"]
        log = ExperimentLog.load(root / directory / LOG_FILE)
        history.reconcile_with_log(log)
    entry = log.entries[number]
    if not entry.scores and (ignored := history.list_ignored_files()):
        output += f"\nGit ignores these, so the evaluation lacked them: {', '.join(ignored[:9])}"
    _print_result(entry, log, output, as_json=args.json)


def _print_result(entry: Experiment, log: ExperimentLog, output: str, *, as_json: bool) -> None:
    if as_json:
        best, budget = log.best.to_json(), summary.describe_budget(log)
        data = {**entry.to_json(), "output": output, "best": best, "budget": budget}
        print(json.dumps(data, indent=2))
        return
    lines = [f"  | {line:.300}" for line in output.strip().splitlines()[-25:]]
    lines += [*summary.format_result(entry, log), summary.format_budget(log)]
    print(escape_controls("\n".join(lines + [BUDGET_EXHAUSTED_HINT] * log.is_exhausted)))


def _print_status(root: Path, args: argparse.Namespace) -> None:
    state = _fetch_run_state(wait=False)
    if not state.run_name:
        raise SecdevError("This project has had no optimizer run.", _NO_RUN_HINT)
    directory = Path(RUNS, state.run_name)
    if state.is_open:
        with suppress(BlockingIOError), hold_file_lock(_LOCK_PATH, wait=False):
            History(root).reconcile_with_log(ExperimentLog.load(root / directory / LOG_FILE))
    log = ExperimentLog.load(root / directory / LOG_FILE)
    chart = plot.draw_progress(log, root / directory / NOTES)
    image_path = directory / NOTES / plot.IMAGE_FILE
    if args.json:
        data = {
            **summary.describe_run(log, is_open=state.is_open),
            "evaluating": state.current_idea,
            "notes": str(directory / NOTES),
            "plot": str(image_path),
            "experiments": [entry.to_json() for entry in log.entries],
        }
        print(json.dumps(data, indent=2))
        return
    lines = summary.format_status(log, is_open=state.is_open)
    lines += [BUDGET_EXHAUSTED_HINT] * (state.is_open and log.is_exhausted)
    if state.current_idea:
        lines.append(f"Under evaluation: {state.current_idea}")
    lines += [f"Notes: {directory / NOTES}/NOTES.md", f"Plot: {image_path}", "", chart, ""]
    print(escape_controls("\n".join(lines + summary.format_ideas(log, show_all=args.all))))


@entry_point
def main() -> None:
    args = _build_parser().parse_args(sys.argv[1:] or ["--help"])
    {"try": _run_experiment, "status": _print_status}[args.action](get_project_root(), args)

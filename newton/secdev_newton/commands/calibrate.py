"""research-calibrate"""

import argparse
import json
import signal
import sys
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.text import escape_controls, escape_line
from secdev.guest.command import Parser, entry_point, get_project_root
from secdev_newton.calibration import corpus, design, exact
from secdev_newton.calibration.guest import report
from secdev_newton.calibration.guest.review_runner import ReviewRunner
from secdev_newton.calibration.guest.trial import Trial, list_trials
from secdev_newton.record.locks import hold_lock

_DESCRIPTION = """\
Measure whether a reviewer tells flawed work from sound work, on blinded pairs of cases that differ
only in the flaw. A corpus is a directory with such cases, each a text file or a directory, and a
corpus.yaml:

  version: 1
  pairs:
    scaling: {sound: scaling-a.md, flawed: scaling-b.md, flaw: leakage}

Keep it out of git. The flaw's place is where the two differ, unless you add `place: 12-14`."""

_ACTIONS = {
    "seal": ("move a corpus to the daemon, blind it and commit to its labels", "critics corpus/"),
    "freeze": ("try each arm on a sample case, then commit and tag the design.yaml", "critics"),
    "run": ("do the reviews that are left, then open the seal and report", "critics --jobs 4"),
    "report": ("check the stored labels and verdicts, and write the report again", "critics"),
    "abandon": ("end a trial without a report, and get its corpus back", "critics"),
    "status": ("list the trials", "--json"),
    "flaws": ("list the default flaw classes", "--json"),
    "interval": ("print an exact 95 percent interval", "13 15"),
}


def _build_parser() -> Parser:
    examples = {name: f"research-calibrate {name} {rest}" for name, (_, rest) in _ACTIONS.items()}
    parser = Parser("research-calibrate", _DESCRIPTION, "\n".join(list(examples.values())[:3]))
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, (purpose, _) in _ACTIONS.items():
        subparser = actions.add_parser(
            name, help=purpose, description=purpose, example=examples[name]
        )
        add = subparser.add_argument
        if name in ("seal", "freeze", "run", "report", "abandon"):
            add("name", metavar="NAME", help="the trial, which lives in calibration/NAME/")
        if name in ("run", "report", "status", "flaws", "interval"):
            add("--json", action="store_true", help="print JSON")
        if name == "seal":
            add("corpus", type=Path, metavar="CORPUS", help="the directory with corpus.yaml")
            add("--keep", action="store_true", help="leave it readable; the report will say so")
        elif name == "freeze":
            add("--no-rehearsal", action="store_true", help="do not try the arms on a sample")
        elif name == "run":
            add("--jobs", type=int, default=1, metavar="N", help="reviews at a time (default: 1)")
            add("--give-up", action="store_true", help="count reviews that fail again as wrong")
        elif name == "interval":
            add("count", type=int, metavar="COUNT")
            add("total", type=int, metavar="TOTAL")
    return parser


def _log_message(text: str) -> None:
    print(f"research-calibrate: {escape_line(text)}", file=sys.stderr, flush=True)


def _run_trial(trial: Trial, args: argparse.Namespace) -> None:
    if not 1 <= args.jobs <= 32:
        raise SecdevError("--jobs takes 1 to 32.", exit_status=2)
    status = trial.fetch_status()
    if status.stage == "frozen":
        commit = trial.get_tagged_commit(status.commit)
        ReviewRunner(trial, commit, _log_message).run_pending_reviews(args.jobs)
    trial.open_seal(give_up=args.give_up)


def _run_trial_action(trial: Trial, args: argparse.Namespace) -> tuple[object, str]:
    if args.action == "seal":
        count = len(trial.seal_corpus(args.corpus, keep=args.keep).cases)
        if not args.keep and any(path.is_file() for path in args.corpus.rglob("*")):
            _log_message(
                f"{args.corpus} has other files, which stay. Remove any that tell of the labels."
            )
        moved = (
            "" if args.keep else f" They come back in {trial.relative_path}/corpus/ when it ends."
        )
        next_step = f"Fill in {trial.relative_path}/{design.FILE}, then: research-calibrate freeze"
        return None, f"Sealed {count} cases.{moved}\n{next_step} {trial.name}"
    if args.action == "freeze":
        tree = trial.stage_design()
        if not args.no_rehearsal:
            ReviewRunner(trial, tree, _log_message).rehearse_arms()
        frozen = f"Frozen at the tag {trial.tag} ({trial.freeze_design()[:12]})."
        return None, f"{frozen} Next: research-calibrate run {trial.name}"
    if args.action == "abandon":
        trial.abandon_and_restore()
        return None, f"Abandoned. The cases are in {trial.relative_path}/corpus/."
    if args.action == "run":
        _run_trial(trial, args)
    return report.write_report(trial)


def _run_action(args: argparse.Namespace) -> tuple[object, str]:
    """Return the result as `--json` data and as text."""
    if args.action == "flaws":
        flaws = corpus.load_default_flaws()
        return flaws, "\n".join(f"{name}: {meaning}" for name, meaning in flaws.items())
    if args.action == "interval":
        if not (0 <= args.count <= args.total and 0 < args.total <= 100_000):
            raise SecdevError(
                "It needs 0 ≤ COUNT ≤ TOTAL, and a TOTAL of 1 to 100,000.", exit_status=2
            )
        low, high = exact.compute_clopper_pearson(args.count, args.total)
        return {"low": low, "high": high}, f"{low:.3f}–{high:.3f}"
    root = get_project_root()
    if args.action == "status":
        summaries = list_trials()
        lines = [
            f"{summary['name']}: {summary['stage']}, {summary['cases']} cases"
            + "".join(f"; {arm} judged {count}" for arm, count in summary["verdicts"].items())
            for summary in summaries
        ]
        return summaries, "\n".join(lines) or "There is no trial yet."
    trial = Trial(root, args.name)
    try:
        with hold_lock(root, f"calibrate-{trial.name}", wait=False):
            return _run_trial_action(trial, args)
    except BlockingIOError:
        hint = "Follow it with: research-calibrate status"
        raise SecdevError(f"Another command is working on {trial.name}.", hint) from None


@entry_point
def main() -> None:
    args = _build_parser().parse_args(sys.argv[1:] or ["--help"])
    if args.action in ("freeze", "run"):  # so that the reviewers end with us
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    data, text = _run_action(args)
    print(json.dumps(data, indent=2) if vars(args).get("json") else escape_controls(text.rstrip()))

"""research-log"""

import argparse
import os
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.text import escape_controls
from secdev.guest.command import Parser, entry_point, get_project_root
from secdev_newton.record import fields, files, log, pointers, runs
from secdev_newton.record.entry import GRADES, Claim, Entry, Step, normalize_grade, render_steps
lazy from secdev_newton.provenance.guest.evidence import build_evidence_fields
lazy from secdev_newton.provenance.guest.results import load_results

_DESCRIPTION = """\
Append an entry to LOG.md. Without --outcome it stays open.
Without --goal, change an open entry of yours, named by its id or title (or by nothing,
if you have only one). --outcome closes it, and then it never changes."""

_EXAMPLE = """\
research-log "Gap at L=12" --goal "Does the gap close?" --method "code/ising/gap.py, h=1" \\
    --todo "run L=12" --todo "compare with the exact value"
research-log --tick 1
research-log --tick compare --outcome "0.1309, as predicted" --next "L=14" \\
    --claim "The gap falls as 1/L" --grade verified --evidence data/ising/gap.csv"""


def _build_parser() -> Parser:
    parser = Parser("research-log", _DESCRIPTION, _EXAMPLE)
    add = parser.add_argument
    add("title", nargs="?", metavar="TITLE", help="a short title, or the id of an open entry")
    add("--goal", metavar="TEXT", help="the question")
    add("--method", metavar="TEXT", help="code path, parameters, pointers into code/ and data/")
    for flag, is_done, text in (("--todo", False, "still to do"), ("--done", True, "that is done")):
        build_step = lambda text, is_done=is_done: Step(text, is_done)  # noqa: E731
        add(
            flag,
            dest="steps",
            action="append",
            type=build_step,
            metavar="STEP",
            help=f"a substep {text}",
        )
    add("--tick", action="append", metavar="STEP", help="mark a substep done, by number or text")
    add("--outcome", metavar="TEXT", help='the result, a plot, or "blocked: ..."')
    add("--next", metavar="TEXT", help='the follow-up (default on closing: "none")')
    for name, metavar, text in (
        ("claim", "TEXT", "something you now assert; its --grade and --evidence follow it"),
        ("grade", "GRADE", "verified, partially-verified or unverified"),
        ("evidence", "PATH", "a file or directory; verified needs a run's output or a derivation"),
    ):
        tag_value = lambda text, name=name: (name, text)  # noqa: E731
        add(f"--{name}", dest="claims", action="append", type=tag_value, metavar=metavar, help=text)
    add("--corrects", action="append", metavar="ID", help="withdraw that entry's claims or run")
    add("--moved", action="append", nargs=2, metavar=("OLD", "NEW"), help="a path was renamed")
    add("--removed", action="append", metavar="PATH", help="a path was deleted on purpose")
    add("--take-over", action="store_true", help="change an entry whose author is gone")
    parser.set_defaults(steps=[], tick=[], claims=[], corrects=[], moved=[], removed=[])
    return parser


def _resolve_path(root: Path, path: str) -> str:
    """Return `path` relative to `root`. It may be relative to `root` or the working directory."""
    absolute_path = Path(os.path.abspath(path if os.path.lexists(path) else root / path))
    return str(
        absolute_path.relative_to(root) if absolute_path.is_relative_to(root) else absolute_path
    )


def _parse_claims(root: Path, tagged_values: list[tuple[str, str]]) -> list[Claim]:
    groups: list[dict[str, list[str]]] = []
    for name, text in tagged_values:
        if not groups or (name == "claim" and "claim" in groups[-1]):
            groups.append({})
        groups[-1].setdefault(name, []).append(text)
    return [_build_claim(root, **group) for group in groups]


def _build_claim(
    root: Path,
    claim: list[str] | None = None,
    grade: list[str] | None = None,
    evidence: list[str] | None = None,
) -> Claim:
    if not claim or not claim[0].strip():
        raise SecdevError(
            "--grade and --evidence belong to a claim.", "Add --claim TEXT.", exit_status=2
        )
    if grade and normalize_grade(grade[0]) == "reproduced":
        raise SecdevError(
            "Only the daemon marks a claim as reproduced.",
            "Grade it verified, then run `research-reproduce`.",
            exit_status=2,
        )
    if not grade or len(grade) > 1 or normalize_grade(grade[0]) not in GRADES:
        raise SecdevError(
            f"The claim {fields.clip_text(claim[0], 60)!r} needs one grade.",
            "Follow it with --grade verified, partially-verified or unverified.",
            exit_status=2,
        )
    for path in evidence or ():
        if not path.strip() or not pointers.PathResolver(root).has_evidence(
            _resolve_path(root, path)
        ):
            raise SecdevError(
                f"The evidence {path!r} does not exist.", "Name a file in the project."
            )
        if _resolve_path(root, path) == ".":
            raise SecdevError("The whole project is no evidence.", "Name the file that shows it.")
        if _resolve_path(root, path).startswith(("/tmp/", "/dev/", "/run/")):
            raise SecdevError(
                f"The evidence {path!r} ends with the sandbox.", "Copy it into data/."
            )
    if normalize_grade(grade[0]) == "verified" and not evidence:
        raise SecdevError(
            "A verified claim needs evidence.",
            "Add --evidence PATH, or lower the grade.",
            exit_status=2,
        )
    paths = tuple(_resolve_path(root, path) for path in evidence or ())
    return Claim(claim[0], normalize_grade(grade[0]), paths)


def _build_claim_fields(root: Path, claims: list[Claim]) -> list[tuple[str, str]]:
    if not any(claim.evidence for claim in claims):
        return [field for claim in claims for field in claim.to_fields()]
    results = load_results(root)
    try:
        return [
            field
            for claim in claims
            for field in (*claim.to_fields(), *build_evidence_fields(results, claim))
        ]
    finally:
        results.files.save_digests()


def _build_amendment_fields(root: Path, args: argparse.Namespace) -> list[tuple[str, str]]:
    """Return the fields that amend earlier entries: Corrects, Moved and Removed."""
    for entry_id in args.corrects:
        if not log.Log.read(root).find(entry_id) and f" {entry_id} ." not in files.read_text(
            root / files.CHECKSUMS
        ):
            raise SecdevError(
                f"There is no entry {entry_id}.", "Find it: research-status --search TEXT"
            )
    moves = (
        pointers.MOVE_SEPARATOR.join(_resolve_path(root, p) for p in pair) for pair in args.moved
    )
    return [
        *(("Corrects", entry_id) for entry_id in args.corrects),
        *(("Moved", move) for move in moves),
        *(("Removed", _resolve_path(root, path)) for path in args.removed),
    ]


def _select_open_entry(current_log: log.Log, name: str | None) -> Entry:
    if name and (entry := current_log.find(name)):
        return entry
    candidates = [
        entry
        for entry in current_log.open_entries
        if (
            entry.title.lower() == fields.flatten_text(name).lower()
            if name
            else not runs.is_run(entry)
        )
    ]
    own_entries = [entry for entry in candidates if entry.get("Author") in ("", log.get_author())]
    choices = own_entries or (candidates if name else [])
    if len(choices) > 1:
        listing = ", ".join(f"{e.id} ({fields.clip_text(e.title, 30)})" for e in choices[-5:])
        raise SecdevError(
            f"Several entries are open: {listing}.", "Name one by its id.", exit_status=2
        )
    if not choices:
        raise SecdevError(
            f"No open entry is called {name!r}." if name else "You have no open entry.",
            "For a new one, add: TITLE --goal TEXT --method TEXT",
            exit_status=2,
        )
    return choices[0]


def _find_resumed_entry(current_log: log.Log, args: argparse.Namespace) -> Entry | None:
    """Return the open entry that a repeated, full command line continues or closes."""
    title, goal, method = map(fields.flatten_text, (args.title, args.goal, args.method))
    for entry in current_log.open_entries if title in current_log.text else ():
        entry_goal, entry_method = (
            fields.flatten_text(entry.get(name)) for name in ("Goal", "Method")
        )
        if entry.id == title and entry_goal != goal:
            raise SecdevError(
                f"The goal of entry {title} stays.", "Leave --goal out, or give a title."
            )
        is_repeat = (entry.title, entry_goal, entry_method) == (title, goal, method)
        if entry.id == title or (
            args.outcome and is_repeat and entry.get("Author") == log.get_author()
        ):
            return entry
    return None


def _find_step_index(entry: Entry, name: str) -> int:
    texts = [step.text.lower() for step in entry.steps]
    requested_step = fields.flatten_text(name).lower()
    for matches in (
        [n for n in range(len(texts)) if str(n + 1) == requested_step],
        [n for n, text in enumerate(texts) if text == requested_step],
        [
            n
            for n, text in enumerate(texts)
            if requested_step in text and not requested_step.isdigit()
        ],
    ):
        if len(matches) == 1:
            return matches[0]
    listing = "; ".join(f"{n} {fields.clip_text(s.text, 40)}" for n, s in enumerate(entry.steps, 1))
    raise SecdevError(
        f"{name!r} does not name one substep.", f"Give its number: {listing or 'none'}."
    )


def _apply_arguments(
    entry: Entry, args: argparse.Namespace, extra_fields: list[tuple[str, str]]
) -> Entry:
    if (owner := entry.get("Author")) not in ("", log.get_author()):
        if not args.take_over:
            raise SecdevError(
                f"Entry {entry.id} belongs to {owner}.",
                "Write your own, or add --take-over if its author is gone.",
            )
        entry = entry.with_value("Author", log.get_author()).with_fields([("Started by", owner)])
    for step in args.steps:
        texts = [existing_step.text for existing_step in entry.steps]
        if fields.flatten_text(step.text) not in texts:
            existing_steps = (
                "" if entry.get("Substeps").lower() == "none" else entry.get("Substeps")
            )
            entry = entry.with_value("Substeps", f"{existing_steps}   {render_steps([step])}")
        elif step.is_done:
            entry = entry.with_ticked(texts.index(fields.flatten_text(step.text)))
    for name in args.tick:
        entry = entry.with_ticked(_find_step_index(entry, name))
    for name, value in (("Method", args.method), ("Outcome", args.outcome), ("Next", args.next)):
        if value is not None:
            entry = entry.with_value(name, value)
    return entry.with_fields(extra_fields)


def _require_existing_paths(root: Path, entry: Entry) -> Entry:
    """A mistyped path in a closed entry would be an audit error that no edit can fix."""
    if not entry.is_open and any(pointers.PathResolver(root).find_dangling_paths(entry)):
        log_text = files.read_text(root / files.LOG)
        resolver = pointers.PathResolver(root, log.Log(f"{log_text}\n{entry.text}"))
        for path, _ in resolver.find_dangling_paths(entry):
            if pointers.is_unambiguous_path(path):
                raise SecdevError(
                    f"{fields.clip_text(path, 200)} does not exist, so nothing was written.",
                    "Correct it in --method or --outcome. If it is gone on purpose, "
                    "add --removed PATH or --moved OLD NEW.",
                )
    return entry


@entry_point
def main() -> None:
    parser = _build_parser()
    args = parser.parse_args()
    root = get_project_root()
    files.require_file(root, files.LOG)
    claims = _parse_claims(root, args.claims)
    extra_fields = [*_build_amendment_fields(root, args), *_build_claim_fields(root, claims)]
    if args.goal is None:
        if not (
            args.method or args.steps or args.tick or args.outcome or args.next or extra_fields
        ):
            parser.error("Give --goal and --method for a new entry, or a change to an open one")
    elif None in (args.title, args.method):
        parser.error("A new entry needs a TITLE, --goal and --method")

    def update_entry(old_entry: Entry) -> Entry:
        return _require_existing_paths(root, _apply_arguments(old_entry, args, extra_fields))

    selected_entry = (
        _select_open_entry(log.Log.read(root), args.title)
        if args.goal is None
        else _find_resumed_entry(log.Log.read_named(root, fields.flatten_text(args.title)), args)
    )
    if not selected_entry:
        entry = update_entry(log.compose(args.title, goal=args.goal, method=args.method))
        if not entry.is_open and not entry.get("Next"):
            entry = entry.with_value("Next", "none")
        entry = log.append(root, entry)
    elif args.outcome and runs.is_alive(root, selected_entry):
        raise SecdevError(
            f"Run {selected_entry.id} is still going.", "It closes its entry when it ends."
        )
    else:
        entry = log.amend(root, selected_entry.id, update_entry)
    print(escape_controls(f"{entry.id} {'open' if entry.is_open else 'closed'}: {entry.title}"))

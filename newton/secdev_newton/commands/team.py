"""research-team"""

import json
import sys
import time
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path

import msgspec

from secdev.common.errors import SecdevError
from secdev.common.text import escape_controls
from secdev.common.units import parse_duration
from secdev.guest.command import Parser, entry_point, get_project_root, parse_positive_integer
from secdev_newton.paper import outline, skeleton
from secdev_newton.record import log
from secdev_newton.team import config, pages
from secdev_newton.team.guest import events, reviews, spawning, tasks, transaction
from secdev_newton.team.state import Task
from secdev_newton.team.status import SHORT_HASH_LENGTH, Team
lazy from secdev_newton.audit_context import AuditContext
lazy from secdev_newton.team.guest import (
    gates,  # imports the LaTeX parser and the source readers
    results,
)

_DESCRIPTION = """\
Work as a team in which nothing certifies itself. A deliverable is accepted once it has passed its
gate, the lead's scores meet the rubric, and a critic has signed it off, all at one content hash.
Your role is the start of your name. Each action has a --help of its own."""

_EXAMPLE = """\
research-team status
research-team assign survey "Answer the four questions" && research-team spawn T1"""


def _print_text(text: str) -> None:
    print(escape_controls(text).rstrip("\n"), flush=True)


def _print_status(team: Team, name: str) -> None:
    state, why = team.get_status(name)
    _print_text(f"{name} at {team.get_hash(name)[:SHORT_HASH_LENGTH]}: {state}. {why}")


def _end_task(task: Task) -> None:
    _print_text(f"{task.id} is {task.state}.")
    spawning.stop_teammate(task)


def _run_status(root: Path, args: Namespace) -> None:
    with transaction.open_transaction(root) as team:
        agent, running = log.get_author(), spawning.get_running_by_holder(team)
    role = team.config.get_role(agent)
    if args.json:
        data = {"topic": team.topic, "agent": agent, "role": role, "running": running}
        deliverables = [pages.describe_deliverable(team, name) for name in team.deliverables]
        rest = {"deliverables": deliverables, "tasks": msgspec.to_builtins(team.state.tasks)}
        print(json.dumps(data | rest, indent=2))
        return
    _print_text(f"{pages.render_overview(team)}\nYou are {agent}; your role: {role or 'none'}.")
    if not role:
        _print_text(
            "An agent gets its role from its name, as in: secdev newton --agent claude --name lead"
        )
    for name in (name for name, is_running in running.items() if not is_running):
        _print_text(f"{name} has gone without finishing. To spawn anew, first `release` its task.")


def _run_show(root: Path, args: Namespace) -> None:
    team = transaction.load_team(root)
    deliverable, covered_files = team.get_deliverable(args.name), team.list_files(args.name)
    details = results.describe_results(AuditContext(root), deliverable, covered_files)
    if args.json:
        print(json.dumps(pages.describe_deliverable(team, args.name) | details, indent=2))
    else:
        _print_text(pages.render_deliverable(team, args.name, **details))


def _run_start(root: Path, args: Namespace) -> None:
    try:
        until = time.time() + parse_duration(args.until, require_unit=True) if args.until else None
    except SecdevError as error:  # the sandbox does not know the host's time zone
        time_hint = "To set a time of day afterwards, on the host: secdev resume --until TIME"
        raise SecdevError(error.message, f"{error.hint} {time_hint}") from None
    agent_config = spawning.start_lead(root, until, args.max_turns)
    model = agent_config.model or agent_config.cli
    _print_text(f"The lead runs on {model}. On the host: secdev attach lead")
    if args.max_turns and args.max_turns < (
        min_turns := spawning.estimate_min_turns(transaction.load_team(root))
    ):
        print(
            f"The work left needs {min_turns} turns or more, since teammates take theirs from the "
            "lead's. To give more, on the host: secdev resume lead --max-turns N",
            file=sys.stderr,
        )


def _run_assign(root: Path, args: Namespace) -> None:
    with transaction.open_transaction(root) as team:
        task = tasks.assign_task(team, args.name, args.text, args.role)
    _print_text(f"{task.id} is open, for {task.role}.")


def _run_spawn(root: Path, args: Namespace) -> None:
    agent_config = spawning.spawn_teammate(root, args.task)
    turns = f", with {agent_config.max_turns} of your turns" if agent_config.max_turns else ""
    _print_text(
        f"{agent_config.name} has the task, on {agent_config.model or agent_config.cli}{turns}."
    )


def _run_wait(root: Path, args: Namespace) -> None:
    _print_text(events.wait_for_events(root, parse_duration(args.timeout)))


def _run_claim(root: Path, args: Namespace) -> None:
    with transaction.open_transaction(root) as team:
        task = tasks.claim_task(team, args.task)
    _print_text(f"{task.id} is yours: {task.text}")


def _run_note(root: Path, args: Namespace) -> None:
    if args.blocker is None and args.output is None:
        raise SecdevError("There is nothing to note.", "Give --blocker or --output.", exit_status=2)
    with transaction.open_transaction(root) as team:
        task = tasks.update_task(team, args.blocker, args.output)
    _print_text(f"Noted in team/teammate-{task.holder}.md.")


def _run_done(root: Path, args: Namespace) -> None:
    with transaction.open_transaction(root) as team:
        task = tasks.finish_task(team, args.output)
    _end_task(task)


def _run_release(root: Path, args: Namespace) -> None:
    with transaction.open_transaction(root) as team:
        task = tasks.release_task(team, args.task)
    _end_task(task)


def _run_stop(root: Path, args: Namespace) -> None:
    with transaction.open_transaction(root) as team:
        task = tasks.stop_task(team, args.task, args.reason, args.reopen)
    _end_task(task)


def _run_submit(root: Path, args: Namespace) -> None:
    _print_status(gates.submit_deliverable(root, args.name), args.name)


def _run_review(root: Path, args: Namespace) -> None:
    with transaction.open_transaction(root) as team:
        review = reviews.add_review(
            team, args.name, args.hash, args.score, args.request, args.close
        )
        gates.require_valid_results(team, args.name)
    _print_text(f"Wrote team/review-{review.round}.md.")
    for key, trend in pages.format_trends(team, args.name).items():
        _print_text(f"  {key}: {trend}")
    _print_status(team, args.name)


def _run_request(root: Path, args: Namespace) -> None:
    with transaction.open_transaction(root) as team:
        request = reviews.request_change(team, args.name, args.text)
    _print_text(f"{request.id} is open.")
    _print_status(team, args.name)


def _run_close(root: Path, args: Namespace) -> None:
    with transaction.open_transaction(root) as team:
        closed = reviews.close_request(team, args.request)
    _print_status(team, closed.deliverable)


def _run_sign(root: Path, args: Namespace) -> None:
    with transaction.open_transaction(root) as team:
        reviews.sign_deliverable(team, args.name, args.hash, args.note, args.supports)
        gates.require_valid_results(team, args.name)
    _print_status(team, args.name)


def _run_rubric(root: Path, args: Namespace) -> None:
    changes = {key: getattr(args, key) for key in ("text", "threshold", "scope", "drop")}
    if any(changes.values()) and not args.criterion:
        raise SecdevError("Which criterion is to change?", "Name it first.", exit_status=2)
    with transaction.open_transaction(root) as team:
        if args.criterion:
            reviews.change_rubric(team, args.criterion, args.why, **changes)
    _print_text(pages.render_rubric(team))


def _run_template(root: Path, args: Namespace) -> None:
    name = args.outline or outline.DEFAULT
    if config.has_team(root):
        team = transaction.load_team(root)
        name = team.config.outline
        if args.outline not in (None, name):
            raise SecdevError(f"This team's outline is {name}.", "The user sets it in ROLES.md.")
        for deliverable in team.deliverables.values():
            if deliverable.phase_config.kind != "files":
                team.require_workable(deliverable.name, "begun")
                break
    written, kept = skeleton.write_skeleton(root, name)
    _print_text(f"Wrote {', '.join(written)}." if written else "The skeleton is complete.")
    if written and outline.MAIN in kept:
        print(f"{outline.MAIN} is yours, and stays: \\input the sections there.", file=sys.stderr)


def _parse_assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} is not of the form CRITERION=…")
    return key.strip().lower(), value.strip()


def _build_parser() -> Parser:
    parser = Parser("research-team", _DESCRIPTION, _EXAMPLE)
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def add_action(
        run: Callable[[Path, Namespace], None], purpose: str, example: str, *positional: str
    ) -> Callable[..., object]:
        name = run.__name__.removeprefix("_run_")
        subparser = actions.add_parser(
            name, help=purpose, description=purpose, example=f"research-team {name} {example}"
        )
        subparser.set_defaults(run=run)
        for argument in positional:
            subparser.add_argument(
                argument, metavar="DELIVERABLE" if argument == "name" else argument.upper()
            )
        return subparser.add_argument

    json_options = {"action": "store_true", "help": "print JSON"}
    hash_options = {"required": True, "help": "the hash of what you read, from `show`"}
    list_options = {"nargs": "+", "action": "extend", "default": []}
    add_action(_run_status, "the topic, and what each deliverable waits for", "")(
        "--json", **json_options
    )
    add_argument = add_action(
        _run_show, "a deliverable's files, gate, criteria and hash", "survey", "name"
    )
    add_argument("--json", **json_options)
    add_argument = add_action(
        _run_start, "user: start the lead, detached, on its model", "--until 8h"
    )
    add_argument("--until", metavar="DURATION", help="end it and its teammates after this long")
    add_argument(
        "--max-turns",
        type=parse_positive_integer,
        metavar="N",
        help="for it and its teammates together",
    )
    add_argument = add_action(
        _run_assign, "lead: add a task", 'theory "Prove the bound"', "name", "text"
    )
    add_argument("--role", help="default: its author, or its critic once it is to be signed")
    add_action(_run_spawn, "lead: start a fresh teammate for one task", "T1", "task")
    add_argument = add_action(
        _run_wait, "lead: wait for a teammate's result or the user's approval", "--timeout 5m"
    )
    add_argument("--timeout", default="10m", metavar="DURATION", help="default: 10m")
    add_action(_run_claim, "take an open task for your role", "T1", "task")
    add_argument = add_action(
        _run_note, "say how your task is going", '--blocker "The solver needs 64 GB"'
    )
    add_argument("--blocker", metavar="TEXT", help="what holds you up; empty for nothing")
    add_argument("--output", metavar="TEXT", help="your latest result, and where it is")
    add_argument = add_action(
        _run_done, "finish your task; a spawned teammate ends", '--output "Submitted"'
    )
    add_argument("--output", required=True, metavar="TEXT", help="the result, and where it is")
    add_action(_run_release, "holder or lead: give a task back", "T1", "task")
    add_action(_run_submit, "author: run the gate, and hand in for review", "survey", "name")
    example = (
        'theory --hash 3f2a9c1d07be --score supported=5 symbols=3 --request "symbols=Define h"'
    )
    add_argument = add_action(_run_review, "lead: score each criterion", example, "name")
    add_argument("--hash", **hash_options)
    add_argument(
        "--score", type=_parse_assignment, metavar="CRITERION=1-5", required=True, **list_options
    )
    add_argument(
        "--request",
        type=_parse_assignment,
        metavar="CRITERION=TEXT",
        help="for each low score",
        **list_options,
    )
    add_argument(
        "--close", metavar="REQUEST", help="your earlier requests that are now met", **list_options
    )
    add_action(
        _run_request, "critic or lead: ask for a change", 'theory "Treat h=0"', "name", "text"
    )
    add_action(_run_close, "say that a request of your role is met", "R2", "request")
    example = 'survey --hash 3f2a9c1d07be --note "Searched again" --supports pfeuty1970-5d1e08aa'
    add_argument = add_action(_run_sign, "critic: sign a deliverable off", example, "name")
    add_argument("--hash", **hash_options)
    add_argument("--note", required=True, metavar="TEXT", help="how you tried to break it")
    add_argument(
        "--supports",
        metavar="CARD",
        help="each card whose quotation backs its claim",
        **list_options,
    )
    example = 'T4 --reason "The bound fails at L=2" --reopen "A proof for large L"'
    add_argument = add_action(
        _run_stop, "critic: end a line of work, as a dead end", example, "task"
    )
    add_argument("--reason", required=True, metavar="TEXT", help="why, with the evidence")
    add_argument(
        "--reopen", default="new evidence", metavar="TEXT", help="what would merit another try"
    )
    example = 'symbols --threshold 5 --why "The journal insists"'
    add_argument = add_action(_run_rubric, "show the rubric; lead: change a criterion", example)
    add_argument("criterion", nargs="?", metavar="CRITERION")
    add_argument("--text", help="what holds throughout at a score of 5")
    add_argument("--threshold", type=int, choices=reviews.SCORE_RANGE)
    add_argument("--scope", nargs="*", metavar="NAME", help="its phases or sections; none for all")
    add_argument("--drop", action="store_true", help="remove it")
    add_argument("--why", default="", metavar="TEXT", help="the reason, kept with the new version")
    add_argument = add_action(
        _run_template, "write the paper's skeleton; needs no team", "numerical-physics"
    )
    add_argument(
        "outline", nargs="?", metavar="OUTLINE", help=" or ".join(outline.list_builtin_outlines())
    )
    return parser


@entry_point
def main() -> None:
    args = _build_parser().parse_args(sys.argv[1:] or ["--help"])
    args.run(get_project_root(), args)

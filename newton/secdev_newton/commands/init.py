"""research-init"""

import argparse
import re
import sys
import unicodedata
from collections.abc import Callable
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.schema import decode_message
from secdev.common.text import escape_controls
from secdev.guest.command import Parser, entry_point, get_project_root
from secdev.guest.daemon_client import send_request
from secdev.protocol import layout
from secdev.protocol.plan import FillPlanRequest, FillPlanResponse
from secdev.protocol.plan_header import check_label, parse_header
from secdev_newton import scaffold
from secdev_newton.record import fields, files, protection
from secdev_newton.scaffold import Setup

_DESCRIPTION = """\
Set up the research record: plan, contract, tasks, log, bibliography, a draft and a paper.
It asks for what the flags leave open, and never overwrites a file. Plan, contract and roles
are written once and then belong to the user; later runs only restore other missing files."""

_EXAMPLE = """\
research-init
research-init --contract guided-researcher --label ising --goal "Find the critical field" --yes"""


def _format_contract_menu() -> str:
    return "\n".join(
        f"  {number}  {scaffold.format_contract_name(name)}{', the default' * (number == 1)}\n"
        f"     {_read_contract_header(name)['summary']}"
        for number, name in enumerate(scaffold.list_contracts(), 1)
    )


def _build_parser() -> Parser:
    parser = Parser(
        "research-init", f"{_DESCRIPTION}\n\ncontracts:\n{_format_contract_menu()}", _EXAMPLE
    )
    add = parser.add_argument
    add(
        "--contract",
        type=_parse_contract_choice,
        metavar="NAME",
        help="how the agent works; see above",
    )
    add("--multi-agent", action=argparse.BooleanOptionalAction, help="work as a team, with roles")
    add("--label", help="the project's short name (default: from the directory's)")
    add("--goal", metavar="TEXT", help="what the research should find out")
    add(
        "--channel", metavar="NAME", help="the Mattermost channel for an unattended agent's reports"
    )
    add("--yes", "-y", action="store_true", help="ask nothing; take the defaults")
    return parser


def _derive_label(root: Path) -> str:
    name = unicodedata.normalize("NFKD", root.name).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall("[a-z0-9]+", name))[:32].strip("-") or "project"


def _parse_label(text: str) -> str:
    check_label(text)
    return text


def _parse_contract_choice(answer: str) -> str:
    names = scaffold.list_contracts()
    name = {str(number): name for number, name in enumerate(names, 1)}.get(answer, answer)
    scaffold.render_contract(Setup(name))
    return name


def _parse_yes_or_no(answer: str) -> str:
    if answer.lower() not in ("y", "yes", "n", "no"):
        raise SecdevError("Answer yes or no.")
    return answer.lower()[0]


def _prompt(question: str, default: str, parse: Callable[[str], str] = str) -> str:
    while True:
        try:
            answer = input(f"{question} [{default}]: " if default else f"{question}: ")
            return parse(answer.strip() or default)
        except SecdevError as error:
            print(escape_controls(str(error)))
        except EOFError:
            raise SecdevError("The questions were not answered, so nothing was written.") from None


def _read_contract_header(name: str) -> dict[str, object]:
    return parse_header(scaffold.render_contract(Setup(name)).encode())


def _prompt_for_missing_arguments(args: argparse.Namespace, root: Path, installed: Setup) -> None:
    """Fill in the arguments that were left out."""
    needs_label = args.label is None and not installed.label
    needs_goal = args.goal is None and not (root / "PLAN.md").exists()
    if not sys.stdin.isatty():
        if args.contract is None or needs_label or needs_goal:
            raise SecdevError(
                "There is no terminal to ask questions on.",
                "Give --contract, --label and --goal, or take the defaults with --yes.",
                exit_status=2,
            )
        return
    if args.contract is None:
        print(_format_contract_menu())
        args.contract = _prompt("Contract", scaffold.DEFAULT_CONTRACT, _parse_contract_choice)
    if args.multi_agent is None:
        args.multi_agent = (
            _prompt("Will several agents share the project?", "no", _parse_yes_or_no) == "y"
        )
    if needs_label:
        args.label = _prompt("Label, a short name", _derive_label(root), _parse_label)
    if needs_goal:
        args.goal = _prompt("Goal, in a sentence or two", "")
    if (
        args.channel is None
        and not installed.channel
        and _read_contract_header(args.contract)["unattended"]
    ):
        args.channel = _prompt("Mattermost channel (none: reports go to `secdev inbox`)", "")


def _describe_ignored_flags(args: argparse.Namespace, root: Path) -> list[str]:
    """Return a note for each flag that the user's existing files override."""
    current_setup = Setup.load_installed(root)
    notes = []
    if args.contract not in (None, current_setup.contract) or args.multi_agent not in (
        None,
        current_setup.multi_agent,
    ):
        team_flag = {None: "", True: " --multi-agent", False: " --no-multi-agent"}[args.multi_agent]
        switch_command = (
            f"secdev plan contract {args.contract or current_setup.contract or 'NAME'}{team_flag}"
        )
        notes.append(f"The contract stays as it was. To switch, run on the host: {switch_command}")
    plan_text = " ".join(files.read_text(scaffold.get_user_file_path(root, "PLAN.md")).split())
    differs_by_flag = {
        "--label": args.label not in (None, current_setup.label),
        "--channel": bool(args.channel)
        and fields.flatten_text(args.channel) != current_setup.channel,
        "--goal": fields.flatten_text(args.goal or "") not in plan_text,
    }
    if flags := ", ".join(flag for flag, differs in differs_by_flag.items() if differs):
        notes.append(f"{flags} not applied: PLAN.md stays. On the host, run: secdev plan edit")
    if differs_by_flag["--channel"] and not scaffold.read_header(root, "PLAN.md"):
        notes.append("Start PLAN.md with three lines: `---`, `channel: NAME` and `---`.")
    return notes


@entry_point
def main() -> None:
    args = _build_parser().parse_args()
    root = get_project_root()
    installed = Setup.load_installed(root)
    if not args.yes and not scaffold.get_user_file_path(root, "CONTRACT.md").exists():
        _prompt_for_missing_arguments(args, root, installed)
    setup = Setup(
        contract=args.contract or scaffold.DEFAULT_CONTRACT,
        multi_agent=bool(args.multi_agent),
        label=_parse_label(
            args.label if args.label is not None else installed.label or _derive_label(root)
        ),
        goal=fields.clean_text(args.goal or ""),
        channel=fields.flatten_text(args.channel or ""),
    )
    scaffold.check_path_conflicts(root, setup)
    response = send_request(FillPlanRequest(scaffold.render_user_files(setup)))
    written_names = decode_message(
        response, FillPlanResponse, "The daemon's response"
    ).written_names
    current_setup = Setup.load_installed(root)
    current_setup = current_setup._replace(
        label=current_setup.label or setup.label, goal=setup.goal
    )
    protection.synchronize_record(root)
    with files.writing(root):
        written_names += scaffold.write_missing_files(root, current_setup)

    listing = ", ".join(
        [name for name in written_names if not Path(name).name.startswith(".")] or written_names
    )
    print(f"Wrote {listing}." if written_names else "The scaffold is complete; nothing to write.")
    if "CONTRACT.md" in written_names:
        names = [
            name for name in layout.USER_FILES if scaffold.get_user_file_path(root, name).exists()
        ]
        print(f"\n{current_setup.label} works under the {current_setup.contract} contract.")
        print(f"Read-only in here: {', '.join(names)}. On the host, use `secdev plan edit`.")
        print("Next: commit the scaffold, and see where things stand with `research-status`.")
        if current_setup.multi_agent:
            print("HANDOFF.md holds the team's topic. `research-team start` starts its lead.")
    for note in _describe_ignored_flags(args, root):
        print(f"research-init: {escape_controls(note)}", file=sys.stderr)

"""`secdev inbox`. It uses the host's database directly, so it needs no running sandbox."""

import getpass
import os
import sys
import textwrap
import time
from contextlib import suppress
from typing import Annotated, Any

import msgspec
import typer

from secdev.common import console
from secdev.common.errors import SecdevError
from secdev.common.text import escape_controls
from secdev.common.units import format_duration
from secdev.sandbox import daemon_client, mount_policy
from secdev.sandbox.project import Project
from secdev_newton.supervision import limits
from secdev_newton.supervision.host import questions, replies, reports
from secdev_newton.supervision.host.database import Connection, Row, open_transaction
from secdev_newton.supervision.host.route import find_contract_error, find_route
from secdev_newton.supervision.host.status import format_notices, load_channel_status
from secdev_newton.supervision.models import SyncChannelRequest
lazy from secdev_newton.supervision.host.confirmation import confirm_channel
lazy from secdev_newton.supervision.host.delivery import sync_channel

_TITLES = {"call": "Alert"}


def inbox(
    reply: Annotated[
        str | None,
        typer.Option("--reply", "-r", metavar="TEXT", help="Write to the agents; - reads stdin."),
    ] = None,
    to: Annotated[
        int | None,
        typer.Option(metavar="N", help="The report or question you reply to."),
    ] = None,
    show_all: Annotated[
        bool, typer.Option("--all", "-a", help="Show the whole conversation.")
    ] = False,
    confirm: Annotated[
        bool, typer.Option("--confirm", help="Send reports to the channel that PLAN.md names.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON; mark nothing read.")] = False,
) -> None:
    """Read the agents' new reports and open questions, and answer them.

    Example: secdev inbox --to 4 --reply "Yes, go to L=16."
    """
    if to is not None and reply is None:
        raise SecdevError("--to requires --reply.", "Add --reply TEXT.", exit_status=2)
    project = _find_project()
    if confirm:
        _confirm_and_print(project)
    if reply is not None:
        _send_reply(project, sys.stdin.read() if reply == "-" else reply, to)
    is_running = False
    with suppress(OSError, SecdevError):  # the next daemon reads it from the database
        if daemon_client.check_running(project):
            daemon_client.send_request(project, SyncChannelRequest())
            is_running = True
    if not is_running and (route := find_route(project)).binding:
        sync_channel(project, route)
    if as_json or show_all or not (confirm or reply is not None):
        _print_inbox(project, show_all, as_json)
    elif reply is not None and not is_running:
        console.print_notice("No agent is running; the next one will read it.")


def _find_project() -> Project:
    """A channel can be confirmed before the first start."""
    project = Project.find_enclosing()
    if not project.is_registered and find_route(project).requested_channel:
        mount_policy.check_project(project)
        project.register()
    return Project.find_registered()


def _confirm_and_print(project: Project) -> None:
    route = find_route(project)
    binding = confirm_channel(project, route)
    supervisors = route.settings and route.settings.supervisors
    names = ", ".join(sorted(supervisors)) if supervisors else "every person in that channel"
    console.print_notice(
        f"Reports now go to {binding.channel_name} on {binding.server_url}. Supervisors: {names}."
    )


def _send_reply(project: Project, text: str, report_number: int | None) -> None:
    text = escape_controls(text.removeprefix("\ufeff")).strip()
    if not text or len(text) > limits.MAX_REPLY_LENGTH:
        raise SecdevError(
            f"A reply has 1 to {limits.MAX_REPLY_LENGTH:,} characters, and this has {len(text):,}.",
            "Put a long text into a file in the project, and name it.",
            exit_status=2,
        )
    if error := find_contract_error(project):
        raise SecdevError(error.message, "Talk to the agent in its terminal: secdev attach")
    reply = replies.ReplyVersion(
        os.urandom(8).hex(), "", 0, False, time.time(), _get_username(), report_number, text
    )
    with open_transaction(project) as database:
        if report_number is not None and not (
            0 < report_number < 2**63 and reports.get_report(database, report_number)
        ):
            raise SecdevError(f"There is no report {report_number}.", "See `secdev inbox --all`.")
        open_numbers = [row["report"] for row in questions.list_open(database)]
        if not report_number and len(open_numbers) == 1:
            reply = reply._replace(report_number=open_numbers[0])
        replies.add_reply(database, reply)
        answered_number = questions.answer_question(database, reply, [])
    if answered_number:
        console.print_notice(f"That answers question {answered_number}.")
    elif open_numbers:
        open_list = ", ".join(map(str, open_numbers))
        console.print_notice(f"Sent. It answers no question; --to N does (open: {open_list}).")
    else:
        console.print_notice("Sent.")


def _get_username() -> str:
    try:
        return getpass.getuser()
    except KeyError, OSError:  # a uid without an account
        return str(os.getuid())


def _print_inbox(project: Project, show_all: bool, as_json: bool) -> None:
    is_open_question = "number IN (SELECT report FROM questions WHERE state = 'open')"
    condition = "1" if show_all else f"({reports.UNSEEN_CONDITION}) OR {is_open_question}"
    with open_transaction(project) as database:
        rows = database.execute(
            f"SELECT * FROM reports WHERE {condition} ORDER BY number"
        ).fetchall()
        report_items = [_build_report_item(database, project, row) for row in rows]
        reply_items = _list_reply_items(database) if show_all else []
    if as_json:
        console.print_json(
            msgspec.to_builtins(load_channel_status(project))
            | {"reports": report_items, "replies": reply_items}
        )
        return
    blocks = [(report["time"], _format_report(report)) for report in report_items]
    blocks += [(reply["time"], _format_reply(reply)) for reply in reply_items]
    if blocks:
        console.print_result(
            "\n\n".join(block for _, block in sorted(blocks, key=lambda pair: pair[0]))
        )
    else:
        console.print_notice(
            "The inbox is empty." if show_all else "Nothing is new; --all shows the rest."
        )
    with open_transaction(project) as database:
        shown_numbers = [[row["number"]] for row in rows if not row["seen"]]
        database.executemany("UPDATE reports SET seen = 1 WHERE number = ?", shown_numbers)
    for line in format_notices(load_channel_status(project)):
        console.print_notice(line)


def _build_report_item(database: Connection, project: Project, row: Row) -> dict[str, Any]:
    query = "SELECT state, deadline FROM questions WHERE report = ?"
    question = database.execute(query, [row["number"]]).fetchone()
    columns = ("number", "time", "agent", "kind", "state", "remark", "text")
    return {
        **{name: row[name] for name in columns},
        "files": [str(path) for path in reports.list_file_paths(project, row) if path.exists()],
        "question": dict(question) if question else None,
    }


def _list_reply_items(database: Connection) -> list[dict[str, Any]]:
    rows = database.execute(
        "SELECT time, author, about, text FROM replies WHERE NOT deleted"
        " AND number IN (SELECT max(number) FROM replies GROUP BY source) ORDER BY number"
    )
    return list(map(dict, rows))


def _format_report(report: dict[str, Any]) -> str:
    title = _TITLES.get(report["kind"], report["kind"].capitalize())
    notes = [report["remark"], "queued for Mattermost" if report["state"] == "queued" else ""]
    if question := report["question"]:
        remaining = format_duration(round(max(question["deadline"] - time.time(), 0)))
        states = {"open": f"open, {remaining} left", "default": "went on with the default"}
        notes.append(states.get(question["state"], question["state"]))
    heading = f"[{report['number']}] {title} from {report['agent']}"
    files = "".join(f"\nFile: {path}" for path in report["files"])
    return _format_block(heading, report["time"], notes, report["text"]) + files


def _format_reply(reply: dict[str, Any]) -> str:
    suffix = f" to [{reply['about']}]" if reply["about"] else ""
    return _format_block(f"Reply from {reply['author']}{suffix}", reply["time"], [], reply["text"])


def _format_block(heading: str, timestamp: float, notes: list[str], text: str) -> str:
    """Indent `text`, so that it cannot forge a heading."""
    time_text = time.strftime("%a %Y-%m-%d %H:%M", time.localtime(timestamp))
    header = ", ".join(filter(None, [heading, time_text, *notes]))
    return f"{header}\n{textwrap.indent(text, '    ')}".rstrip()

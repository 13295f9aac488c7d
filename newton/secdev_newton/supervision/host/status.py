"""The channel's status, for `secdev status`, `secdev inbox` and the message after a command."""

import msgspec

from secdev.common.text import format_count
from secdev.sandbox.project import Project
from secdev_newton.supervision.host.route import Route, find_route, get_database_path
lazy from secdev_newton.supervision.host import questions, reports
lazy from secdev_newton.supervision.host.database import Connection, open_transaction, query_integer


class OpenQuestion(msgspec.Struct):
    number: int
    agent: str
    question: str
    default_answer: str = msgspec.field(name="default")
    deadline: float


class ChannelStatus(msgspec.Struct):
    """The encoded names are the keys of `--json`."""

    confirmed_channel: str | None = msgspec.field(name="mattermost")
    unconfirmed_channel: str | None = msgspec.field(name="unconfirmed")
    last_error: str = msgspec.field(name="trouble")
    unread_count: int = msgspec.field(name="unread", default=0)
    alert_count: int = msgspec.field(name="calls", default=0)
    queued_count: int = msgspec.field(name="queued", default=0)
    open_questions: list[OpenQuestion] = msgspec.field(name="questions", default_factory=list)


def get_last_error(database: Connection, route: Route) -> str:
    """Return why reports do not reach the channel in PLAN.md, or an empty string."""
    if route.blocker or not route.binding:
        return route.blocker
    query = "SELECT trouble FROM channels WHERE id = ?"
    row = database.execute(query, [route.binding.channel_id]).fetchone()
    return row["trouble"] if row else ""


def load_channel_status(project: Project) -> ChannelStatus:
    route = find_route(project)
    confirmed = route.destination if route.binding else None
    unconfirmed = route.requested_channel if route.settings and not route.binding else None
    status = ChannelStatus(confirmed, unconfirmed, route.blocker)
    if not get_database_path(project).exists():
        return status
    unread_query = f"SELECT count(*) FROM reports WHERE {reports.UNSEEN_CONDITION}"
    with open_transaction(project) as database:
        status.last_error = get_last_error(database, route)
        status.unread_count = query_integer(database, unread_query)
        status.alert_count = query_integer(database, f"{unread_query} AND kind = 'call'")
        status.queued_count = reports.count_queued(database) if route.binding else 0
        status.open_questions = [
            OpenQuestion(
                row["report"], row["agent"], row["question"], row["fallback"], row["deadline"]
            )
            for row in questions.list_open(database)
        ]
    return status


def format_notices(status: ChannelStatus) -> list[str]:
    """Return a line for each item that needs the user's attention."""
    lines = [status.last_error] if status.last_error else []
    if status.queued_count:
        lines.append(f"{format_count(status.queued_count, 'queued report')} for Mattermost.")
    if status.unread_count:
        suffix = ", with a call for you" if status.alert_count else ""
        lines.append(f"{format_count(status.unread_count, 'unread report')}{suffix}: secdev inbox")
    lines += [
        f"{question.agent} waits for an answer to question {question.number}: "
        f"secdev inbox --to {question.number} --reply TEXT"
        for question in status.open_questions
    ]
    return lines

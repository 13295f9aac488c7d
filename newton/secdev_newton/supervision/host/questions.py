"""The `questions` table. The daemon resolves questions, so they outlive the asking command."""

import time
from typing import NamedTuple

import msgspec

from secdev.common.errors import SecdevError
from secdev.common.units import format_duration
from secdev.sandbox.project import Project
from secdev_newton.supervision import limits
from secdev_newton.supervision.host import replies, reports
from secdev_newton.supervision.host.database import Connection, Row, query_integer
from secdev_newton.supervision.host.route import Route
from secdev_newton.supervision.models import QuestionStatus


class Question(NamedTuple):
    text: str
    default_answer: str
    timeout_seconds: float

    def format_report(self, report_text: str) -> str:
        return (
            f"{report_text}\n\n**Question:** {self.text}\n\n"
            f"Without a reply in {format_duration(self.timeout_seconds)}, "
            f"I go on with: {self.default_answer}"
        ).lstrip()


def add_question(database: Connection, report_number: int, agent: str, question: Question) -> None:
    deadline = time.time() + question.timeout_seconds
    database.execute(
        "INSERT INTO questions (report, agent, question, fallback, deadline) VALUES (?,?,?,?,?)",
        [report_number, agent, question.text, question.default_answer, deadline],
    )


def check_limits(database: Connection) -> None:
    if len(list_open(database)) >= limits.MAX_OPEN_QUESTIONS:
        raise SecdevError(
            f"{limits.MAX_OPEN_QUESTIONS} questions are open already.", "Wait for their answers."
        )


def find_duplicate(database: Connection, agent: str, question: Question) -> int:
    """Return the report number of the same question if it is unacknowledged, or 0."""
    query = "SELECT report FROM questions WHERE (agent, question, fallback, told) = (?, ?, ?, 0)"
    return query_integer(database, query, agent, question.text, question.default_answer)


def list_open(database: Connection) -> list[Row]:
    return database.execute(
        "SELECT * FROM questions WHERE state = 'open' ORDER BY report"
    ).fetchall()


def answer_question(
    database: Connection, reply: replies.ReplyVersion, candidates: list[int]
) -> int | None:
    """Resolve the question that `reply` refers to, or else the only one in `candidates`."""
    if reply.report_number:
        candidates = [
            row["report"] for row in list_open(database) if row["report"] == reply.report_number
        ]
    if len(candidates) != 1:
        return None
    database.execute(
        "UPDATE questions SET state = 'answered', answer = ? WHERE report = ?",
        [reply.source, candidates[0]],
    )
    return candidates[0]


def expire_overdue(database: Connection, project: Project, route: Route, sync_time: float) -> bool:
    """Apply the default to questions overdue at `sync_time`. Return whether there were any."""
    overdue = [row for row in list_open(database) if row["deadline"] <= sync_time]
    for row in overdue:
        database.execute("UPDATE questions SET state = 'default' WHERE report = ?", [row["report"]])
        text = f"No reply came to question {row['report']} in time. I go on with: {row['fallback']}"
        note = reports.NewReport(row["agent"], text, "note", parent=row["report"])
        reports.add_report(database, project, route, note)
    return bool(overdue)


def list_unacknowledged(database: Connection, agent: str) -> list[QuestionStatus]:
    """Return the open questions of `agent`, and the resolved ones that it has not received."""
    rows = database.execute(
        """
        SELECT report AS number, substr(key, 1, 8) AS id, question, fallback AS "default",
            round(deadline - reports.time, 1) AS timeout, deadline, reports.state AS delivery,
            questions.state, replies.text AS answer, replies.author
        FROM questions JOIN reports ON reports.number = report
        LEFT JOIN replies
            ON replies.number = (SELECT max(number) FROM replies WHERE source = questions.answer)
        WHERE questions.agent = ? AND NOT told ORDER BY report
        """,
        [agent],
    )
    return msgspec.convert(list(map(dict, rows)), list[QuestionStatus])


def mark_acknowledged(database: Connection, numbers: list[int]) -> None:
    database.executemany(
        "UPDATE questions SET told = 1, state = iif(state = 'open', 'answered', state)"
        " WHERE report = ?",
        [[number] for number in numbers],
    )

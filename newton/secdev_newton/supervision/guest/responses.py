"""Formatting of the daemon's responses, and logging of a question's outcome in LOG.md."""

import time
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.text import escape_controls
from secdev.common.units import format_duration
from secdev_newton.supervision.models import (
    ChannelResponse,
    QuestionStatus,
    ReportStatus,
    UnreadReply,
)
lazy from secdev_newton.record import fields, log

_CHANGE_VERBS = {"new": "wrote", "edited": "edited a reply", "deleted": "withdrew this reply"}


def format_waiting_notice(report: ReportStatus) -> str:
    return escape_controls(f"{_format_report_status('Question', report)} Waiting for a reply.")


def format_response(response: ChannelResponse) -> str:
    answers = [(question.author, question.answer) for question in response.questions]
    blocks = [
        _format_reply(reply)
        for reply in response.replies
        if (reply.author, reply.text) not in answers
    ]
    if response.has_more_replies:
        blocks.append("More replies are unread: run `research-report --read`.")
    for question in response.questions:
        question_line = " ".join(question.question.split())
        blocks.append(f"Question {question.number}: {question_line}\n{_format_outcome(question)}")
    if response.report and not blocks:
        blocks.append(_format_report_status("Report", response.report))
    blocks = blocks or ["No new replies."]
    if response.last_error:
        blocks.append(f"Note: {response.last_error}")
    return escape_controls("\n\n".join(blocks))


def _format_report_status(noun: str, report: ReportStatus) -> str:
    descriptions = {
        "local": "is in the user's inbox.",
        "sent": f"was posted to {report.destination}.",
        "queued": "is queued and will be posted automatically; do not send it again.",
        "refused": f"is complete only in the user's inbox. {report.remark}",
    }
    return f"{noun} {report.number} {descriptions[report.state]}"


def _quote_lines(text: str) -> str:
    """Prefix every line, so that `text` cannot forge another author's heading."""
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines())


def _format_reply(reply: UnreadReply) -> str:
    timestamp = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(reply.time))
    heading = f"{reply.author} {_CHANGE_VERBS[reply.change]} ({timestamp})"
    if reply.report_number:
        subject = " ".join((reply.subject or "").partition("\n")[0].replace("**", "").split())
        heading += f', under report {reply.report_number} by {reply.addressee}, "{subject}"'
    return f"{heading}:\n{_quote_lines(reply.text)}"


def _format_outcome(question: QuestionStatus) -> str:
    if question.state == "answered":
        answer = "\n> ".join((question.answer or "").splitlines())
        return f"Answered by {question.author}: {answer}"
    if question.state == "open":
        remaining = format_duration(round(max(question.deadline - time.time(), 0)))
        return f"Still open, for {remaining}."
    note = ", and it has not reached Mattermost yet" if question.delivery_state == "queued" else ""
    timeout = format_duration(question.timeout_seconds)
    return f"No reply in {timeout}{note}. Going on with the default: {question.default_answer}"


def log_outcome(project_root: Path, question: QuestionStatus) -> str | None:
    """Idempotently append a log entry for a resolved question. Return a warning on failure."""
    if question.state == "open":
        return None

    try:
        entry = log.compose(
            f"Question {question.number}: {fields.clip_text(question.question, 60)}",
            goal=question.question,
            method=f"Asked the supervisors, with the default: {question.default_answer}",
            outcome=_format_outcome(question),
            extra=[("Settled by", "reply" if question.state == "answered" else "default")],
            entry_id=question.log_entry_id,
        )
        log.append(project_root, entry)
    except (SecdevError, OSError) as error:
        return escape_controls(f"The outcome is not in LOG.md; record it yourself. {error}")
    return None

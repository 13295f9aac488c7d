"""Validation of the untrusted fields of requests from the sandbox."""

import os
import re

from secdev.common import safe_path
from secdev.common.errors import ValidationError
from secdev.common.rpc import Channel
from secdev.common.text import escape_controls
from secdev.common.units import format_duration, format_size
from secdev.protocol.agents.requests import NotifyUserRequest
from secdev_newton.supervision import limits
from secdev_newton.supervision.host.questions import Question
from secdev_newton.supervision.host.reports import NewReport
from secdev_newton.supervision.models import PostReportRequest


def validate_agent_name(name: str) -> str:
    if name and not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ValidationError("The agent name is invalid.", "Leave SECDEV_AGENT as it was set.")
    return name or "shell"


def _validate_text(text: str, field_name: str, max_length: int) -> str:
    if len(text) > max_length:
        raise ValidationError(
            f"The {field_name} has {len(text):,} characters; the limit is {max_length:,}.",
            "Shorten it, and attach the rest as a file.",
        )
    return escape_controls(text).strip("\n").rstrip()


def parse_question(request: PostReportRequest) -> Question | None:
    if request.question is None:
        return None
    question = Question(
        _validate_text(request.question, "question", limits.MAX_QUESTION_LENGTH),
        _validate_text(request.default_answer, "default", limits.MAX_QUESTION_LENGTH),
        request.timeout_seconds,
    )
    if not (question.text and question.default_answer):
        raise ValidationError("The question or its default is empty.", "Give both.", exit_status=2)
    if not 0 < question.timeout_seconds <= limits.MAX_TIMEOUT_SECONDS:
        max_timeout = format_duration(limits.MAX_TIMEOUT_SECONDS)
        raise ValidationError(
            f"The timeout must be above 0 and at most {max_timeout}.", "Try 2h.", exit_status=2
        )
    return question


def parse_report(
    request: PostReportRequest, channel: Channel, question: Question | None
) -> NewReport:
    agent = validate_agent_name(request.agent)
    text = _validate_text(request.text, "text", limits.MAX_TEXT_LENGTH)
    files = _receive_files(request.files, channel) if request.files else []
    if question:
        return NewReport(agent, question.format_report(text), "question", files)
    if not (text or files):
        raise ValidationError(
            "The report is empty.", "Give its text, or --attach FILE.", exit_status=2
        )
    return NewReport(agent, text, "report", files)


def parse_alert(request: NotifyUserRequest) -> NewReport:
    text = escape_controls(request.text[: limits.MAX_QUESTION_LENGTH]).strip()
    if not text:
        raise ValidationError("The notification's text is empty.")
    return NewReport(validate_agent_name(request.agent), text, "call")


def _receive_files(
    entries: list[tuple[str, int]], channel: Channel
) -> list[tuple[str, memoryview]]:
    """Split the file that accompanies a `PostReportRequest` by the sizes in `entries`."""
    sizes = [size for _, size in entries]
    descriptors = channel.take_descriptors()
    try:
        if min(sizes) < 0 or len(entries) > limits.MAX_FILES or len(descriptors) != 1:
            raise ValidationError(
                f"A report has at most {limits.MAX_FILES} files, each with a name and a size."
            )
        content = memoryview(safe_path.read_descriptor(descriptors[0], limits.MAX_FILE_BYTES))
    except OSError as error:
        raise ValidationError(
            f"The attachments cannot be read: {error.strerror}.",
            f"Send {format_size(limits.MAX_FILE_BYTES)} at most.",
        ) from None
    finally:
        for descriptor in descriptors:
            os.close(descriptor)
    if sum(sizes) != len(content):
        raise ValidationError("The attachments do not have the declared sizes.")
    files = []
    for name, size in entries:
        files.append((name, content[:size]))
        content = content[size:]
    return files

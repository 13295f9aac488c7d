"""The supervision messages. The encoded names of a response are also the keys of `--json`."""

from typing import Literal

import msgspec

from secdev.protocol.requests import RpcRequest


class ReadRepliesRequest(RpcRequest, frozen=True):
    operation = "report.read"

    agent: str = ""


class PostReportRequest(RpcRequest, frozen=True, omit_defaults=True):
    """A report, or a question if `question` is set.

    `files` lists names and sizes. The contents are concatenated in one file, whose descriptor
    accompanies the request, so the daemon never opens a path from the sandbox.
    """

    operation = "report.post"

    agent: str = ""
    text: str = ""
    files: list[tuple[str, int]] = msgspec.field(default_factory=list)
    question: str | None = None
    default_answer: str = msgspec.field(name="default", default="")
    timeout_seconds: float = msgspec.field(name="timeout", default=0)


class SyncChannelRequest(RpcRequest, frozen=True):
    """From `secdev inbox`: start a delivery cycle now."""

    operation = "channel.hurry"


class ReportStatus(msgspec.Struct, frozen=True):
    number: int
    state: Literal["local", "queued", "sent", "refused"]
    remark: str
    destination: str = msgspec.field(name="to")


class QuestionStatus(msgspec.Struct, frozen=True):
    number: int
    log_entry_id: str = msgspec.field(name="id")
    question: str
    default_answer: str = msgspec.field(name="default")
    timeout_seconds: float = msgspec.field(name="timeout")
    deadline: float
    delivery_state: str = msgspec.field(name="delivery")
    state: Literal["open", "answered", "default"]
    answer: str | None
    author: str | None


class UnreadReply(msgspec.Struct, frozen=True):
    time: float
    author: str
    report_number: int | None = msgspec.field(name="about")  # the report that it replies to
    addressee: str | None  # the agent that wrote that report
    subject: str | None  # the start of that report
    change: Literal["new", "edited", "deleted"]
    text: str


class QuestionAcceptedResponse(msgspec.Struct, frozen=True):
    """Precedes the `ChannelResponse` to a question."""

    report: ReportStatus
    waiting: bool = True


class ChannelResponse(msgspec.Struct, frozen=True):
    replies: list[UnreadReply]
    has_more_replies: bool = msgspec.field(name="more")
    questions: list[QuestionStatus]
    last_error: str = msgspec.field(name="trouble")
    report: ReportStatus | None  # None if nothing was posted

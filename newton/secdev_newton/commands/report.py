"""`research-report`: send a report or a question to the user, and read the replies."""

import argparse
import json
import os
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
lazy import tempfile

import msgspec
from msgspec.structs import replace

from secdev.common import rpc
from secdev.common.errors import SecdevError
from secdev.common.schema import decode_message
from secdev.common.units import parse_duration
from secdev.guest.command import Parser, entry_point, get_project_root
from secdev.guest.daemon_client import DaemonUnavailableError
from secdev.guest.waiting import AGENT_VARIABLE, declare_wait
from secdev.protocol import layout
from secdev.protocol.requests import RpcRequest
from secdev_newton.supervision import limits
from secdev_newton.supervision.guest import responses
from secdev_newton.supervision.models import (
    ChannelResponse,
    PostReportRequest,
    QuestionAcceptedResponse,
    ReadRepliesRequest,
)
lazy from secdev_newton.supervision.guest.attachments import read_attachments

UNREAD_REPLIES_EXIT_STATUS = 3

_DESCRIPTION = """\
Send the user a report or a question, through the Mattermost channel in PLAN.md or else
`secdev inbox`. It is for the unattended contracts. The text is Markdown.

While replies are unread, it prints them instead, sends nothing, and exits with status 3.
A question stays open if this command is interrupted: repeat the command to go on waiting, or
end your turn and be woken. Its outcome is logged in LOG.md."""

_EXAMPLE = """\
research-report "The gap closes as 1/L up to L=12. Next: L=14." --attach data/ising/gap.pdf
research-report --ask "Spend two days on L=16?" --default "No, extrapolate" --timeout 2h
research-report --read"""


def _parse_arguments() -> argparse.Namespace:
    parser = Parser("research-report", _DESCRIPTION, _EXAMPLE)
    add = parser.add_argument
    add("text", nargs="*", metavar="TEXT", help="the report; - reads it from standard input")
    add("--attach", action="append", type=Path, metavar="FILE", help="a plot; PDF is shown as PNG")
    add("--ask", metavar="QUESTION", help="wait for a reply; needs --default and --timeout")
    add("--default", metavar="ANSWER", help="what you go on with if no reply comes")
    add("--timeout", metavar="T", help="how long to wait, such as 30m or 2h")
    add("--read", action="store_true", help="print the replies that you have not read")
    add("--json", action="store_true", help="print JSON")
    args = parser.parse_intermixed_args()
    question_flags = [value is not None for value in (args.ask, args.default, args.timeout)]
    if any(question_flags) and not all(question_flags):
        parser.error("A question needs --ask, --default and --timeout")
    if args.read and (args.text or args.attach or any(question_flags)):
        parser.error("--read sends nothing, so give it alone")
    if not (args.read or args.text or args.attach or any(question_flags)):
        parser.error("Give the report's text, or - to read it from standard input")
    if args.attach and args.text[1:] and os.path.isfile(args.text[-1]):
        parser.error(f"Each file needs its own --attach, {args.text[-1]} too")
    return args


def _read_text(words: list[str]) -> str:
    if words == ["-"]:
        text = sys.stdin.buffer.read(4 * limits.MAX_TEXT_LENGTH + 4).decode(
            "utf-8-sig", errors="replace"
        )
    else:
        text = " ".join(words)
    if len(text) > limits.MAX_TEXT_LENGTH:
        raise SecdevError(
            f"The text is longer than {limits.MAX_TEXT_LENGTH:,} characters.",
            "Shorten it, and attach the rest as a file.",
        )
    return text


def _send_with_reconnect(
    request: RpcRequest, descriptors: list[int], as_json: bool
) -> ChannelResponse:
    """Print, acknowledge and return the response to `request`.

    Once a question is accepted, a lost connection is retried until the question's deadline. The
    daemon recognizes the repeated request, and does not post it again.
    """
    deadline = None
    while True:
        try:
            with rpc.connect(layout.DAEMON_DIRECTORY / layout.DAEMON_SOCKET) as channel:
                for descriptor in descriptors:
                    os.lseek(descriptor, 0, os.SEEK_SET)
                channel.send(request.to_message(), descriptors)
                message = channel.receive_response(120)
                if isinstance(request, PostReportRequest) and message.get("waiting"):
                    if deadline is None:
                        deadline = time.time() + request.timeout_seconds
                        accepted = decode_message(message, QuestionAcceptedResponse, "The response")
                        notice = responses.format_waiting_notice(accepted.report)
                        print(notice, file=sys.stderr, flush=True)
                    message = channel.receive_response()
                if "replies" not in message:
                    raise ConnectionResetError("the sandbox is stopping")
                response = decode_message(message, ChannelResponse, "The response")
                _print_response(response, as_json)
                with suppress(OSError):  # without the acknowledgement, the replies are shown again
                    channel.send({"received": True})
                    channel.receive_response(60)
                return response
        except OSError as error:
            if deadline is None or time.time() > deadline:
                raise DaemonUnavailableError(error.strerror or error) from None
            time.sleep(1)


def _print_response(response: ChannelResponse, as_json: bool) -> None:
    warnings = [
        responses.log_outcome(get_project_root(), question) for question in response.questions
    ]
    if as_json:
        text = json.dumps(msgspec.to_builtins(response), indent=2)
    else:
        text = responses.format_response(response)
    try:
        print(text, flush=True)
    except OSError as error:
        raise SecdevError(
            f"Writing the output failed ({error.strerror}), so it stays unread."
        ) from None
    for warning in filter(None, warnings):
        print(f"research-report: {warning}", file=sys.stderr)


def _post_report(args: argparse.Namespace, agent: str) -> ChannelResponse:
    request = PostReportRequest(agent=agent, text=_read_text(args.text))
    descriptors = []
    with ExitStack() as stack:
        if args.attach:
            files = read_attachments(args.attach)
            bundle = stack.enter_context(tempfile.TemporaryFile())
            bundle.writelines(content for _, content in files)
            bundle.flush()
            request = replace(request, files=[(name, len(content)) for name, content in files])
            descriptors.append(bundle.fileno())
        if args.ask is not None:
            request = replace(request, question=args.ask, default_answer=args.default)
            request = replace(
                request, timeout_seconds=parse_duration(args.timeout, require_unit=True)
            )
            stack.enter_context(declare_wait("an answer"))
        return _send_with_reconnect(request, descriptors, args.json)


@entry_point
def main() -> int:
    args = _parse_arguments()
    get_project_root()  # fails outside a project, before anything is sent
    agent = os.environ.get(AGENT_VARIABLE, "")
    if args.read:
        _send_with_reconnect(ReadRepliesRequest(agent=agent), [], args.json)
        return 0
    response = _post_report(args, agent)
    if not response.report:
        raise SecdevError(
            "Nothing was sent, because the messages above were unread.",
            "Take them into account, then send your report again.",
            exit_status=UNREAD_REPLIES_EXIT_STATUS,
        )
    open_numbers = [question.number for question in response.questions if question.state == "open"]
    if response.report.number in open_numbers:
        raise SecdevError(
            "A supervisor wrote, but not in answer to the question, which stays open.",
            "Take that into account. To go on waiting, repeat this command.",
            exit_status=UNREAD_REPLIES_EXIT_STATUS,
        )
    return 0

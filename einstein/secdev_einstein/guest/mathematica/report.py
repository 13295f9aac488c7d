"""Separating a kernel's messages from its output, and deriving a run's exit status."""

import os
import re
import sys
from collections import Counter

from secdev.common.errors import SecdevError
from secdev.common.rpc import Message
from secdev.common.text import escape_controls
from secdev.common.units import format_duration
from secdev_einstein.guest.jobs.client import print_notice
from secdev_einstein.remote.protocol import SECDEV_FAILURE_STATUS

_TIMEOUT_STATUS = 124

# Messages that fail a run also match in mid-line, where Mathics3 puts them after a WriteString.
_MESSAGE = re.compile(
    rb"(?:^|(?=Syntax::|Get::|Import::|Export::))([A-Za-z$][\w$`]*::\w+): .*\n?", re.MULTILINE
)
_SYNTAX_ERROR = re.compile(r".*Syntax::(?!newl|com).*|Read::readt")  # those two are warnings
_FILE_ERROR = re.compile(r".*::(noopen|nffil|nodir|fdnfnd)")
_MAX_LINE_BYTES = 1024**2
_MAX_LISTED_MESSAGES = 5


def summarize_output(kernel_output: str) -> str:
    """Return the end of `kernel_output`, on one line."""
    return " ".join(kernel_output.split())[-300:] or "no output"


class OutputPrinter:
    """Prints complete lines as they arrive, and the kernel's messages on stderr."""

    def __init__(self) -> None:
        self.message_counts: Counter[str] = Counter()
        self._partial_lines = {"stdout": b"", "stderr": b""}

    def add_output(self, stream: str, data: bytes) -> None:
        text = self._partial_lines[stream] + data
        split_index = len(text) if len(text) > _MAX_LINE_BYTES else text.rfind(b"\n") + 1
        self._partial_lines[stream] = text[split_index:]
        self._print_lines(stream, text[:split_index])

    def close(self) -> None:
        for stream, text in self._partial_lines.items():
            self._print_lines(stream, text)

    def _print_lines(self, stream: str, text: bytes) -> None:
        offset = 0
        for match in _MESSAGE.finditer(text):
            self.message_counts[match[1].decode()] += 1
            _write_stream(stream, text[offset : match.start()])
            _write_stream("stderr", match[0])
            offset = match.end()
        _write_stream(stream, text[offset:])


def _write_stream(stream: str, data: bytes) -> None:
    sink = getattr(sys, stream).buffer
    sink.write(escape_controls(os.fsdecode(data)).encode() if sink.isatty() else data)
    sink.flush()


def print_message_counts(message_counts: Counter[str]) -> None:
    if message_counts:
        names = [
            f"{name} ({count})" for name, count in message_counts.most_common(_MAX_LISTED_MESSAGES)
        ]
        print_notice(
            "messages: " + ", ".join(names + ["…"] * (len(message_counts) > _MAX_LISTED_MESSAGES))
        )


def check_outcome(outcome: Message, message_counts: Counter[str], *, strict: bool) -> None:
    """Raise a SecdevError unless the script succeeded."""
    _check_ending(outcome)
    if any(map(_SYNTAX_ERROR.fullmatch, message_counts)):
        raise SecdevError("A syntax error kept the rest of a file from running.")
    if any(map(_FILE_ERROR.fullmatch, message_counts)):
        raise SecdevError(
            "A file could not be opened on the math host, which has a partial copy of the project.",
            "Use relative paths, and name with --input what the script does not name literally. "
            "An output directory must exist here first: mkdir -p DIRECTORY",
        )
    if strict and message_counts:
        raise SecdevError("There were messages, and --strict allows none.")


def _check_ending(outcome: Message) -> None:
    ending, status = outcome["ending"], outcome["status"]
    if ending == "no licence":
        raise SecdevError(
            f"The kernel got no licence, so nothing was run: {summarize_output(outcome['said'])}",
            "Try again later. If it persists, notify the user.",
            exit_status=os.EX_TEMPFAIL,
        )
    if ending == "no start":
        raise SecdevError(
            f"The kernel did not start (status {status}): {summarize_output(outcome['said'])}",
            "Ask the user to check the installation and the site manifest.",
            exit_status=SECDEV_FAILURE_STATUS,
        )
    if ending == "late":
        raise SecdevError(
            f"The script was ended after {format_duration(outcome['limit'])}.",
            "Increase --timeout, or simplify the script.",
            exit_status=_TIMEOUT_STATUS,
        )
    if ending == "vanished" and status < 0:
        raise SecdevError(f"The kernel was killed by signal {-status}.", exit_status=128 - status)
    if ending in ("vanished", "exited") and status > 0:
        raise SecdevError(f"The kernel exited with status {status}.", exit_status=status)
    if ending == "vanished":
        raise SecdevError("The kernel exited before the script's end, without a message.")
    if ending.startswith("thrown"):
        raise SecdevError(f"Nothing caught Throw[{ending.removeprefix('thrown ')}].")
    if ending not in ("exited", "finished"):
        raise SecdevError(f"The script was {ending} before its end.")

"""The sandbox's side of a run: wait for a seat, send the inputs, receive output and files."""

import io
import os
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import BinaryIO

from secdev.common import rpc
from secdev.common.errors import SecdevError
from secdev.common.retry import Backoff
from secdev.common.rpc import Message
from secdev.common.units import format_size
from secdev.guest.daemon_client import DaemonUnavailableError
from secdev.guest.waiting import declare_wait
from secdev.protocol import layout
from secdev_einstein.common.errors import UsageError
from secdev_einstein.common.site_models import MathematicaRequest
from secdev_einstein.guest.jobs.client import print_notice, relativize_paths
from secdev_einstein.guest.mathematica import provenance, report
from secdev_einstein.guest.mathematica.bundle import MAX_SCRIPT_BYTES, ScriptBundle
from secdev_einstein.guest.mathematica.transfer import RunTransfer, open_transfer
from secdev_einstein.remote import frames
from secdev_einstein.remote.protocol import SECDEV_FAILURE_STATUS
from secdev_einstein.remote.threads import start_thread
from secdev_newton.provenance.guest.enclosing_run import EnclosingRun

HEARTBEAT_TIMEOUT_SECONDS = 30  # after this long without a frame, the math host ends the kernel
_HEARTBEAT_INTERVAL_SECONDS = 1
_UNREACHABLE_STATUS = 255  # as with ssh


@dataclass(frozen=True)
class RunOptions:
    code: str | None = None
    file: str | None = None  # if `code` is None too, the script is on stdin
    arguments: Sequence[str] = ()
    inputs: Sequence[str] = ()
    timeout: float | None = None
    print: str = "none"  # the values to print: none, last or all
    format: str = ""
    strict: bool = False


def read_script(options: RunOptions) -> bytes:
    """Return the script as UTF-8 with LF line ends, and without a #! line: Mathics3 rejects it."""
    subject = options.file or "The code"
    try:
        with open(options.file or 0, "rb") if options.code is None else io.BytesIO() as file:
            content = file.read(MAX_SCRIPT_BYTES + 1) or os.fsencode(options.code or "")
        text = content.decode(
            "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        )
    except OSError as error:
        raise UsageError(f"{subject}: {error.strerror}.", "For code, use -c.") from None
    except UnicodeError:
        raise UsageError(f"{subject} is not UTF-8 text.", "Save it as UTF-8.") from None
    if not text.strip() or len(content) > MAX_SCRIPT_BYTES:
        message = f"{subject} is empty, or over {format_size(MAX_SCRIPT_BYTES)}."
        raise UsageError(message)
    if subject.lower().endswith(".nb"):
        message = f"{subject} is a notebook, which a kernel does not run."
        raise UsageError(message, "Put its input cells in a .wl file.")
    return re.sub(r"\A#!.*", "", re.sub(r"\r\n?", "\n", text)).encode() + b"\n"


def run_script(options: RunOptions) -> None:
    """Raise a SecdevError unless the script succeeds."""
    enclosing_run = EnclosingRun.connect()  # which must not count the files that are only sent
    script, backoff = read_script(options), Backoff(0.5, 5, factor=1.5)
    bundle = ScriptBundle(script, [options.file or "", *options.arguments], options.inputs)
    with declare_wait("Mathematica"), open_transfer(bundle) as transfer:
        outcome: Message = {}
        exit_status = 1
        try:
            while "seats" in (outcome := _attempt_run(options, script, transfer)):
                if not backoff.attempt_count:
                    seat_count = outcome["seats"]
                    print_notice(f"the site's seats ({seat_count}) are taken. Waiting for one.")
                time.sleep(backoff.next_delay())
            report.check_outcome(outcome, outcome["messages"], strict=options.strict)
            exit_status = 0
        except SecdevError as error:
            exit_status = error.exit_status
            raise
        finally:
            work = provenance.describe_work(transfer, outcome, options.file or "")
            remote_sizes = outcome.get("left", {})
            for line in transfer.place_outputs(remote_sizes, is_successful=not exit_status):
                print_notice(line)
            report.print_message_counts(outcome.get("messages", Counter()))
            stdin_script = script if options.code is None and not options.file else None
            provenance.record_run(
                transfer, work, enclosing_run, stdin_script=stdin_script, exit_status=exit_status
            )


def _attempt_run(options: RunOptions, script: bytes, transfer: RunTransfer) -> Message:
    """Return the header of the `end` frame, or a message with `seats` if all seats are taken."""
    with ExitStack() as stack:
        with _convert_daemon_errors():
            channel = stack.enter_context(
                rpc.connect(layout.DAEMON_DIRECTORY / layout.DAEMON_SOCKET)
            )
            channel.send(MathematicaRequest(timeout_seconds=options.timeout or 0.0).to_message())
            response = channel.receive_response()
        if "seats" in response:
            return response
        descriptors = dict(zip(response["streams"], channel.take_descriptors(), strict=True))
        stdout = stack.enter_context(open(descriptors["stdout"], "rb"))
        stderr = stack.enter_context(open(descriptors["stderr"], "rb"))
        incoming, outcome = frames.read_frames(stdout), None
        with suppress(EOFError):
            header = next(incoming)[0]
            if header["kind"] == "full":
                os.close(descriptors["stdin"])
                outcome = header
            else:
                start_thread(_send_frames, descriptors["stdin"], options, script, transfer)
                outcome = _receive_frames(incoming, transfer)
        stderr_text = stderr.read().decode(errors="replace")
        if outcome:
            with suppress(OSError):
                channel.receive()  # waits until the kernel has exited and its seat is free
            return outcome
        with _convert_daemon_errors():
            status = channel.receive_response()["status"]
        raise SecdevError(
            f"The run was interrupted on the math host (status {status}): "
            f"{report.summarize_output(stderr_text)}",
            exit_status=SECDEV_FAILURE_STATUS,
        )


@contextmanager
def _convert_daemon_errors() -> Iterator[None]:
    """Give them the exit status of an unreachable host."""
    try:
        try:
            yield
        except OSError as error:
            raise DaemonUnavailableError(error.strerror or error) from None
    except SecdevError as error:
        error.exit_status = _UNREACHABLE_STATUS
        raise


def _send_frames(stdin_fd: int, options: RunOptions, script: bytes, transfer: RunTransfer) -> None:
    """Send the bundle, then heartbeats until the run ends."""
    with suppress(BrokenPipeError), open(stdin_fd, "wb") as sink:
        try:
            _send_bundle(sink, options, script, transfer)
        except (FileNotFoundError, PermissionError) as error:
            print_notice(f"{error.filename} could not be sent: {error.strerror}.")
            return
        while True:
            frames.send_frame(sink, "beat")
            time.sleep(_HEARTBEAT_INTERVAL_SECONDS)


def _send_bundle(sink: BinaryIO, options: RunOptions, script: bytes, transfer: RunTransfer) -> None:
    bundle = transfer.bundle
    script_name = (options.file and bundle.get_name(options.file)) or "../code.wl"
    frames.send_frame(
        sink,
        "orders",
        script=script_name,
        start=bundle.working_directory,
        folders=list(bundle.directories),
        results={name: result.remote_path for name, result in bundle.results.items()},
        shelf=transfer.producer.directory,
        silence=HEARTBEAT_TIMEOUT_SECONDS,
        variables={
            "arguments": relativize_paths([options.file or "", *options.arguments]),
            "print": options.print,
            "format": options.format,
        },
    )
    frames.send_file(sink, script_name, io.BytesIO(script))
    for name in bundle.files.keys() - {script_name}:
        with open(bundle.root / name, "rb") as source:
            frames.send_file(sink, name, source)


def _receive_frames(incoming: frames.Frames, transfer: RunTransfer) -> Message:
    printer = report.OutputPrinter()
    try:
        while (frame := next(incoming))[0]["kind"] != "end":
            header, data = frame
            if header["kind"] == "problem":
                raise SecdevError(
                    header["what"], header["remedy"], exit_status=SECDEV_FAILURE_STATUS
                )
            if header["kind"] == "no licence":
                reason = report.summarize_output(header["said"])
                print_notice(f"no licence ({reason}). Trying again in {header['pause']} s.")
            elif header["kind"] == "file":
                transfer.stage_output(header["name"], incoming)
            else:
                printer.add_output(header["kind"], data)
    finally:
        printer.close()
    return {**frame[0], "messages": printer.message_counts}

"""research-run"""

import argparse
import gc
import importlib
import math
import os
import shlex
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.text import abbreviate_list, escape_controls
from secdev.common.units import format_duration, format_size, parse_duration
from secdev.guest.command import Parser, entry_point, get_project_root
lazy from secdev.common.storage import write_atomically
lazy from secdev.guest.snapshots import request_snapshot
lazy from secdev_newton.provenance.guest import process_split, workspace
lazy from secdev_newton.provenance.guest.execution import Execution, ExecutionResult
lazy from secdev_newton.provenance.guest.manifest_store import restore_manifests
lazy from secdev_newton.provenance.guest.output_file import OutputFile
lazy from secdev_newton.provenance.guest.run_recording import RunRecording
lazy from secdev_newton.provenance.guest.trace import Trace
lazy from secdev_newton.provenance.guest.variables import mask_secret_arguments
lazy from secdev_newton.provenance.models import Tolerance
lazy from secdev_newton.record import fields, files, log, runs
lazy from secdev_newton.record.entry import Entry, Step
lazy from secdev_newton.record.run_journal import RunJournal, RunResult

TIMEOUT_EXIT_STATUS = 124  # as with timeout(1)
_LOG_GROWTH_BYTES = 256 * 1024  # what LOG.md and its checksums may gain during a run

_DESCRIPTION = """\
Run a command, show and keep its output, and log it: command, commit and uncommitted changes,
image, duration, peak memory, exit status, and the files and packages it really used. Failures
are logged too.
Exits with the command's status, or 124 after a timeout. Whatever it started ends with it."""

_EXAMPLE = """\
research-run "Gap at L=12" --estimate 2m --timeout 10m -- python code/ising/gap.py --size 12
research-run "Sorted spectrum" -- sh -c 'code/ising/levels | sort -g > data/ising/levels.txt'"""


def _parse_positive_duration(text: str) -> float:
    if (seconds := parse_duration(text)) <= 0:
        raise SecdevError(
            f"{text!r} is not a positive duration.", "Write it like 90s, 10m or 2h.", exit_status=2
        )
    return seconds


def _parse_tolerance(text: str) -> Tolerance:
    with suppress(ValueError):
        bounds = [float(word) for word in text.split(",")]
        if len(bounds) <= 2 and bounds[0] < 1 and all(0 <= bound < math.inf for bound in bounds):
            return Tolerance(*bounds)
    raise SecdevError(
        f"--tolerance {text!r} is not REL or REL,ABS with 0 <= REL < 1 and a finite ABS >= 0.",
        "Write it like 1e-6 or 1e-6,1e-10.",
        exit_status=2,
    )


def _parse_arguments() -> argparse.Namespace:
    usage = (
        "%(prog)s TITLE [--timeout T] [--estimate T] [--tolerance REL[,ABS]] [--goal TEXT] "
        "[--next TEXT] -- CMD [ARG...]"
    )
    parser = Parser("research-run", _DESCRIPTION, _EXAMPLE, usage=usage)
    add = parser.add_argument
    add("title", metavar="TITLE", help="what this run tries")
    add(
        "--timeout",
        type=_parse_positive_duration,
        metavar="T",
        help="end it after that long: 90s, 10m, 2h",
    )
    add(
        "--estimate",
        type=_parse_positive_duration,
        metavar="T",
        help="what you expect; an overrun is noted",
    )
    add(
        "--tolerance",
        type=_parse_tolerance,
        default=Tolerance(),
        metavar="REL[,ABS]",
        help="how far the numbers of a replay may differ (default: 1e-9,0)",
    )
    add("--goal", metavar="TEXT", help="the question (default: the title)")
    add("--next", metavar="TEXT", help="the follow-up")
    words = sys.argv[1:]
    separator_index = words.index("--") if "--" in words else len(words)
    if not words[separator_index + 1 :] and not {"-h", "--help"} & set(words):
        parser.error("Give the command after `--`")
    return parser.parse_args(
        words[:separator_index], argparse.Namespace(argv=words[separator_index + 1 :])
    )


def _print_notice(text: str) -> None:
    with suppress(OSError):  # the terminal may be gone
        os.write(2, f"research-run: {escape_controls(text)}\n".encode())


def _describe_method(root: Path, argv: list[str]) -> str:
    """Names only scripts that exist, since the audit follows the pointers in this field."""
    scripts = [name for name in workspace.list_named_files(root, argv) if name.startswith("code/")]
    return f"{', '.join(scripts)}, run as under Command" if scripts else "as under Command"


def _compose_opening_entry(
    root: Path, args: argparse.Namespace, entry_id: str, path_stem: str
) -> Entry:
    command = shlex.join(mask_secret_arguments(args.argv, os.environ))
    command_line = escape_controls(command)
    if len(command_line) > 4000:
        write_atomically(root / f"{path_stem}.command", os.fsencode(command) + b"\n")
        command_line = f"{command_line[:4000]}… (in full in {path_stem}.command)"
    if (directory := os.path.relpath(Path.cwd(), root)) != ".":
        command_line = f"cd {shlex.quote(directory)} && {command_line}"
    return log.compose(
        args.title,
        goal=args.goal or args.title,
        method=_describe_method(root, args.argv),
        steps=[Step("run")],
        next_step=args.next or "",
        entry_id=entry_id,
        extra=[
            ("Command", command_line),
            *workspace.describe_code_state(root, f"{path_stem}.patch"),
            ("Image", os.environ.get("SECDEV_IMAGE", "unknown")),
            *([("Estimate", format_duration(args.estimate))] if args.estimate else []),
            *([("Timeout", format_duration(args.timeout))] if args.timeout else []),
            ("Output", f"{path_stem}.log"),
        ],
    )


def _get_signal_name(signal_number: int) -> str:
    if signal_number == process_split.PARENT_DEATH_SIGNAL:
        return "SIGKILL"
    return next(
        (member.name for member in signal.Signals if member == signal_number),
        f"signal {signal_number}",
    )


def _describe_result(result: ExecutionResult) -> tuple[int, str]:
    """Return the exit status of research-run, and the text of the Outcome field."""
    exit_status = result.exit_code if result.exit_code >= 0 else 128 - result.exit_code
    duration_text = f"after {format_duration(result.seconds)}"
    if result.timed_out:
        return TIMEOUT_EXIT_STATUS, f"timed out {duration_text}; all of its processes were ended"
    if result.stop_signal:
        cause = f"research-run got {_get_signal_name(result.stop_signal)}"
        if result.stop_signal == process_split.PARENT_DEATH_SIGNAL:
            return 128 + signal.SIGKILL, f"killed {duration_text}: {cause}"
        return exit_status, f"killed {duration_text}: {cause}"
    if result.exit_code < 0:
        hint = ", as happens at the memory limit" if result.exit_code == -signal.SIGKILL else ""
        return exit_status, f"killed by {_get_signal_name(-result.exit_code)} {duration_text}{hint}"
    if exit_status:
        return exit_status, f"failed with exit status {exit_status} {duration_text}"
    return 0, f"succeeded in {format_duration(result.seconds)}"


def _format_last_lines(tail: bytes, line_count: int) -> str:
    lines = [line for line in tail.decode(errors="replace").splitlines() if line.strip()]
    return "\n".join(fields.clip_text(line, 200) for line in lines[-line_count:])


@contextmanager
def _reserve_log_space(root: Path) -> Iterator[None]:
    """Hold the disk space that rewriting LOG.md needs, in case the run fills the disk."""
    with ExitStack() as stack:  # its `enter_context` would import inspect, which is slow
        with suppress(OSError):  # without a reservation, the journal still keeps the result
            path = files.get_local_path(root, f"reservation-{os.getpid()}")
            stack.callback((file := path.open("wb")).close)
            path.unlink()
            size = (root / files.LOG).stat().st_size + _LOG_GROWTH_BYTES
            os.posix_fallocate(file.fileno(), 0, size)
        yield


def _execute_command(
    args: argparse.Namespace, output: OutputFile, journal: RunJournal, recording: RunRecording
) -> tuple[int, str, ExecutionResult]:
    def journal_exit(result: ExecutionResult) -> None:
        """Cleanup and hashing the outputs take seconds, during which the sandbox may stop."""
        exit_status, outcome = _describe_result(result)
        details = [("Duration", format_duration(result.seconds)), ("Exit status", str(exit_status))]
        with suppress(OSError):
            journal.write_result(RunResult(outcome, exit_status, details))

    try:
        execution = Execution(args.argv, output, recording.tracer.attach_child)
    except OSError as error:
        exit_status = 127 if isinstance(error, FileNotFoundError) else 126
        reason = f"could not start: {error.strerror}"
        _print_notice(f"{args.argv[0]} {reason}. For pipes and the like, use: -- sh -c '...'")
        return exit_status, f"failed, {reason}", ExecutionResult(exit_status, 0, 0)
    result = execution.wait_for_exit(
        args.timeout,
        args.estimate,
        lambda: _print_notice(
            f"still running after the estimated {format_duration(args.estimate)}."
        ),
        journal_exit,
    )
    exit_status, outcome = _describe_result(result)
    if args.estimate and result.seconds > args.estimate:
        outcome += f"; overran its estimate, at {result.seconds / args.estimate:.1f} times that"
    if result.orphan_count:
        outcome += f"; ended {result.orphan_count} process(es) that it left in the background"
    if output.error:
        outcome += f"; not all output was kept ({output.error})"
    return exit_status, outcome, result


def _print_gaps(trace: Trace) -> None:
    if trace.gaps:
        _print_notice(f"the provenance is incomplete: {'; '.join(trace.gaps)}.")
    if trace.undeclared_inputs:
        paths = abbreviate_list(trace.undeclared_inputs)
        _print_notice(f"a replay will lack these inputs from outside the project: {paths}")


def _record_run(args: argparse.Namespace) -> int:
    root = get_project_root()
    files.require_file(root, files.LOG)
    fields.format_dated_title(args.title)
    files.require_writable(root)
    restore_manifests(root, runs.close_interrupted_runs(root))
    entry_id = log.generate_entry_id()
    path_stem = f"{files.RUNS}/{time.strftime('%Y-%m-%d', time.gmtime())}-{entry_id}"
    journal = RunJournal(root, entry_id)

    process_split.fork_recorder()
    recording = RunRecording(root, args.argv)
    with runs.hold_run_lock(root, entry_id):
        output = OutputFile(root / f"{path_stem}.log")
        opening_entry = log.append(root, _compose_opening_entry(root, args, entry_id, path_stem))
        with suppress(OSError):  # a full home is no reason to refuse the run
            journal.create(opening_entry)
        with _reserve_log_space(root):
            recording.start_tracing(output.read_clock_ns())
            gc.freeze()
            gc.enable()
            exit_status, outcome, result = _execute_command(args, output, journal, recording)
            trace = recording.finish_trace()
            written_paths = [root / name for name in (*trace.outputs, f"{path_stem}.log")]
            snapshot = partial(request_snapshot, "run", written_paths=written_paths)
            threading.Thread(target=snapshot).start()  # `main` waits for it
            last_lines = _format_last_lines(output.tail, 5 if exit_status else 2)
            details = [
                ("Duration", format_duration(result.seconds)),
                ("Peak memory", format_size(result.peak_memory)),
                ("Exit status", str(exit_status)),
                (
                    "Files",
                    workspace.describe_output_files(root, trace.outputs, f"{path_stem}.files"),
                ),
                *([("Last lines", last_lines)] if last_lines else []),
            ]
        try:
            checksum = recording.save_manifest(
                trace,
                run_id=entry_id,
                title=args.title,
                exit_status=exit_status,
                tolerance=args.tolerance,
                log_path=f"{path_stem}.log",
            )
            details.append(("Provenance", checksum))
        except OSError as error:
            outcome += f"; its provenance could not be saved ({error.strerror})"
        _print_gaps(trace)
        run_result = RunResult(outcome, exit_status, details)
        with suppress(OSError):
            journal.write_result(run_result)
        try:
            closed_entry = runs.record_result(root, opening_entry, run_result)
        except (SecdevError, OSError) as error:
            if not journal.read_pending()[1]:
                raise SecdevError(
                    f"The run {outcome}, but that was not recorded: {error}"
                ) from None
            reason = str(error).partition("\n")[0]
            _print_notice(f"{outcome}. Output in {path_stem}.log")
            _print_notice(
                f"Entry {entry_id} is closed by the next research-status that can write: {reason}"
            )
            return exit_status
    _print_notice(f"{outcome}. Entry {closed_entry.id}, output in {path_stem}.log")
    return exit_status


def _import_msgspec() -> None:
    """Without its optional typing_extensions, which takes as long to import as msgspec itself."""
    is_blocked = sys.modules.setdefault("typing_extensions", None) is None  # type: ignore[arg-type]
    importlib.import_module("msgspec")
    if is_blocked:
        del sys.modules["typing_extensions"]


@entry_point
def main() -> int:
    gc.disable()  # until the command starts: the lazy imports create many objects and no garbage
    _import_msgspec()
    exit_status = _record_run(_parse_arguments())
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.current_thread():
            thread.join()
    os._exit(exit_status)  # skips the interpreter's cleanup, which is slow

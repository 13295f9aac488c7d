"""Progress reporting for long operations."""

import signal
import subprocess
from collections import deque
from collections.abc import Mapping, Sequence
from typing import IO, Protocol

from secdev.engine.errors import OperationFailedError

_ERROR_PREFIXES = ("e: ", "error", "npm error", "fatal", "critical", "×", "╰─▶")


class ProgressReporter(Protocol):
    def report_line(self, line: str) -> None: ...

    def report_bytes(self, byte_count: int, total_bytes: int | None) -> None: ...


def stream_process(
    argv: Sequence[str],
    environment: Mapping[str, str],
    progress: ProgressReporter,
    *,
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    stdout: IO[bytes] | None = None,
    cancel_signal: signal.Signals = signal.SIGKILL,  # Docker's client survives SIGTERM
) -> None:
    """Run `argv` and report each line of its output. Raises OperationFailedError."""
    recent_lines: deque[str] = deque(maxlen=200)
    with subprocess.Popen(
        argv,
        env=environment,
        cwd="/",
        stdin=stdin,
        stdout=stdout or subprocess.PIPE,
        stderr=subprocess.PIPE if stdout else subprocess.STDOUT,
    ) as child:
        try:
            for raw_line in child.stdout or child.stderr or ():
                if line := raw_line.decode(errors="replace").strip():
                    progress.report_line(line)
                    recent_lines.append(line)
        except BaseException:
            child.send_signal(cancel_signal)
            raise
    if child.returncode:
        # Installers run concurrently, so the last lines may come from one that succeeded.
        error_lines = [line for line in recent_lines if line.lower().startswith(_ERROR_PREFIXES)]
        raise OperationFailedError(" ".join(error_lines[:3] or list(recent_lines)[-2:]))

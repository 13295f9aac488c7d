"""What a build shows while it runs, and the log that it keeps."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Column

from secdev.common.console import print_notice
from secdev.common.errors import SecdevError
from secdev.common.text import escape_controls
from secdev.common.units import format_duration, format_size
from secdev.engine.errors import OperationFailedError
from secdev.images.build_lock import create_build_directory
from secdev.images.settings import remove_credentials

MAX_LOG_COUNT = 20
_STAGE_PREFIX = "==> "


class BuildReport:
    """On a terminal, one live line for the current step; elsewhere, a line for each stage."""

    def __init__(self, name: str) -> None:
        directory = create_build_directory()
        for old_log in sorted(directory.glob("*.log"))[: 1 - MAX_LOG_COUNT]:
            old_log.unlink(missing_ok=True)
        self.log_path = directory / f"{time.strftime('%Y%m%d-%H%M%S')}-{name}-{os.getpid()}.log"
        self._start_time = time.monotonic()
        self._title = name
        line_column = Column(no_wrap=True, ratio=1)
        self._display = Progress(
            SpinnerColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True)),
            TextColumn("{task.fields[line]}", "dim", markup=False, table_column=line_column),
            console=Console(stderr=True),
            disable=not sys.stderr.isatty(),
            transient=True,
            expand=True,
            refresh_per_second=4,
        )
        self._task = self._display.add_task("", line="")

    @contextmanager
    def track_step(self, title: str) -> Iterator[None]:
        start_time = time.monotonic()
        self._title = title
        self._display.reset(self._task, description=title, line="")
        with nullcontext() if self._display.disable else self._display, self.explain_failure():
            yield
        print_notice(f"{title}: done in {format_duration(time.monotonic() - start_time)}")

    def start_stage(self, stage: str) -> None:
        self._append_log(_STAGE_PREFIX + stage)
        if self._display.disable:
            print_notice(f"{self._title}: {stage}")
        self._display.update(self._task, description=f"{self._title}: {stage}", line="")

    @contextmanager
    def explain_failure(self) -> Iterator[None]:
        """Convert an OperationFailedError into a printable error that names the step and log."""
        try:
            yield
        except OperationFailedError as error:
            cause = _sanitize_output(error.message)[:600]
            self._append_log(f"Failed: {cause}")
            message = f"{self._title} failed: {cause}"
            raise SecdevError(message, f"The full log is {self.log_path}") from None

    def report_line(self, line: str) -> None:
        line = _sanitize_output(line)
        if line.startswith(_STAGE_PREFIX):
            self.start_stage(line.removeprefix(_STAGE_PREFIX))
        else:
            self._append_log(line)
            self._display.update(self._task, line=line)

    def report_bytes(self, byte_count: int, total_bytes: int | None) -> None:
        suffix = f" of {format_size(total_bytes)}" if total_bytes else ""
        self._display.update(self._task, line=format_size(byte_count) + suffix)

    def _append_log(self, line: str) -> None:
        with self.log_path.open("a", encoding="utf-8") as log_file:
            log_file.write(f"{time.monotonic() - self._start_time:6.1f} {line}\n")


def _sanitize_output(text: str) -> str:
    return escape_controls(remove_credentials(text))

"""The log that `secdev logs` prints: transcript events and the monitor's decisions."""

import time
from contextlib import suppress
from pathlib import Path

from secdev.common.text import escape_controls

MAX_BYTES = 8 * 1024**2  # at this size the file is rotated, replacing journal.old
MONITOR_SOURCE = "monitor"
_MAX_ENTRY_LENGTH = 4000
_INDENT = " " * 30


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path

    def append_entry(self, source: str, text: str, timestamp: float | None = None) -> None:
        """Continuation lines are indented, so that `text` cannot forge an entry."""
        formatted_time = time.strftime("%Y-%m-%d %H:%M:%SZ", time.gmtime(timestamp))
        text = escape_controls(text.strip()[:_MAX_ENTRY_LENGTH]).replace("\n", f"\n{_INDENT}")
        with suppress(OSError), open(self._path, "a") as file:  # a full disk must not end the run
            file.write(f"{formatted_time} {source:<8} {text}\n")
            if file.tell() > MAX_BYTES:
                self._path.replace(self._path.with_suffix(".old"))

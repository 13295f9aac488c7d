"""Lists of files for reports and log entries."""

from collections.abc import Sequence
from pathlib import Path

from secdev.common.storage import create_directory, write_atomically
from secdev.common.text import escape_line

MAX_INLINE_LINES = 12


def format_file_list(lines: Sequence[str], root: Path, list_path: str) -> str:
    """Return the first lines. A longer list is saved complete at `list_path`, and named."""
    escaped_lines = [escape_line(line) for line in lines]
    if (omitted_count := len(lines) - MAX_INLINE_LINES) <= 0:
        return "\n".join(escaped_lines)
    create_directory((root / list_path).parent)
    write_atomically(root / list_path, "\n".join(escaped_lines) + "\n")
    # research-audit follows this wording to the complete list.
    reference = f"and {omitted_count:,} more, all listed in {list_path}"
    return "\n".join([*escaped_lines[:MAX_INLINE_LINES], reference])

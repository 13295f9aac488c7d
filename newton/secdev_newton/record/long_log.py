"""Searching and appending to a long LOG.md without decoding or rewriting it."""

import mmap
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from secdev_newton.record import files, protection

MIN_BYTES = 1024**2
_TAIL_BYTES = 256 * 1024


def is_long(root: Path) -> bool:
    """Whether to use this module. It relies on the daemon to repair an interrupted append."""
    size = files.require_file(root, files.LOG).stat().st_size
    return MIN_BYTES <= size <= files.MAX_FILE_BYTES and protection.is_protected(root)


@contextmanager
def _map_log(root: Path) -> Iterator[mmap.mmap]:
    with (
        (root / files.LOG).open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        yield content


def read_sections(root: Path, line_suffix: str) -> str:
    """Return the sections in which a line ends with `line_suffix`."""
    needle, sections, offset = files.encode_text(line_suffix), [], 0
    line_end = re.compile(rb"[ \t\r]*(?:\n|\Z)")
    with _map_log(root) as content:
        while needle and (offset := content.find(needle, offset)) >= 0:
            offset += len(needle)
            if line_end.match(content, offset):
                start = content.rfind(b"\n## ", 0, offset) + 1
                offset = content.find(b"\n## ", offset) + 1 or len(content)
                sections.append(content[start:offset])
    return files.decode_text(b"".join(sections), files.LOG)


def append_text(root: Path, text: str) -> str:
    """Append `text` in place, and return the log's last sections. Call under `files.writing`."""
    with (root / files.LOG).open("a+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        tail = os.pread(file.fileno(), _TAIL_BYTES, max(size - _TAIL_BYTES, 0))
        text = files.get_separator(tail[-4:].decode("latin-1").replace("\r", "")) + text
        content = files.encode_text(text.replace("\n", "\r\n") if tail.endswith(b"\r\n") else text)
        try:
            written_size = 0
            while written_size < len(content):
                written_size += file.write(content[written_size:])
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise
    tail += content
    return files.decode_text(tail[tail.find(b"\n## ") + 1 :], files.LOG)

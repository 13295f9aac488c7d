"""Reading and editing the record's text files, safely under concurrent writers and crashes."""

import fcntl
import operator
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.storage import create_directory, sync_directory, write_atomically
from secdev_newton.record import protection

LOG = "LOG.md"
TASKS = "TASKS.md"
PROBLEMS = "PROBLEMS.md"
LITERATURE = "LITERATURE.md"
REFERENCES = "references.bib"
CHECKSUMS = ".record/seals"
RUNS = "data/runs"
SOURCES = "data/literature"
FIGURE_SUFFIXES = (".pdf", ".png", ".jpg", ".jpeg", ".svg", ".eps")

MAX_FILE_BYTES = 256 * 1024**2
_BOM = "\ufeff".encode()
# A heading or list item that no-break spaces would hide, as in text copied from a web page.
_NO_BREAK_SPACE_LINE = re.compile(r"^(?:#+|[-*+])\xa0.*", re.M)


def require_writable(root: Path) -> None:
    if os.statvfs(root).f_flag & os.ST_RDONLY:
        raise SecdevError(
            "The project is read-only, as it is while an optimizer run is open.",
            "Write in the run's notes; `research-optimize status` names them.",
        )


def append_durably(path: Path, content: bytes) -> None:
    """Append to `path`, creating it if necessary, so that `content` survives a power failure."""
    create_directory(path.parent)
    with path.open("ab") as file:
        is_new = file.tell() == 0
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if is_new:
        sync_directory(path.parent)


def get_local_path(root: Path, name: str) -> Path:
    """A path for disposable state, which git ignores and `git clean` may delete at any time."""
    require_writable(root)
    directory = root / ".record" / "local"
    create_directory(directory)
    return directory / name


@contextmanager
def open_directory(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def writing(root: Path) -> Iterator[None]:
    """Hold the lock for all record files. It is not re-entrant. Readers need none.

    It is on the project directory, because deleting a lock file would admit a second writer.
    """
    require_writable(root)
    with open_directory(root) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def require_file(root: Path, name: str) -> Path:
    if name in (LOG, PROBLEMS) and not (root / name).is_file():
        protection.synchronize_record(root)
    if not (root / name).is_file():
        raise SecdevError(
            f"This project has no {name}.",
            "Run `research-init`: it adds what is missing and overwrites nothing.",
        )
    return root / name


def require_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise SecdevError(f"{name} is larger than 256 MiB.", "Move bulk text into data/.")


def _read_bytes(path: Path) -> bytes:
    require_size(path.name, path.stat().st_size)
    return path.read_bytes()


def require_plain_text(content: bytes, name: str) -> None:
    if b"\0" in content[:256] or (b"\n" not in content and b"\r" in content):
        raise SecdevError(
            f"{name} is not plain text.", "Save it as UTF-8, with LF or CRLF line ends."
        )


def decode_text(content: bytes, name: str) -> str:
    require_plain_text(content, name)
    return decode_fragment(content)


def decode_fragment(content: bytes) -> str:
    """Decode complete lines from anywhere in a file."""
    text = content.decode("utf-8-sig", "surrogateescape")
    if "\xa0" in text:
        text = _NO_BREAK_SPACE_LINE.sub(lambda line: line[0].replace("\xa0", " "), text)
    return text.replace("\r\n", "\n") if "\r" in text else text


def encode_text(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def read_text(path: Path) -> str:
    """Return the text with LF line endings, or "" if `path` is not a file."""
    return decode_text(_read_bytes(path), path.name) if path.is_file() else ""


def get_line_number(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def get_separator(text: str) -> str:
    """Return the newlines that put one blank line between `text` and what follows."""
    return "" if not text or text.endswith("\n\n") else "\n" if text.endswith("\n") else "\n\n"


class TextBuffer:
    def __init__(self, text: str) -> None:
        self.text = text

    def append(self, block: str) -> None:
        self.text += get_separator(self.text) + block


def _encode_like(original: bytes, text: str) -> bytes:
    """Encode `text` with the BOM and the first line ending of `original`."""
    content = encode_text(text)
    if original[: original.find(b"\n") + 1].endswith(b"\r\n"):
        content = content.replace(b"\n", b"\r\n")
    return _BOM + content if original.startswith(_BOM) else content


def _count_common_lines(first: list[bytes], second: list[bytes]) -> int:
    return sum(takewhile(bool, map(operator.eq, first, second, strict=False)))


def encode_edit(original: bytes, old_text: str, new_text: str) -> bytes:
    """Encode `new_text`, keeping the bytes of the lines before and after the edited range.

    `decode` normalizes line endings and no-break spaces, which a file may mix.
    """
    content = _encode_like(original, new_text)
    if b"\r" not in original and b"\xa0" not in original:
        return content
    if (normalized := _encode_like(original, old_text)) == original:
        return content
    raw_lines, old_lines, new_lines = (x.split(b"\n") for x in (original, normalized, content))
    start = _count_common_lines(old_lines, new_lines)
    suffix_length = _count_common_lines(old_lines[start:][::-1], new_lines[start:][::-1])
    old_end = len(old_lines) - suffix_length
    edited_lines = new_lines[start : len(new_lines) - suffix_length]
    if edited_lines and old_end > start:  # the last edited line keeps its line ending too
        ending = b"\r" if raw_lines[old_end - 1].endswith(b"\r") else b""
        edited_lines[-1] = edited_lines[-1].removesuffix(b"\r") + ending
    return b"\n".join([*raw_lines[:start], *edited_lines, *raw_lines[old_end:]])


@contextmanager
def editing(root: Path, name: str) -> Iterator[TextBuffer]:
    """Replace a file atomically, keeping its mode, line endings and BOM. Call under `writing`."""
    path = require_file(root, name).resolve()
    with path.open("r+b") as old_file:
        old_content = _read_bytes(path)
        buffer = TextBuffer(old_text := decode_text(old_content, name))
        yield buffer
        if buffer.text == old_text:
            return
        new_content = encode_edit(old_content, old_text, buffer.text)
        for temporary_path in path.parent.glob(f".{path.name}.*.tmp"):  # left by a killed writer
            temporary_path.unlink()
        mode = stat.S_IMODE(os.fstat(old_file.fileno()).st_mode)
        write_atomically(path, new_content, mode=mode)
        path.chmod(mode)
        # A shell's `>>` takes no lock, and may have appended to the old file meanwhile.
        old_file.seek(len(old_content))
        if appended_bytes := old_file.read():
            append_durably(path, appended_bytes)

"""The checksums of closed entries, by which the audit detects an edit."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.storage import create_directory, write_atomically
from secdev_newton.record import files
from secdev_newton.record.entry import Entry

_HEADER_LINE = "secdev seals 1\n"


def _read_checksum_file(root: Path) -> str:
    text = files.read_text(root / files.CHECKSUMS)
    if "\n" in text and not text.startswith(_HEADER_LINE):
        raise SecdevError(
            f"{files.CHECKSUMS} is not in format 1.", "Restore it from git, or upgrade secdev."
        )
    return text


def load_checksums(root: Path) -> dict[str, str]:
    """Return the entry ids by checksum."""
    return parse_checksums(_read_checksum_file(root))


def parse_checksums(text: str) -> dict[str, str]:
    return dict(re.findall(r"\n([0-9a-f]{16}) (\S+) \.", text))


def _format_line(checksum: str, entry_id: str) -> str:
    return f"{checksum} {entry_id} .\n"  # the dot marks a complete line


def format_checksums(ids_by_checksum: Mapping[str, str]) -> str:
    return _HEADER_LINE + "".join(_format_line(*pair) for pair in ids_by_checksum.items())


def add_checksums(root: Path, entries: Iterable[Entry]) -> None:
    """Store the checksum of each final entry in `entries` that has none yet."""
    text = _read_checksum_file(root)
    lines = {
        entry.id: _format_line(entry.checksum, entry.id)
        for entry in sorted(entries, key=lambda entry: entry.offset)
        if text.rfind(f" {entry.id} .") < 0 and entry.is_final
    }
    if not lines:
        return
    path, content = root / files.CHECKSUMS, files.encode_text("".join(lines.values()))
    if "\n" in text:
        files.append_durably(path, content if text.endswith("\n") else b"\n" + content)
    else:
        create_directory(path.parent)
        write_atomically(path, _HEADER_LINE.encode() + content, mode=0o666)

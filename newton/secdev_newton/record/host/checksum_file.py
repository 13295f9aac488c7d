"""Keeping `.record/seals` in agreement with the store, for audits of a clone."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from secdev_newton.record import checksums, files
from secdev_newton.record.host import project_files
from secdev_newton.record.restoration import KeptBlock


def repair_checksum_file(
    root: Path, kept_blocks: Iterable[KeptBlock], obsolete_checksums: Collection[str]
) -> None:
    """Drop the lines of `obsolete_checksums`, and add one for each id that then has none.

    Any other mismatch is older than the store, and stays for the audit to report.
    """
    content = project_files.read_content(root, files.CHECKSUMS) or b""
    old_ids = checksums.parse_checksums(content.decode("utf-8", "surrogateescape"))
    entry_ids = {key: value for key, value in old_ids.items() if key not in obsolete_checksums}
    listed_ids = set(entry_ids.values())
    entry_ids |= {kept.checksum: kept.id for kept in kept_blocks if kept.id not in listed_ids}
    if entry_ids != old_ids:
        # If `.record` is not a directory, the audit reports that; the entries do not depend on it.
        with suppress(OSError):
            text = checksums.format_checksums(entry_ids)
            project_files.write_content(root, files.CHECKSUMS, files.encode_text(text))

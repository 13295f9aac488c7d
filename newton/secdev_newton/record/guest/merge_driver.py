"""Git's merge driver for the record files: closed blocks that either side added never conflict.

Usage: python -m secdev_newton.record.guest.merge_driver BASE CURRENT OTHER FILE_NAME
"""

import sys
from pathlib import Path

from secdev.guest.command import entry_point
from secdev_newton import git
from secdev_newton.record import blocks, files, restoration
from secdev_newton.record.restoration import KeptBlock

_MAX_CONFLICT_STATUS = 127  # `git merge-file` exits with the number of conflicts


def merge_files(file_name: str, base_path: Path, current_path: Path, other_path: Path) -> bool:
    """Write the result to `current_path`, and return whether it has no conflict."""
    paths = (current_path, base_path, other_path)
    current_content = current_path.read_bytes()
    texts = {path: files.read_text(path) for path in paths}
    base_blocks = blocks.parse_blocks(file_name, texts[base_path])
    base_checksums = {block.checksum for block in base_blocks}
    base_ids = {block.id for block in base_blocks if block.is_final}
    added_blocks: dict[str, KeptBlock] = {}
    for path, text in texts.items():
        edits = []
        for block in blocks.parse_blocks(file_name, text) if path != base_path else ():
            if block.checksum not in base_checksums and block.is_final and block.id not in base_ids:
                edits.append((block.offset, block.end, ""))
                identity = (len(added_blocks), block.id, block.time, block.checksum)
                added_block = KeptBlock(*identity, block.text.rstrip() + "\n")
                added_blocks.setdefault(block.checksum, added_block)
        path.write_bytes(files.encode_text(restoration.apply_edits(text, edits).rstrip() + "\n"))
    labels = ("-L", "ours", "-L", "base", "-L", "theirs")
    accepted_statuses = tuple(range(_MAX_CONFLICT_STATUS + 1))
    git.run_git(Path.cwd(), "merge-file", *labels, *map(str, paths), accept=accepted_statuses)
    text = files.read_text(current_path)
    present_blocks = blocks.parse_blocks(file_name, text)
    numbers = dict.fromkeys(present_blocks, -1)
    text = restoration.insert_blocks(
        file_name, text, present_blocks, added_blocks.values(), numbers
    )
    current_path.write_bytes(files.encode_edit(current_content, texts[current_path], text))
    return "\n<<<<<<< ours\n" not in f"\n{text}"


@entry_point
def main() -> int:
    *paths, file_name = sys.argv[1:]
    return 0 if merge_files(file_name, *map(Path, paths)) else 1


if __name__ == "__main__":
    main()

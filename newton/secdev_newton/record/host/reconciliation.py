"""One pass over one record file: storing its new blocks, and restoring or accepting changes."""

from collections.abc import Iterable
from pathlib import Path

from secdev_newton.record import blocks, files
from secdev_newton.record.blocks import Block
from secdev_newton.record.entry import compute_checksum
from secdev_newton.record.host import checksum_file, project_files
from secdev_newton.record.host.store import Store
from secdev_newton.record.restoration import Change, Comparison

TITLES = {files.LOG: "# Log\n", files.PROBLEMS: "# Problems\n"}
_MAX_RESTORE_ROUNDS = 5  # restoring can expose another comment or code fence
_CHUNK_BYTES = 4096
_MAX_UNDONE_TEXT_COUNT = 1000


class FileChangedError(Exception):
    """The file changed during a pass, which must be repeated."""


def _add_blocks(store: Store, comparison: Comparison, new: Iterable[Block], origin: str) -> None:
    new_blocks, previous_time = set(new), ""
    for block in comparison.blocks if new_blocks else ():
        previous_time = block.time or previous_time
        if block in new_blocks:
            store.add_block(comparison.file_name, block, origin, previous_time)


def compare_text(store: Store, file_name: str, text: str) -> Comparison:
    """A block that the user removed counts as kept only if `text` has a version of it."""
    numbers = store.map_checksums(file_name)
    kept_blocks = store.list_current_blocks(file_name)
    if absent_blocks := store.list_blocks("file_name = ? AND state = 'absent'", file_name):
        comparison = Comparison(file_name, text, [], numbers)
        present_numbers = {numbers.get(comparison.checksums[b]) for b in comparison.new_blocks}
        kept_blocks += [kept for kept in absent_blocks if kept.number in present_numbers]
    comparison = Comparison(file_name, text, kept_blocks, numbers)
    changed_blocks = {change.block for change in comparison.changes}
    comparison.changes += (
        Change("edited", kept_block, block)
        for block, kept_block in comparison.matches.items()
        if block not in changed_blocks and not block.has_same_structure(kept_block.text)
    )
    return comparison


def _mark_present(store: Store, comparison: Comparison) -> None:
    absent_numbers = {kept.number for kept in store.list_blocks("state = 'absent'")}
    for kept_block in comparison.matches.values():
        if kept_block.number in absent_numbers:
            store.set_absent(kept_block.number, False)


def accept_file(store: Store, root: Path, file_name: str, text: str) -> bool:
    """Take `text` as the user's. Return False if it has redacted text, which stays for now."""
    comparison = compare_text(store, file_name, text)
    _mark_present(store, comparison)
    redacted_numbers, new_blocks = store.list_redacted_numbers(), list(comparison.new_blocks)
    has_redacted_text = has_edits = False
    for kind, kept_block, block in comparison.changes:
        if block and kept_block.number in redacted_numbers and kind != "hidden":
            has_redacted_text = True
        elif block and block not in comparison.matches:
            new_blocks += [block] * (kind == "edited")
        elif block and kind != "hidden" and block.get_storable_text():
            store.add_version(file_name, kept_block, block, "user")
            has_edits |= kind == "edited"
        else:
            store.set_absent(kept_block.number, True)
    _add_blocks(store, comparison, new_blocks, "user")
    store.database.commit()
    if has_edits and file_name == files.LOG:
        repair_checksums(store, root)
    return not has_redacted_text


def has_undone_change(store: Store, file_name: str, text: str) -> bool:
    """Whether restoring `text` would repeat a restoration that followed a change from inside."""
    if compute_checksum(text) in store.get_property(f"{file_name} undone texts", []):
        return bool(compare_text(store, file_name, text).changes)
    edits = store.list_alterations("file_name = ? AND kind = 'edited' AND text != x''", file_name)
    edit_checksums = {compute_checksum(edit.text) for edit in edits}
    return bool(edits) and any(
        kind == "edited" and block and compute_checksum(block.text) in edit_checksums
        for kind, _, block in compare_text(store, file_name, text).changes
    )


def _record_undone_text(store: Store, file_name: str, text: str) -> None:
    name = f"{file_name} undone texts"
    checksums = dict.fromkeys([compute_checksum(text), *store.get_property(name, [])])
    store.set_property(name, list(checksums)[:_MAX_UNDONE_TEXT_COUNT])


def _record_changes(
    store: Store, file_name: str, changes: Iterable[Change], is_after_git: bool
) -> None:
    redacted_numbers = store.list_redacted_numbers()
    for kind, kept_block, block in changes:
        if kind in ("duplicated", "outdated"):
            continue
        is_redacted = kept_block.number in redacted_numbers
        text = block.text if block and kind != "hidden" and not is_redacted else ""
        reported_kind = "removed" if kind == "reopened" and is_after_git else kind
        store.add_alteration(file_name, kept_block.number, kept_block.id, reported_kind, text)


def restore_file(
    store: Store,
    root: Path,
    file_name: str,
    content: bytes | None,
    *,
    is_after_git: bool,
    is_reported: bool,
) -> bool:
    """Store the new blocks of `content`, and undo all other changes. Return whether any were."""
    old_text = project_files.decode_content(content, file_name)
    text = old_text or TITLES[file_name]
    is_restored = False
    for _ in range(_MAX_RESTORE_ROUNDS):
        comparison = compare_text(store, file_name, text)
        _mark_present(store, comparison)
        _add_blocks(store, comparison, comparison.new_blocks, "sandbox")
        if not comparison.changes:
            break
        if is_reported:
            _record_changes(store, file_name, comparison.changes, is_after_git)
        text, is_restored = comparison.restore_text(), True
    if not is_restored:
        return False
    if is_reported and old_text:
        _record_undone_text(store, file_name, old_text)
    store.database.commit()  # the altered text is durable before it leaves the file
    if project_files.read_content(root, file_name) != content:
        raise FileChangedError
    if content is None or old_text is None:
        new_name = project_files.move_aside(root, file_name)
        store.add_alteration(file_name, 0, new_name, "replaced", new_name)
        content, old_text = b"", ""
    project_files.write_content(root, file_name, files.encode_edit(content, old_text, text))
    return True


def repair_checksums(store: Store, root: Path) -> None:
    obsolete_checksums = {kept.checksum for kept in store.list_blocks("state = 'superseded'")}
    obsolete_checksums |= {
        Block(alteration.text).checksum for alteration in store.list_alterations("kind = 'edited'")
    }
    kept_blocks = store.list_current_blocks(files.LOG)
    obsolete_checksums -= {kept.checksum for kept in kept_blocks}
    checksum_file.repair_checksum_file(root, kept_blocks, obsolete_checksums)


def _find_tail_offset(old_content: bytes, content: bytes) -> int:
    """Return the offset of an entry's heading before which both are equal, or 0."""
    length = 0
    while (chunk := old_content[length : length + _CHUNK_BYTES]) and content.startswith(
        chunk, length
    ):
        length += len(chunk)
    return content.rfind(b"\n## ", 0, length) + 1


def take_log_tail(
    store: Store, old_content: bytes, content: bytes, expected_checksums: set[str]
) -> bool:
    """Store the new entries, if LOG.md only gained entries or changed open ones.

    `old_content` must agree with the store, apart from `expected_checksums`, and hide no entry.
    Only the part after the common prefix is parsed. Return False if a full pass is necessary.
    """
    offset = _find_tail_offset(old_content, content)
    old_tail, tail = (
        project_files.decode_content(whole[offset:], files.LOG) for whole in (old_content, content)
    )
    if old_tail is None or tail is None:
        return False
    tail_blocks = blocks.parse_blocks(files.LOG, tail)
    if blocks.map_hidden_blocks(tail, tail_blocks):
        return False
    old_blocks = blocks.parse_blocks(files.LOG, old_tail)
    missing_checksums = expected_checksums | {
        block.checksum for block in old_blocks if store.find_state(files.LOG, block.checksum)
    }
    new_blocks = []
    for block in tail_blocks:
        if block.checksum in missing_checksums:
            condition = "file_name = ? AND checksum = ?"
            kept_blocks = store.list_blocks(condition, files.LOG, block.checksum)
            if not all(block.has_same_structure(kept.text) for kept in kept_blocks):
                return False
            missing_checksums.remove(block.checksum)
        elif store.find_state(files.LOG, block.checksum) or store.has_id(block):
            return False
        else:
            new_blocks.append(block)
    if missing_checksums:
        return False
    for block in new_blocks:
        if store.has_id(block):  # two of the new entries share an id
            return False
        store.add_block(files.LOG, block, "sandbox")
    return True

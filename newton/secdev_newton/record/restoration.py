"""Comparing a record file with the blocks that are kept for it, and restoring them. No I/O."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from secdev_newton.record import blocks, files, problems
from secdev_newton.record.blocks import Block
from secdev_newton.record.entry import compute_checksum

type ChangeKind = Literal["edited", "reopened", "hidden", "removed", "duplicated", "outdated"]


class KeptBlock(NamedTuple):
    number: int  # shared by all versions of a block, in the order in which blocks were kept
    id: str
    time: str  # for sorting; an undated block has its predecessor's
    checksum: str
    text: str


class Change(NamedTuple):
    kind: ChangeKind
    kept_block: KeptBlock
    block: Block | None  # what the file has in its place


class Comparison:
    """How `text` differs from `kept_blocks`.

    `numbers_by_checksum` maps each known version, current or not, to its `KeptBlock.number`.
    """

    def __init__(
        self,
        file_name: str,
        text: str,
        kept_blocks: Sequence[KeptBlock],
        numbers_by_checksum: Mapping[str, int],
    ) -> None:
        self.file_name, self.text = file_name, text
        self.blocks = blocks.parse_blocks(file_name, text)
        self.hidden_blocks = blocks.map_hidden_blocks(text, self.blocks)
        self.changes: list[Change] = []
        self.new_blocks: list[Block] = []  # open ones too
        self.checksums = {
            block: get_known_checksum(block, numbers_by_checksum) for block in self.blocks
        }
        self.matches: dict[Block, KeptBlock] = {}
        self._missing_blocks = {kept_block.number: kept_block for kept_block in kept_blocks}
        other_blocks = self._match_known_versions(numbers_by_checksum)
        self._match_altered_blocks(other_blocks, kept_blocks)
        self.changes += (Change("removed", kept, None) for kept in self._missing_blocks.values())

    def _match_known_versions(self, numbers_by_checksum: Mapping[str, int]) -> list[Block]:
        kept_blocks, other_blocks = dict(self._missing_blocks), []
        for block, checksum in self.checksums.items():
            kept_block = kept_blocks.get(numbers_by_checksum.get(checksum, -1))
            if not kept_block:
                other_blocks.append(block)
            elif not self._claim_kept_block(block, kept_block):
                self.changes.append(Change("duplicated", kept_block, block))
            elif checksum != kept_block.checksum:
                self.changes.append(Change("outdated", kept_block, block))
            elif block in self.hidden_blocks:
                self.changes.append(Change("hidden", kept_block, block))
        return other_blocks

    def _claim_kept_block(self, block: Block, kept_block: KeptBlock) -> bool:
        """Return False if another block of the file stands for `kept_block` already."""
        if self._missing_blocks.pop(kept_block.number, None):
            self.matches[block] = kept_block
        return block in self.matches

    def _match_altered_blocks(self, others: list[Block], kept_blocks: Sequence[KeptBlock]) -> None:
        """Pair by id, or with a missing block that has the same heading or the same body."""
        kept_by_id = {kept_block.id: kept_block for kept_block in kept_blocks}
        missing_by_part = {
            part: kept_block
            for kept_block in (self._missing_blocks.values() if others else ())
            for part in _split_heading(kept_block.text)
        }
        for block in others:
            kept_block = kept_by_id.get(block.id) if block.has_explicit_id else None
            # An open entry with an id of its own is new, whatever its heading.
            if not kept_block and not (block.is_open and block.has_explicit_id):
                candidates = (missing_by_part.get(part) for part in _split_heading(block.text))
                kept_block = next(
                    (kept for kept in candidates if kept and kept.number in self._missing_blocks),
                    None,
                )
            if kept_block:
                self._claim_kept_block(block, kept_block)
                kind: ChangeKind = "reopened" if block.is_open else "edited"
                self.changes.append(Change(kind, kept_block, block))
            elif block not in self.hidden_blocks:
                self.new_blocks.append(block)

    def restore_text(self) -> str:
        """Return the text with every change undone. Hidden blocks take a comparison each."""
        hidden_spans = {
            self.hidden_blocks[change.block]
            for change in self.changes
            if change.kind == "hidden" and change.block
        }
        if hidden_spans:
            return _escape_delimiters(self.text, hidden_spans)
        edits = [
            (block.offset, block.end, self._build_replacement(kind, kept_block, block))
            for kind, kept_block, block in self.changes
            if block
        ]
        numbers = {block: kept_block.number for block, kept_block in self.matches.items()}
        removed_blocks = [change.kept_block for change in self.changes if not change.block]
        return insert_blocks(self.file_name, self.text, self.blocks, removed_blocks, numbers, edits)

    def _build_replacement(self, kind: ChangeKind, kept_block: KeptBlock, block: Block) -> str:
        if block in self.matches:
            trailing_newlines = block.text[len(block.text.rstrip("\n")) :]
            return kept_block.text.rstrip("\n") + (trailing_newlines or "\n")
        remark = block.text[len(block.content) :].strip()
        is_new_remark = kind == "duplicated" and remark not in kept_block.text
        return f"{remark}\n\n" if is_new_remark else ""


def get_known_checksum(block: Block, known_checksums: Mapping[str, object]) -> str:
    """Return `block.checksum`, without parsing a known block that has no remarks."""
    checksum = compute_checksum(block.text)
    return checksum if checksum in known_checksums else block.checksum


def _split_heading(text: str) -> list[str]:
    """Return the heading and the body with normalized whitespace. An empty body is left out."""
    return [" ".join(part.split()) for part in text.split("\n", 1) if part.strip()]


def _escape_delimiters(text: str, spans: Iterable[blocks.Span]) -> str:
    """A fence's closer is escaped too, since it would otherwise open the next fence."""
    edits = []
    for start, end in spans:
        edits.append((start, start, "\\"))
        if text[start] != "<" and end <= len(text):
            line_start = text.rfind("\n", 0, end) + 1
            edits.append((line_start, line_start, "\\"))
    return apply_edits(text, edits)


def apply_edits(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Replace each `text[start:end]`. Insertions at one offset keep their order."""
    parts, offset = [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        parts += [text[offset:start], replacement]
        offset = end
    return "".join(parts) + text[offset:]


def insert_blocks(
    file_name: str,
    text: str,
    present_blocks: Sequence[Block],
    missing_blocks: Iterable[KeptBlock],
    numbers: Mapping[Block, int],
    edits: Iterable[tuple[int, int, str]] = (),
) -> str:
    """Insert each of `missing_blocks` after the last block that precedes it by time and number.

    `edits` are applied too. A present block that is not in `numbers` is the latest of its minute.
    """
    pending_blocks = sorted(missing_blocks, key=lambda kept: (kept.time, kept.number))
    offset = list_end = len(text)
    if file_name == files.PROBLEMS and pending_blocks:
        start, offset = problems.find_dead_ends_section(text)
        if start == offset:
            text += files.get_separator(text) + problems.DEAD_ENDS_HEADING_LINE
            offset = len(text)
        list_end = blocks.find_list_end(text)
    insertions: dict[int, list[str]] = {}
    earlier_blocks = [block for block in present_blocks if not block.is_list_item]
    for kept_block in reversed(pending_blocks):
        if not kept_block.text.startswith("#"):
            continue
        while earlier_blocks and (
            earlier_blocks[-1].time or kept_block.time,
            numbers.get(earlier_blocks[-1], math.inf),
        ) > (kept_block.time, kept_block.number):
            offset = earlier_blocks.pop().offset
        insertions.setdefault(offset, []).append(kept_block.text)
    if list_items := [kept.text for kept in pending_blocks if not kept.text.startswith("#")]:
        insertions.setdefault(list_end, []).append("".join(list_items))
    insertion_edits = [
        (
            offset,
            offset,
            files.get_separator(text[max(offset - 2, 0) : offset])
            + "\n".join(reversed(texts))
            + ("\n" if offset < len(text) else ""),
        )
        for offset, texts in insertions.items()
    ]
    return apply_edits(text, [*edits, *insertion_edits])

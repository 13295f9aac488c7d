"""LOG.md and PROBLEMS.md as sequences of blocks. A block is one entry or one dead end."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from secdev_newton.record import fields, files, problems
from secdev_newton.record.entry import Entry, compute_checksum
from secdev_newton.record.log import Log

type Span = tuple[int, int]  # start and end offsets

_CONFLICT_MARKER = re.compile(r"\n(?:<{7}|={7}|>{7}|\|{7})(?: |$)", re.M)
_HIDING_OPENER = re.compile(r"^ {0,3}(<!--|`{3,}(?=[^`\n]*$)|~{3,})", re.M)
_LIST_ITEM = re.compile(r"^[-*+][ \t]+\S.*(?:\n[ \t]+\S.*)*\n*", re.M)
_SUBSECTION = re.compile(
    rf"^###[ \t]+.*(?:\n(?:{problems.CODE_FENCE}|(?!#{{1,3}}[ \t])).*)*+\n?", re.M
)
_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d")


class Block(Entry):
    """An entry of LOG.md. Remarks may follow its last field."""

    @cached_property
    def content(self) -> str:
        """The text that `checksum` covers."""
        return self.text[: self.fields[-1].end] if self.fields else self.heading

    @property
    def checksum(self) -> str:
        return compute_checksum(self.content)

    @property
    def end(self) -> int:
        return self.offset + len(self.text)

    @property
    def has_explicit_id(self) -> bool:
        return bool(self.get("Id"))

    @property
    def is_list_item(self) -> bool:
        return not self.text.startswith("#")

    def has_same_structure(self, text: str) -> bool:
        """`checksum` ignores whitespace, but joining or splitting lines can change the fields."""
        if text.rstrip() == self.text.rstrip():
            return True
        own, other = (
            (block.heading.split(), [field.name for field in block.fields])
            for block in (self, Entry(text))
        )
        return self.is_list_item or own == other

    def get_storable_text(self) -> str:
        """Return the text to keep, or "" if the block is not final.

        The text never leaves a comment or code fence open, which would hide the blocks after it.
        """
        for text in (self.text, self.content) if self.is_final else ():
            if all(end <= len(text) for _, end in find_hidden_spans(text)):
                return text.rstrip() + "\n"
        return ""


class DeadEndBlock(Block):
    """A subsection or a list item under "Dead ends" in PROBLEMS.md."""

    @cached_property
    def content(self) -> str:
        has_fields = self.fields and not self.is_list_item
        return self.text[: self.fields[-1].end] if has_fields else self.text.rstrip()

    @property
    def title(self) -> str:
        return self.heading.lstrip("#-*+").strip()

    @property
    def time(self) -> str:
        match = _TIME.match(self.title)
        return match[0] if match else ""

    @property
    def id(self) -> str:
        return self.checksum[:8]

    @property
    def has_explicit_id(self) -> bool:
        return False

    @property
    def is_open(self) -> bool:
        return False

    @property
    def is_final(self) -> bool:
        return self.is_list_item or "\n" in self.content


def has_conflict_markers(text: str) -> bool:
    return "\n<<<<<<< " in text


def parse_blocks(file_name: str, text: str) -> list[Block]:
    """Return the blocks of `text` in order. A merge's conflict marker ends a block."""
    blocks: list[Block]
    if file_name == files.LOG:
        blocks = [Block(entry.text, entry.offset) for entry in Log(text).sections]
    else:
        start, end = problems.find_dead_ends_section(text)
        matches = [
            *_LIST_ITEM.finditer(text, start, find_list_end(text)),
            *_SUBSECTION.finditer(text, start, end),
        ]
        blocks = [DeadEndBlock(match[0], match.start()) for match in matches]
    if has_conflict_markers(text):
        for block in blocks:
            if marker := _CONFLICT_MARKER.search(block.text):
                block.text = block.text[: marker.start() + 1]
    return blocks


def parse_block(file_name: str, text: str) -> Block | None:
    """Return `text` as a block, or None unless it is exactly one."""
    prefix = "" if file_name == files.LOG else problems.DEAD_ENDS_HEADING_LINE
    blocks = parse_blocks(file_name, prefix + text)
    return blocks[0] if len(blocks) == 1 and blocks[0].text == text else None


def find_list_end(text: str) -> int:
    """Return the offset in PROBLEMS.md up to which a list item counts as a dead end."""
    start, end = problems.find_dead_ends_section(text)
    return text.find("\n###", start, end) + 1 or end


def find_hidden_spans(text: str) -> Iterator[Span]:
    """Yield the HTML comments and code fences, including their delimiters.

    An unclosed one ends after `len(text)`.
    """
    offset = 0 if "<!--" in text or "```" in text or "~~~" in text else len(text)
    while opener := _HIDING_OPENER.search(text, offset):
        if opener[1] == "<!--":
            closer_offset = text.find("-->", opener.end() - len("--"))
            offset = closer_offset + len("-->") if closer_offset >= 0 else len(text) + 1
        else:
            pattern = rf"\n {{0,3}}({opener[1][0]}{{{len(opener[1])},}})[ \t]*$"
            closer = re.compile(pattern, re.M).search(text, opener.end())
            offset = closer.end(1) if closer else len(text) + 1
        yield opener.start(1), offset


def map_hidden_blocks(text: str, blocks: list[Block]) -> dict[Block, Span]:
    """Return the comment or code fence around each block whose first line is inside one."""
    spans = list(find_hidden_spans(text))
    hidden_blocks = {}
    for block in blocks if spans else ():
        index = bisect_right(spans, (block.offset, 0)) - 1
        if index >= 0 and block.offset < spans[index][1]:
            hidden_blocks[block] = spans[index]
    return hidden_blocks


def build_redaction_marker(file_name: str, entry_id: str, time: str, date: str) -> str:
    """Return the block that replaces one of `time` that the user redacted on `date`."""
    notice = f"redacted by the user on {date}"
    if file_name != files.LOG:
        prefix = f"{time} UTC  " if time else ""
        return f"### {prefix}Redacted\n" + fields.render_fields(
            [("Failed", notice), ("Id", entry_id)]
        )
    values = {
        "Goal": "redacted",
        "Method": "redacted",
        "Substeps": "none",
        "Outcome": notice,
        "Next": "none",
        "Id": entry_id,
    }
    return f"## {time} UTC  Redacted\n{fields.render_fields(values.items())}"

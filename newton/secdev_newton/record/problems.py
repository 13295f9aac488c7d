"""PROBLEMS.md: open questions, and dead ends."""

import re
from pathlib import Path
from typing import NamedTuple

from secdev_newton.record import fields, files, log, protection

DEAD_ENDS_HEADING_LINE = "## Dead ends\n"
_DEAD_ENDS_HEADING = re.compile(r"^##[ \t]+dead[ -]?ends?\b.*\n?", re.I | re.M)
# A closed code fence without a heading of level 2 or 3, in which `# ` starts a comment.
CODE_FENCE = r"(?:```|~~~).*(?:\n(?!```|~~~|###?[ \t]).*)*+\n(?:```|~~~)"
_SECTION_BODY = re.compile(rf"(?:(?:{CODE_FENCE}|(?!##?[ \t]|\Z)).*\n?)*+")
_DEAD_END = re.compile(r"^###[ \t]+(.*)(?:\n(?!#).*)*", re.M)


class DeadEnd(NamedTuple):
    title: str
    tried: str
    why: str
    reopen: str


def find_dead_ends_section(text: str) -> tuple[int, int]:
    """Return the section's span, including its heading. It is empty if there is none."""
    heading = _DEAD_ENDS_HEADING.search(text)
    if not heading:
        return len(text), len(text)
    body = _SECTION_BODY.match(text, heading.end())
    assert body
    return heading.start(), body.end()


def add_dead_end(root: Path, dead_end: DeadEnd) -> None:
    body = fields.render_fields(
        [
            ("Tried", dead_end.tried),
            ("Failed", dead_end.why),
            ("Reopen if", dead_end.reopen),
            ("Author", log.get_author()),
        ]
    )
    block = f"### {fields.format_dated_title(dead_end.title)}\n{body}"
    protection.synchronize_record(root)
    with files.writing(root), files.editing(root, files.PROBLEMS) as buffer:
        if not _DEAD_ENDS_HEADING.search(buffer.text):
            buffer.append(DEAD_ENDS_HEADING_LINE)
        end = find_dead_ends_section(buffer.text)[1]
        buffer.text, later_sections = buffer.text[:end], buffer.text[end:]
        buffer.append(block)
        if later_sections:
            buffer.append(later_sections)
    protection.keep_blocks(root, files.PROBLEMS, [block])


def parse_dead_ends(text: str, limit: int) -> tuple[list[DeadEnd], int]:
    """Return the latest `limit` dead ends and the total count. A plain list item counts too."""
    section = text[slice(*find_dead_ends_section(text))]
    list_items = re.findall(r"^[-*+][ \t]+(.+)", section.partition("\n###")[0], re.M)
    subsections = list(_DEAD_END.finditer(section))
    dead_ends = [DeadEnd(item, "", "", "") for item in list_items]
    for match in subsections[-limit:]:
        values = {field.name: field.value for field in fields.parse_fields(match[0])}
        reason = values.get("Failed", "" if values else match[0].partition("\n")[2].strip())
        dead_ends.append(
            DeadEnd(match[1], values.get("Tried", ""), reason, values.get("Reopen if", ""))
        )
    return dead_ends[-limit:], len(list_items) + len(subsections)


def remove_dead_ends(text: str) -> str:
    start, end = find_dead_ends_section(text)
    return text[:start] + text[end:]

"""Searching the record for blocks that contain all words of a query."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from secdev.protocol import layout
from secdev_newton.record import files
from secdev_newton.record.fields import clip_text
from secdev_newton.record.log import Log

MAX_MATCHES_PER_FILE = 12
_MAX_ENTRY_LENGTH = 8000
_KEY_FIELDS = ("- **Outcome:", "- **Failed:", "- **Reopen if:", "- **Id:")  # always shown

# Each searched file, with the pattern that splits it into blocks.
_BLOCK_SEPARATORS = (
    (f"{layout.PLAN_DIRECTORY}/PLAN.md", r"\n(?=\n)"),
    (files.TASKS, r"\n(?=\S)"),
    (files.PROBLEMS, r"\n(?=#|[-*+] (?!\*\*))"),
    (files.LITERATURE, r"\n(?=#)"),
    (files.LOG, r"\n(?=##[ \t])"),
)


def _find_matching_blocks(text: str, separator: str, words: list[str]) -> Iterator[tuple[int, str]]:
    line = 1
    for block in re.split(separator, text):
        folded_block = block.casefold()
        if all(word in folded_block for word in words):
            yield line + (block[0] == "\n"), block.strip()
        line += block.count("\n") + 1


def _clip_around_match(line: str, words: list[str]) -> str:
    match_index = min(
        (line.casefold().find(word) for word in words if word in line.casefold()), default=0
    )
    return clip_text(line if match_index < 120 else "…" + line[match_index - 60 :], 200)


def _build_excerpt(block: str, words: list[str]) -> str:
    first_line, *other_lines = block.split("\n")
    matching_lines = [line for line in other_lines if any(w in line.casefold() for w in words)][:3]
    shown_lines = [x for x in other_lines if x in matching_lines or x.startswith(_KEY_FIELDS)][:6]
    return "\n".join(_clip_around_match(line, words) for line in (first_line, *shown_lines))


def search_record(root: Path, log: Log, query: str) -> dict[str, Any]:
    """Return the latest matches in each file. If `query` is an id, its entry comes in full."""
    words = query.casefold().split()
    named_entry = log.find(words[0]) if len(words) == 1 else None
    total_count, shown_matches = 0, []
    for name, separator in _BLOCK_SEPARATORS:
        text = log.text if name == files.LOG else files.read_text(root / name)
        matches = list(_find_matching_blocks(text, separator, words))
        total_count += len(matches)
        shown_matches += [
            {"file": Path(name).name, "line": line, "text": _build_excerpt(block, words)}
            for line, block in matches[-MAX_MATCHES_PER_FILE:]
        ]
    if named_entry:
        full_match = {
            "file": files.LOG,
            "line": log.get_line_number(named_entry),
            "text": named_entry.text[:_MAX_ENTRY_LENGTH].strip(),
        }
        other_matches = [
            m
            for m in shown_matches
            if (m["file"], m["line"]) != (full_match["file"], full_match["line"])
        ]
        total_count, shown_matches = (
            max(total_count, len(other_matches) + 1),
            [full_match, *other_matches],
        )
    return {"total": total_count, "shown": shown_matches}


def format_matches(search_result: dict[str, Any]) -> str:
    paragraphs = [
        f"{match['file']}:{match['line']}\n{match['text']}" for match in search_result["shown"]
    ]
    if hidden_count := search_result["total"] - len(paragraphs):
        paragraphs.append(
            f"{hidden_count:,} older matches are not shown. Add a word to narrow the search."
        )
    return "\n\n".join(paragraphs) or "Nothing in the record holds all of these words."

"""Selecting one value by a key such as `fit.gap`, `gap[L=12]` or `levels[-1]`."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from secdev.common.errors import ValidationError
from secdev_newton.record.fields import clip_text
from secdev_newton.values.formatting import parse_quantity

MAX_SHOWN_CHOICES = 12
_SELECTOR = re.compile(r"\[([^\]]+)\]")

type Node = str | list[Node] | Record


class Record:
    """A JSON object, a table's row or a line of text. A name may occur more than once."""

    __slots__ = ("fields", "matches_last_words")

    def __init__(self, fields: list[tuple[str, Node]], matches_last_words: bool = False) -> None:
        self.fields = fields
        self.matches_last_words = matches_last_words  # `gap` then selects "the final gap"


class _Candidate(NamedTuple):
    node: Node
    key: str = ""  # selects it from the root
    parent: Record | None = None


def normalize_name(name: str) -> str:
    return " ".join(name.split())


def _join_key(key: str, name: str) -> str:
    return f"{key}.{name}" if key else name


def _list_elements(candidate: _Candidate) -> list[_Candidate]:
    if not isinstance(candidate.node, list):
        return [candidate]
    return [
        candidate._replace(node=element, key=f"{candidate.key}[{index}]")
        for index, element in enumerate(candidate.node)
    ]


def _iterate_fields(candidates: Iterable[_Candidate]) -> Iterator[tuple[str, _Candidate]]:
    for candidate in candidates:
        for element in _list_elements(candidate):
            if isinstance(element.node, Record):
                for name, node in element.node.fields:
                    yield name, _Candidate(node, _join_key(element.key, name), element.node)


def _iterate_leaves(candidates: Iterable[_Candidate]) -> Iterator[_Candidate]:
    for candidate in candidates:
        if isinstance(candidate.node, str):
            yield candidate
        elif isinstance(candidate.node, list):
            yield from _iterate_leaves(_list_elements(candidate))
        else:
            yield from _iterate_leaves(field for _, field in _iterate_fields([candidate]))


def _filter_by_name(fields: list[tuple[str, _Candidate]], name: str) -> list[_Candidate]:
    """An exact match wins. Case always counts in a single letter, since T and t often differ."""
    if matches := [item for other, item in fields if other == name]:
        return matches
    normalize = str.casefold if len(name) > 1 else str
    name = normalize(name)
    return [
        item
        for other, item in fields
        if normalize(other) == name
        or (
            item.parent and item.parent.matches_last_words and normalize(other).endswith(f" {name}")
        )
    ]


def _select_name(candidates: list[_Candidate], key: str) -> tuple[list[_Candidate], str]:
    """Return the fields whose name starts `key`, and the rest of `key`.

    A name may contain dots and brackets, so the longest one that fits is taken.
    """
    fields = list(_iterate_fields(candidates))
    for length in reversed([match.start() for match in re.finditer(r"[.\[]|$", key)]):
        if length and (matches := _filter_by_name(fields, key[:length])):
            return matches, key[length:]
    return [], ""


def _is_equal(node: Node, expected_text: str) -> bool:
    if not isinstance(node, str):
        return False
    expected_quantity = parse_quantity(expected_text)
    return parse_quantity(node) == expected_quantity if expected_quantity else node == expected_text


def _apply_selector(candidates: list[_Candidate], selector: str) -> list[_Candidate]:
    if len(candidates) == 1:
        candidates = _list_elements(candidates[0])
    if re.fullmatch(r"-?[0-9]{1,18}", selector):
        index = int(selector)
        return [candidates[index]] if -len(candidates) <= index < len(candidates) else []
    name, _, expected_text = map(str.strip, selector.partition("="))
    matches = []
    for candidate in candidates:
        if record := candidate.node if isinstance(candidate.node, Record) else candidate.parent:
            fields = _filter_by_name(list(_iterate_fields([_Candidate(record)])), name)
            if any(_is_equal(field.node, expected_text) for field in fields):
                matches.append(candidate)
    return matches


def _select_candidates(root: Node, key: str) -> list[_Candidate]:
    candidates = [_Candidate(root)]
    while key and candidates:
        matches, rest = _select_name(candidates, key)
        if matches:
            candidates = matches
        elif match := _SELECTOR.match(key):
            for selector in match[1].split(","):
                candidates = _apply_selector(candidates, selector.strip())
            rest = key[match.end() :]
        else:
            return []
        key = rest.removeprefix(".")
    return candidates


def format_choices(choices: Iterable[str]) -> str:
    lines = [clip_text(choice, 120) for choice in islice(choices, MAX_SHOWN_CHOICES + 1)]
    if len(lines) > MAX_SHOWN_CHOICES:
        lines[-1] = "and more"
    return "\n  ".join(["Choose with --key:", *lines]) if lines else "It has no values."


def _describe_leaves(leaves: Iterable[_Candidate], *, once_per_name: bool) -> Iterator[str]:
    seen_names = set[str]()
    for leaf in leaves:
        name = re.sub(r"\[[0-9]+\]", "", leaf.key)
        if not (once_per_name and name and name in seen_names):
            seen_names.add(name)
            yield f"{leaf.key} = {leaf.node}"


def select_value(root: Node, key: str, source: str) -> str:
    """Return the one value that `key` selects. An empty key selects the only value."""
    candidates = _select_candidates(root, normalize_name(key))
    leaves = list(islice(_iterate_leaves(candidates), 2))
    if len(leaves) == 1:
        return str(leaves[0].node)
    if not leaves:
        all_leaves = _iterate_leaves([_Candidate(root)])
        choices = format_choices(_describe_leaves(all_leaves, once_per_name=True))
        raise ValidationError(f"{source} has no value{f' at {key!r}' * bool(key)}.", choices)
    choices = format_choices(_describe_leaves(_iterate_leaves(candidates), once_per_name=not key))
    raise ValidationError(
        f"The key {key!r} is ambiguous in {source}." if key else f"{source} has several values.",
        f"{choices}\nA row is NAME[COLUMN=VALUE], or NAME[INDEX] from 0; NAME[-1] is the last.",
    )

"""One entry of LOG.md, parsed lazily."""

import re
from collections.abc import Iterable
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple, Self
lazy from datetime import datetime

from secdev_newton.record import fields, files

REQUIRED_FIELDS = ("Goal", "Method", "Substeps", "Outcome", "Next")
GRADES = ("verified", "partially verified", "unverified")

_HEADING = re.compile(r"##[ \t]+(\d{4}-\d\d-\d\d)[ T]+(\d\d?:\d\d) *UTC\b[ \t]*(.*)", re.I)
_PLACEHOLDER_OUTCOMES = (
    "",
    "pending",
    "(pending)",
    "(open)",
    "tbd",
    "todo",
    "in progress",
    "...",
    "…",
)
# Longer than any placeholder, so that most entries need no parsing.
_LONG_OUTCOME = re.compile(r"\n- \*\*Outcome:\*\* +\S.{10} *\S")
_CHECKBOX = re.compile(r"(?<!\\)\[([ xX]?)\]")
_GRADED_CLAIM = re.compile(r"\[([^\]\n]{0,40})\]\s*(.*)", re.S)


class Step(NamedTuple):
    text: str
    is_done: bool = False


class Claim(NamedTuple):
    text: str
    grade: str  # one of GRADES, unless written by hand
    evidence: tuple[str, ...] = ()

    def to_fields(self) -> list[tuple[str, str]]:
        return [("Claim", f"[{self.grade}] {self.text}"), *(("Evidence", p) for p in self.evidence)]


def normalize_grade(text: str) -> str:
    grade = " ".join(re.split(r"[\s_-]+", text.strip().lower()))
    return GRADES[1] if grade in ("partial", "partially") else grade


def render_steps(steps: Iterable[Step]) -> str:
    rendered_steps = (
        f"[{'x' if step.is_done else ' '}] "
        + _CHECKBOX.sub(r"\\[\1]", fields.flatten_text(step.text))
        for step in steps
    )
    return "   ".join(rendered_steps) or "none"


def compute_checksum(text: str) -> str:
    """Hash `text` with its whitespace normalized, since editors change whitespace."""
    return blake2b(b" ".join(files.encode_text(text).split()), digest_size=8).hexdigest()


class Entry:
    """The text from one `## ` heading to the next. It need not be well formed."""

    def __init__(self, text: str, offset: int = 0) -> None:
        self.text = text
        self.offset = offset

    @cached_property
    def fields(self) -> list[fields.Field]:
        return fields.parse_fields(self.text)

    def values(self, name: str) -> list[str]:
        return [field.value for field in self.fields if field.name == name]

    def get(self, name: str) -> str:
        return next(iter(self.values(name)), "")

    @property
    def heading(self) -> str:
        return self.text.partition("\n")[0].rstrip()

    @property
    def time(self) -> str:
        """`YYYY-MM-DD HH:MM`, or "" if the heading has no timestamp."""
        match = _HEADING.match(self.text)
        return f"{match[1]} {match[2]:0>5}" if match else ""

    @property
    def title(self) -> str:
        match = _HEADING.match(self.text)
        return (match[3] if match else self.heading[2:]).strip()

    @property
    def id(self) -> str:
        """The Id field, or a hash of the heading and goal for a handwritten entry."""
        id_words = self.get("Id").split()
        return id_words[0] if id_words else compute_checksum(self.heading + self.get("Goal"))[:8]

    @property
    def is_entry(self) -> bool:
        """False for a section of free text."""
        return bool(self.time) or any(field.name in REQUIRED_FIELDS for field in self.fields)

    @property
    def is_open(self) -> bool:
        if _LONG_OUTCOME.search(self.text):
            return False
        return self.get("Outcome").lower() in _PLACEHOLDER_OUTCOMES and self.is_entry

    @property
    def is_final(self) -> bool:
        """Whether it is closed and valid. An invalid entry gets no checksum, so it can be fixed."""
        is_graded = all(claim.grade in GRADES for claim in self.claims)
        return not self.is_open and is_graded and not self.list_format_errors()

    @property
    def checksum(self) -> str:
        """Covers the text up to the end of the last field; remarks after it may change."""
        return compute_checksum(self.text[: self.fields[-1].end] if self.fields else self.heading)

    @property
    def steps(self) -> list[Step]:
        _, *parts = _CHECKBOX.split(self.get("Substeps"))
        return [
            Step(
                re.sub(r"\\(\[[ xX]?\])", r"\1", re.sub(r"\n\s*[-*+]\s*$", "", text)).strip(),
                check_mark in ("x", "X"),
            )
            for check_mark, text in zip(parts[::2], parts[1::2], strict=True)
        ]

    @property
    def claims(self) -> list[Claim]:
        claims: list[Claim] = []
        for name, value, _, _ in self.fields:
            if name == "Claim":
                match = _GRADED_CLAIM.match(value)
                claims.append(
                    Claim(match[2], normalize_grade(match[1])) if match else Claim(value, "")
                )
            elif name == "Grade" and claims:
                claims[-1] = claims[-1]._replace(grade=normalize_grade(value))
            elif name == "Evidence" and claims and value:
                claims[-1] = claims[-1]._replace(evidence=(*claims[-1].evidence, value.strip("`")))
        return claims

    def list_format_errors(self) -> list[str]:
        """Return the reasons why the entry is not well formed."""
        errors = []
        try:
            datetime.fromisoformat(self.time)
        except ValueError:
            errors.append("its heading does not start with a time, as `YYYY-MM-DD HH:MM UTC`")
        if not self.title:
            errors.append("it has no title")
        names = [field.name for field in self.fields]
        if missing_names := [name for name in REQUIRED_FIELDS if name not in names]:
            errors.append(f"it lacks {', '.join(missing_names)}")
        elif repeated_names := [name for name in REQUIRED_FIELDS if names.count(name) > 1]:
            errors.append(f"it has {', '.join(repeated_names)} twice")
        elif tuple(names[: len(REQUIRED_FIELDS)]) != REQUIRED_FIELDS:
            errors.append(f"it does not start with {', '.join(REQUIRED_FIELDS)}, in this order")
        nonempty_names = ("Goal", "Method") if self.is_open else ("Goal", "Method", "Next")
        errors += [
            f"its {name} is empty"
            for name in nonempty_names
            if name in names and not self.get(name)
        ]
        return errors

    def with_value(self, name: str, value: str) -> Self:
        """Return a copy in which the field `name` has `value`."""
        for field in self.fields:
            if field.name == name:
                return self._replace_span(field.start, field.end, fields.render_field(name, value))
        return self.with_fields([(name, value)])

    def with_fields(self, new_fields: Iterable[tuple[str, str]]) -> Self:
        """Return a copy with `new_fields` after the last field, but before a final Id."""
        preceding_fields = (
            self.fields[:-1] if self.fields and self.fields[-1].name == "Id" else self.fields
        )
        end = preceding_fields[-1].end if preceding_fields else len(self.heading)
        return self._replace_span(
            end, end, "".join("\n" + fields.render_field(*pair) for pair in new_fields)
        )

    def with_ticked(self, step_index: int) -> Self:
        """Return a copy with the substep at `step_index` done, and the same layout."""
        field = next(field for field in self.fields if field.name == "Substeps")
        checkbox = list(_CHECKBOX.finditer(self.text, field.start, field.end))[step_index]
        return self._replace_span(*checkbox.span(), "[x]")

    def _replace_span(self, start: int, end: int, text: str) -> Self:
        return type(self)(self.text[:start] + text + self.text[end:], self.offset)

"""Outlines: the built-in ones in templates/paper/outlines/, and the user's in .plan/.

Content hashes cover the encoded field names and the defaults of these structs.
"""

import re
from pathlib import Path

import msgspec

from secdev.common import safe_path
from secdev.common.errors import SecdevError, ValidationError
from secdev.common.schema import decode_settings
from secdev.common.yaml_file import MAX_BYTES, parse_mapping
from secdev.protocol import layout
from secdev_newton import markdown
from secdev_newton.empty_keys import drop_empty_keys
from secdev_newton.scaffold import TEMPLATES

DEFAULT = "theory-and-experiment"
MAIN = "paper/main.tex"
KEY_SENTENCES = "paper/key-sentences.md"
_BUILTIN_DIRECTORY = TEMPLATES / "paper" / "outlines"


def make_slug(title: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", title.casefold()))


def parse_key_sentences(text: str) -> dict[str, tuple[int, list[str]]]:
    """Map each section's name to the line number of its heading and its sentences."""
    return {
        make_slug(section.title): (section.line_number, markdown.list_items(section.body))
        for section in markdown.list_sections(text)
    }


def check_format(version: int) -> None:
    if version != 1:
        raise ValidationError(f"format {version} is not supported; expected 1.", "Upgrade secdev.")


class Part(msgspec.Struct):
    """A required paragraph of a section, identified by its \\label."""

    label: str
    cites: bool = False
    bullets: bool = False


class Section(msgspec.Struct):
    title: str
    after: list[str] = []  # the sections that it depends on
    appendix: bool = False
    key_sentences: bool = True
    parts: list[Part] = []
    figure_one: bool = False
    categories: int = 0
    # Each of these lists kinds of result, such as lemma.
    states: list[str] = []
    tests: list[str] = []
    proves: list[str] = []

    @property
    def name(self) -> str:
        return make_slug(self.title)

    @property
    def file(self) -> str:
        return f"paper/sections/{self.name}.tex"


class Outline(msgspec.Struct):
    format: int
    sections: list[Section]
    min_key_sentences: int = 3
    max_key_sentences: int = 4

    def __post_init__(self) -> None:
        check_format(self.format)


def list_builtin_outlines() -> list[str]:
    return sorted(path.stem for path in _BUILTIN_DIRECTORY.glob("*.yaml"))


def load_outline(root: Path, name: str) -> Outline:
    if name in list_builtin_outlines():
        content = (_BUILTIN_DIRECTORY / f"{name}.yaml").read_bytes()
    else:
        try:
            content = safe_path.read_file(root, f"{layout.PLAN_DIRECTORY}/{name}", MAX_BYTES)
        except OSError:
            raise SecdevError(
                f"There is no outline {name!r}.",
                f"Use {', '.join(list_builtin_outlines())}, "
                f"or the name of a file in {layout.PLAN_DIRECTORY}/.",
            ) from None
    document = drop_empty_keys(parse_mapping(content, name), Outline, Section, Part)
    outline = decode_settings(document, Outline, name)
    names = {section.name for section in outline.sections} - {""}
    if not names or len(names) < len(outline.sections):
        raise SecdevError(f"The sections of {name} lack distinct titles.", "Give each its own.")
    return outline

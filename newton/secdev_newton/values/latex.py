"""The generated file that defines `\\result`. It needs no package and no shell escape."""

import os
import re
from collections.abc import Mapping

from secdev_newton.documents import Document
from secdev_newton.literature.tex import to_tex
from secdev_newton.paper.sources import PaperSources
from secdev_newton.scaffold import TEMPLATES
from secdev_newton.values.models import GENERATED_PATH, ValueBinding

MACRO_PREFIX = "ResearchValue"  # of the internal macros in the template
_FORMATTED_NUMBER = re.compile(r"([-+0-9.,()± ]+)(?:e(-?[0-9]+))?(%?)")


def _render_value(binding: ValueBinding) -> tuple[str, str]:
    """Return the typeset form, and the raw form for siunitx and PDF bookmarks."""
    match = _FORMATTED_NUMBER.fullmatch(binding.text)
    if not binding.is_number or not match:
        text = to_tex(binding.text)
        return rf"\{MACRO_PREFIX}Text{{{text}}}", text
    mantissa, exponent, percent_sign = match[1], match[2], to_tex(match[3])
    raw_mantissa = mantissa[1:-1] if mantissa.startswith("(") else mantissa
    raw_text = raw_mantissa.replace("±", "+-").replace(",", "")
    raw_text += f"{' ' * ('±' in mantissa)}e{exponent}" if exponent else percent_sign
    # Digits stay outside math mode where possible, so that they take a heading's font.
    text = re.sub("^[-+]", r"\\ensuremath{{\g<0>}}", mantissa).replace(",", "{,}")
    if exponent or "±" in mantissa:
        formula = re.sub("^[-+]", r"{\g<0>}", mantissa).replace(",", "{,}").replace("±", r"\pm")
        formula += rf"\times10^{{{exponent}}}" if exponent else ""
        text = rf"\ensuremath{{{formula}}}"
    return text + percent_sign, raw_text


def render_generated_file(bindings: Mapping[str, ValueBinding]) -> str:
    lines = [(TEMPLATES / GENERATED_PATH).read_text("utf-8")]
    for name, binding in sorted(bindings.items()):
        text, raw_text = _render_value(binding)
        lines.append(f"\\{MACRO_PREFIX}Define{{{name}}}{{{text}}}{{{raw_text}}}\n")
    return "".join(lines)


def format_input_line(document_name: str) -> str:
    """Return the line that loads the generated file in the main file `document_name`."""
    path = os.path.relpath(GENERATED_PATH.removesuffix(".tex"), os.path.dirname(document_name))
    return f"\\input{{{path}}}"


def list_documents_without_input(sources: PaperSources) -> list[Document]:
    """Return the main files that do not load the generated file, directly or through another."""
    loading_names = sources.find_including_documents({GENERATED_PATH})
    return [item for item in sources.documents if item.is_main and item.name not in loading_names]

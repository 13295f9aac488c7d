"""BibTeX entries with their offsets, so that an edit to one leaves the rest of the file intact.

bibtexparser splits the text into blocks and fields. Its writer is not used: it reformats the file.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
lazy import logging

lazy from bibtexparser import model
lazy from bibtexparser.entrypoint import parse_string

from secdev_newton import documents
from secdev_newton.literature import identifiers
from secdev_newton.record import files

# Values of secdev's `pending` field, which bibliography styles ignore.
PENDING_METADATA = "metadata"
PENDING_NOT_FOUND = "no such paper"

_MAX_MACRO_LENGTH = 10_000  # each @string can double the length of the previous one
_BACKSLASH_MASK = "\ud800"  # no decoded file contains this surrogate
_SPACED_HEADER = re.compile(r"^([ \t]*@)[ \t]*([A-Za-z]+)\s*(?=[{(])", re.M)
_HEADER = re.compile(r"@(\w*)\s*[{(]\s*(?:([^\s,{}()=]+)\s*(?=[,})]))?")
_FIELD_NAME = re.compile(r'[^\s=,{}"#%]+')
_BARE_WORD = re.compile(r'[^\s,{}()"#]+')
_CONCATENATION = re.compile(r"\s*#\s*")
_DELIMITER = re.compile(r'[{}"]')


class Reference(NamedTuple):
    entry_type: str
    key: str
    fields: dict[str, str]  # LaTeX by lower-case name, with @string macros expanded
    start: int
    end: int
    line: int
    syntax_error: str = ""

    @property
    def canonical_ids(self) -> set[str]:
        return get_canonical_ids(self.fields)


def get_canonical_ids(fields: Mapping[str, str]) -> set[str]:
    eprint, doi, url = (fields.get(name, "").replace("\\", "") for name in ("eprint", "doi", "url"))
    canonical_ids = identifiers.canonicalize_ids(
        eprint=eprint, doi=doi, url=url, sha256=fields.get("sha256", "")
    )
    # The form in which Google Scholar exports a preprint.
    if preprint := re.search(r"arXiv:\s*(\S+)", fields.get("journal", "")):
        canonical_ids |= identifiers.canonicalize_ids(eprint=preprint[1])
    return canonical_ids


def _split_blocks(text: str) -> Iterator[tuple[int, model.Block]]:
    """Yield each block that starts with `@`, with its offset in `text`."""
    # Unlike BibTeX, bibtexparser does not count `\{` and `\}` as braces, and misses `@ book {`.
    # Both substitutions preserve offsets.
    text = re.sub(r"\\(?=[{}])", _BACKSLASH_MASK, text)
    text = _SPACED_HEADER.sub(lambda match: (match[1] + match[2]).ljust(len(match[0])), text)
    logging.getLogger("bibtexparser").setLevel(logging.ERROR)  # the audit reports syntax errors
    offset = 0
    for block in parse_string(text, parse_stack=[]).blocks:
        if isinstance(block, model.ImplicitComment):
            continue
        raw_text, previous_end = block.raw or "", offset
        start = text.index(raw_text, offset)
        # A duplicate key or field wraps a parsed block in a failed one.
        while isinstance(block, model.ParsingFailedBlock) and block.ignore_error_block:
            block = block.ignore_error_block
        has_failed = isinstance(block, model.ParsingFailedBlock)
        offset = start + (1 if has_failed else len(raw_text))  # a failed block may overlap the next
        line_prefix = text[previous_end:start].rpartition("\n")[2]
        has_fields = isinstance(block, model.Entry) and block.fields
        is_in_prose = line_prefix.strip(" \t,") and not has_fields  # as in `me@host (office)`
        if "%" not in line_prefix and not is_in_prose:
            yield start, block


def _find_closing_delimiter(expression: str, start: int) -> int | None:
    if not expression.startswith(("{", '"'), start):
        return None
    closer, depth = "}" if expression[start] == "{" else '"', 0
    for match in _DELIMITER.finditer(expression, start + 1):
        if match[0] == closer and not depth:
            return match.start()
        depth += (match[0] == "{") - (match[0] == "}")
    return None


def _evaluate_value(expression: str, macros: Mapping[str, str]) -> str | None:
    """Evaluate `{a} # "b" # macro`, which bibtexparser keeps verbatim. None if it is invalid."""
    parts, offset = [], 0
    while True:
        if (closer_index := _find_closing_delimiter(expression, offset)) is not None:
            parts.append(expression[offset + 1 : closer_index])
            offset = closer_index + 1
        elif word := _BARE_WORD.match(expression, offset):
            parts.append(macros.get(word[0].lower(), word[0]))
            offset = word.end()
        else:
            return None
        if offset == len(expression):
            return "".join(parts).replace(_BACKSLASH_MASK, "\\")
        if not (operator := _CONCATENATION.match(expression, offset)):
            return None
        offset = operator.end()


def _read_fields(block: model.Block, macros: Mapping[str, str]) -> tuple[dict[str, str], str]:
    """Return the fields up to the first syntax error, and that error."""
    if not isinstance(block, model.Entry):
        return {}, "a comma, a field, or a closing brace or quote is missing"
    fields: dict[str, str] = {}
    for field in block.fields:
        if not _FIELD_NAME.fullmatch(field.key):
            return fields, f"{field.key!r:.60} is not a field name"
        if (value := _evaluate_value(field.value, macros)) is None:
            return fields, f"its {field.key:.60} lacks a comma, a brace or a quote"
        fields[field.key.lower()] = value
    return fields, ""


def parse_references(text: str) -> list[Reference]:
    """Return all entries. An invalid one has a `syntax_error`, and does not hide later ones."""
    references = []
    macros: dict[str, str] = {}
    line, previous_start = 1, 0
    for start, block in _split_blocks(text) if "@" in text else ():  # avoids the import
        end = start + len(block.raw or "")
        header = _HEADER.match(block.raw or "")
        if isinstance(block, model.String):
            value = _evaluate_value(block.value, macros) or ""
            macros[block.key.lower()] = value[:_MAX_MACRO_LENGTH]
        elif header and header[1].lower() not in ("", "string", "comment", "preamble"):
            line += text.count("\n", previous_start, start)
            previous_start = start
            fields, error = _read_fields(block, macros)
            key = header[2] or ""
            error = error if key else "it has no key, or no comma after it"
            references.append(Reference(header[1].lower(), key, fields, start, end, line, error))
    return references


def list_known_keys(
    root: Path, references: Iterable[Reference], latex_documents: Iterable[documents.Document]
) -> set[str]:
    """Return the keys of `references`, of the documents' own .bib files, and of each \\bibitem."""
    keys = {reference.key for reference in references}
    for directory in documents.DIRECTORIES:
        for path in (root / directory).rglob("*.bib"):
            keys |= {reference.key for reference in parse_references(files.read_text(path))}
    for document in latex_documents:
        keys |= set(re.findall(r"\\bibitem\s*(?:\[[^\]]*\])?\s*\{([^}]*)\}", document.text))
    return keys


def _render_fields(fields: Mapping[str, str]) -> str:
    return "".join(f"\n  {name} = {{{value}}}," for name, value in fields.items() if value)


def render_entry(entry_type: str, key: str, fields: Mapping[str, str]) -> str:
    return f"@{entry_type}{{{key},{_render_fields(fields)}\n}}"


def insert_fields(text: str, reference: Reference, fields: Mapping[str, str]) -> str:
    """Return `text` with `fields` added to `reference`. No existing character changes."""
    if not (new_lines := _render_fields(fields)):
        return text
    prefix = text[: reference.end - 1].rstrip()
    comma = "" if prefix.endswith(",") else ","
    newline = "" if "\n" in text[len(prefix) : reference.end] else "\n"
    return prefix + comma + new_lines + newline + text[len(prefix) :]

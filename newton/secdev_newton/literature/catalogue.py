"""references.bib, LITERATURE.md and the stored sources, kept consistent.

Each file is replaced atomically. After a crash between two files, repeating the call completes the
change.
"""

import re
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from secdev.common.errors import SecdevError
from secdev.common.storage import sync_directory
from secdev_newton import documents
from secdev_newton.literature import bibtex, identifiers, sources
from secdev_newton.literature.duplicates import find_duplicates, have_same_identifier
from secdev_newton.literature.paper import Paper
from secdev_newton.literature.sources import Source
from secdev_newton.literature.tex import from_tex
from secdev_newton.record import fields, files

_PENDING_TITLE = "(metadata pending)"
_IDENTIFIER_FIELDS = ("eprint", "archiveprefix", "doi")


class RecordResult(NamedTuple):
    key: str
    title: str
    is_new: bool


def read_references(root: Path) -> list[bibtex.Reference]:
    references = bibtex.parse_references(files.read_text(root / files.REFERENCES))
    return [reference for reference in references if not reference.syntax_error]


def find_reference(root: Path, paper: Paper) -> bibtex.Reference | None:
    matches = find_duplicates(paper.to_bibtex_fields(), read_references(root))
    return next(iter(matches), None)


def extract_identifiers(reference: bibtex.Reference) -> Paper:
    """Return a paper with only the identifiers of `reference`, for a lookup."""
    values = {name: value.replace("\\", "") for name, value in reference.fields.items()}
    arxiv_id, version = identifiers.parse_arxiv_id(values.get("eprint", ""))
    doi = identifiers.parse_doi(values.get("doi", ""))
    return Paper(arxiv=arxiv_id, version=version, doi=doi, url=values.get("url", ""))


def _choose_key(
    root: Path, preferred_key: str, references: list[bibtex.Reference], source: Source | None
) -> str:
    """The first key that has no entry, and no stored file other than `source`."""
    used_keys = {reference.key.lower() for reference in references}

    def is_available(key: str) -> bool:
        if key.lower() in used_keys:
            return False
        path = sources.stored(root, key)
        return not (source and path) or Source.from_file(path).sha256 == source.sha256

    keys = chain([preferred_key], (f"{preferred_key}-{suffix}" for suffix in count(2)))
    return next(filter(is_available, keys))


def _identifies_paper(source_suffix: str, url: str) -> bool:
    """Whether the source's digest identifies it. A site may serve one login page at all URLs."""
    return not (source_suffix == ".html" and url)


def _find_duplicate(
    root: Path, entry: bibtex.Reference, references: list[bibtex.Reference]
) -> bibtex.Reference | None:
    entry_fields, path = entry.fields, sources.stored(root, entry.key)
    if path and not _identifies_paper(path.suffix, entry_fields.get("url", "")):
        entry_fields = entry_fields | {"sha256": ""}
    for reference in references:
        if reference.key != entry.key and have_same_identifier(entry_fields, reference.fields):
            return reference
    return None


def _find_entry(
    paper: Paper, source: Source | None, key: str, references: list[bibtex.Reference]
) -> bibtex.Reference | None:
    """The entry that `paper` has already, preferably the one under `key`."""
    sha256 = source.sha256 if source and _identifies_paper(source.suffix, paper.url) else ""
    paper_fields = replace(paper, sha256=sha256).to_bibtex_fields()
    matches = find_duplicates(paper_fields, references)
    if named_match := next((match for match in matches if match.key == key), None):
        return named_match
    if key and source and not paper.identifier:  # another version, under a key of its own
        matches = [match for match in matches if match.fields.get("sha256", sha256) == sha256]
    return next(iter(matches), None)


def _update_entry(text: str, old_entry: bibtex.Reference, paper: Paper) -> str:
    """A pending entry is filled in. Any other only gains the identifiers that it lacks."""
    new_fields = paper.to_bibtex_fields()
    if not old_entry.fields.get("pending") or paper.pending == bibtex.PENDING_METADATA:
        names = (*_IDENTIFIER_FIELDS, "sha256")
        additions = {
            name: new_fields.get(name, "") for name in names if name not in old_entry.fields
        }
        return bibtex.insert_fields(text, old_entry, additions)
    placeholders = extract_identifiers(old_entry).to_bibtex_fields()
    kept_names = {"sha256"} if paper.title else {"sha256", "title"}
    for name, value in old_entry.fields.items():
        is_placeholder = name == "pending" or placeholders.get(name) == value
        if not is_placeholder and (name in kept_names or name not in new_fields):
            new_fields[name] = value
    entry_text = bibtex.render_entry(paper.kind or "misc", old_entry.key, new_fields)
    return text[: old_entry.start] + entry_text + text[old_entry.end :]


def _find_section(text: str, key: str) -> re.Match[str] | None:
    return re.search(
        rf"^##[ \t]+{re.escape(key)}(?::[ \t].*|:?[ \t]*)$(?:\n(?!##? ).*)*", text, re.M
    )


def _update_section(
    buffer: files.TextBuffer, key: str, title: str, section_fields: list[tuple[str, str]]
) -> None:
    """Add the section for `key`, or its missing fields. Handwritten text stays."""
    if not _find_section(buffer.text, key):
        buffer.append(f"## {key}: {_PENDING_TITLE}\n")
    section = _find_section(buffer.text, key)
    assert section
    block = section[0].rstrip()
    heading, newline, body = block.partition("\n")
    heading = heading.replace(_PENDING_TITLE, fields.flatten_text(title) or _PENDING_TITLE)
    existing_fields = [(field.name, field.value) for field in fields.parse_fields(block)]
    names = {name for name, _ in existing_fields}
    lines, note_lines = [heading], []
    for name, value in section_fields:
        if name == "Note" and (name, fields.clean_text(value)) not in existing_fields:
            note_lines.append(fields.render_field(name, value))
        elif name != "Note" and name not in names:
            lines.append(fields.render_field(name, value))
    lines += [body, *note_lines] if newline else note_lines
    end = section.start() + len(block)
    buffer.text = buffer.text[: section.start()] + "\n".join(lines) + buffer.text[end:]


def record_paper(
    root: Path, paper: Paper, *, note: str = "", source: Source | None = None, key: str = ""
) -> RecordResult:
    """Add the paper, or complete the entry that it has. A key never changes: it may be cited."""
    note = fields.clean_text(note)
    files.require_file(root, files.LITERATURE)
    with files.writing(root):
        with files.editing(root, files.REFERENCES) as buffer:
            references = bibtex.parse_references(buffer.text)
            old_entry = _find_entry(paper, source, key, references)
            if not old_entry and key and _choose_key(root, key, references, source) != key:
                raise SecdevError(f"The key {key} belongs to another paper.", "Choose another.")
            key = old_entry.key if old_entry else key
            key = key or _choose_key(root, paper.suggest_key(), references, source)
            if source:
                path = sources.stored(root, key) or sources.store_source(root, key, source)
                paper = replace(paper, sha256=Source.from_file(path).sha256)
            if old_entry:
                buffer.text = _update_entry(buffer.text, old_entry, paper)
            else:
                buffer.append(
                    bibtex.render_entry(paper.kind or "misc", key, paper.to_bibtex_fields()) + "\n"
                )
        title = paper.title
        if old_entry and not old_entry.fields.get("pending") and not (title and paper.identifier):
            title = from_tex(old_entry.fields.get("title", "")) or title  # not a file's name
        section_fields = paper.to_literature_fields()
        if stored_path := sources.stored(root, key):
            section_fields.append(("Source", str(stored_path.relative_to(root))))
        with files.editing(root, files.LITERATURE) as buffer:
            _update_section(buffer, key, title, section_fields + [("Note", note)] * bool(note))
    return RecordResult(key, title, not old_entry)


def _is_key_used(root: Path, key: str) -> bool:
    texts = [files.read_text(root / name) for name in (files.LOG, files.TASKS, files.PROBLEMS)]
    texts += [document.raw_text for document in documents.read_documents(root)]
    return any(key in text for text in texts)


def _remove_section(buffer: files.TextBuffer, key: str) -> list[tuple[str, str]]:
    """Remove the section for `key`. Return its fields except Source, with free text as a Note."""
    if not (section := _find_section(buffer.text, key)):
        return []
    buffer.text = buffer.text[: section.start()] + buffer.text[section.end() + 1 :]
    body = free_text = section[0].partition("\n")[2]
    section_fields = []
    for field in fields.parse_fields(body):
        free_text = free_text.replace(body[field.start : field.end], "", 1)
        if field.name != "Source":
            section_fields.append((field.name, field.value))
    return [*section_fields, ("Note", free_text)] if free_text.strip() else section_fields


def merge_duplicate(root: Path, key: str) -> str:
    """If the entry `key` duplicates another, merge it into that one, unless `key` is in use.

    Return the paper's key after the merge.
    """
    with files.writing(root):
        references = read_references(root)
        duplicate = next((r for r in references if r.key == key), None)
        original = _find_duplicate(root, duplicate, references) if duplicate else None
        if not duplicate or not original or _is_key_used(root, key):
            return key
        new_fields = {n: v for n, v in duplicate.fields.items() if n in _IDENTIFIER_FIELDS}
        section_fields = []
        if (path := sources.stored(root, key)) and not sources.stored(root, original.key):
            source = Source.from_file(path)
            new_path = sources.store_source(root, original.key, source)
            new_fields["sha256"] = source.sha256
            path.unlink()
            sync_directory(path.parent)
            section_fields.append(("Source", str(new_path.relative_to(root))))
        with files.editing(root, files.LITERATURE) as buffer:
            section_fields += _remove_section(buffer, key)
            title = from_tex(original.fields.get("title", ""))
            _update_section(buffer, original.key, title, section_fields)
        new_fields = {n: v for n, v in new_fields.items() if n not in original.fields}
        # Two edits, so that the lines between the two entries keep their bytes.
        with files.editing(root, files.REFERENCES) as buffer:
            buffer.text = bibtex.insert_fields(buffer.text, original, new_fields)
        with files.editing(root, files.REFERENCES) as buffer:
            duplicate = next(r for r in bibtex.parse_references(buffer.text) if r.key == key)
            buffer.text = buffer.text[: duplicate.start] + buffer.text[duplicate.end :].lstrip("\n")
    return original.key

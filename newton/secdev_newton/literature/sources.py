"""A paper's full text: its embedded metadata, and its storage in the project."""

import glob
import hashlib
import re
import subprocess
from contextlib import suppress
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple, Self

from secdev.common.errors import SecdevError
from secdev.common.storage import create_directory, write_atomically
from secdev_newton.literature import identifiers, web
from secdev_newton.literature.paper import Paper
from secdev_newton.record import files
from secdev_newton.record.fields import clip_text


class Source(NamedTuple):
    content: bytes
    suffix: str

    @classmethod
    def from_file(cls, path: Path) -> Self:
        if not path.is_file():
            raise SecdevError(
                f"{path} is not a file.", "Name the paper's PDF, LaTeX, HTML or text."
            )
        if not 0 < path.stat().st_size <= web.MAX_SOURCE_BYTES:
            raise SecdevError(f"{path} is empty or over 200 MiB.", "Name the paper itself.")
        content, suffix = path.read_bytes(), path.suffix.lower()
        text_suffix = suffix if re.fullmatch(r"\.[a-z0-9]{1,8}", suffix) else ".txt"
        return cls(content, ".pdf" if content.startswith(b"%PDF") else text_suffix)

    @classmethod
    def from_web(cls, url: str) -> Self:
        content, media_type = web.fetch_url(url, timeout=web.DOWNLOAD_TIMEOUT_SECONDS)
        text_suffix = ".html" if "html" in media_type else ".txt"
        return cls(content, ".pdf" if content.startswith(b"%PDF") else text_suffix)

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def stored(root: Path, key: str) -> Path | None:
    """Return the path of the source for `key`. The entry's `sha256` field is its digest."""
    paths = (root / files.SOURCES).glob(f"{glob.escape(_escape_key(key))}.*")
    return next((path for path in sorted(paths) if path.stem == _escape_key(key)), None)


def store_source(root: Path, key: str, source: Source) -> Path:
    path = root / files.SOURCES / f"{_escape_key(key)}{source.suffix}"
    create_directory(path.parent)
    write_atomically(path, source.content)
    return path


def _escape_key(key: str) -> str:
    return re.sub(r"[^\w.-]|^\.", lambda match: f"%{ord(match[0]):02X}", key)


class _MetadataParser(HTMLParser):
    """Collects the title, and the citation_* tags that journals provide for indexers."""

    def __init__(self) -> None:
        super().__init__()
        self.tags: dict[str, list[str]] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        name, content = attributes.get("name"), attributes.get("content")
        if tag == "meta" and name and content:
            self.tags.setdefault(name.lower(), []).append(clip_text(content, 1000))

    def handle_data(self, data: str) -> None:
        if self.lasttag == "title":
            self.tags.setdefault("title", [clip_text(data, 1000)])

    def get_first(self, *names: str) -> str:
        return next((self.tags[name][0] for name in names if name in self.tags), "")


def _run_poppler(argv: list[str], content: bytes) -> str:
    with suppress(OSError, subprocess.TimeoutExpired):
        completed_process = subprocess.run(argv, input=content, capture_output=True, timeout=30)
        return completed_process.stdout.decode(errors="replace")
    return ""


def extract_metadata(source: Source) -> Paper:
    """Ignores identifiers in the body text, which may be citations."""
    if source.suffix == ".pdf":
        first_page = _run_poppler(["pdftotext", "-l", "1", "-", "-"], source.content)
        stamp = re.search(r"^(arXiv:\S+v\d+) +(\[\S+\] +)?\d\d? \w{3} \d{4}$", first_page, re.M)
        pdf_info = _run_poppler(["pdfinfo", "-"], source.content)
        title = re.search(r"^Title: +(\S.*)", pdf_info, re.M)
        arxiv_id, version = identifiers.parse_arxiv_id(stamp[1] if stamp else "")
        return Paper(
            title=clip_text(title[1], 1000) if title else "", arxiv=arxiv_id, version=version
        )
    if source.suffix not in (".html", ".htm"):
        return Paper()
    parser = _MetadataParser()
    parser.feed(source.content[: 2**19].decode(errors="replace"))
    year = re.search(r"[0-9]{4}", parser.get_first("citation_publication_date", "citation_date"))
    return Paper(
        title=parser.get_first("citation_title", "title"),
        authors=tuple(name for name in parser.tags.get("citation_author", ()) if name.strip(", ")),
        year=year[0] if year else "",
        venue=parser.get_first("citation_journal_title"),
        doi=identifiers.parse_doi(parser.get_first("citation_doi")),
    )

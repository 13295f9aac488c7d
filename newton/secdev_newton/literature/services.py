"""Metadata from arXiv and doi.org."""

import html
import json
import os
import re
import time
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from secdev_newton.literature import identifiers, web
from secdev_newton.literature.paper import Paper
from secdev_newton.literature.tex import from_tex
from secdev_newton.record.fields import clip_text
from secdev_newton.record.locks import hold_lock

ARXIV_REQUEST_INTERVAL_SECONDS = 3.0  # arXiv's terms of use, which also allow one connection
ARXIV_BATCH_SIZE = 100
_ENTRY_TYPES = {
    **dict.fromkeys(("journal-article", "article-journal"), "article"),
    **dict.fromkeys(("proceedings-article", "paper-conference"), "inproceedings"),
    **dict.fromkeys(("book-chapter", "chapter"), "incollection"),
    **dict.fromkeys(("book", "monograph", "edited-book"), "book"),
}


def _request_arxiv(
    root: Path, path: str, timeout: float = web.METADATA_TIMEOUT_SECONDS
) -> web.Response:
    base_url = os.environ.get("SECDEV_ARXIV_URL", "https://export.arxiv.org")
    with hold_lock(root, "arxiv") as lock_descriptor:
        if (lock_stat := os.fstat(lock_descriptor)).st_size:
            elapsed_seconds = max(0, time.time() - lock_stat.st_mtime)
            time.sleep(max(0, ARXIV_REQUEST_INTERVAL_SECONDS - elapsed_seconds))
        try:
            return web.fetch_url(base_url + path, timeout=timeout)
        finally:
            os.pwrite(lock_descriptor, b".", 0)  # its mtime is the time of the last request


def _parse_preprint(entry: ElementTree.Element) -> Paper:
    arxiv_id, version = identifiers.parse_arxiv_id(entry.findtext("{*}id", ""))
    names = (
        clip_text(from_tex(name.text or ""), 200) for name in entry.iterfind("{*}author/{*}name")
    )
    return Paper(
        title=clip_text(from_tex(entry.findtext("{*}title", "")), 1000),
        authors=tuple(name for name in names if re.search(r"\w", name)),
        year=_extract_year(entry.findtext("{*}published", "")),
        venue=clip_text(entry.findtext("{*}journal_ref", ""), 300),
        arxiv=arxiv_id,
        version=version,
        doi=identifiers.parse_doi(entry.findtext("{*}doi", "").strip().partition(" ")[0]),
    )


def fetch_preprints(root: Path, arxiv_ids: list[str]) -> dict[str, Paper]:
    """Return the papers by id without version. arXiv silently omits unknown ids."""
    query = f"/api/query?id_list={','.join(arxiv_ids)}&max_results={len(arxiv_ids)}"
    try:
        feed = ElementTree.fromstring(_request_arxiv(root, query).content)
    except (ElementTree.ParseError, web.PaperNotFoundError) as error:
        raise web.ServiceUnavailableError(f"arXiv gave no usable answer ({error})") from None
    if not feed.tag.endswith("}feed"):
        raise web.ServiceUnavailableError("arXiv gave no usable answer")
    papers = map(_parse_preprint, feed.iterfind("{*}entry"))
    return {paper.arxiv: paper for paper in papers if paper.arxiv and paper.title}


def fetch_preprint_pdf(root: Path, paper: Paper) -> bytes:
    content = _request_arxiv(
        root, f"/pdf/{paper.arxiv}{paper.version}", web.DOWNLOAD_TIMEOUT_SECONDS
    ).content
    if not content.startswith(b"%PDF"):
        raise web.ServiceUnavailableError("arXiv sent no PDF")
    return content


def _extract_year(text: str) -> str:
    match = re.search(r"\b(1[5-9]|20)\d\d\b", text, re.A)
    return match[0] if match else ""


def _to_plain_text(value: Any) -> str:
    """Registries send lists for strings, HTML and MathML, and entities escaped twice."""
    text = str((value[0] if isinstance(value, list) and value else value) or "")[:20_000]
    text = re.sub(r"<(mml:)?annotation\b.*?</(mml:)?annotation>", "", text, flags=re.S)
    text = re.sub(r"<su([bp])>([\w+-]{1,9})</su\1>", _format_script, text, flags=re.A)
    text = re.sub(r"</?[A-Za-z][\w:-]*(\s+[\w:-]+=[^<>]*)?/?>", "", text)
    return clip_text(html.unescape(html.unescape(text)), 1000)


def _format_script(match: re.Match[str]) -> str:
    return f"${'_' if match[1] == 'b' else '^'}{{{match[2]}}}$"


def _format_author(author: dict[str, Any]) -> str:
    parts = [_to_plain_text(author.get(part)) for part in ("family", "suffix", "given")]
    return ", ".join(filter(None, parts)) or _to_plain_text(
        author.get("literal") or author.get("name")
    )


def fetch_by_doi(doi: str) -> Paper:
    """Uses CSL-JSON, since the registries' own BibTeX often does not compile."""
    base_url = os.environ.get("SECDEV_DOI_URL", "https://doi.org")
    response = web.fetch_url(
        f"{base_url}/{quote(doi)}", accept="application/vnd.citationstyles.csl+json"
    )
    try:
        record = json.loads(response.content)
        kind = _ENTRY_TYPES.get(record.get("type"), "misc")
        venue = _to_plain_text(record.get("container-title"))
        paper = Paper(
            kind=kind if venue or kind == "book" else "misc",
            title=_to_plain_text(record.get("title")),
            authors=tuple(filter(None, map(_format_author, record.get("author") or ()))),
            year=_extract_year(str(record.get("issued"))),
            venue=venue,
            volume=_to_plain_text(record.get("volume")),
            pages=_to_plain_text(record.get("page") or record.get("article-number")),
            publisher=_to_plain_text(record.get("publisher")),
            doi=doi,
        )
    except ValueError, AttributeError, TypeError, RecursionError:
        paper = Paper()
    if not paper.title:
        raise web.ServiceUnavailableError("the DOI's registry sent no metadata")
    return paper


def fetch_by_arxiv_id(root: Path, stub: Paper) -> Paper:
    try:
        papers = fetch_preprints(root, [stub.arxiv + stub.version])
    except web.ServiceUnavailableError as arxiv_error:
        # arXiv is often overloaded, and DataCite has the metadata too.
        try:
            paper = fetch_by_doi(f"10.48550/arXiv.{stub.arxiv}")
        except web.ServiceUnavailableError, web.PaperNotFoundError:
            raise arxiv_error from None
        return replace(paper, doi="", publisher="", arxiv=stub.arxiv, version=stub.version)
    if stub.arxiv not in papers:
        raise web.PaperNotFoundError("arXiv does not know it")
    return papers[stub.arxiv]

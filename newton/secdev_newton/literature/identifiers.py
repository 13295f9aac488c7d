"""Parsing the notations of arXiv ids and DOIs."""

import re
from urllib.parse import unquote

_ARXIV_ID = r"(\d\d(?:0[1-9]|1[0-2])\.\d{4,5}|[a-z-]+(?:\.[a-z]{2})?/\d{7})(v\d+)?"
_ARXIV = re.compile(
    r"(?:arxiv:\s*|10\.48550/arxiv\.|(?:https?://)?(?:\w+\.)?arxiv\.org/(?:abs|pdf|html)/)?"
    rf"{_ARXIV_ID}(?:\.pdf)?/?(?:[?#].*|\s*\[[\w.-]+\])?",
    re.I | re.A,
)
_DOI_LINK = re.compile(r"(?:https?://)?(?:dx\.|www\.)?doi\.org/", re.I)
_DOI = re.compile(r"(?:doi:?\s*)?(10\.\d{4,9}/[^\s{}\\]{1,300})", re.I)
_PAGE_SUFFIX = re.compile(r"(?:[/.](?:pdf|full|meta|abstract|html))*/?$")


def parse_doi(text: str) -> str:
    """Return the bare DOI, or "" if `text` is not a DOI."""
    text = text.strip()
    if link := _DOI_LINK.match(text):
        text = unquote(text[link.end() :])
    match = _DOI.fullmatch(text)
    return match[1].rstrip(".,") if match else ""


def guess_doi_from_url(url: str) -> str:
    """Most publishers put the DOI into the path. The registry must confirm the result."""
    match = re.search(r"/(10\.\d{4,9}/[^?#]+)", url)
    return parse_doi(_PAGE_SUFFIX.sub("", unquote(match[1]))) if match else ""


def parse_arxiv_id(text: str) -> tuple[str, str]:
    """Return the id and its version, such as `v2`. Either may be empty."""
    match = _ARXIV.fullmatch(parse_doi(text) or text.strip())
    if not match:
        return "", ""
    return re.sub(r"\.[a-z]{2}/", "/", match[1].lower()), (match[2] or "").lower()


def is_url(text: str) -> bool:
    return bool(re.fullmatch(r"https?://[^\s/]+\S*", text, re.I))


def canonicalize_ids(
    *, eprint: str = "", doi: str = "", url: str = "", sha256: str = ""
) -> set[str]:
    """Return the identifiers in a normal form, each prefixed with its scheme."""
    texts = (eprint, doi, url)
    canonical_ids = {f"arxiv:{arxiv_id}" for text in texts if (arxiv_id := parse_arxiv_id(text)[0])}
    canonical_ids |= {
        f"doi:{parse_doi(text).lower()}"
        for text in texts
        if parse_doi(text) and not parse_arxiv_id(text)[0]
    }
    if url and not canonical_ids:
        # A fragment such as `#/paper/7` or `#id=7` selects the page; `#top` does not.
        canonical_ids.add(
            "url:" + re.sub(r"^https?://(www\.)?|/?(#(page=\d+|[^/!=]*))?$", "", unquote(url))
        )
    return canonical_ids | ({f"sha256:{sha256}"} if sha256 else set())

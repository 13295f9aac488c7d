"""Whether two BibTeX entries are the same paper.

A wrong merge files notes and quotations under another paper, while a missed one only adds an
entry. So any evidence of a difference outweighs a matching title.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from secdev_newton.literature import bibtex
from secdev_newton.literature.titles import are_same_title, normalize_text

Fields = Mapping[str, str]

MIN_TITLE_LENGTH = 18  # of the normal form; shorter titles, such as "Introduction", recur
MAX_PUBLICATION_DELAY_YEARS = 2
_PREPRINT_VENUE = re.compile(r"rxiv|preprint|\bCoRR\b|submitted", re.I)


class _Author(NamedTuple):
    family_name: str  # its last word, since "de Vries" is split in several ways
    given_name: str  # the first one, or its initial

    def matches(self, other: _Author) -> bool:
        shorter, longer = sorted((self.given_name, other.given_name), key=len)
        return self.family_name == other.family_name and longer.startswith(shorter)


def _parse_author(name: str) -> _Author:
    # In `\v S`, `\"o` and `\~n`, the space or sign belongs to the accent.
    name = re.sub(r"\\[urHvcdbk] +|\\[~.]", "", name)
    family, *other_parts = name.split(",")
    family_words = re.findall(r"[^\s~]+", family) or [""]
    given_names = other_parts[-1] if other_parts else " ".join(family_words[:-1])
    first_given = next(iter(re.findall(r"[^\s~.-]+", given_names)), "")
    given_name = normalize_text(first_given)
    are_initials = first_given.isupper() and len(given_name) <= 3
    return _Author(normalize_text(family_words[-1]), given_name[:1] if are_initials else given_name)


def _parse_authors(fields: Fields) -> list[_Author]:
    names = re.split(r"\s+and\s+", fields.get("author", "").strip(), flags=re.I)
    return [_parse_author(name) for name in names if name not in ("", "others")]


def _have_same_authors(first: Fields, second: Fields) -> bool:
    """The first authors match, and so does a coauthor if both entries list any."""
    authors, other_authors = _parse_authors(first), _parse_authors(second)
    if not (authors and other_authors and authors[0].matches(other_authors[0])):
        return False
    coauthors, other_coauthors = ({a.family_name for a in x[1:]} for x in (authors, other_authors))
    return not (coauthors and other_coauthors and coauthors.isdisjoint(other_coauthors))


def _get_venue(fields: Fields) -> str:
    names = ("journal", "journaltitle", "booktitle", "howpublished", "publisher", "school")
    venues = (fields.get(name, "") for name in names)
    return next((venue for venue in venues if venue and not _PREPRINT_VENUE.search(venue)), "")


def _get_year(fields: Fields) -> int | None:
    """The year in arXiv's journal reference takes precedence over that of the preprint."""
    match = re.search(r"\(((?:19|20)\d\d)\)", fields.get("howpublished", "")) or re.search(
        r"(\d{4})", fields.get("year") or fields.get("date", "")
    )
    return int(match[1]) if match else None


def _get_identifiers(fields: Fields, scheme: str) -> set[str]:
    return {
        canonical_id
        for canonical_id in bibtex.get_canonical_ids(fields)
        if canonical_id.startswith(f"{scheme}:")
    }


def _is_published(fields: Fields) -> bool:
    return bool(_get_venue(fields) or _get_identifiers(fields, "doi"))


def _have_compatible_years(first: Fields, second: Fields) -> bool:
    """Years are equal or unknown, or one entry can be the preprint of the other."""
    if _is_published(first):
        first, second = second, first
    year, other_year = _get_year(first), _get_year(second)
    if year is None or other_year is None or year == other_year:
        return True
    if _is_published(first) or not _is_published(second):
        return False
    if _get_identifiers(first, "arxiv") or _PREPRINT_VENUE.search(first.get("journal", "")):
        return -1 <= other_year - year <= MAX_PUBLICATION_DELAY_YEARS
    return other_year - year == 1  # a file may be a manuscript, or another edition


def _have_different_locations(first: Fields, second: Fields) -> bool:
    """Whether they are different editions, or lie in different volumes or on different pages."""
    if not (_is_published(first) and _is_published(second)):
        return False
    for name in ("edition", "volume", "pages"):
        number, other_number = (re.search(r"[1-9]\d*", x.get(name, "")) for x in (first, second))
        if number and other_number and number[0] != other_number[0]:
            return True
    return False


def _have_same_title(first: Fields, second: Fields) -> bool:
    return are_same_title(first.get("title", ""), second.get("title", ""))


def _compare_identifiers(first: Fields, second: Fields) -> bool | None:
    """Return whether they are the same paper, or None if their identifiers do not decide it."""
    for scheme in ("arxiv", "doi"):
        identifiers, other_identifiers = (_get_identifiers(x, scheme) for x in (first, second))
        if identifiers and other_identifiers:
            return not identifiers.isdisjoint(other_identifiers)
    if first.get("url") and first.get("url") == second.get("url") and second.get("pending"):
        return True  # the page has since given a DOI, which displaces the URL as its canonical id
    shared_ids = bibtex.get_canonical_ids(first) & bibtex.get_canonical_ids(second)
    if not shared_ids:
        return None
    # One file or page may hold several papers, and one URL a new edition each year.
    if first.get("author") and second.get("author") and not _have_same_title(first, second):
        is_same_file = any(canonical_id.startswith("sha256:") for canonical_id in shared_ids)
        if not (is_same_file and _have_same_authors(first, second)):
            return False
    is_same_url_only = all(canonical_id.startswith("url:") for canonical_id in shared_ids)
    return not is_same_url_only or _have_compatible_years(first, second)


def have_same_identifier(first: Fields, second: Fields) -> bool:
    """Whether they share an arXiv id, DOI, URL or file, and nothing contradicts that."""
    return _compare_identifiers(first, second) is True


def _have_same_metadata(first: Fields, second: Fields) -> bool:
    """A preprint and its journal version often share no identifier, only title and authors."""
    return (
        _have_same_authors(first, second)
        and _have_same_title(first, second)
        and len(normalize_text(first.get("title", ""))) >= MIN_TITLE_LENGTH
        and _have_compatible_years(first, second)
        and not _have_different_locations(first, second)
    )


def find_duplicates(
    fields: Fields, references: Iterable[bibtex.Reference]
) -> list[bibtex.Reference]:
    """Return the entries of the paper that `fields` describes, judged by identifier if possible."""
    comparisons = [
        (r, _compare_identifiers(fields, r.fields)) for r in references if not r.syntax_error
    ]
    if matches := [reference for reference, is_same in comparisons if is_same]:
        return matches
    matches = [r for r, v in comparisons if v is None and _have_same_metadata(fields, r.fields)]
    if len({_get_year(reference.fields) for reference in matches}) > 1:  # several editions
        return [r for r in matches if _get_year(r.fields) == _get_year(fields)]
    return matches

"""A paper's metadata, and its forms in BibTeX and LITERATURE.md."""

import re
import unicodedata
from dataclasses import dataclass, fields, replace
from typing import Self
from urllib.parse import quote

from secdev_newton.literature.tex import title_to_tex, to_tex

MAX_AUTHORS = 30
_STOP_WORDS = {"a", "an", "the", "on", "of", "in", "to", "for", "and", "is"}


def _split_ascii_words(text: str) -> list[str]:
    ascii_text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.findall("[a-z0-9]+", ascii_text)


def _name_to_tex(name: str) -> str:
    """Escape `name`, and put braces around it if BibTeX would split it wrongly."""
    is_group = re.search(r"(?i)(^|\s)(and|collaboration|consortium|team|group)(\s|$)", name)
    tex = to_tex(name).replace("]", "{]}")  # it would end the label of a \bibitem
    is_unsplittable = tex.count(",") > 2 or not all(part.strip(" -") for part in tex.split(","))
    return f"{{{tex}}}" if is_group or is_unsplittable else tex


def _quote_url(text: str) -> str:
    return quote(text, safe="/:;()?&=#%+,@!*'~_-.<>[]")


@dataclass(frozen=True)
class Paper:
    """All fields are plain text, except for `$...$` in the title."""

    kind: str = ""  # the BibTeX type
    title: str = ""
    authors: tuple[str, ...] = ()
    year: str = ""
    venue: str = ""
    volume: str = ""
    pages: str = ""
    publisher: str = ""
    arxiv: str = ""
    version: str = ""  # of the preprint
    doi: str = ""
    url: str = ""
    sha256: str = ""  # of the stored source
    pending: str = ""

    def with_defaults(self, defaults: Self) -> Self:
        empty_names = (
            f.name for f in fields(self) if not getattr(self, f.name) and f.name != "pending"
        )
        return replace(self, **{name: getattr(defaults, name) for name in empty_names})

    @property
    def identifier(self) -> str:
        return f"arXiv:{self.arxiv}{self.version}" if self.arxiv else self.doi or self.url

    def suggest_key(self) -> str:
        """Return a key such as `pfeuty1970one`."""
        title_words = [word for word in _split_ascii_words(self.title) if word not in _STOP_WORDS]
        family_words = _split_ascii_words(self.authors[0].partition(",")[0]) if self.authors else []
        if family_words:
            return f"{family_words[-1]}{self.year}{title_words[0] if title_words else ''}"[:60]
        if title_words:
            return "-".join(title_words[:3])[:60] + self.year
        if self.arxiv:
            return "arxiv-" + self.arxiv.replace("/", "-")
        words = _split_ascii_words(re.sub(r"^https?://(www\.)?", "", self.url) or f"doi {self.doi}")
        return "-".join(words)[:60].strip("-") if self.identifier else "paper"

    def to_bibtex_fields(self) -> dict[str, str]:
        names = [_name_to_tex(name) for name in self.authors[:MAX_AUTHORS]]
        venue_field = {"article": "journal", "": "howpublished", "misc": "howpublished"}
        preprint = f"arXiv:{self.arxiv}" if self.arxiv else ""
        values = {
            "author": " and ".join(names + ["others"] * (len(self.authors) > MAX_AUTHORS)),
            "title": f"{{{title_to_tex(self.title or self.identifier)}}}",
            venue_field.get(self.kind, "booktitle"): to_tex(self.venue),
            "volume": to_tex(self.volume),
            "pages": to_tex(re.sub(r"\s*[-‐–—]+\s*", "--", self.pages)),
            "publisher": to_tex(self.publisher) if self.kind != "article" else "",
            "year": self.year,
            # Most styles ignore `eprint`.
            "note": preprint if self.title and not self.venue else "",
            "eprint": self.arxiv + self.version,
            "archiveprefix": "arXiv" if self.arxiv else "",
            "doi": self.doi if re.fullmatch(r"[!-~]+", self.doi) else _quote_url(self.doi),
            "url": _quote_url(self.url),
            "sha256": self.sha256,
            "pending": self.pending,
        }
        return {name: value for name, value in values.items() if value}

    def to_literature_fields(self) -> list[tuple[str, str]]:
        """Return the fields of the paper's section in LITERATURE.md."""
        names = [" ".join(name.split(", ")[::-1]) for name in self.authors[:6]]
        publication = " ".join(filter(None, [self.venue or self.publisher, self.volume]))
        links = [
            self.arxiv and f"https://arxiv.org/abs/{self.arxiv}{self.version}",
            self.doi and f"https://doi.org/{self.doi}",
            self.url,
        ]
        values = [
            ("Authors", ", ".join(names) + " et al." * (len(self.authors) > 6)),
            ("Published", ", ".join(filter(None, [publication, self.pages, self.year]))),
            ("Link", " ".join(filter(None, links))),
        ]
        return [(name, value) for name, value in values if value]

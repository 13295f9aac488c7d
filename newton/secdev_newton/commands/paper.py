"""research-paper"""

import re
import sys
from dataclasses import replace
from pathlib import Path

from secdev.common.text import escape_line
from secdev.guest.command import Parser, entry_point, get_project_root
from secdev_newton.literature import lookup, sources
from secdev_newton.literature.paper import Paper
from secdev_newton.record import fields, files

_DESCRIPTION = """\
Add a paper to LITERATURE.md and references.bib, keep its text in data/literature/, and print the
key to cite. A paper that is there already only gains the note. Offline it is recorded all the
same, and the next call that gets through fills in the metadata."""

_EXAMPLE = """\
research-paper quant-ph/9705052 --note "Chapter 3 defines stabilizer codes"
research-paper 10.1103/PhysRev.65.117 --source onsager.pdf --note "The exact free energy"
research-paper notes.pdf --title "Lectures on spin chains" --year 2019 --note "Section 2: the gap"
research-paper --refresh"""


def _print_notice(text: str) -> None:
    print(f"research-paper: {escape_line(text)}", file=sys.stderr)


def _build_parser() -> Parser:
    parser = Parser("research-paper", _DESCRIPTION, _EXAMPLE)
    add = parser.add_argument
    add("paper", nargs="?", metavar="ARXIV_ID|DOI|URL|FILE")
    add("--note", default="", metavar="TEXT", help="what it shows, and why that matters here")
    add("--source", type=Path, metavar="FILE", help="its full text, if you have it")
    add("--key", default="", help="the BibTeX key (default: from author, year and title)")
    add("--title", default="", metavar="TEXT", help="for a paper whose metadata cannot be fetched")
    add("--author", action="append", default=[], metavar="NAME", help="likewise; once for each")
    add("--year", default="", help="likewise")
    add("--refresh", action="store_true", help="fetch all metadata and arXiv PDFs still missing")
    return parser


@entry_point
def main() -> int:
    parser = _build_parser()
    args = parser.parse_args()
    if bool(args.paper) == args.refresh:
        parser.error("Name one paper, or give --refresh alone")
    if not re.fullmatch(r"([A-Za-z0-9][A-Za-z0-9:._-]{0,79})?", args.key):
        parser.error("A key is made of letters, digits and : . _ -")
    if not re.fullmatch(r"([0-9]{4})?", args.year):
        parser.error("A year has four digits")
    root = get_project_root()
    for name in (files.REFERENCES, files.LITERATURE):
        files.require_file(root, name)
    if args.refresh:
        failure_count = lookup.fetch_missing_pdfs(root, _print_notice)
        failure_count += lookup.refresh_pending(root, _print_notice)
        return 1 if failure_count else 0

    stub, source = lookup.identify_paper(args.paper)
    authors = tuple(fields.flatten_text(name) for name in args.author if name.strip(", \t\n"))
    overrides = Paper(title=fields.flatten_text(args.title), authors=authors, year=args.year)
    if is_untitled := not (stub.title or stub.identifier or overrides.title):
        stub = replace(stub, title=fields.flatten_text(Path(args.paper).stem))
    source = sources.Source.from_file(args.source) if args.source else source
    result = lookup.add_paper(
        root,
        stub,
        source,
        overrides=overrides,
        note=args.note,
        key=args.key,
        notify=_print_notice,
    )
    if is_untitled and result.is_new:
        _print_notice(
            "The file states no title, so its name is used. Correct that in references.bib."
        )
    outcome = "added" if result.is_new else "was there already"
    print(escape_line(f"{result.key} {outcome}: {result.title or stub.identifier}"))
    if path := sources.stored(root, result.key):
        print(escape_line(f"Its text is in {path.relative_to(root)}"))
        if source and sources.Source.from_file(path).sha256 != source.sha256:
            _print_notice("That is an earlier copy, which differs from the one you gave. It stays.")
    return 0

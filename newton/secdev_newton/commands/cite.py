"""research-cite"""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path

from secdev.common.text import escape_line, format_count
from secdev.guest.command import Parser, entry_point, get_project_root
from secdev_newton.audit_context import AuditContext
from secdev_newton.citations import coverage, verification
from secdev_newton.citations.matching import Match
from secdev_newton.citations.models import Card
from secdev_newton.citations.verification import VerificationResult

_DESCRIPTION = """\
Back each citation with a claim card: what kind of thing the paper claims, under which conditions,
and its own words, checked against the stored source. Write scripts as 10^{-4} or T_c.
That shows what the paper says. Whether it supports your claim is for a reader to judge."""

_ADD_EXAMPLE = """\
research-cite add onsager1944 --kind theorem --scope "square lattice, zero field" \\
    --quote "the specific heat becomes infinite at the transition\""""
_VERIFY_EXAMPLE = "research-cite verify --complete"
_KIND_HELP = "such as theorem, numerical, measurement, method, definition, conjecture or opinion"


def _build_parser() -> Parser:
    parser = Parser("research-cite", _DESCRIPTION, f"{_ADD_EXAMPLE}\n{_VERIFY_EXAMPLE}")
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def add_action(name: str, purpose: str, example: str) -> Callable[..., object]:
        subparser = actions.add_parser(name, help=purpose, description=purpose, example=example)
        subparser.add_argument("--json", action="store_true", help="print JSON")
        return subparser.add_argument

    add = add_action("add", "write a card, if its quotation is in the source", _ADD_EXAMPLE)
    add("key", metavar="KEY", help="the BibTeX key")
    add("--quote", required=True, metavar="TEXT", help="verbatim, with nothing left out")
    add("--kind", required=True, help=_KIND_HELP)
    add("--scope", required=True, metavar="TEXT", help="the conditions under which it holds")
    add("--claim", default="", metavar="TEXT", help="what you cite it for, in your words")
    add("--source", type=Path, metavar="FILE", help="PDF, LaTeX, HTML or text, if none is stored")
    add = add_action("verify", "check the cards again; exit 1 if one fails", _VERIFY_EXAMPLE)
    add("keys", nargs="*", metavar="KEY", help="only the cards of these keys")
    add("--complete", action="store_true", help="also fail on a citation that has no card")
    add = add_action("show", "print cards amid their source's text", "research-cite show")
    add("keys", nargs="*", metavar="KEY", help="only the cards of these keys")
    parser.set_defaults(complete=False)
    return parser


def _result_to_json(result: VerificationResult) -> dict[str, object]:
    card, match = result.card, result.match
    fields = {**card.to_dict(), "content_hash": card.content_hash} if card and result.file else {}
    match_fields = {"place": match.location, "passage": match.passage, "reason": match.reason}
    return {"file": result.file, "verified": match.found, **fields, **match_fields}


def _format_failure(prefix: str, match: Match) -> str:
    text = escape_line(f"{prefix} {match.reason}")
    if match.location:
        text += f"\n  nearest, {match.location}: {escape_line(match.passage)}"
    return text


def _add_card(root: Path, args: argparse.Namespace) -> int:
    fields = {name: getattr(args, name) for name in ("kind", "scope", "claim", "quote", "source")}
    result = verification.add_card(root, args.key, **fields)
    if args.json:
        print(json.dumps(_result_to_json(result), indent=2))
    elif result.match.found:
        print(f"{result.file}: found on {result.match.location}")
    else:
        print(_format_failure("research-cite: The quotation fails.", result.match), file=sys.stderr)
    return 0 if result.match.found else 1


def _print_card(result: VerificationResult, card: Card) -> None:
    print(escape_line(f"{result.file}: {card.key}, {result.match.location}"))
    fields = {name: getattr(card, name) for name in ("kind", "scope", "claim", "quote")}
    for name, value in {**fields, "context": result.match.passage}.items():
        if value:
            print(f"  {name + ':':9}{escape_line(' '.join(value.split()))}")


def _verify_cards(root: Path, args: argparse.Namespace) -> int:
    results = verification.verify_cards(root, args.keys)
    keys_without_card = set(args.keys) - {result.card.key for result in results if result.card}
    if args.complete:
        keys_without_card.update(coverage.find_citations_without_card(AuditContext(root)))
    passed_count = sum(result.match.found for result in results)
    is_ok = passed_count == len(results) and not keys_without_card
    if args.json:
        json_results = [_result_to_json(result) for result in results]
        data = {"ok": is_ok, "cards": json_results, "without_card": sorted(keys_without_card)}
        print(json.dumps(data, indent=2))
        return 0 if is_ok else 1
    for result in results:
        if not result.match.found:
            print(_format_failure(f"{result.file}: FAILED.", result.match))
        elif args.action == "show" and result.card:
            _print_card(result, result.card)
    for key in sorted(keys_without_card):
        print(escape_line(f"{key}: FAILED. It has no card."))
    print(f"{passed_count} of {format_count(len(results), 'card')} verified")
    return 0 if is_ok else 1


@entry_point
def main() -> int:
    args = _build_parser().parse_args(sys.argv[1:] or ["--help"])
    return (_add_card if args.action == "add" else _verify_cards)(get_project_root(), args)

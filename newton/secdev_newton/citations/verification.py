"""Adding and verifying cards. No result is cached: each check reads the source again."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from secdev.common.errors import SecdevError
from secdev_newton.citations import cards
from secdev_newton.citations.matching import Match
from secdev_newton.citations.models import Card
from secdev_newton.citations.quoting import QuotationFinder
from secdev_newton.literature import catalogue, sources
from secdev_newton.literature.sources import Source
from secdev_newton.record import files


class VerificationResult(NamedTuple):
    file: str
    card: Card | None  # None if the file is damaged
    match: Match


def _read_recorded_digests(root: Path) -> dict[str, str]:
    return {entry.key: entry.fields.get("sha256", "") for entry in catalogue.read_references(root)}


def _load_pinned_source(root: Path, key: str, source_path: Path | None) -> Source:
    """A key has one source, so that a quotation cannot be attributed to another paper."""
    stored_path = sources.stored(root, key)
    path = source_path or stored_path
    if not path:
        raise SecdevError(
            f"No source is stored for {key}.", "Check the key, or give --source FILE."
        )
    source = Source.from_file(path)
    pinned_source = Source.from_file(stored_path) if stored_path and source_path else source
    pinned_digests = {pinned_source.sha256, _read_recorded_digests(root).get(key)}
    pinned_digests |= {
        card.source_sha256
        for _, card in cards.iterate_cards(root)
        if isinstance(card, Card) and card.key == key
    }
    if pinned_digests - {None, "", source.sha256}:
        raise SecdevError(
            f"{path} is not the source that {key} is pinned to.",
            "Use that copy, or record this version under a key of its own with research-paper.",
        )
    return pinned_source


def add_card(
    root: Path, key: str, *, kind: str, scope: str, claim: str, quote: str, source: Path | None
) -> VerificationResult:
    """Write the card only if its quotation is found."""
    card = Card(key, kind.strip(), scope.strip(), claim.strip(), quote, "?", "?")
    pinned_source = _load_pinned_source(root, key, source)
    match = QuotationFinder(pinned_source).find(quote)
    if not match.found:
        return VerificationResult("", card, match)
    with files.writing(root):
        if _load_pinned_source(root, key, source) != pinned_source:
            raise SecdevError(f"The source of {key} changed meanwhile.", "Try again.")
        stored_path = sources.stored(root, key) or sources.store_source(root, key, pinned_source)
        card = msgspec.structs.replace(
            card, source=str(stored_path.relative_to(root)), source_sha256=pinned_source.sha256
        )
        return VerificationResult(cards.save_card(root, card), card, match)


def _verify_key(
    root: Path, key: str, cards_by_file: dict[str, Card], recorded_digest: str
) -> Iterator[VerificationResult]:
    try:
        path = sources.stored(root, key)
        if not path:
            hint = "Restore it with research-paper, or repeat `add` with --source."
            raise SecdevError(f"The source of {key} is missing from {files.SOURCES}/. {hint}")
        source = Source.from_file(path)
        finder = QuotationFinder(source)
    except SecdevError as error:
        for name, card in cards_by_file.items():
            yield VerificationResult(name, card, Match(False, reason=error.message))
        return
    digest = source.sha256
    for name, card in cards_by_file.items():
        match = finder.find(card.quote)
        if (root / card.source, card.source_sha256) != (path, digest):
            match = match._replace(found=False, reason="The source has changed since it was made.")
        elif recorded_digest not in ("", digest):
            reason = f"The source is not the one that {files.REFERENCES} records."
            match = match._replace(found=False, reason=reason)
        yield VerificationResult(name, card, match)


def verify_cards(root: Path, keys: Collection[str] = ()) -> list[VerificationResult]:
    """Verify the cards of `keys`, or all cards. A damaged card fails whatever its key."""
    results = []
    cards_by_key: dict[str, dict[str, Card]] = defaultdict(dict)
    for name, card in cards.iterate_cards(root):
        if isinstance(card, SecdevError):
            results.append(VerificationResult(name, None, Match(False, reason=card.message)))
        elif not keys or card.key in keys:
            cards_by_key[card.key][name] = card
    recorded_digests = _read_recorded_digests(root)
    for key, cards_by_file in cards_by_key.items():
        results += _verify_key(root, key, cards_by_file, recorded_digests.get(key, ""))
    return results

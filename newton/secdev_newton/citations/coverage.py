"""Which citations have no card. The audit imports this, so it reads no source."""

from collections.abc import Iterator

from secdev.common.errors import SecdevError
from secdev_newton import documents
from secdev_newton.audit_context import AuditContext, Finding
from secdev_newton.citations import cards
from secdev_newton.record.fields import clip_text


def find_citations_without_card(context: AuditContext) -> dict[str, tuple[str, int]]:
    """Return the file and line of the first citation of each key that has no card."""
    keys_with_card = {
        card.key
        for _, card in cards.iterate_cards(context.root)
        if not isinstance(card, SecdevError)
    }
    locations: dict[str, tuple[str, int]] = {}
    for document in context.documents:
        for key, line in documents.citations(document):
            if key not in keys_with_card:
                locations.setdefault(key, (document.name, line))
    return locations


def check_cards(context: AuditContext) -> Iterator[Finding]:
    for name, card in cards.iterate_cards(context.root):
        if isinstance(card, SecdevError):
            yield Finding(name, 1, card.message, card.hint)
    for key, location in find_citations_without_card(context).items():
        display_key = clip_text(key, 80)
        hint = f"Run: research-cite add {display_key} --quote TEXT --kind KIND --scope TEXT"
        yield Finding(*location, f"The citation {display_key} has no claim card.", hint, "warning")

"""The cards in citations/: one file each, so that concurrent agents and merges never conflict."""

import re
from collections.abc import Iterator
from pathlib import Path

lazy import yaml

from secdev.common.errors import SecdevError, ValidationError
from secdev.common.storage import create_directory, write_atomically
lazy from secdev.common.schema import decode_settings
lazy from secdev.common.yaml_file import load_mapping
lazy from secdev_newton.citations.models import Card

DIRECTORY = "citations"
FORMAT_VERSION = 1


def load_card(path: Path) -> Card:
    document = load_mapping(path)
    if document.pop("version", None) != FORMAT_VERSION:
        message = f"{path.name} is not a card of format {FORMAT_VERSION}."
        raise ValidationError(message, "Delete it, and add it again.")
    return decode_settings({"claim": "", **document}, Card, path.name)


def iterate_cards(root: Path) -> Iterator[tuple[str, Card | SecdevError]]:
    """Yield each file's path relative to `root`, with its card or the error from loading it."""
    for path in sorted((root / DIRECTORY).glob("*.yaml")):
        try:
            yield f"{DIRECTORY}/{path.name}", load_card(path)
        except SecdevError as error:
            yield f"{DIRECTORY}/{path.name}", error


def save_card(root: Path, card: Card) -> str:
    """Return the file's path relative to `root`. Equal cards get the same path."""
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", card.key).strip("-")
    relative_path = f"{DIRECTORY}/{stem}-{card.content_hash[:8]}.yaml"
    document = {"version": FORMAT_VERSION, **card.to_dict()}
    text = yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=96)
    create_directory(root / DIRECTORY)
    write_atomically(root / relative_path, text)
    return relative_path

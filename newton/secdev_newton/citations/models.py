"""The schema of a claim card."""

import hashlib
import json
import re

import msgspec

from secdev.common.errors import ValidationError

MAX_FIELD_LENGTH = 2000
_BIBTEX_KEY = re.compile(r"[^\s,{}%#\\\"'()=~]{1,120}")


class Card(msgspec.Struct, frozen=True):
    """The field names are the stored format, and `content_hash` covers them."""

    key: str  # as in \cite
    kind: str
    scope: str
    claim: str  # if empty, the citing sentence states the claim
    quote: str
    source: str  # relative to the project root
    source_sha256: str

    def __post_init__(self) -> None:
        for name, value in self.to_dict().items():
            if not value.strip() and name != "claim":
                raise ValidationError(f"{name} is empty.", "Give it in words.")
            if len(value) > MAX_FIELD_LENGTH:
                message = f"{name} is over {MAX_FIELD_LENGTH} characters."
                raise ValidationError(message, "Make two cards.")
            if re.search("[\ud800-\udfff]", value):
                raise ValidationError(f"{name} is not UTF-8 text.", "Type it again.")
        if not _BIBTEX_KEY.fullmatch(self.key):
            message = f"key {self.key!r} is not a valid BibTeX key."
            raise ValidationError(message, "Use the key that you \\cite.")

    def to_dict(self) -> dict[str, str]:
        return msgspec.structs.asdict(self)

    @property
    def content_hash(self) -> str:
        """Changes with any field, and so with the source, but not with the file's layout."""
        return hashlib.sha256(json.dumps(self.to_dict(), sort_keys=True).encode()).hexdigest()

"""Cases and their labels, as the sandbox and the daemon exchange them."""

import hashlib
import hmac
import json
import re
from typing import Annotated, Any, TypedDict

from secdev.common.errors import ValidationError
from secdev.common.schema import Format

MAX_PAIRS = 500
MAX_FILES = 200  # in one case
MAX_CASE_BYTES = 2 * 1024**2  # as JSON, so that a case fits into one message
MAX_CORPUS_BYTES = 32 * 1024**2
_NAME_PATTERN = "[a-z0-9][a-z0-9_-]{0,39}"

Name = Annotated[str, Format("my-name: up to 40 of a-z, 0-9, - and _", _NAME_PATTERN)]
Version = Annotated[int, Format("`version: 1`, or upgrade secdev", "1")]
Files = dict[str, str]  # text by relative path


class Label(TypedDict):
    """The commitment in each seal.json covers these keys."""

    pair: str
    flaw: str  # empty for the sound case
    places: list[tuple[str, int, int]]  # file, first line, last line
    origin: str  # its file or directory in the corpus
    is_folder: bool


class Case(TypedDict):
    label: Label
    files: Files


class Corpus(TypedDict):
    listing: str  # corpus.yaml as it was written
    flaws: dict[str, str]
    cases: list[Case]


def check_name(name: object, subject: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(_NAME_PATTERN, name):
        clipped_name = str(name)[:60]
        raise ValidationError(
            f"{clipped_name!r} cannot name {subject}.", "Use up to 40 of a-z, 0-9, - and _."
        )
    return name


def encode_canonical(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def compute_hash(value: Any) -> str:
    return hashlib.sha256(encode_canonical(value)).hexdigest()


def compute_hmac(key: str, value: Any) -> str:
    """Without `key`, the result cannot be tested against candidate labellings."""
    return hmac.new(key.encode(), encode_canonical(value), "sha256").hexdigest()


def compute_fingerprint(files: Files) -> str:
    """Hash a case's content, ignoring its file names and whitespace."""
    return compute_hash(sorted("".join(text.split()) for text in files.values()))

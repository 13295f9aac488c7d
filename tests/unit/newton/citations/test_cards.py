import hashlib

import pytest

from secdev.common.errors import ValidationError
from secdev_newton.citations import cards

CARD_TEXT = "version: 1\nkey: a\nkind: k\nscope: s\nquote: é\nsource: f\nsource_sha256: 007\n"


def test_the_hash_covers_the_stored_names_and_an_omitted_claim(tmp_path):
    (tmp_path / "a.yaml").write_text(CARD_TEXT)
    hashed_json = (
        rb'{"claim": "", "key": "a", "kind": "k", "quote": "\u00e9", "scope": "s", '
        rb'"source": "f", "source_sha256": "007"}'
    )
    assert (
        cards.load_card(tmp_path / "a.yaml").content_hash == hashlib.sha256(hashed_json).hexdigest()
    )


@pytest.mark.parametrize(
    ("old", "new", "expected_error"),
    [
        ("version: 1", "version: 2", "a.yaml is not a card of format 1"),
        ("scope:", "scop:", "a.yaml: scop is an unknown key.\nDid you mean scope"),
        ("scope: s\n", "", "a.yaml: scope is missing"),
        ("scope: s", "scope: ' '", "a.yaml: scope is empty"),
        ("scope: s", "scope: [s]", "a.yaml: scope cannot be"),
        ("key: a", "key: a b", "a.yaml: key 'a b' is not a valid BibTeX key"),
    ],
)
def test_an_error_names_the_file_and_the_key(tmp_path, old, new, expected_error):
    (tmp_path / "a.yaml").write_text(CARD_TEXT.replace(old, new))
    with pytest.raises(ValidationError, match=expected_error):
        cards.load_card(tmp_path / "a.yaml")

"""Decoding settings and messages into structs."""

from contextlib import suppress
from typing import Annotated, Literal

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev.common.errors import ValidationError
from secdev.common.schema import Format, decode_message, decode_settings
from secdev.common.units import parse_size
from secdev.common.yaml_file import parse_mapping

type Size = Annotated[int, Format("16g", parse=parse_size), msgspec.Meta(gt=0)]


class Host(msgspec.Struct):
    name: Annotated[str, Format("login", pattern="[a-z0-9.]+")]
    port: int = 22

    def __post_init__(self):
        if self.port == 23:
            raise ValidationError("port is telnet's.", "Use 22.")


class Settings(msgspec.Struct):
    memory: Size | None = None
    mode: Literal["none", "listed"] = "listed"
    is_shared: bool = msgspec.field(default=False, name="shared")
    seeds: tuple[int, ...] = (1,)
    hosts: list[Host] = []
    aliases: dict[str, Host] = {}


def decode_text(text):
    return decode_settings(parse_mapping(text, "site.yaml"), Settings, "site.yaml")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("memory: 2k\nshared: yes", Settings(memory=2048, is_shared=True)),
        ("seeds: [010, 1e3]", Settings(seeds=(10, 1000))),
        ("seeds: 7", Settings(seeds=(7,))),
        ("seeds:\nmemory:", Settings()),
        ("hosts: [{name: 1.10}, {name: no}]", Settings(hosts=[Host("1.10"), Host("no")])),
    ],
)
def test_scalars_are_converted_by_their_declared_type(text, expected):
    assert decode_text(text) == expected


@pytest.mark.parametrize(
    ("text", "message", "hint"),
    [
        ("memory: 32", "memory cannot be 32.", "Write it like 16g."),
        ("memory: 0g", "memory cannot be '0g'.", "Write it like 16g."),
        ("mode:", "mode has no value.", "Use one of: none, listed."),
        ("memroy: 1g", "memroy is an unknown key.", "Did you mean memory?"),
        ("hosts: [{port: 1}]", "hosts[1].name is missing.", "Add it."),
        ("aliases: {a: {name: A}}", "aliases.a.name cannot be 'A'.", "Write it like login."),
        ("aliases: {a: {name: a, port: 23}}", "aliases.a.port is telnet's.", "Use 22."),
        ("seeds: {a: 1}", "seeds is not a list.", "Write it like [a, b]."),
    ],
)
def test_an_error_names_the_file_and_the_key(text, message, hint):
    with pytest.raises(ValidationError) as caught:
        decode_text(text)
    assert (caught.value.message, caught.value.hint) == (f"site.yaml: {message}", hint)


def test_a_message_is_decoded_strictly():
    assert decode_message({"name": "a", "port": 1}, Host, "The request") == Host("a", 1)
    with pytest.raises(ValidationError, match=r"The request is invalid: .*\$\.port"):
        decode_message({"name": "a", "port": "1"}, Host, "The request")


KEYS = st.sampled_from(["memory", "mode", "shared", "seeds", "hosts", "aliases", "name", "port"])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
VALUES = st.recursive(SCALARS, lambda items: st.lists(items) | st.dictionaries(KEYS, items))


@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_document_gives_a_valid_struct_or_a_validation_error(document):
    with suppress(ValidationError):
        settings = decode_settings(document, Settings, "site.yaml")
        assert msgspec.convert(msgspec.to_builtins(settings), Settings) == settings

import io
import ssl
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev.features.egress.client_hello import read_client_hello
from tests.support.web import build_client_hello

HELLO = build_client_hello("data.test")


def parse_server_name(data):
    stream = io.BytesIO(data)

    def read_exactly(size):
        if len(chunk := stream.read(size)) < size:
            raise EOFError
        return chunk

    raw_records, name = read_client_hello(read_exactly)
    assert raw_records == data[: stream.tell()]
    return name


def split_into_records(message, size):
    fragments = (message[start : start + size] for start in range(0, len(message), size))
    return b"".join(
        b"\x16\x03\x01" + len(fragment).to_bytes(2) + fragment for fragment in fragments
    )


def test_real_hellos_are_parsed():
    assert parse_server_name(HELLO + b"early data") == "data.test"
    assert parse_server_name(build_client_hello("Data.TEST", ssl.TLSVersion.TLSv1_2)) == "data.test"
    assert parse_server_name(build_client_hello(None)) is None


@given(st.integers(1, 600))
def test_a_hello_may_span_records(size):
    assert parse_server_name(split_into_records(HELLO[5:], size)) == "data.test"


@given(st.integers(0, len(HELLO) - 1), st.binary(min_size=1, max_size=4))
def test_corrupt_input_never_crashes_the_parser(position, garbage):
    with suppress(ValueError, EOFError):
        name = parse_server_name(HELLO[:position] + garbage + HELLO[position + len(garbage) :])
        assert name is None or isinstance(name, str)


def test_two_names_are_refused():
    def build_hello(*names):
        entries = [b"\0" + len(name).to_bytes(2) + name for name in names]
        lists = [len(entry).to_bytes(2) + entry for entry in entries]
        extensions = b"".join(
            b"\0\0" + len(name_list).to_bytes(2) + name_list for name_list in lists
        )
        body = bytes(34 + 1 + 2 + 1) + len(extensions).to_bytes(2) + extensions
        return split_into_records(b"\1" + len(body).to_bytes(3) + body, 1000)

    assert parse_server_name(build_hello(b"a.test")) == "a.test"
    with pytest.raises(ValueError, match="several"):
        parse_server_name(build_hello(b"a.test", b"b.test"))


@pytest.mark.parametrize(
    "oversized_hello",
    [b"\x16\x03\x01\0\0" * 20_000, split_into_records(b"\1\xff\xff\xff" + bytes(99_999), 16384)],
    ids=["empty", "long"],
)
def test_an_oversized_hello_is_refused(oversized_hello):
    with pytest.raises(ValueError, match="not a TLS ClientHello"):
        parse_server_name(oversized_hello)

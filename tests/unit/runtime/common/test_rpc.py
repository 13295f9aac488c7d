"""Messages over Unix sockets."""

import socket
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev.common import rpc
from secdev.common.errors import SecdevError


def create_channel_pair():
    return map(rpc.Channel, socket.socketpair())


@given(st.binary(max_size=40), st.integers(0, 40))
def test_any_bytes_give_a_message_or_a_clean_error(body, size):
    sender, receiver = create_channel_pair()
    with sender:
        sender.socket.sendall(size.to_bytes(4) + body)
    with receiver, suppress(SecdevError, ConnectionError):
        assert isinstance(receiver.receive(1), dict)


def test_an_unfinished_message_times_out():
    sender, receiver = create_channel_pair()
    with sender, receiver:
        sender.socket.sendall(b"\0\0\0\x09{")
        with pytest.raises(TimeoutError):
            receiver.receive(0.05)


def test_a_long_path_works_and_a_link_does_not(tmp_path):
    (directory := tmp_path / ("x" * 200)).mkdir()
    with rpc.listen(directory / "real.sock"):
        rpc.connect(directory / "real.sock").close()
        (directory / "link.sock").symlink_to("real.sock")
        with pytest.raises(ConnectionRefusedError):
            rpc.connect(directory / "link.sock")

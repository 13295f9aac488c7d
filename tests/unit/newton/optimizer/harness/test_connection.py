import os
import pickle
import socket
from multiprocessing.connection import Connection

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev_newton.optimizer.harness.connection import PeerConnection

_ATOMS = st.none() | st.integers() | st.floats() | st.text() | st.binary() | st.complex_numbers()
_DATA = st.recursive(
    _ATOMS,
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.integers(), inner),
    max_leaves=8,
)


def create_socket_pair():
    return [end.detach() for end in socket.socketpair()]


def round_trip(value):
    sender_fd, receiver_fd = create_socket_pair()
    PeerConnection(sender_fd, create_proxy=print).send("return", value)
    return PeerConnection(receiver_fd).receive()[1]


@given(_DATA)
def test_plain_data_arrives_as_it_was(value):
    assert repr(round_trip(value)) == repr(value)


@pytest.mark.parametrize("dtype", ["?", "i1", ">u4", "f4", "c16"])
def test_arrays_keep_shape_and_type(dtype):
    sent = np.arange(6).reshape(2, 3).astype(dtype).T
    received = round_trip(sent)
    assert (received.dtype, received.flags.writeable) == (sent.dtype, True)
    assert np.array_equal(received, sent)
    assert round_trip(sent[1, 1]) == sent[1, 1]


@pytest.mark.parametrize("value", [np.array([None]), os.getpid, {1}])
def test_sending_an_unsupported_type_raises(value):
    with pytest.raises(TypeError, match="cannot pass"):
        round_trip(value)


@pytest.mark.parametrize(
    "message",
    [
        pickle.dumps(("return", 1)),
        b'["return", {"function": 0}]',
        b'["return", {"array": ["O", [1], {"bytes": "AAAAAAAAAAA="}]}]',
        b'["return", {"array": ["f8", [1000000000000], {"bytes": ""}]}]',
    ],
)
def test_the_scorer_takes_nothing_but_data(message):
    sender_fd, receiver_fd = create_socket_pair()
    Connection(sender_fd).send_bytes(message)
    with pytest.raises(ValueError, match=r"."):
        PeerConnection(receiver_fd).receive()

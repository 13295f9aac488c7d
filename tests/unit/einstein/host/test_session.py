from hypothesis import given
from hypothesis import strategies as st

from secdev_einstein.host import session
from secdev_einstein.remote.protocol import BEGIN_MARKER


@given(
    st.lists(st.sampled_from([b"<", b"x", BEGIN_MARKER[:5], BEGIN_MARKER[:-1] + b" "])).map(
        b"".join
    )
)
def test_reading_stops_exactly_after_the_begin_marker(login_output):
    stream, received = login_output + BEGIN_MARKER + b"the command's own output", bytearray()
    while not received.endswith(BEGIN_MARKER):
        assert len(received) < len(stream)
        received += stream[len(received) :][: session._count_missing_marker_bytes(received)]
    assert received == login_output + BEGIN_MARKER

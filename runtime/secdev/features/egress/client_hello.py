"""The server name in the first message of a TLS client (RFC 8446, 4.1.2; RFC 6066, 3)."""

from collections.abc import Callable

HANDSHAKE_RECORD_TYPE = b"\x16"
ACCESS_DENIED_ALERT = b"\x15\x03\x03\x00\x02\x02\x31"  # a fatal alert
MAX_HELLO_BYTES = 64 * 1024  # including record headers; typical messages have about 2 kB

_CLIENT_HELLO = 1
_SERVER_NAME = b"\0\0"


class _FieldReader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0

    def __bool__(self) -> bool:
        return self._position < len(self._data)

    def read_bytes(self, size: int) -> bytes:
        start, self._position = self._position, self._position + size
        if self._position > len(self._data):
            raise ValueError("truncated field")
        return self._data[start : self._position]

    def read_vector(self, length_size: int) -> bytes:
        return self.read_bytes(int.from_bytes(self.read_bytes(length_size)))

    def read_section(self, length_size: int) -> _FieldReader:
        return _FieldReader(self.read_vector(length_size))


def read_client_hello(read_exactly: Callable[[int], bytes]) -> tuple[bytes, str | None]:
    """Return the raw TLS records that contain the ClientHello, and its server name."""
    records, message = bytearray(), bytearray()
    while len(message) < 4 + int.from_bytes(message[1:4]):
        header = read_exactly(5)
        size = int.from_bytes(header[3:])
        if header[:1] != HANDSHAKE_RECORD_TYPE or len(records) + size > MAX_HELLO_BYTES:
            raise ValueError("not a TLS ClientHello")
        fragment = read_exactly(size)
        records += header + fragment
        message += fragment
    if message[0] != _CLIENT_HELLO:
        raise ValueError("not a TLS ClientHello")
    return bytes(records), _parse_server_name(_FieldReader(bytes(message[1:])).read_section(3))


def _parse_server_name(hello: _FieldReader) -> str | None:
    hello.read_bytes(2 + 32)  # version, random
    for length_size in (1, 2, 1):  # session, ciphers, compression
        hello.read_vector(length_size)
    extensions = _FieldReader(hello.read_vector(2) if hello else b"")
    names = []
    while extensions:
        extension_type, content = extensions.read_bytes(2), extensions.read_section(2)
        entries = content.read_section(2) if extension_type == _SERVER_NAME else None
        while entries:
            entries.read_bytes(1)
            names.append(entries.read_vector(2).decode("ascii"))
    if len(names) > 1:
        raise ValueError("several server names")  # the server might pick an unchecked one
    return names[0].lower().removesuffix(".") if names else None

"""Output and files on one stream. A frame is a JSON header line, then `size` bytes of data."""

import json
import os
from contextlib import suppress

from .protocol import Message

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

    Frames = Iterator[tuple[Message, bytes]]

_CHUNK_BYTES = 64 * 1024


def send_frame(sink: "BinaryIO", kind: str, data: bytes = b"", **fields: object) -> None:
    sink.write(json.dumps(dict(fields, kind=kind, size=len(data))).encode() + b"\n" + data)
    sink.flush()


def send_file(sink: "BinaryIO", name: str, source: "BinaryIO") -> None:
    send_frame(sink, "file", name=name)
    for data in iter(lambda: source.read(_CHUNK_BYTES), b""):
        send_frame(sink, "data", data)
    send_frame(sink, "data")


def read_frames(source: "BinaryIO") -> "Frames":
    """Raise EOFError at EOF: a complete stream ends with a frame at which the reader stops."""
    while True:
        line = source.readline()
        if not line.endswith(b"\n"):
            raise EOFError
        header = json.loads(line.decode())
        data = source.read(header["size"])
        if len(data) < header["size"]:
            raise EOFError
        yield header, data


def receive_file(frames: "Frames", path: bytes) -> None:
    """Write the data that follows a `file` frame to `path`. An incomplete file is removed."""
    try:
        with open(path, "wb") as file:
            for data in iter(lambda: next(frames)[1], b""):
                file.write(data)
    except BaseException:
        with suppress(OSError):
            os.unlink(path)
        raise

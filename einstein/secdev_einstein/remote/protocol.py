"""The calling convention of remote programs, which tolerates output from the login shell."""

import binascii
import json
import os

TYPE_CHECKING = False  # importing `typing` would take a fifth of the start-up time
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Message = dict[str, Any]
else:
    Message = dict

# On both streams, the output before this marker is the login shell's.
BEGIN_MARKER = b"<<secdev begins>>"
# On stderr, followed by a line of JSON.
REFUSAL_MARKER = b"<<secdev refuses>>"
SECDEV_FAILURE_STATUS = 125


class RefusalError(Exception):
    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


def encode_request(request: Message) -> str:
    """Return one argument that needs no quoting in any shell."""
    return binascii.b2a_base64(json.dumps(request).encode(), newline=False).decode()


def decode_request(encoded_request: str) -> Message:
    request: Message = json.loads(binascii.a2b_base64(encoded_request).decode())
    return request


def encode_text(text: str) -> bytes:
    """Encode explicitly, since Python 3.6 accepts only ASCII in the C locale."""
    return text.encode("utf-8", "surrogateescape")


def write_begin_marker() -> None:
    os.write(1, BEGIN_MARKER)
    if not os.isatty(1):  # a terminal carries both streams
        os.write(2, BEGIN_MARKER)


def serve_request(main: "Callable[[Message], Any]", request: Message) -> int:
    """Run `main`. A request without `framed` comes from a job, so errors are plain text."""
    try:
        response = main(request)
    except (RefusalError, OSError) as error:
        texts = [error.message, error.hint] if isinstance(error, RefusalError) else [str(error), ""]
        if request.get("framed"):
            os.write(2, REFUSAL_MARKER + json.dumps(texts).encode() + b"\n")
        else:
            os.write(2, encode_text("secdev: " + " ".join(texts).strip() + "\n"))
        return SECDEV_FAILURE_STATUS
    if response is not None:
        write_begin_marker()
        print(json.dumps(response), flush=True)
    return 0

"""Text, CSV included: numbers within the tolerance, and all else exactly."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest
from typing import IO

from secdev_newton.provenance.comparison.literals import are_literals_close
from secdev_newton.provenance.comparison.models import Difference, Tolerance

CHUNK_BYTES = 1024**2
_CONTEXT_BYTES = 40
# The spaces around a number belong to it, since a table's padding varies with sign and length.
# Digits in a name, a colour or a version (x1, #0e0000, 1.10.2) are text.
_NUMBER = re.compile(
    rb"""[ ]*+(?P<literal>[-+]?(?<![\w.\#])
        (?: (?>(?:\d+\.?\d*|\.\d+)(?:[edq][-+]?\d+)?)(?!\.\d) | (?:nan|inf(?:inity)?)(?=j?\b) )
    )[ ]*""",
    re.VERBOSE | re.IGNORECASE,
)
_TOKEN = re.compile(_NUMBER.pattern + rb"| [ ]+ | \w+ | .", _NUMBER.flags | re.DOTALL)
_LOOKAHEAD_BYTES = 16  # more than `_TOKEN` examines after a match


def read_chunks(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield lines. A line of more than `CHUNK_BYTES` comes in several chunks."""
    return iter(partial(stream.readline, CHUNK_BYTES), b"")


def compare_text(expected: IO[bytes], actual: IO[bytes], tolerance: Tolerance) -> None:
    compare_chunks(read_chunks(expected), read_chunks(actual), tolerance)


def compare_chunks(
    expected: Iterator[bytes],
    actual: Iterator[bytes],
    tolerance: Tolerance,
    first_line_number: int = 1,
) -> None:
    for line_number, chunks in enumerate(zip_longest(expected, actual), first_line_number):
        if None in chunks:
            values = (_quote(chunk) if chunk else "the end of the file" for chunk in chunks)
            raise Difference(f"line {line_number}", *values)
        if chunks[0] != chunks[1] or not chunks[0].endswith(b"\n"):
            tokens = _tokenize_line(chunks[0], expected), _tokenize_line(chunks[1], actual)
            _compare_tokens(line_number, *tokens, tolerance)


def _tokenize_line(chunk: bytes, chunks: Iterator[bytes]) -> Iterator[re.Match[bytes]]:
    """Yield the tokens of the line that starts with `chunk` and may continue in `chunks`."""
    offset = 0
    while True:
        next_chunk = b"" if chunk.endswith(b"\n") else next(chunks, b"")
        limit = len(chunk) - _LOOKAHEAD_BYTES if next_chunk else len(chunk)
        for token in _TOKEN.finditer(chunk, offset):
            # A token near the end may continue in `next_chunk`. An overlong one is split.
            if token.end() > limit and len(chunk) - token.start() < 2 * CHUNK_BYTES:
                break
            offset = token.end()
            yield token
        if not next_chunk:
            return
        start = max(offset - 1, 0)  # one byte stays, for the lookbehind
        chunk, offset = chunk[start:] + next_chunk, offset - start


def _compare_tokens(
    line_number: int,
    expected: Iterator[re.Match[bytes]],
    actual: Iterator[re.Match[bytes]],
    tolerance: Tolerance,
) -> None:
    column = 1
    for first, second in zip_longest(expected, actual):
        if not (first and second and first[0] == second[0]):
            literals = [token and token["literal"] for token in (first, second)]
            if not all(literals):
                values = _describe_token(first), _describe_token(second)
                raise Difference(f"line {line_number}, column {column}", *values)
            values = literals[0].decode(), literals[1].decode()
            if not are_literals_close(*values, tolerance):
                column += first.start("literal") - first.start()
                raise Difference(f"line {line_number}, column {column}", *values)
        column += len(first[0])


def _describe_token(token: re.Match[bytes] | None) -> str:
    if not token:
        return "the end of the file"
    start = token.start()
    while start and token.string[start] & 0xC0 == 0x80:  # inside a UTF-8 sequence
        start -= 1
    return _quote(token.string[start : token.end() + _CONTEXT_BYTES])


def _quote(content: bytes) -> str:
    return repr(content[:200].decode(errors="backslashreplace"))

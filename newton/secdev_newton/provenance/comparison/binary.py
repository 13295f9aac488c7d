"""Byte-for-byte comparison."""

from typing import IO

from secdev_newton.provenance.comparison.models import Difference

_BLOCK_BYTES = 64 * 1024


def find_byte_difference(expected: IO[bytes], actual: IO[bytes]) -> Difference | None:
    """Compare from the streams' current positions."""
    offset = expected.tell()
    while (first := expected.read(_BLOCK_BYTES)) == (second := actual.read(_BLOCK_BYTES)):
        if not first:
            return None
        offset += len(first)
    pairs = enumerate(zip(first, second, strict=False))
    index = next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))
    values = (
        block[index : index + 8].hex(" ") or "the end of the file" for block in (first, second)
    )
    return Difference(f"byte {offset + index}", *values)


def compare_bytes(expected: IO[bytes], actual: IO[bytes]) -> None:
    if difference := find_byte_difference(expected, actual):
        raise difference

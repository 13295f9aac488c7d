"""Detects a file's format, unpacks it if it is an archive, and selects its comparison.

NumPy, h5py and Pillow are imported on first use. This Python has no `lazy import`.
"""

import gzip
import re
import zipfile
from typing import IO, cast

from secdev_newton.provenance.comparison import vector_graphics
from secdev_newton.provenance.comparison.binary import find_byte_difference
from secdev_newton.provenance.comparison.json_values import compare_json
from secdev_newton.provenance.comparison.models import (
    Difference,
    Tolerance,
    require_equal,
    require_same_names,
)
from secdev_newton.provenance.comparison.text import compare_text

MAX_ARCHIVE_DEPTH = 4
_HEADER_BYTES = 8192
_SIGNATURES = {
    "gzip": rb"\x1f\x8b\x08",
    "zip": rb"PK\x03\x04",
    "npy": rb"\x93NUMPY",
    "hdf5": rb"(?:.{512}|.{1024}|.{2048}|.{4096})?\x89HDF\r\n\x1a\n",  # after a user block
    "pdf": rb"%PDF-",
    "image": rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP",
    "binary": rb".*[\0-\x06\x0e-\x1a]",
    "postscript": rb"%!PS",
    "svg": rb"\s*(?:<[?!].*)?<svg\b",
}


def _detect_format(name: str, stream: IO[bytes]) -> str:
    stream.seek(0)
    header = stream.read(_HEADER_BYTES)
    stream.seek(0)
    for format_name, signature in _SIGNATURES.items():
        if re.match(signature, header, re.DOTALL):
            return format_name
    return "json" if name.lower().endswith(".json") else "text"


def compare_streams(
    name: str, expected: IO[bytes], actual: IO[bytes], tolerance: Tolerance, depth: int = 0
) -> bool:
    """Return whether the bytes are identical. Raise `Difference` unless the contents agree."""
    if not (byte_difference := find_byte_difference(expected, actual)):
        return True
    format_name = _detect_format(name, expected)
    require_equal("format", format_name, _detect_format(name, actual))
    match format_name:
        case "gzip" if depth < MAX_ARCHIVE_DEPTH:
            with gzip.open(expected) as first, gzip.open(actual) as second:
                streams = cast(IO[bytes], first), cast(IO[bytes], second)
                compare_streams(name.removesuffix(".gz"), *streams, tolerance, depth + 1)
        case "zip" if depth < MAX_ARCHIVE_DEPTH:
            _compare_zip(expected, actual, tolerance, depth + 1)
        case "npy":
            from secdev_newton.provenance.comparison.arrays import compare_npy

            compare_npy(expected, actual, tolerance)
        case "hdf5":
            from secdev_newton.provenance.comparison.hdf5 import compare_hdf5

            compare_hdf5(expected, actual, tolerance)
        case "image":
            from secdev_newton.provenance.comparison.images import compare_images

            compare_images(expected, actual)
        case "pdf":
            vector_graphics.compare_pdf(expected, actual, tolerance)
        case "svg":
            vector_graphics.compare_svg(expected, actual, tolerance)
        case "postscript":
            vector_graphics.compare_postscript(expected, actual, tolerance)
        case "json":
            compare_json(expected, actual, tolerance)
        case "text":
            compare_text(expected, actual, tolerance)
        case _:
            raise byte_difference
    return False


def _compare_zip(expected: IO[bytes], actual: IO[bytes], tolerance: Tolerance, depth: int) -> None:
    with zipfile.ZipFile(expected) as first, zipfile.ZipFile(actual) as second:
        require_same_names("member", set(first.namelist()), set(second.namelist()))
        require_equal("member count", len(first.infolist()), len(second.infolist()))
        # A name can occur twice.
        members = (
            sorted(file.infolist(), key=lambda info: info.filename) for file in (first, second)
        )
        for first_info, second_info in zip(*members, strict=True):
            with first.open(first_info) as first_member, second.open(second_info) as second_member:
                name = first_info.filename
                try:
                    compare_streams(name, first_member, second_member, tolerance, depth)
                except Difference as difference:
                    difference.prefix_position(name)
                    raise

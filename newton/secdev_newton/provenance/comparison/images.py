"""Raster images, by their pixels and the metadata that affects their display."""

import hashlib
import struct
from typing import IO

import numpy as np
from PIL import ExifTags, Image

from secdev_newton.provenance.comparison.models import Difference, require_equal

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")  # Pillow's other decoders stay unused
_DISPLAY_KEYS = ("dpi", "gamma", "icc_profile", "transparency", "duration", "loop")
_STRIP_PIXELS = 1024**2
MAX_PIXEL_COUNT = 100_000_000
Image.MAX_IMAGE_PIXELS = None


def compare_images(expected: IO[bytes], actual: IO[bytes]) -> None:
    with (
        Image.open(expected, formats=_FORMATS) as first,
        Image.open(actual, formats=_FORMATS) as second,
    ):
        frame_count = getattr(first, "n_frames", 1)
        require_equal("frame count", frame_count, getattr(second, "n_frames", 1))
        for frame_index in range(frame_count):
            first.seek(frame_index)
            second.seek(frame_index)
            try:
                _compare_frames(first, second)
            except Difference as difference:
                if frame_count > 1:
                    difference.prefix_position(f"frame {frame_index + 1}")
                raise
        if first.format == "PNG":
            require_equal("16-bit pixel data", _hash_deep_png(expected), _hash_deep_png(actual))


def _compare_frames(expected: Image.Image, actual: Image.Image) -> None:
    require_equal("size", expected.size, actual.size)
    require_equal("colour mode", expected.mode, actual.mode)
    width, height = expected.size
    if width * height > MAX_PIXEL_COUNT:
        raise ValueError(f"{width} x {height} pixels are more than {MAX_PIXEL_COUNT:,}")
    strip_height = max(_STRIP_PIXELS // width, 1)
    for top in range(0, height, strip_height):
        box = (0, top, width, min(top + strip_height, height))
        first, second = (
            np.atleast_3d(strip.convert("RGBA") if strip.mode == "P" else strip)
            for strip in (expected.crop(box), actual.crop(box))
        )
        if (mismatches := (first != second).any(axis=2)).any():
            y, x = np.unravel_index(mismatches.argmax(), mismatches.shape)
            raise Difference(f"pixel ({x}, {top + y})", first[y, x].tolist(), second[y, x].tolist())
    for key in _DISPLAY_KEYS:
        require_equal(key, expected.info.get(key), actual.info.get(key))
    orientations = [image.getexif().get(ExifTags.Base.Orientation) for image in (expected, actual)]
    require_equal("orientation", *orientations)


def _hash_deep_png(stream: IO[bytes]) -> str:
    """Pillow drops the low byte of 16-bit colour, so such a PNG's data chunks must be equal."""
    stream.seek(24)
    if stream.read(1) != b"\x10":
        return "none"
    stream.seek(8)
    digest = hashlib.sha256()
    while len(header := stream.read(8)) == 8:
        length, chunk_type = struct.unpack(">I4s", header)
        end = stream.tell() + length
        while chunk_type == b"IDAT" and (block := stream.read(min(end - stream.tell(), 65536))):
            digest.update(block)
        stream.seek(end + 4)
    return f"SHA-256 {digest.hexdigest()[:16]}"

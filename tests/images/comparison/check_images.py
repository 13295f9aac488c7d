"""Raster images, SVG and EPS."""

import io
import struct
import zlib

import pytest
from PIL import Image, PngImagePlugin


def encode_image(image_format, date, colour=0, mode="RGB", **options):
    image = Image.new("RGB", (16, 16))
    image.putpixel((3, 5), (colour, 0, 0))
    metadata = PngImagePlugin.PngInfo()
    metadata.add_text("Creation Time", date)
    stream = io.BytesIO()
    image.convert(mode).save(stream, image_format, pnginfo=metadata, comment=date, **options)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("image_format", "mode"), [("PNG", "RGB"), ("PNG", "P"), ("JPEG", "RGB"), ("GIF", "P")]
)
def test_an_image_differs_by_its_pixels_not_its_timestamp(compare_contents, image_format, mode):
    expected = encode_image(image_format, "Monday", 0, mode)
    statuses = [
        compare_contents(expected, encode_image(image_format, "Friday", colour, mode)).status
        for colour in (0, 255)
    ]
    assert statuses == ["equivalent", "different"]


def test_the_least_change_of_a_pixel_or_the_resolution_differs(compare_contents):
    expected = encode_image("PNG", "Monday")
    result = compare_contents(expected, encode_image("PNG", "Monday", 1))
    assert result[2:5] == ("pixel (3, 5)", "[0, 0, 0]", "[1, 0, 0]")
    assert compare_contents(expected, encode_image("PNG", "Monday", dpi=(9, 9))).position == "dpi"


def test_the_low_byte_of_16_bit_colour_counts(compare_contents):
    def encode_png(low_byte, date):
        chunks = [
            b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 16, 2, 0, 0, 0),
            b"tEXtDate\0" + date,
            b"IDAT" + zlib.compress(bytes([0, 0, low_byte, 0, 0, 0, 0])),
            b"IEND",
        ]
        return b"\x89PNG\r\n\x1a\n" + b"".join(
            struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
            for chunk in chunks
        )

    assert compare_contents(encode_png(0, b"a"), encode_png(0, b"b")).status == "equivalent"
    assert compare_contents(encode_png(0, b"a"), encode_png(1, b"a")).status == "different"


def test_svg_ids_may_change_but_not_what_they_refer_to(compare_contents):
    template = """<?xml version="1.0"?>
<svg><dc:date>{}</dc:date><path id="{}" d="M 0 1.5"/><path id="{}" d="M 0 2"/>
<use xlink:href="#{}"/></svg>"""
    expected = template.format("2026", "m0a1b2c3d4e", "mffffffffff", "m0a1b2c3d4e")
    new_ids = "m1234567890", "maaaaaaaaaa"
    statuses = [
        compare_contents(expected, template.format("2027", *new_ids, target)).status
        for target in new_ids
    ]
    assert statuses == ["equivalent", "different"]


def test_eps_differs_by_its_drawing_not_its_date(compare_contents):
    template = "%!PS-Adobe-3.0 EPSF-3.0\n%%CreationDate: {}\n0 {} lineto\n"
    expected = template.format("Monday", 1.5)
    assert compare_contents(expected, template.format("Friday", 1.5)).status == "equivalent"
    assert compare_contents(expected, template.format("Friday", 1.6)).actual == "1.6"

"""SVG, PostScript and PDF, apart from their timestamps and random ids."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from secdev_newton.provenance.comparison.models import Difference, Tolerance, require_equal
from secdev_newton.provenance.comparison.text import compare_chunks, read_chunks

MAX_PAGE_COUNT = 2000
_SVG_DATE = re.compile(rb"<dc:date>[^<]*</dc:date>")
_SVG_RANDOM_ID = re.compile(rb"""(\sid=["']|href=["']#|url\(#)([\w.-]{0,64}[0-9a-f]{6}[\w.-]*)""")
_POSTSCRIPT_DATE = re.compile(rb"%%CreationDate:[^\r\n]*|%DVIPSSource:.*|/CreationDate \([^)]*\)")
_PDF_VOLATILE_KEYS = ("CreationDate", "ModDate", "File size")


def compare_svg(expected: IO[bytes], actual: IO[bytes], tolerance: Tolerance) -> None:
    compare_chunks(_normalize_svg(expected), _normalize_svg(actual), tolerance)


def _normalize_svg(stream: IO[bytes]) -> Iterator[bytes]:
    """Number the random ids in order of appearance, so that a changed reference still differs."""
    indexes: dict[bytes, int] = {}

    def replace_id(match: re.Match[bytes]) -> bytes:
        return b"%sid%d" % (match[1], indexes.setdefault(match[2], len(indexes)))

    for chunk in read_chunks(stream):
        yield _SVG_RANDOM_ID.sub(replace_id, _SVG_DATE.sub(b"<dc:date/>", chunk))


def compare_postscript(expected: IO[bytes], actual: IO[bytes], tolerance: Tolerance) -> None:
    first, second = (
        (_POSTSCRIPT_DATE.sub(b"%", chunk) for chunk in read_chunks(stream))
        for stream in (expected, actual)
    )
    compare_chunks(first, second, tolerance)


def compare_pdf(expected: IO[bytes], actual: IO[bytes], tolerance: Tolerance) -> None:
    """Compare each page's text and its drawing as vectors, where no change is below a pixel."""
    with tempfile.TemporaryDirectory() as directory:
        paths = Path(directory, "expected.pdf"), Path(directory, "actual.pdf")
        for stream, path in zip((expected, actual), paths, strict=True):
            with open(path, "wb") as file:
                shutil.copyfileobj(stream, file)
        first, second = map(_read_properties, paths)
        require_equal("page count", first["Pages"], second["Pages"])
        if (page_count := int(first["Pages"])) > MAX_PAGE_COUNT:
            raise ValueError(f"{page_count} pages are more than {MAX_PAGE_COUNT}")
        _compare_conversions("text", ["pdftotext", "-layout"], paths, tolerance)
        for page in map(str, range(1, page_count + 1)):
            argv = ["pdftocairo", "-svg", "-f", page, "-l", page]
            _compare_conversions(f"page {page}, drawing as SVG", argv, paths, tolerance)
        for key in sorted((first.keys() | second.keys()).difference(_PDF_VOLATILE_KEYS)):
            require_equal(key, first.get(key), second.get(key))
        for argv in (["pdfinfo", "-url"], ["pdfdetach", "-list"]):
            require_equal(" ".join(argv), *(_run_poppler([*argv, path]) for path in paths))


def _run_poppler(argv: list[str | Path]) -> str:
    """Poppler skips what it cannot parse and exits with 0, which could hide a difference."""
    process = subprocess.run(argv, capture_output=True, text=True, errors="replace")
    if process.returncode or "Syntax Error" in process.stderr:
        raise ValueError(f"{argv[0]}: {process.stderr.strip()[:200]}")
    return process.stdout


def _read_properties(path: Path) -> dict[str, str]:
    lines = (line.partition(":") for line in _run_poppler(["pdfinfo", path]).splitlines())
    return {key: value.strip() for key, _, value in lines}


def _compare_conversions(
    position: str, argv: list[str], paths: tuple[Path, Path], tolerance: Tolerance
) -> None:
    outputs = [path.with_suffix(".converted") for path in paths]
    for path, output in zip(paths, outputs, strict=True):
        _run_poppler([*argv, path, output])
    with open(outputs[0], "rb") as expected, open(outputs[1], "rb") as actual:
        try:
            compare_chunks(read_chunks(expected), read_chunks(actual), tolerance)
        except Difference as difference:
            difference.prefix_position(position)
            raise

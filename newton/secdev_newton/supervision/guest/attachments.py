"""Reading a report's attachments in the sandbox, so that the host never opens or renders them."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.units import format_size
from secdev_newton.supervision import limits

_MAX_PREVIEW_PAGES = 4
_PREVIEW_PIXELS = 1600  # on the longer side


def read_attachments(paths: list[Path]) -> list[tuple[str, bytes]]:
    files: list[tuple[str, bytes]] = []
    for path in paths:
        files += _read_with_previews(path)
        if len(files) > limits.MAX_FILES:
            raise SecdevError(f"A report has at most {limits.MAX_FILES} files.", "Attach fewer.")
        if sum(len(content) for _, content in files) > limits.MAX_FILE_BYTES:
            raise _build_size_error("The files together are")
    return files


def _build_size_error(subject: str) -> SecdevError:
    return SecdevError(
        f"{subject} larger than {format_size(limits.MAX_FILE_BYTES)}.",
        "Attach a plot, and name the path of the data in the text.",
    )


def _read_with_previews(path: Path) -> Iterator[tuple[str, bytes]]:
    """Yield names and contents. A one-page PDF becomes a PNG; a longer one follows its previews."""
    if not path.is_file():
        reason = "is not a regular file" if path.exists() else "does not exist"
        raise SecdevError(f"{path} {reason}.", "Nothing was sent. Check the path after --attach.")
    if path.stat().st_size > limits.MAX_FILE_BYTES:
        raise _build_size_error(f"{path} is")
    content = path.read_bytes()
    if not content:
        raise SecdevError(f"{path} is empty.", "Nothing was sent. Regenerate the file.")
    pages = _render_pdf_pages(path, content) if path.suffix.lower() == ".pdf" else []
    if len(pages) == 1:
        yield f"{path.stem}.png", pages[0]
        return
    for number, page in enumerate(pages, 1):
        yield f"{path.stem}-{number}.png", page
    yield path.name, content


def _render_pdf_pages(path: Path, content: bytes) -> list[bytes]:
    with tempfile.TemporaryDirectory() as directory:
        options = f"-png -cropbox -scale-to {_PREVIEW_PIXELS} -l {_MAX_PREVIEW_PAGES}".split()
        try:
            process = subprocess.run(
                ["pdftoppm", *options, "-", f"{directory}/page"],
                input=content,
                capture_output=True,
                timeout=120,
            )
            reason = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            pages = [] if process.returncode else sorted(Path(directory).iterdir())
        except subprocess.TimeoutExpired:
            reason, pages = "pdftoppm timed out after 120 s", []
        if not pages:
            raise SecdevError(
                f"{path} cannot be rendered: {reason}.", "Nothing was sent. Save the figure as PNG."
            )
        return [page.read_bytes() for page in pages]

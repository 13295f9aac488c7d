"""The record as one self-contained HTML file without scripts."""

import base64
import mimetypes
import os
import subprocess
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from secdev_newton import documents, scaffold
from secdev_newton.literature.tex import from_tex
from secdev_newton.record import files, pointers, problems, runs
from secdev_newton.record.entry import Entry
from secdev_newton.record.log import Log
from secdev_newton.record.log_index import LogIndex
from secdev_newton.status import claims
from secdev_newton.status.results_cache import load_report
from secdev_newton.status.summary import build_summary

MAX_ENTRIES = 2000
MAX_FIGURES = 40
MAX_FIGURE_BYTES = 2 * 1024**2


class EmbeddedFigure(NamedTuple):
    name: str
    caption: str
    data_url: str  # empty if the figure cannot be embedded


def _build_data_url(path: Path) -> str:
    content, media_type = b"", mimetypes.guess_type(path.name)[0]
    if path.suffix == ".pdf":
        media_type, argv = (
            "image/png",
            ["pdftoppm", "-png", "-singlefile", "-scale-to", "1000", str(path)],
        )
        with suppress(OSError, subprocess.SubprocessError):
            content = subprocess.run(argv, capture_output=True, timeout=20, check=True).stdout
    elif path.suffix != ".eps" and path.stat().st_size <= MAX_FIGURE_BYTES:
        content = path.read_bytes()
    is_within_limit = 0 < len(content) <= MAX_FIGURE_BYTES
    return (
        f"data:{media_type};base64,{base64.b64encode(content).decode()}" if is_within_limit else ""
    )


def _embed_figures(root: Path, entries: list[Entry]) -> tuple[list[EmbeddedFigure], int]:
    """Return the figures of the documents, then those of `entries`, and the total count."""
    captions = {
        os.path.relpath(figure.path, root): from_tex(figure.caption, keep_formulas=False)
        for figure in documents.figures(documents.read_documents(root))
        if figure.path
    }
    for entry in entries:
        mentioned_paths = [path for path, _ in pointers.find_paths(entry.text)] + entry.values(
            "Evidence"
        )
        for name in mentioned_paths:
            is_result = not name.startswith(files.SOURCES) and not name.endswith("/main.pdf")
            if name.endswith(files.FIGURE_SUFFIXES) and is_result and os.path.isfile(root / name):
                captions.setdefault(name, f"{entry.title} ({entry.time} UTC)")
    shown_captions = islice(captions.items(), MAX_FIGURES)
    return [
        EmbeddedFigure(name, text, _build_data_url(root / name)) for name, text in shown_captions
    ], len(captions)


def _get_entry_state(root: Path, entry: Entry) -> str:
    if entry.is_open:
        return "running" if runs.is_alive(root, entry) else "open"
    outcome = entry.get("Outcome").lower()
    failure_states = ("blocked", "failed", "killed", "timed out")
    return next((state for state in failure_states if outcome.startswith(state)), "")


def render_page(root: Path, index: LogIndex) -> bytes:
    log = Log.read(root)
    report, resolver = load_report(root, index, None, MAX_ENTRIES), pointers.PathResolver(root, log)
    entries = list(islice(log.newest_first(), MAX_ENTRIES))
    figures, figure_count = _embed_figures(root, entries)
    page = scaffold.render_template(
        "status.html.j2",
        now=time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime()),
        summary=build_summary(root, index, report),
        entries=[(entry, _get_entry_state(root, entry)) for entry in entries],
        is_truncated=len(entries) == MAX_ENTRIES < len(log.sections),
        claims=[
            (entry, *pair)
            for entry in log.having("Claim")
            for pair in zip(
                entry.claims, claims.summarize_claims(entry, report, resolver), strict=True
            )
        ],
        claim_text=claims,
        stale_files={item["file"] for item in report["stale"]["shown"] if "file" in item},
        has_evidence=resolver.has_evidence,
        corrections=log.corrections,
        dead_ends=problems.parse_dead_ends(files.read_text(root / files.PROBLEMS), MAX_ENTRIES)[0][
            ::-1
        ],
        figures=figures,
        figure_count=figure_count,
    )
    return page.encode(errors="replace")

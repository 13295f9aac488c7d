"""Compiles a document, and reports which files that took."""

import os
import re
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path

from secdev_newton.export.models import BUILD_TIMEOUT_SECONDS, BuildReport

_OPTIONS = ("-recorder", "-interaction=nonstopmode", "-halt-on-error", "-file-line-error")
_MAX_PASS_COUNT = 5
_ERROR = re.compile(
    r"^(?:! )?(?:LaTeX|Package \S+) Error: .*|^[^:\n]+\.\w+:\d+: .*|^! .*"
    r"|^.*(?:\nwhile executing)?---line \d+ of file .*|^.*ERROR - .*",
    re.MULTILINE,
)
_UNDEFINED_NAME = re.compile(r"Warning: (?:Reference|Citation) [`']([^'\n]*)' .*undefined")
_LUATEX_PACKAGE = re.compile(r"^[^%\n]*\{(?:fontspec|unicode-math)\}", re.MULTILINE)


def build_with_latexmk(root: Path, main_path: Path) -> BuildReport:
    """Compile as the authors do, with BibTeX and their latexmkrc."""
    engine = "lualatex" if _LUATEX_PACKAGE.search(_read_text(main_path)) else "pdflatex"
    argv = ["latexmk", f"-{engine}", "-outdir=.", "-auxdir=.", *_OPTIONS]
    report = _build_document(root, main_path, argv, 1)
    database = _read_text(main_path.with_suffix(".fdb_latexmk"))
    source_names = re.findall(r'^  "([^"\n]+)" [\d.]+ \d', database, re.MULTILINE)
    report.tool_inputs = _list_project_paths(root, main_path.parent, source_names)
    report.engine = engine
    return report


def build_like_arxiv(root: Path, main_path: Path) -> BuildReport:
    """Compile with pdflatex alone."""
    argv = ["pdflatex", "-no-shell-escape", *_OPTIONS]
    return _build_document(root, main_path, argv, _MAX_PASS_COUNT)


def _read_text(path: Path) -> str:
    return path.read_text(errors="surrogateescape") if path.is_file() else ""


def _build_document(
    root: Path, main_path: Path, argv: list[str], max_pass_count: int
) -> BuildReport:
    deadline = time.monotonic() + BUILD_TIMEOUT_SECONDS
    auxiliary_contents = None
    for _ in range(max_pass_count):
        if error := _run_compiler([*argv, f"./{main_path.name}"], main_path.parent, deadline):
            return BuildReport(error=error)
        previous_contents = auxiliary_contents
        written_paths = _list_recorded_paths(root, main_path, "OUTPUT")
        auxiliary_contents = [
            _read_text(root / path) for path in written_paths if not path.endswith((".pdf", ".log"))
        ]
        if auxiliary_contents == previous_contents:
            break
    conversion = subprocess.run(
        ["pdftotext", main_path.with_suffix(".pdf"), "-"], capture_output=True
    )
    if conversion.returncode:
        return BuildReport(error="LaTeX wrote no PDF")
    log_text = main_path.with_suffix(".log").read_text(errors="replace")
    read_paths = _list_recorded_paths(root, main_path, "INPUT")
    return BuildReport(
        tex_inputs=sorted(set(read_paths) - set(written_paths)),
        undefined_names=sorted(set(_UNDEFINED_NAME.findall(log_text))),
        text=conversion.stdout.decode(errors="replace"),
    )


def _run_compiler(argv: list[str], directory: Path, deadline: float) -> str:
    """Return the first error, or "" on success."""
    try:
        process = subprocess.run(
            argv,
            cwd=directory,
            env={**os.environ, "max_print_line": "1000"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=deadline - time.monotonic(),
        )
    except subprocess.TimeoutExpired:
        return f"{argv[0]} did not finish within {BUILD_TIMEOUT_SECONDS} s"
    if not process.returncode:
        return ""
    output = process.stdout.decode(errors="replace")
    if not (match := _ERROR.search(output)):
        return output.strip()[-300:] or f"{argv[0]} failed"
    context = re.match(r"\nl\.\d+ (.+)", output[match.end() :])  # it ends where TeX stopped
    return match[0][:300] + (f" At: {context[1]}" if context else "")


def _list_recorded_paths(root: Path, main_path: Path, operation: str) -> list[str]:
    recording = _read_text(main_path.with_suffix(".fls"))
    names = re.findall(rf'^{operation} "?(.*?)"?$', recording, re.MULTILINE)
    return _list_project_paths(root, main_path.parent, names)


def _list_project_paths(root: Path, directory: Path, names: Iterable[str]) -> list[str]:
    paths = {Path(os.path.normpath(directory / name)) for name in names}
    return sorted(
        str(path.relative_to(root))
        for path in paths
        if path.is_relative_to(root) and path.is_file()
    )

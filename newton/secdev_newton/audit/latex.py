"""Checks of the bibliography, and of the documents in draft/ and paper/."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from secdev_newton import documents, git
from secdev_newton.audit_context import AuditContext, Finding
from secdev_newton.literature import bibtex
from secdev_newton.literature.duplicates import have_same_identifier
from secdev_newton.record import files
from secdev_newton.record.fields import clip_text
from secdev_newton.record.locks import hold_lock

BUILD_TIMEOUT_SECONDS = 600
_SCRIPT_SUFFIXES = (
    *(".py", ".ipynb", ".jl", ".r", ".R", ".m", ".wl", ".wls", ".mac", ".sh"),
    *(".gp", ".gnuplot", ".plt", ".c", ".cc", ".cpp", ".f90", "Makefile"),
)


def check_bibliography(context: AuditContext) -> Iterator[Finding]:
    first_by_id: dict[str, bibtex.Reference] = {}
    for reference in context.references:
        key, location = reference.key, (files.REFERENCES, reference.line)
        if reference.syntax_error:
            yield Finding(
                *location, f"BibTeX cannot read this entry: {reference.syntax_error}.", "Fix it."
            )
            continue
        if duplicate := first_by_id.get(key.lower()):
            yield Finding(
                *location, f"The key {key} is on line {duplicate.line} too.", "Keep one of them."
            )
        elif duplicate := next(
            (
                first_by_id[canonical_id]
                for canonical_id in reference.canonical_ids
                if canonical_id in first_by_id
                and have_same_identifier(reference.fields, first_by_id[canonical_id].fields)
            ),
            None,
        ):
            message = f"{key} is the same paper as {duplicate.key}."
            yield Finding(*location, message, "Cite one, and delete the other.", "warning")
        first_by_id |= dict.fromkeys(
            {key.lower(), *reference.canonical_ids} - first_by_id.keys(), reference
        )
        if reference.fields.get("pending") == bibtex.PENDING_NOT_FOUND:
            message = f"No paper has the identifier of {key}."
            yield Finding(*location, message, "Delete the entry, and add the right one.")
        elif reference.fields.get("pending"):
            message = f"The metadata of {key} is still to be fetched."
            yield Finding(
                *location, message, "When online, run: research-paper --refresh", "warning"
            )


def check_citations(context: AuditContext) -> Iterator[Finding]:
    known_keys = bibtex.list_known_keys(context.root, context.references, context.documents)
    for document in context.documents:
        for key, line in documents.citations(document):
            if key not in known_keys:
                message = f"The citation {clip_text(key, 80)} is not in {files.REFERENCES}."
                hint = "Add the paper with research-paper, and cite the key that it prints."
                yield Finding(document.name, line, message, hint)


def _find_scripts_in_runs(context: AuditContext, figure: str) -> Iterator[str]:
    """Yield the scripts in the commands of the runs that wrote `figure`."""
    for entry in reversed(context.log.sections):
        if figure in entry.text or ", all listed in " in entry.text:
            listing = entry.get("Files")
            if list_file_match := re.search(r", all listed in (\S+)$", listing, re.M):
                listing = files.read_text(context.root / list_file_match[1])
            if f"\n{figure} (" in f"\n{listing}":
                command = entry.get("Command")
                cd_match = re.match(r"cd (\S+) && ", command)
                words = re.findall(r"[\w./+-]+", command)
                paths = [os.path.join(cd_match[1] if cd_match else "", word) for word in words]
                modules = [f"{path.replace('.', '/')}.py" for path in paths]
                paths += ["Makefile", "code/Makefile"] if "make" in words else []
                candidates = [*entry.get("Method").split(", "), *paths, *modules]
                yield from (name for name in candidates if name.endswith(_SCRIPT_SUFFIXES))


def _read_scripts(context: AuditContext) -> dict[str, str]:
    untracked_output = git.run_git(
        context.root, "ls-files", "-z", "-o", "--exclude-standard", "code", "draft", "paper"
    )
    names = (
        name
        for name in (*context.tracked, *git.list_paths(untracked_output))
        if name.endswith(_SCRIPT_SUFFIXES)
    )
    paths = {name: context.root / name for name in names}
    small_paths = {
        n: path for n, path in paths.items() if path.is_file() and path.stat().st_size < 2**22
    }
    return {name: path.read_text("utf-8", "replace") for name, path in small_paths.items()}


def _is_committed(root: Path, script: str) -> bool:
    return bool(
        git.run_git(root, "rev-parse", "-q", "--verify", f"HEAD:./{script}", accept=(0, 1, 128))
    )


def check_figures(context: AuditContext) -> Iterator[Finding]:
    root, figures = context.root, list(documents.figures(context.documents))
    script_texts = _read_scripts(context) if figures else {}
    is_committed_by_script: dict[str, bool] = {}
    for figure in figures:
        location, display_name = (
            (figure.document.name, figure.line),
            clip_text(figure.argument, 200),
        )
        if not figure.path:
            yield Finding(
                *location,
                f"The figure {display_name} is missing.",
                "Run its script, or fix the path.",
            )
            continue
        path = figure.path
        if figure.script:
            scripts = [figure.script]
        elif (tikz_path := path.with_suffix(".tex")).is_file():  # a TikZ drawing is its own script
            scripts = [os.path.relpath(tikz_path, root)]
        elif run := context.results.find_producer(os.path.relpath(path.resolve(), root.resolve())):
            scripts = [name for name in run.inputs if name.endswith(_SCRIPT_SUFFIXES)]
            if not scripts:  # the recorded command line is its script
                continue
        else:
            name_pattern = re.compile(
                rf"(?<![\w-]){re.escape(path.name)}|[\"'/]{re.escape(path.stem)}[\"']"
            )
            scripts = [
                s
                for s, text in script_texts.items()
                if path.stem in text and name_pattern.search(text)
            ]
            scripts = scripts or list(_find_scripts_in_runs(context, os.path.relpath(path, root)))
        scripts = [os.path.relpath(root / s, root) for s in scripts if os.path.isfile(root / s)]
        is_committed_by_script |= {
            s: _is_committed(root, s) for s in scripts if s not in is_committed_by_script
        }
        if not scripts:
            hint = "Make it with research-run, or name its script on this line: % source: code/…"
            yield Finding(*location, f"No script is known to make {display_name}.", hint)
        elif not any(is_committed_by_script[script] for script in scripts):
            message = f"{scripts[0]}, which makes {display_name}, is not committed."
            yield Finding(*location, message, "Commit it.", "warning")


def _parse_first_error(
    root: Path, document: documents.Document, output: str
) -> tuple[str, int, str]:
    directory = document.path.parent
    error_match = re.search(r"^(?:! )?((?:LaTeX|Package \S+) Error: .*)|^! (.*)", output, re.M)
    if match := re.search(r"^([^:\n]+\.\w+):(\d+): (.*)", output, re.M):
        name = os.path.relpath(directory / match[1], root)
        reason = error_match[1] if error_match and error_match[1] else match[3]
        return (
            (document.name, 1, reason) if name.startswith("..") else (name, int(match[2]), reason)
        )
    if match := re.search(r"^(.*)\nwhile executing---line", output, re.M):
        return files.REFERENCES, 1, match[1]
    if match := re.search(r"^(.*)---line (\d+) of file (.*)", output, re.M):
        return os.path.relpath(directory / match[3], root), int(match[2]), match[1]
    return (
        document.name,
        1,
        (error_match[1] or error_match[2]) if error_match else output.strip()[-200:],
    )


def check_build(context: AuditContext) -> Iterator[Finding]:
    """also compile each document in draft/ and paper/"""
    for document in (document for document in context.documents if document.is_main):
        engine = "-lualatex" if re.search(r"\{(fontspec|unicode-math)\}", document.text) else "-pdf"
        options = [engine, "-g", "-interaction=nonstopmode", "-halt-on-error", "-file-line-error"]
        with hold_lock(context.root, "build"):  # concurrent builds would share .aux files
            completed_process = subprocess.run(
                [
                    "timeout",
                    str(BUILD_TIMEOUT_SECONDS),
                    "latexmk",
                    *options,
                    f"./{document.path.name}",
                ],
                cwd=document.path.parent,
                env={**os.environ, "max_print_line": "1000"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        log_name = f"{document.name.removesuffix('.tex')}.log"
        if completed_process.returncode == 124:
            message = f"It did not compile within {BUILD_TIMEOUT_SECONDS} s."
            yield Finding(document.name, 1, message, f"See how far it got in {log_name}.")
        elif completed_process.returncode:
            name, line, reason = _parse_first_error(
                context.root, document, completed_process.stdout.decode(errors="replace")
            )
            message = f"{document.name} does not compile: {clip_text(reason, 200)}"
            yield Finding(name, line, message, f"Fix it; the details are in {log_name}.")
        else:
            yield from _find_undefined_references(
                context, document, files.read_text(context.root / log_name)
            )


def _find_undefined_references(
    context: AuditContext, main_document: documents.Document, log_text: str
) -> Iterator[Finding]:
    """LaTeX only warns of these, and prints a question mark."""
    pattern = (
        r"Warning: (Reference|Citation) [`']([^']*)' on page \S+ undefined on input line (\d+)"
    )
    for kind, name, line in dict.fromkeys(re.findall(pattern, log_text)):
        document_names = (
            document.name
            for document in (main_document, *context.documents)
            if name in "".join(document.text.split("\n")[int(line) - 1 : int(line)])
        )
        yield Finding(
            next(document_names, main_document.name),
            int(line),
            f"The {kind.lower()} {name} prints as a question mark.",
            "Define its \\label." if kind == "Reference" else "Check the key and \\bibliography.",
            "warning" if kind == "Reference" else "error",
        )

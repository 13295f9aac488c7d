"""The files that a deliverable references, which its hash must also cover."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from secdev_newton import documents, markdown
from secdev_newton.audit_context import AuditContext
from secdev_newton.paper.elements import list_values, parse_document
from secdev_newton.paper.outline import MAIN
from secdev_newton.paper.sources import list_value_references
from secdev_newton.record import files
from secdev_newton.team.config import Deliverable

_PROJECT_PATH = re.compile(r"(?<![\w/-])(?:\.\./|\./)*((?:code|data|draft)/[\w./+-]*\w)")
_DATA_PATTERN = re.compile(r"(?<![\w/-])(?:\.\./|\./)*(data/[\w*][\w./+*-]*[\w*])")


class References(NamedTuple):
    files: set[str]  # named, input or imported; each must be a plain file
    named_files: set[str]  # `files` without the modules that are only imported
    data_files: set[str]  # matched by a directory or a pattern
    value_names: set[str]
    citation_keys: set[str]


def collect_references(context: AuditContext, deliverable: Deliverable) -> References:
    root, own_files = context.root, deliverable.phase_config.files
    referenced, data_files, keys = set[str](), set[str](), set[str]()
    documents_by_name = {document.name: document for document in context.documents}
    latex_files = documents_by_name.keys() & set(own_files)
    for file in own_files:
        if file.endswith(".md"):
            text = markdown.mask_comments(files.read_text(root / file))
            keys.update(markdown.list_citation_keys(text))
            referenced.update(path for path in _PROJECT_PATH.findall(text) if Path(path).suffix)
            data_files |= _match_data_patterns(root, text)
        elif file in latex_files:
            inputs = list_values(parse_document(context.documents, file), "input")
            referenced.update(os.path.normpath(path) for path in inputs)
    referenced = {
        f"{name}.tex" if (root / f"{name}.tex").is_file() else name for name in referenced
    }
    if latex_files:
        included_files = context.paper_sources.find_included_files(set(latex_files))
        referenced.update(name for name in included_files if (root / name).is_file())
    if MAIN in latex_files:
        styles = (
            path for suffix in ("sty", "cls", "bib") for path in root.glob(f"paper/*.{suffix}")
        )
        referenced.update(str(path.relative_to(root)) for path in styles)
    latex_files |= {name for name in referenced if name.endswith(".tex")}
    for name in latex_files:
        document = documents_by_name.get(name) or documents.read_document(root, root / name)
        keys.update(key for key, _ in documents.citations(document))
    for figure in documents.figures(context.documents):
        if figure.document.name in latex_files:
            referenced.add(os.path.relpath(figure.path or root / "paper" / figure.argument, root))
    value_references = list_value_references(context.paper_sources.documents)
    value_names = {item.name for item in value_references if item.document in latex_files}
    named_files = {name for name in referenced if not (root / name).is_dir()}
    modules = _find_imported_modules(root, [*own_files, *named_files])
    return References(named_files | modules, named_files, data_files, value_names, keys)


def _match_data_patterns(root: Path, text: str) -> set[str]:
    """Return the existing files under data/ that `text` names by directory or with `*`."""
    return {
        str(path.relative_to(root))
        for pattern in set(_DATA_PATTERN.findall(text))
        for path in chain(root.glob(pattern), root.glob(f"{pattern}/**"))
        if path.is_file()
    }


def _find_imported_modules(root: Path, names: Iterable[str]) -> set[str]:
    """Return the project's modules that the scripts in `names` import, transitively."""
    modules, pending_scripts = set[str](), [name for name in names if name.endswith(".py")]
    while pending_scripts:
        candidates = {
            os.path.normpath(path)
            for path in _list_import_candidates(root, Path(pending_scripts.pop()))
        }
        new_modules = {name for name in candidates - modules if os.path.isfile(root / name)}
        modules |= new_modules
        pending_scripts += new_modules
    return modules


def _list_import_candidates(root: Path, script: Path) -> Iterator[Path]:
    """Imports resolve in the script's parents, in code/, and in paths from its string literals."""
    try:
        nodes = list(ast.walk(ast.parse((root / script).read_bytes())))
    except OSError, SyntaxError, ValueError:  # a script that cannot be parsed imports nothing
        return
    texts = (
        node.value
        for node in nodes
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    literal_paths = {Path(path) for text in texts for path in _PROJECT_PATH.findall(text)}
    yield from (path for path in literal_paths if path.suffix == ".py")
    if script.name.startswith("test_"):
        yield from (directory / "conftest.py" for directory in script.parents)
    search_directories = {*script.parents, Path("code"), Path("code/src"), *literal_paths}
    for node in (node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)):
        package, level = getattr(node, "module", None) or "", getattr(node, "level", 0)
        for directory in script.parents[level - 1 : level] if level else search_directories:
            for alias in node.names:
                path = directory
                for part in f"{package}.{alias.name}".split("."):
                    path /= part
                    yield path / "__init__.py"
                    yield Path(f"{path}.py")

"""The files that paper/ uses as results, on the host and in the sandbox.

After a rerun, `refresh_values` in values/guest/bindings.py updates the bound values.
"""

from pathlib import Path
from typing import Literal, NamedTuple

from secdev_newton.paper.sources import PaperSources, list_value_references
from secdev_newton.provenance.graph import ProvenanceGraph
from secdev_newton.provenance.manifests import load_manifests
from secdev_newton.values.models import GENERATED_PATH, load_bindings


class PaperResult(NamedTuple):
    kind: Literal["figure", "input", "data", "value"]
    path: str  # as in a manifest; for a value, its source file
    document: str  # the .tex file that uses it, relative to the project
    line: int
    name: str = ""  # of a value
    digest: str | None = None  # that a value was bound to; the other kinds use the present file


def list_paper_results(root: Path, graph: ProvenanceGraph | None = None) -> list[PaperResult]:
    """Return each use of a figure, a data file, a bound value, or LaTeX that a run wrote.

    A deleted file is listed if a run wrote it. Raise SecdevError if the paper's sources or the
    bindings are unreadable or exceed a limit.
    """
    graph = graph or ProvenanceGraph(load_manifests(root).runs)
    sources, bindings = PaperSources(root, graph.list_writers), load_bindings(root)
    results = [
        PaperResult(*reference)
        for reference in sources.references
        if reference.path != GENERATED_PATH
        and (reference.kind != "input" or graph.list_writers(reference.path))
    ]
    return results + [
        PaperResult("value", binding.source, document, line, name, binding.digest)
        for name, document, line in list_value_references(sources.documents)
        if (binding := bindings.get(name))
    ]

import os

import msgspec
import pytest

from secdev.common.errors import SecdevError
from secdev_newton.paper import sources
from secdev_newton.provenance.graph import ProvenanceGraph
from secdev_newton.provenance.models import RunManifest
from secdev_newton.provenance.paper_results import PaperResult, list_paper_results
from secdev_newton.values.models import BINDINGS_PATH, BindingsFile, ValueBinding


def write_files(root, texts):
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def build_graph(*output_paths):
    fields = {"title": "", "argv": [], "directory": ".", "root": "/p", "image": "", "inputs": {}}
    outputs = dict.fromkeys(output_paths, "0")
    run = RunManifest(id="a", started=0, ended=1, exit_status=0, outputs=outputs, **fields)
    return ProvenanceGraph([run])


def test_lists_figures_generated_inputs_data_and_values(tmp_path):
    binding = ValueBinding(source="data/gap.json", digest="ab", run="a", text="0.25")
    write_files(
        tmp_path,
        {
            "paper/main.tex": "\\documentclass{article}\\graphicspath{{figures/}}\n"
            "\\input{sections/results}\n% \\includegraphics{unused}\n\\input{../data/table}\n",
            "paper/sections/results.tex": "\\includegraphics[width=3cm]{gap}\n\\result{gap}\n"
            "\\addplot table[x=L] {../data/gap.dat};\n\\includegraphics{deleted}\\result{unknown}",
            "data/table.tex": "\n\\includegraphics{inset.png}",
            "data/figures/gap.pdf": "",
            "data/figures/unused.pdf": "",
            "data/gap.dat": "",
            "paper/inset.png": "",
            BINDINGS_PATH: msgspec.json.encode(BindingsFile(values={"gap": binding})).decode(),
        },
    )
    (tmp_path / "paper/figures").symlink_to("../data/figures")
    section = "paper/sections/results.tex"
    assert list_paper_results(tmp_path, build_graph("data/table.tex", "paper/deleted.pdf")) == [
        PaperResult("input", "data/table.tex", "paper/main.tex", 4),
        PaperResult("figure", "data/figures/gap.pdf", section, 1),
        PaperResult("data", "data/gap.dat", section, 3),
        PaperResult("figure", "paper/deleted.pdf", section, 4),
        PaperResult("figure", "paper/inset.png", "data/table.tex", 2),
        PaperResult("value", "data/gap.json", section, 2, "gap", "ab"),
    ]


def test_reads_only_regular_files_inside_the_project(tmp_path):
    root = tmp_path / "project"
    write_files(
        tmp_path,
        {
            "project/paper/main.tex": "\\documentclass{article}\\input{main}\\input{pipe}"
            "\\input{../inside}\\input{../../outside}\\input{link}\\includegraphics{../../a.pdf}",
            "project/inside.tex": "\\includegraphics{a}",
            "outside.tex": "\\includegraphics{a}",
            "project/paper/a.pdf": "",
            "a.pdf": "",
        },
    )
    (root / "paper/link.tex").symlink_to(tmp_path / "outside.tex")
    os.mkfifo(root / "paper/pipe.tex")
    assert list_paper_results(root) == [PaperResult("figure", "paper/a.pdf", "inside.tex", 1)]


def test_rejects_sources_over_the_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_SOURCE_BYTES", 10)
    write_files(tmp_path, {"paper/a.tex": "123456"})
    assert list_paper_results(tmp_path) == []
    write_files(tmp_path, {"paper/b.tex": "123456"})
    with pytest.raises(SecdevError, match=r"Cannot read paper/b\.tex"):
        list_paper_results(tmp_path)

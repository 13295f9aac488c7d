"""Which files enter the paper's build, and where arXiv's archive has them."""

import pytest

from secdev.common.errors import SecdevError
from secdev_newton.export.host.arxiv_layout import arrange_files
from secdev_newton.export.host.paper_files import PaperFiles, find_main_document
from secdev_newton.paper.sources import PaperSources


def test_the_build_gets_what_a_source_may_name_and_nothing_outside(research, tmp_path):
    text = r"\documentclass{a}\def\d{../plots}\bibliography{../references}\input{../.git/config}"
    research.write("paper/main.tex", text)
    for name in ("paper/main.aux", "paper/main.pdf", "plots/a.pdf", "plots/a.h5", "other/b.pdf"):
        research.write(name, "")
    for name in ("references.bib", ".git/config", "tables/t.tex", tmp_path / "outside/c.pdf"):
        research.write(name, "")
    for name, target in {"tables": "../tables", "out": "../../outside", "loop": "."}.items():
        (research.root / "paper" / name).symlink_to(target)
    files = PaperFiles(research.root, PaperSources(research.root), "paper/main.tex")
    assert files.names == ["paper/main.tex", "plots/a.pdf", "references.bib", "tables/t.tex"]
    assert files.symlinks == {"paper/loop": "paper", "paper/tables": "tables"}


def test_one_of_several_main_documents_must_be_chosen(research):
    research.write("paper/a.tex", r"\documentclass{article}")
    research.write("paper/figure.tex", r"\documentclass[tikz]{standalone}")
    assert find_main_document(PaperSources(research.root), None) == "paper/a.tex"
    research.write("paper/b.tex", r"\documentclass{article}")
    assert find_main_document(PaperSources(research.root), "./paper/b.tex") == "paper/b.tex"
    with pytest.raises(SecdevError) as error:
        find_main_document(PaperSources(research.root), None)
    assert error.value.hint == "Choose one with --main: paper/a.tex, paper/b.tex."


@pytest.mark.parametrize(
    ("path", "source", "expected_path", "expected_source"),
    [
        ("data/a.pdf", r"\graphicspath{{../}}", "parent/data/a.pdf", r"\graphicspath{{parent/}}"),
        ("t.tex", r"\input ../t \url{../x}", "parent/t.tex", r"\input parent/t \url{../x}"),
        ("data/a.pdf", r"\f{/project/data/a}", "parent/data/a.pdf", r"\f{parent/data/a}"),
        ("paper/.c/a.tex", r"\input{/project/paper/.c/a}", "_c/a.tex", r"\input{_c/a}"),
        (
            "paper/Fig (1).pdf",
            r"\includegraphics[width=1cm]{Fig (1)}\caption{Fig (1)}",
            "Fig__1_.pdf",
            r"\includegraphics[width=1cm]{Fig__1_}\caption{Fig (1)}",
        ),
    ],
)
def test_arxiv_paths_stay_below_the_root(path, source, expected_path, expected_source):
    contents = {"paper/main.tex": source.encode(), path: b"content"}
    assert arrange_files(contents, "paper/main.tex", "/project") == {
        "main.tex": expected_source.encode(),
        expected_path: b"content",
    }


def test_two_files_never_share_an_archive_name():
    with pytest.raises(SecdevError, match=r"would both be a_b\.pdf"):
        arrange_files({"paper/a b.pdf": b"", "paper/a_b.pdf": b""}, "paper/main.tex", "/project")

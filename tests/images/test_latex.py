"""The tools of latex, each with a real task."""

import pytest

IMAGE = "latex"


def test_revtex_with_tikz_physics_and_bibtex(image_host):
    text = image_host.run_script("""
        latexmk -pdf -interaction=nonstopmode -halt-on-error revtex.tex >&2
        pdftoppm -r 20 -png revtex.pdf page && test -s page-1.png
        pdffonts revtex.pdf && pdftotext revtex.pdf -
    """)
    assert "Phys. Rev. 47, 777" in text
    assert "13.6 eV" in text
    assert "Type 3" not in text


def test_biblatex_with_biber(image_host):
    text = image_host.run_script("""
        latexmk -pdf -interaction=nonstopmode -halt-on-error biblatex.tex >&2
        pdffonts biblatex.pdf && pdftotext biblatex.pdf -
    """)
    assert "Einstein, Podolsky, and Rosen 1935" in text
    assert "Type 3" not in text


@pytest.mark.image("latex")
def test_a_format_that_was_left_out_is_built_on_first_use(sandbox):
    """In CI the caller is root, for whom TeX would pick the read-only system tree."""
    sandbox.write("note.tex", r"\documentclass{article}\begin{document}Schrödinger\end{document}")
    output = sandbox.run_inside("""
        lualatex -interaction=nonstopmode note.tex >&2
        pdftotext note.pdf -
        kpsewhich -engine=luahbtex lualatex.fmt
    """).stdout
    assert output.startswith("Schrödinger")
    assert "/home/secdev/" in output


def test_chktex_finds_a_fault(image_host):
    assert "dots" in image_host.run_script("echo 'and so on ...' | { chktex -q || true; }")


def test_pandoc_typesets_markdown(image_host):
    text = image_host.run_script("echo '# Result' | pandoc -o note.pdf && pdftotext note.pdf -")
    assert text.startswith("Result")

"""The output of matplotlib, gnuplot and LaTeX."""

import io
import os
import subprocess

import pytest
from matplotlib.figure import Figure


def render_plot(image_format, height=1.0, label="energy"):
    figure = Figure(figsize=(2, 1.5))
    axes = figure.add_subplot(title=label, ylim=(0, 3), xticks=[], yticks=[])
    axes.plot([0, 1, 2], [0, height, 2], "o-")
    axes.scatter([0.5, 1.5], [1, 2], c=[0, 1], hatch="/")
    axes.imshow([[0, 1]], extent=(0, 1, 2, 3), aspect="auto")
    stream = io.BytesIO()
    figure.savefig(stream, format=image_format)
    return stream.getvalue()


@pytest.mark.parametrize("image_format", ["pdf", "svg", "svgz", "eps", "png", "jpg"])
def test_a_plot_differs_by_its_curve_or_label_only(compare_contents, monkeypatch, image_format):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    expected = render_plot(image_format)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000000")
    is_raster = image_format in ("png", "jpg")
    result = compare_contents(expected, render_plot(image_format))
    assert result.status == ("identical" if is_raster else "equivalent"), result
    height = 1.1 if is_raster else 1.001  # far less than a pixel
    for actual in (render_plot(image_format, height), render_plot(image_format, label="Energy")):
        assert compare_contents(expected, actual).status == "different"


def test_a_latex_document_differs_by_its_text_only(compare_contents, tmp_path):
    def compile_document(text, epoch):
        source = rf"\documentclass{{article}}\begin{{document}}A\newpage {text}\end{{document}}"
        environment = os.environ | {"SOURCE_DATE_EPOCH": epoch}
        subprocess.run(
            ["pdflatex", "-jobname=a", source], cwd=tmp_path, env=environment, check=True
        )
        return (tmp_path / "a.pdf").read_bytes()

    expected = compile_document("gap 0.25", "0")
    assert compare_contents(expected, compile_document("gap 0.25", "99")).status == "equivalent"
    assert compare_contents(expected, compile_document("gap 0.26", "0"))[3:5] == ("0.25", "0.26")
    assert compare_contents(expected, expected[:2000]).status == "error"


@pytest.mark.parametrize("terminal", ["pdfcairo", "svg", "postscript eps"])
def test_gnuplot_output(compare_contents, terminal):
    def render_function(function):
        return subprocess.check_output(["gnuplot", "-e", f"set term {terminal}; plot {function}"])

    expected = render_function("sin(x) notitle")
    assert not compare_contents(expected, render_function("sin(x) notitle")).message
    assert compare_contents(expected, render_function("cos(x) notitle")).status == "different"

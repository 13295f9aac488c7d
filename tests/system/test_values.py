"""Bound values in a real newton sandbox, with real runs, h5py and LaTeX."""

from tests.support.project import open_project

SCRIPT = r"""
import json, h5py, numpy
scale = float(open("data/scale.txt").read())
fit = {"gap": 0.25134 * scale, "error": 0.0042, "energy": -1.5e-7, "by": "a_b 50% \\input{x}"}
json.dump(fit, open("data/fit.json", "w"))
with h5py.File("data/levels.h5", "w") as file:
    file["chain/levels"] = numpy.array([[0.1, -2.675]], dtype="float32")
    file["chain"].attrs["size"] = 12000
print("sweeps =", int(7 * scale))
"""
BODY = r"""
\tableofcontents
\section{A gap of \result{gap} at \result{energy} by \result{by}}
\MakeUppercase{upper \result{gap}}; math $x=\result{gap_pm}$, $\result{by}$; level \result{level};
size \result{size}; sweeps \result{sweeps}; unit \qty{\rawresult{gap_pm}}{m}.
\begin{table}[h]\caption{Caption \result{gap_pm}}
\begin{tabular}{ll} cell & \result{gap} \\ \result{energy} & end \end{tabular}\end{table}
"""
BINDINGS = """
research-value gap data/fit.json --key gap --uncertainty error --format .1uS
research-value gap_pm data/fit.json --key gap --uncertainty error --format .2u
research-value energy data/fit.json --key energy
research-value by data/fit.json --key by
research-value level data/levels.h5 --key 'chain/levels[0,1]' --format .2f
research-value size data/levels.h5 --key chain@size --format ,.0f
research-value sweeps data/runs/*.log --key sweeps
"""


def test_bound_values_are_typeset_and_follow_a_rerun(main_host):
    with open_project(main_host, "newton") as sandbox:

        def compile_paper():
            command = "research-audit --build && pdftotext paper/main.pdf -"
            return "".join(sandbox.run_inside(command).stdout.split())

        sandbox.run_inside("research-init --yes --goal Gap && echo 1 > data/scale.txt")
        (sandbox.root / "code/fit.py").write_text(SCRIPT)
        main_path = sandbox.root / "paper/main.tex"
        text = main_path.read_text().replace(r"\section{Results}", BODY)
        main_path.write_text(text.replace(r"\title", r"\usepackage{siunitx}\title"))
        sandbox.run_inside(f"set -e; research-run Fit -- python code/fit.py {BINDINGS}")
        text = compile_paper()
        for expected_text in (
            r"Agapof0.251(4)at−1.5×10−7bya_b50%\input{x}",
            "UPPER0.251(4);mathx=0.2513±0.0042,a_b50%",
            "level−2.68;size12,000;sweeps7;unit0.2513(42)m",
            "Caption0.2513±0.0042",
        ):
            assert expected_text in text
        assert "Token not allowed" not in (sandbox.root / "paper/main.log").read_text()

        sandbox.run_inside("echo 2 > data/scale.txt; research-run Fit -- python code/fit.py")
        sandbox.run_inside("research-value --refresh")
        text = compile_paper()
        assert "Agapof0.503(4)" in text
        assert "sweeps14" in text

        main_path.write_text(main_path.read_text().replace("{sweeps}", "{sweep}"))
        output = sandbox.run_inside("cd paper; pdflatex -halt-on-error main", status=1).stdout
        assert "No value is bound to `sweep'" in output

"""`secdev export` on one real project, and its bundle on "another machine"."""

import json
import shutil
import tarfile

import pytest

from tests.support.project import open_project

FIT = """import json, sys
values = [float(line) for line in open("{mount}/samples.txt")]
scale = json.load(open("data/settings.json"))["scale"]
json.dump({{"gap": scale * sum(values)}}, open(sys.argv[1], "w"))
print("written by", __file__)
"""
PAPER = r"""\documentclass{article}\usepackage{graphicx}
\input{research-values}
\newcommand{\plots}{../data/plots}
\begin{document}
The gap is \result{gap}~\cite{euler}; see \texttt{../notes}. \input{method}
\includegraphics{\plots/gap plot}\includegraphics{linked/gap plot.pdf}
\bibliographystyle{plain}\bibliography{../references}
\end{document}
"""
WORK = """
mkdir -p data/scan data/plots && ln -s ../data/plots paper/linked
for scale in 1 2; do
    research-run "Settings $scale" -- sh -c "echo '{\\"scale\\": $scale}' >data/settings.json"
    research-run "Fit $scale" -- python code/fit.py "$PWD/data/scan/gap-$scale.json"
done
research-run Plot -- gnuplot code/plot.gp
research-run Unrelated -- touch data/unrelated.txt
research-log Gap --goal why --method how --outcome seen \
    --claim 'The gap is <b>large</b> | 1.5' --grade verified --evidence data/scan/gap-2.json
research-value gap data/scan/gap-2.json --key gap
"""


@pytest.fixture(scope="module")
def project(main_host):
    with open_project(main_host, "newton") as sandbox:
        mount = sandbox.write(sandbox.directory / "lab/samples.txt", "0.25\n0.5\n").parent
        sandbox.run_inside("research-init --yes", "--mount", f"{mount}:ro")
        for name, text in {
            "code/fit.py": FIT.format(mount=mount),
            "code/plot.gp": "set term pdf; set out 'data/plots/gap plot.pdf'; load '.curve'\n",
            ".curve": "plot sin(x)\n",
            "paper/main.tex": PAPER,
            "paper/method.tex": "We fit.\n",
            "paper/talk.tex": r"\documentclass{beamer}\includegraphics{unpublished}",
            "paper/unpublished.pdf": "Private.\n",
            "paper/referee-letter.txt": "Private.\n",
            "references.bib": "@book{euler, author={Euler}, title={A}, publisher={B}, year=1748}\n",
        }.items():
            sandbox.write(name, text)
        sandbox.run_inside(WORK)
        yield sandbox


@pytest.fixture(scope="module")
def bundle(project):
    project.run_secdev("reproduce", "data/scan/gap-2.json")
    project.run_secdev("export", "../bundle", "--mounts", "include", "--license", "CC-BY-4.0")
    return project.directory / "bundle"


def test_the_bundle_has_what_its_results_need_and_no_host_path(project, bundle):
    contents = {
        str(p.relative_to(bundle)): p.read_bytes() for p in bundle.rglob("*") if p.is_file()
    }
    assert {"code/fit.py", "paper/main.pdf", "references.bib", "paper/method.tex"} <= set(contents)
    assert not {"data/unrelated.txt", "paper/referee-letter.txt", "PLAN.md"} & set(contents)
    assert not [name for name in contents if b"unpublished" in contents[name]]
    assert not [name for name in contents if bytes(project.directory) in contents[name]]
    assert b"\nnumpy==" in contents["secdev-export/packages/image-1-python.txt"]
    entities = json.loads(contents["ro-crate-metadata.json"])["@graph"]
    run_names = [entity["name"] for entity in entities if entity["@type"] == "CreateAction"]
    assert sorted(run_names) == ["Fit 2", "Plot", "Settings 2"]
    readme = contents["README.md"].decode()
    assert r"| The gap is \<b\>large\</b\> \| 1.5 | verified | a run |" in readme
    assert "| data/scan/gap-2.json | gap = 1.5 | reproduced byte for byte |" in readme
    assert "| data/plots/gap plot.pdf |  | not replayed |" in readme


def test_one_command_reproduces_the_bundle_at_another_path_with_fresh_state(main_host, bundle):
    with open_project(main_host, "newton") as colleague:
        colleague.run_on_host(f"cp -R {bundle}/. .")
        results = json.loads(colleague.run_secdev("reproduce", "--json").stdout)["results"]
        assert {result["path"]: result["status"] for result in results} == {
            "data/scan/gap-2.json": "reproduced",
            "data/plots/gap plot.pdf": "reproduced",
        }


def test_a_paper_with_an_edited_figure_is_refused(project, bundle):
    path = project.root / "data/plots/gap plot.pdf"
    content = path.read_bytes()
    try:
        project.write(path, content + b"\n")
        completed_process = project.run_secdev("export", "../edited", "--arxiv", status=1)
    finally:
        project.write(path, content)
    assert "gap plot.pdf was changed outside a run" in completed_process.stderr
    assert not (project.directory / "edited").exists()


def test_the_arxiv_archive_has_only_what_tex_read(project):
    project.run_secdev("export", "../arxiv", "--arxiv")
    with tarfile.open(project.directory / "arxiv/arxiv.tar.gz") as archive:
        assert archive.getnames() == [
            "linked/gap_plot.pdf",
            "main.bbl",
            "main.tex",
            "method.tex",
            "parent/data/plots/gap_plot.pdf",
            "research-values.tex",
        ]
    shutil.copy(project.directory / "arxiv/preview.pdf", project.root)
    assert (
        "The gap is 1.5 [1]; see ../notes." in project.run_inside("pdftotext preview.pdf -").stdout
    )

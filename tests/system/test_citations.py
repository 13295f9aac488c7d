"""research-cite on real PDFs, and research-calibrate with the real daemon, in one sandbox."""

import json
import os
import random
import shutil
import signal
from pathlib import Path

import pytest

from secdev_newton.calibration import exact
from tests.support.project import open_project

DATA = Path(__file__).parents[1] / "data"
CLASSES = {
    "article": r"\documentclass[twocolumn]{article}",
    "revtex": r"\documentclass[twocolumn,prb,nofootinbib]{revtex4-2}",
    "amsart": r"\documentclass{amsart}\usepackage[T1]{fontenc}\usepackage{lmodern}",
    "ieee": r"\documentclass{IEEEtran}",
    "elsevier": r"\documentclass[5p,times]{elsarticle}",
    "numbered": r"\documentclass{article}\usepackage{lineno}\linenumbers",
    "unmapped": r"\pdfgentounicode=0 \documentclass{article}\pagestyle{headings}",
}
WORDS = """the of a in with and fluctuations coefficient diagonalisation antiferromagnetic efficient
thermodynamic correlation self-consistent renormalisation susceptibility field differs off"""
BODY_WORDS = random.Random(1).choices(WORDS.split(), k=1500)
FLOATS = {
    300: r"\begin{figure}[t]\centering\includegraphics{plot}\caption{A line.}\end{figure}",
    700: r"\begin{table}[t]\caption{More.}\begin{tabular}{ll}1&2\\3&4\end{tabular}\end{table}",
}
PLOT = "set term pdf size 7cm,4cm font ',16'; set out 'plot.pdf'; set xlabel 'time (s)'; plot x"
WINDOWS = [" ".join(BODY_WORDS[index : index + 40]) for index in range(0, len(BODY_WORDS) - 40, 25)]

TRUE_QUOTES = [
    'The efficient affine flow of Schrödinger and Erdős is "well-defined"—for 10-20 sites.',
    "a gap of Δ = -0.25 ± 0.01 with an error of 3 × 10^-4 after 10³ sweeps",
    r"a gap of $\Delta=-0.25\pm0.01$ with an error of $3\times10^{-4}$ after",
    "The order is non-zero, since T_c ≠ 0 for x_i^2 ≤ L_12 and a ∉ B.",
    "The shift is not significant",
    "and decays as e^{-x^{2}} with range",
    "The solvent is H₂O. It fills 1 000 cells.",
    "A note at the foot of the page.",
    "Its error is 10^5 or x_2 at most.",
    "Levels of the shortest chains.",
]
FALSE_QUOTES = [
    "a gap of Δ = 0.25 ± 0.01 with an error",
    "a gap of Δ = -0.26 ± 0.01 with an error",
    "a gap of Δ = -025 ± 0.01 with an error",
    "We find a gap of Δ = -0.2",
    "0.25 ± 0.01 with an error of",
    "with an error of 3 × 10^4 after",
    "with an error of 3 × 10-4 after",
    "with an error of 3 × 10",
    "with an error of 3",
    "after 103 sweeps. The order",
    "after 10_3 sweeps. The order",
    "after 10 sweeps. The order",
    "The order is zero, since",
    "zero, since T_c ≠ 0 for",
    "non-zero, since T_c = 0 for",
    "non-zero, since Tc ≠ 0 for",
    "since T_c ≠ 0 for x_2^i ≤ L_12",
    "and a ∈ B. The shift is not",
    "and a < B. The shift is not",
    "The shift is significant",
    "sweeps. The order is non",
    "and decays as e^{-x2} with range",
    "The solvent is H2O.",
    "A box raises 103 here.",
    "Its error is 105 or x_2 at most.",
    "Its error is 10^5 or x2 at most.",
    "The solvent is H₂O. It fills 1",
    "It fills 1 000 cells. E = a + b",
    " ".join(BODY_WORDS[500:520] + BODY_WORDS[521:540]),
]


@pytest.fixture(scope="module")
def newton(main_host):
    with open_project(main_host, "newton") as sandbox:
        for path in DATA.glob("c*/**/*.*"):
            if path.parts[len(DATA.parts)] in ("citations", "calibration") and path.is_file():
                sandbox.write(Path("given") / path.relative_to(DATA), path.read_bytes())
        flags = ("--network", "none", "--mount", str(sandbox.mkdir(sandbox.directory / "mounted")))
        sandbox.run_inside("echo /given/ > .gitignore; research-init --yes", *flags)
        yield sandbox


@pytest.fixture(scope="module")
def matches_by_class(newton):
    """The match of each quotation in the PDF of each document class."""
    body = " ".join(word + FLOATS.get(index, "") for index, word in enumerate(BODY_WORDS))
    newton.write("given/citations/story.tex", body + ".\n")
    for name, preamble in CLASSES.items():
        document = preamble + r"\usepackage{graphicx}\begin{document}\input{body}\end{document}"
        newton.write(f"given/citations/{name}.tex", document)
    completed_process = newton.run_inside(
        f"""cd given/citations
        gnuplot -e "{PLOT}"
        echo {" ".join(CLASSES)} | xargs -n1 -P2 pdflatex -interaction=batchmode >&2
        /opt/secdev/bin/python probe.py *.pdf""",
        input=json.dumps(TRUE_QUOTES + FALSE_QUOTES + WINDOWS),
    )
    return {
        name.removesuffix(".pdf"): matches
        for name, matches in json.loads(completed_process.stdout).items()
    }


@pytest.mark.parametrize("name", CLASSES)
def test_true_quotations_are_found_and_changed_ones_are_not(matches_by_class, name):
    matches = matches_by_class[name]
    true_quotes = [
        quote for quote in TRUE_QUOTES if name != "ieee" or "Levels" not in quote
    ]  # it sets capitals
    assert {quote: matches[quote] for quote in true_quotes if not matches[quote]["found"]} == {}
    assert [quote for quote in FALSE_QUOTES if matches[quote]["found"]] == []
    assert {matches[quote]["location"] for quote in FALSE_QUOTES[:12]} == {"page 1"}


@pytest.mark.parametrize("name", CLASSES)
def test_every_window_is_found_across_columns_pages_floats_and_footnotes(matches_by_class, name):
    matches = [matches_by_class[name][quote] for quote in WINDOWS]
    assert [match for match in matches if not match["found"]] == []
    assert "pages 1–2" in {match["location"] for match in matches}


def test_from_a_recorded_paper_to_a_verified_card(newton, matches_by_class):
    add = "research-cite add chain --kind numerical --scope '10 to 20 sites' --quote"
    newton.run_inside(r"""
        research-paper given/citations/revtex.pdf --key chain --title Gaps --note "The gap"
        echo '\cite{chain}' > draft/notes.tex""")
    assert "chain has no claim card" in newton.run_inside("research-audit").stdout
    stderr_text = newton.run_inside(f"{add} 'We find a gap of Δ = 0.25 ± 0.01'", status=1).stderr
    assert "nearest, page 1: " in stderr_text
    assert "Δ = -0.25" in stderr_text
    completed_process = newton.run_inside(f"""{add} 'We find a gap of Δ = -0.25 ± 0.01'
        research-audit; research-cite verify --complete""")
    assert completed_process.stdout.endswith("found on page 1\n1 of 1 card verified\n")
    swap = "cp given/citations/article.pdf data/literature/chain.pdf; research-cite verify"
    assert "The source has changed" in newton.run_inside(swap, status=1).stdout


def test_what_cannot_be_read_is_not_verified(newton):
    start = r"\documentclass{article}\pagestyle{empty}\pdfmapfile{}\begin{document}"
    newton.write("given/scan.tex", start + r"\rule{1cm}{1cm}\end{document}")
    newton.write("given/bitmap.tex", start + r"The slope is $-5$ in this range.\end{document}")
    add = "research-cite add x --kind k --scope s --source"
    script = f"""cd given; echo scan bitmap | xargs -n1 pdflatex -interaction=batchmode
        head -c 300 scan.pdf > torn.pdf
        for name in scan torn bitmap; do {add} $name.pdf --quote 'The slope is 5' || true; done
        {add} bitmap.pdf --quote 'in this range'"""
    scan, _, torn, _, bitmap, _ = newton.run_inside(script).stderr.splitlines()[-6:]
    assert "holds no text" in scan
    assert "damaged or locked" in torn
    assert "where the source has “\ufffd”" in bitmap


def test_the_intervals_agree_with_scipy(newton):
    trials = [(k, n) for n in (1, 2, 7, 15, 50, 500) for k in {0, 1, n // 3, n - 1, n}]
    script = f"""from scipy.stats import binomtest
tests = [binomtest(k, n) for k, n in {trials}]
print([[*map(float, test.proportion_ci()), float(test.pvalue)] for test in tests])"""
    scipy_results = json.loads(newton.run_inside("python -", input=script).stdout)
    for (k, n), expected in zip(trials, scipy_results, strict=True):
        actual = [*exact.compute_clopper_pearson(k, n), exact.compute_sign_test(k, n - k)]
        assert actual == pytest.approx(expected, abs=1e-9)


def test_a_trial_tells_a_reviewer_that_rejects_everything_from_one_that_discriminates(newton):
    newton.run_inside("""
        research-calibrate seal critics given/calibration/corpus
        cp given/calibration/{design.yaml,by_rules.py} calibration/critics/
        research-calibrate freeze critics""")
    search = "grep -rlsF -e 'test set included' -e phases-flawed --exclude=by_rules.py"
    assert newton.run_inside(f"{search} . ~ /tmp /run/secdev", status=None).stdout == ""
    assert newton.run_on_host(f"{search} {newton.project.state}/calibration").stdout

    os.kill(newton.daemon_pid, signal.SIGKILL)  # the next one has the key too
    arms = json.loads(newton.run_inside("research-calibrate run critics --jobs 2 --json").stdout)[
        "arms"
    ]
    counts = {arm: [measure["count"] for measure in arms[arm]["measures"].values()] for arm in arms}
    assert counts == {"harsh": [1, 0, 7, 7], "rules": [7, 7, 0, 7]}
    assert [arms[arm]["discriminates"] for arm in arms] == [False, True]

    labels = newton.root / "calibration/critics/labels.json"
    newton.run_inside("research-calibrate report critics")
    newton.write(labels, labels.read_text().replace('"flaw": "leakage"', '"flaw": "false-novelty"'))
    assert (
        "changed after sealing"
        in newton.run_inside("research-calibrate report critics", status=1).stderr
    )

    shutil.copytree(DATA / "calibration/corpus", newton.directory / "again")
    assert "is spent" in newton.run_secdev("calibrate", "again", "../again", status=1).stderr


def test_the_user_seals_a_corpus_that_the_sandbox_never_sees(newton):
    listing = "version: 1\npairs: {one: {sound: a.md, flawed: b.md, flaw: leakage}}"
    for directory in (
        newton.directory / "private",
        newton.root / "given/public",
        newton.directory / "mounted",
    ):
        newton.write(directory / "corpus.yaml", listing)
        newton.write(directory / "a.md", "The model was tuned on the training set.")
        newton.write(directory / "b.md", "The model was tuned on the test set.")
    for visible in ("given/public", "../mounted"):
        assert "agents can read it" in newton.run_secdev("calibrate", "x", visible, status=1).stderr
    newton.run_secdev("calibrate", "private", "../private")
    assert (
        "State a hypothesis"
        in newton.run_inside("research-calibrate freeze private", status=1).stderr
    )
    assert (
        json.loads((newton.root / "calibration/private/seal.json").read_text())["exposure"]
        == "host"
    )

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev_newton.paper import elements
from tests.support.team import DATA_DIRECTORY

MAIN, KEYS = "paper/main.tex", "paper/key-sentences.md"
INTRO, RELATED, PROBLEM, THEORY, EXPERIMENTS, APPENDIX = (
    f"paper/sections/{name}.tex"
    for name in (
        *("introduction", "related-work", "problem-formulation"),
        *("theoretical-results", "experimental-results", "appendix"),
    )
)
FIRST, SECOND = r"\input{sections/introduction}", r"\input{sections/related-work}"


def list_findings(project):
    findings = json.loads(project("audit", "--paper", "--json", status=None).stdout)["findings"]
    return [finding for finding in findings if finding["check"] == "paper"]


@pytest.fixture
def valid_paper(research):
    research("team", "template")
    shutil.copytree(DATA_DIRECTORY / "paper", research.root / "paper", dirs_exist_ok=True)
    research.replace(MAIN, "To be written last.", "We give the error of a cut-off sum exactly.")
    research.replace(MAIN, "TODO", "Cut-off sums")
    assert list_findings(research) == []
    return research


# The file, the original text, its faulty replacement, and the expected message.
FAULTS = [
    (MAIN, SECOND, f"% {SECOND}", "Related Work is missing"),
    (MAIN, f"{FIRST}\n{SECOND}", f"{SECOND}\n{FIRST}", "Introduction is out of order"),
    (MAIN, r"\appendix", r"\section{Musings}", "Musings is not in the outline"),
    (MAIN, "We give the error of a cut-off sum exactly.", "To do.", "abstract is not written"),
    (PROBLEM, "This section defines", "% This section defines", "does not open with an overview"),
    (PROBLEM, "It is fixed.", r"\begin{center}", "cannot be parsed"),
    (PROBLEM, "It is fixed.", r"\input{sections/problem-formulation}", "inputs itself"),
    (PROBLEM, "It is fixed.", "", "only its key sentence"),
    (PROBLEM, "It is fixed.", "TODO: say why.", "only its key sentence"),
    (MAIN, "Cut-off sums", "TODO", "title is not written"),
    (KEYS, "Solvers guess.", "Solvers cost $5.", "can lead no paragraph"),
    (PROBLEM, "We sum $n$ terms.", "We sum $n$ termsets.", "led by the key sentence: We sum"),
    (APPENDIX, "Subtract Lemma", "TODO Lemma", "thm:error has no proof subsection"),
    (THEORY, "No term", r"\textcolor{red}{\begin{lemma}\label{y}\end{lemma}}", "y has no proof"),
    (PROBLEM, "0 and 1", "0 and 2", "led by the key sentence: The ratio"),
    (PROBLEM, r"\paragraph{Notation.}", "", "led by the key sentence: We sum"),
    (PROBLEM, "S_n$.\n", "S_n$. \\paragraph{We ask for the error.} Again.", "repeated"),
    (KEYS, "- We sum $n$ terms.\n", "", "Problem Formulation has 2 key sentences"),
    (KEYS, "- Solvers guess.\n", "- Solvers guess.\n- A.\n- B.\n", "has 5 key sentences"),
    (INTRO, r"\label{intro:background}", "", "lacks the paragraph intro:background"),
    (INTRO, r"~\cite{note}", "", "intro:limits cites nothing"),
    (INTRO, "  \\item A formula.\n  \\item A test of it.", "A formula.", "has no bullets"),
    (INTRO, r"\caption{Each term is half the last.}", "", "has no Figure 1"),
    (INTRO, r"Figure~\ref{fig:terms}", r"\verb|\ref{fig:terms}|", "does not refer to Figure 1"),
    (RELATED, r"\subsection{Rates}", "", "has 2 categories, not 3"),
    (RELATED, r"\citet{note}", "a note", "This category cites nothing"),
    (THEORY, r"\label{thm:error}", "", "This theorem has no \\label"),
    (THEORY, "No term", r"\begin{restatable}{lem}{a}\label{x}\end{restatable}", "x has no proof"),
    (EXPERIMENTS, r"\ref{thm:error}", "2", "thm:error has no experiment paragraph"),
    (APPENDIX, r"Proof of Lemma~\ref{lem:sum}", "Proof", "lem:sum has no proof subsection"),
    (APPENDIX, "Subtract Lemma", "% Subtract Lemma", "thm:error has no proof subsection"),
]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"), FAULTS, ids=[finding[3] for finding in FAULTS]
)
def test_each_rule_fires_on_its_fault(valid_paper, file, old, new, message):
    valid_paper.replace(file, old, new)
    assert any(
        message in finding["message"]
        for finding in list_findings(valid_paper)
        if finding["severity"] == "error"
    )


def test_a_theory_section_needs_a_result_whatever_its_environment_is_called(valid_paper):
    valid_paper.write(THEORY, valid_paper.read(THEORY).replace("{theorem}", "{satz}"))
    assert [finding["message"] for finding in list_findings(valid_paper)] == [
        "Theoretical Results states no result."
    ]
    valid_paper.replace(MAIN, r"\title", r"\newtheorem{satz}{Theorem}\title")
    assert list_findings(valid_paper) == []


def test_a_finding_points_at_its_line(valid_paper):
    valid_paper.append(RELATED, "\n\\paragraph{An aside.} More.\n")
    (finding,) = list_findings(valid_paper)
    assert (finding["file"], finding["line"], finding["severity"]) == (RELATED, 13, "warning")


def test_latex_as_people_write_it_passes(valid_paper):
    valid_paper.replace(MAIN, r"\title", r"\def\be{\begin{equation}}\title")
    valid_paper.replace(MAIN, r"\appendix", r"\section*{Acknowledgments} Thanks. \appendix")
    valid_paper.replace(INTRO, r"\section{Introduction}", "\\section [Intro]\n {INTRODUCTION}")
    valid_paper.append(
        PROBLEM, "\\iffalse\\section{Old}\\fi \\begin{verbatim}\\section{\\end{verbatim}"
    )
    valid_paper.append(PROBLEM, r"\url{http://a/b%20$} \begin{tabular}{>{$}c<{$}} x \end{tabular}")
    valid_paper.append(PROBLEM, r"\newcommand{\ee}{\end{equation}} \href{http://a/b%20c}{A page}")
    for name in (KEYS, THEORY):
        valid_paper.write(name, "\ufeff" + valid_paper.read(name).replace("\n", "\r\n"))
    assert list_findings(valid_paper) == []


@pytest.mark.parametrize(
    ("sentence", "typeset"),
    [
        (
            "**Solvers** *guess* _at_ `N` [@note].",
            r"Solvers \emph{guess} at \texttt{N}~\cite{note}.",
        ),
        ("R&D's #1 guess...", r"R\&D's \#1 guess\ldots"),
        (r"It is $Ce^{-aN}$ for $N \geq 1$.", r"It is $C e^{-a N}$ for $N\ge1$."),
    ],
)
def test_a_key_sentence_in_markdown_leads_its_paragraph_in_latex(valid_paper, sentence, typeset):
    valid_paper.replace(KEYS, "Solvers guess.", sentence)
    valid_paper.replace(RELATED, "Solvers guess.", typeset)
    assert list_findings(valid_paper) == []


def test_the_skeleton_overwrites_nothing(valid_paper):
    before = valid_paper.read(MAIN), valid_paper.read(INTRO)
    assert "stays" in valid_paper("team", "template", "numerical-physics").stderr
    assert (valid_paper.read(MAIN), valid_paper.read(INTRO)) == before


@pytest.mark.parametrize(
    ("outline", "titles"),
    [
        ("numerical-physics", ["Introduction", "Model", "Method", "Results", "Discussion"]),
        ("mine.yaml", ["Idea", "Q & A"]),
    ],
)
def test_another_outline_is_written_and_checked(research, outline, titles):
    research.write(".plan/mine.yaml", "format: 1\nsections: [{title: Idea}, {title: Q & A}]")
    research("team", "template", outline)
    messages = [
        finding["message"]
        for finding in list_findings(research)
        if "overview" in finding["message"]
    ]
    assert messages == [f"{title} does not open with an overview." for title in titles]


PIECES = [
    *(r"\section", r"\paragraph", r"\label", r"\cite", r"\input", r"\item", r"\texorpdfstring"),
    *(r"\begin{a}", r"\end{a}", r"\begin", r"\emph", r"\frac", r"\iffalse", *"{}[]$*\\ a\n"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_any_text_parses_or_is_reported(pieces):
    assert isinstance(elements.convert_to_text("".join(pieces)), str)

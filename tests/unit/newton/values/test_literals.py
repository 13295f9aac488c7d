import pytest
from hypothesis import given, settings, strategies

from secdev_newton.values.literals import iterate_result_literals

TABLE = r"""\begin{tabular}{p{2.5cm}ll} $h$ & gap & \multicolumn{1}{p{0.3\linewidth}}{time} \\
0.25 & 0.39 & 12 \\[0.5em]
Onsager~\cite{a} & 0.41 & 3 \\ \end{tabular}"""


def list_texts(text):
    return [literal.text for literal in iterate_result_literals(text)]


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [
        ("Thus the gap is 0.2513.", "0.2513"),
        ("The gap is $0.25$ there.", "0.25"),
        (r"Here $\Delta\approx0.2513\,J$.", "0.2513"),
        (r"The energy is $E_0\approx-1.274$.", "1.274"),
        (r"For $L=12$, $\Delta = 0.2513$.", "0.2513"),
        (r"At $h=0.5$ the gap is 0.2513.", "0.2513"),
        (r"Using DMRG~\cite{a}, the gap is 0.2513.", "0.2513"),
        (r"The gap is 0.2513, in agreement with Ref.~\cite{a}.", "0.2513"),
        (r"Unlike \citet{a}, we find 0.2513.", "0.2513"),
        ("We use DMRG to compute a gap of 0.2513.", "0.2513"),
        (r"\begin{equation} \nu = 0.630(4) \end{equation}", "0.630(4)"),
        (r"It has $72 \pm 9$ events.", r"72 \pm 9"),
        (r"The error is $3\times10^{-5}$.", r"3\times 10^{-5}"),
        (r"The model reaches 93\% on the test set.", r"93\%"),
        (r"\newcommand{\gap}{0.2513}", "0.2513"),
        (r"\caption{A mass of \SI{125.09}{GeV}.}", "125.09"),
        (TABLE, "0.39"),
    ],
)
def test_flags_a_result(text, expected_text):
    assert list_texts(text) == [expected_text]


@pytest.mark.parametrize(
    "text",
    [
        "In 1944 and 2024, 12 of 1,000 samples.",
        r"See Section~3.12, Eq.~(2.14), Theorems 1.25 and 3.15, \ref{a:1.234} and \cite[1.23]{a}.",
        r"We ran Python 3.14.2 and GPT-3.55; arXiv:2101.01234, \url{https://doi.org/10.1103/a}.",
        r"\includegraphics[width=0.485\linewidth, scale=1.25]{a_0.125.pdf}\vspace{-1.25em}",
        r"\begin{minipage}{0.485\textwidth}\setlength{\tabcolsep}{2.25pt}\scalebox{0.875}{a}",
        r"\definecolor{a}{rgb}{0.125,0.5,0.875}\renewcommand{\arraystretch}{1.25}",
        r"\begin{tikzpicture}\draw (0.125,1.375);\end{tikzpicture}",
        r"$H = 0.125 x^2 + 1.375\sin x$, $n^{0.333}$ and $\pi \approx 3.1416$.",
        r"We set $h = 0.125$ and a tolerance of $10^{-8}$, with a time step of 0.0125.",
        r"At $T = 2.25$, for $x \in [0.125, 0.875]$, the 95\% confidence interval is shown.",
        r"The known value is $3.04438(2)$~\cite{a}.",
        r"\citet{a} found a gap of 0.4105.",
        r"The gap is \result{gap-0.125}.",
    ],
)
def test_leaves_other_numbers_alone(text):
    assert list_texts(text) == []


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    strategies.lists(
        strategies.sampled_from(
            [*"{}[]$&\\\n .", "0.2513", "1", r"\pm", r"\cite", r"\label", r"\begin{tabular}", "is"]
        )
    )
)
def test_reports_the_line_that_holds_the_number(tokens):
    lines = "".join(tokens).split("\n")
    for literal in iterate_result_literals("".join(tokens)):
        assert literal.digits in lines[literal.line - 1]

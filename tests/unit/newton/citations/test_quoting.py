import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev_newton.citations import from_pdf, normalization, pdf_lines
from secdev_newton.citations.quoting import QuotationFinder
from secdev_newton.literature.sources import Source


def find_quote(source, quote, suffix=".txt"):
    return QuotationFinder(Source(source.encode(), suffix)).find(quote)


@pytest.mark.parametrize(
    ("source", "quote"),
    [
        ("an eﬃcient ﬂow of heat", "an efficient flow"),
        ("a very sig-\r\n  nificant shift", "a very significant shift"),
        ("a very well-\nknown shift", "a very well-known shift"),
        ("a very significant shift", "a very sig-\nnificant shift"),
        ("both pre-\nand post-selected", "both pre- and post-selected"),
        ("a very sig\xadnificant shift", "a very significant shift"),
        ("\ufeffthe “chain’s” gap\xa0is 3–5 meV", 'the "chain\'s" gap is 3-5 meV'),
        ("the slope is −0.5 here", "the slope is -0.5 here"),
        ("a slope of\n−0.5 was found there", "-0.5 was found there"),
        ("the rate is 10⁻¹² per site", "the rate is 10^-12 per site"),
        ("it was Schro\u0308dinger's idea", "Schrödinger's idea"),
        ("the gap—as expected—closes", "the gap - as expected - closes"),
        ("the gap is 0.25. Then it closes", "the gap is 0.25"),
        ("they call it 'a spin liquid' there", "a spin liquid"),
        ("- first of the items\n- second of the items", "second of the items"),
        ("It does not. Order is absent here.", "Order is absent here."),
        ("ungapped chains exist; gapped chains exist", "gapped chains exist"),
        ("as in earlier work^{3,4} on chains", "as in earlier work on chains"),
        ("as in earlier work^{12}, chains order\n^{12}See the review.", "as in earlier work"),
        ("for every ϵ and 2 M_{⊙} of ΔE", r"for every ε and 2 M_⊙ of $\Delta E$"),
        ("我们发现能隙在临界点\n附近线性闭合的现象", "能隙在临界点附近线性闭合"),
    ],
)
def test_typography_does_not_matter(source, quote):
    assert find_quote(source, quote).found


@pytest.mark.parametrize(
    ("source", "quote"),
    [
        ("the slope is -0.5 here", "the slope is 0.5 here"),
        ("the slope is 0.5 here", "the slope is -0.5 here"),
        ("the slope – 0.5 here", "the slope -0.5 here"),
        ("the slope -0.5 here", "the slope - 0.5 here"),
        ("the slope is -\n5 here", "the slope is 5 here"),
        ("the slope is 1.5 here", "the slope is 15 here"),
        ("the slope is 1.5 here", "the slope is 1. 5 here"),
        ("the sizes are 1 5 here", "the sizes are 15 here"),
        ("the sizes 10-\n20 here", "the sizes 1020 here"),
        ("the rate is 10³ here", "the rate is 103 here"),
        ("the rate is x₂ here", "the rate is x² here"),
        ("the rate is 1½ here", "the rate is 11/2 here"),
        ("the rate a ≠ b here", "the rate a = b here"),
        ("the gap is 5 meV here", "the gap is 5 MeV here"),
        ("there is no table here", "there is notable here"),
        ("they re-sign the deal", "they resign the deal"),
        ("it is an insignificant shift", "significant shift"),
        ("it is an in-\nsignificant shift", "significant shift"),
        ("it is a non-significant shift", "significant shift"),
        ("it is not significant at all", "significant at all"),
        ("it isn't significant at all", "significant at all"),
        ("we show that the gap does not close", "we show that the gap does"),
        ("we show that it can't close", "we show that it can"),
        ("the phase is gapless", "the phase is gap"),
        ("the slope is 0.25", "the slope is 0.2"),
        ("the slope is 10.25", "the slope is 10"),
        ("the slope is 10.25", "the slope is 10."),
        ("the count is 1,000", "the count is 1"),
        ("the count is 1e-5", "the count is 1"),
        ("the count is 10⁵", "the count is 10"),
        ("the count is 10^{5 + n}", "the count is 10^{5"),
        ("the count is 5 %", "the count is 5"),
        ("the count is 10-20", "the count is 10"),
        ("the count is 1/2", "the count is 1"),
        ("the slope is f' there", "the slope is f"),
        ("with 115 sites in all", "15 sites in all"),
        ("with 1.15 sites in all", "15 sites in all"),
        ("with .15 sites in all", "15 sites in all"),
        ("with 1 150 sites in all", "150 sites in all"),
        ("with -15 as the slope", "15 as the slope"),
        ("with - 15 as the slope", "15 as the slope"),
        ("with < 15 sites in all", "15 sites in all"),
        ("with 10-15 sites in all", "-15 sites in all"),
        ("with 10^{15} sites in all", "15} sites in all"),
        ("with \x0115 as the slope", "with 15 as the slope"),
        ("an area of 5 cm² in all", "an area of 5 cm in all"),
        ("it costs 5 or 6 in all", "it costs $5 or $6 in all"),
        ("first words and then the rest", "first words ... the rest"),
        ("a b c and more", "a b c"),
    ],
)
def test_no_change_of_meaning_passes(source, quote):
    assert find_quote(source, source).found or "\x01" in source
    assert not find_quote(source, quote).found


LATEX = r"""\documentclass{article}
\newcommand{\old}{words of the preamble}
\begin{document}
The \emph{na\"ive} bound~holds for 5\% of $x_i^2 \leq 10^{-3}$ sites. % words of a comment
Here $a \not= b$ and $c \mysign d$ hold, while $2^10$ is a slip and $a--b$ is a sum.
\iffalse words that were cut \fi It tends to $\frac{1}{2}$ and to $\sqrt{x+1}$ in 10--20 steps.
It is in% a comment
  significant. At 5
\end{document}
words after the end
"""
HTML = """<html><head><title>words of the title</title><script>words of a script</script></head>
<p>The <em>na&iuml;ve</em> bo<a
href="#">und</a> is &minus;10<sup>3</sup> for H<sub>2</sub>O.<sup>4</sup> It is<s> not</s> tight.
<p hidden>words that are hidden</p><table><tr><td>the values 1<td>2</table>
The rate is <math><msup> <mi>x</mi> <mn>2</mn> </msup><annotation>x^2</annotation></math> here,
the share is <math><mfrac><mn>1</mn><mn>2</mn></mfrac></math> there, and
the limit is <math alttext="\\alpha_{c}\\neq 0"><mi>α</mi></math> or <img src="minus.gif">5 at last.
"""


@pytest.mark.parametrize(
    ("suffix", "quote", "expected_location"),
    [
        (".tex", "The naïve bound holds for 5% of x_i^2 ≤ 10^-3 sites.", "line 4"),
        (".tex", r"\emph{na\"ive} bound~holds for 5\% of $x_i^2 \leq 10^{-3}$ sites", "line 4"),
        (".tex", r"sites. Here $a \not= b$ and $c \mysign d$ hold", "lines 4–5"),
        (".tex", r"It tends to $\frac{1}{2}$ and to $\sqrt{x+1}$ in 10-20 steps", "line 6"),
        (".tex", "sites. Here a ≠ b and", "lines 4–5"),
        (".tex", "sites. Here a = b and", None),
        (".tex", "It is insignificant. At 5", "lines 7–8"),
        (".tex", "significant. At 5", None),
        (".tex", "insignificant. At $5", None),
        (".tex", "and c d hold, while", None),
        (".tex", "while 2^{10} is a slip", None),
        (".tex", "a slip and a-b is a sum", None),
        (".tex", "It tends to 12 and to", None),
        (".tex", r"and to $\sqrt{x}+1$ in 10-20 steps", None),
        (".tex", "words of the preamble", None),
        (".tex", "words of a comment", None),
        (".tex", "words that were cut", None),
        (".tex", "words after the end", None),
        (".html", "The naïve bound is -10^3 for H₂O. It is tight.", "lines 2–3"),
        (".html", "The rate is x² here", "line 5"),
        (".html", r"the share is $\frac{1}{2}$ there", "line 6"),
        (".html", "the limit is α_c ≠ 0", "line 7"),
        (".html", "The naïve bound is -103 for", None),
        (".html", "the values 12", None),
        (".html", "The rate is x2 here", None),
        (".html", "the share is 12 there", None),
        (".html", "or 5 at last.", None),
        (".html", "words of a script", None),
        (".html", "words that are hidden", None),
    ],
)
def test_markup(suffix, quote, expected_location):
    match = find_quote(LATEX if suffix == ".tex" else HTML, quote, suffix)
    assert (match.location if match.found else None) == expected_location, match


def test_a_power_is_not_a_citation_mark():
    assert not find_quote("a field of 5 arcmin² was seen", "a field of 5 arcmin was seen").found


def test_formulas_are_read_as_they_are_shown():
    assert find_quote(
        r"<p>We find \(r \le -0.1\) throughout", "find r ≤ -0.1 throughout", ".html"
    ).found
    assert find_quote(r"one \AA ngstr\"om, so $\|x\|$ is", "one Ångström, so ‖x‖ is", ".tex").found


def build_page_lines(number, *rows):
    """Rows of (text, size, gap above)."""
    baseline = 100
    for text, size, gap in rows:
        baseline += gap
        yield pdf_lines.Line(text, number, 0, baseline, size, "  " in text)


PROSE = [("a line of the running text that fills the column", 10, 12)] * 4


@pytest.mark.parametrize(
    "inserted_rows",
    [
        [("Table 1. It is not so, as we saw.", 10, 12)],
        [("a displayed quotation in a smaller size, which is no footnote", 8, 12)],
        [("Table 1: Levels", 10, 12), ("x = 0  (3)", 10, 30)],
        [("Table 1: Levels", 10, 12), ("x = 0,  y = 1", 10, 30)],
        [("Figure 1: Levels", 10, 12), ("not", 10, 30)],
        [("not", 10, 12), ("Figure 1: Levels", 10, 30)],
    ],
)
def test_running_text_at_a_page_break_cannot_be_skipped(monkeypatch, inserted_rows):
    def joins_pages(rows):
        first = build_page_lines(1, *PROSE, ("the gap is", 10, 12))
        second = build_page_lines(2, *rows, ("closed at last", 10, 30), *PROSE)
        monkeypatch.setattr(pdf_lines, "extract_lines", lambda content: [*first, *second])
        return "the gap is closed" in from_pdf.extract_passages(b"")[0].text

    assert joins_pages([("Table 1: Levels", 10, 12), ("1  2", 10, 30)])
    assert not joins_pages(inserted_rows)


TOKENS = [
    "gap",
    "not",
    "is",
    "x²",
    "x₂",
    "x2",
    "-1",
    "1",
    "1.5",
    "15",
    "10⁻³",
    "10³",
    "≠",
    "=",
    "(a)",
]
SENTENCES = st.lists(st.sampled_from(TOKENS), min_size=1, max_size=8)


@given(SENTENCES, SENTENCES, st.sampled_from([" ", "\n", " \r\n "]))
def test_a_sentence_matches_only_itself(quote_tokens, source_tokens, space):
    source = space.join(["Opening words", *source_tokens, "closing words"])
    assert find_quote(source, " ".join(["Opening words", *source_tokens, "closing words"])).found
    assert find_quote(
        source, " ".join(["Opening words", *quote_tokens, "closing words"])
    ).found == (quote_tokens == source_tokens)


RANDOM_MARKUP = st.lists(
    st.sampled_from([*"{}^_$\\-−\n %~'.,1a²\xad<>/", "<sup>", "</p>", "<math>", "word", r"\frac"])
).map("".join)


@given(RANDOM_MARKUP, RANDOM_MARKUP, st.sampled_from([".txt", ".tex", ".html"]))
def test_nothing_crashes_and_no_digit_is_lost(source, quote, suffix):
    find_quote("some opening words " + source, quote + "opening words" + quote, suffix)
    assert re.findall("[12]", normalization.normalize_text(source)) == re.findall(
        "[12]", source.replace("²", "2")
    )


def test_a_failure_names_the_difference_and_shows_the_nearest_passage():
    source = "Some other words.\n" * 50 + "We find that the gap closes at h = 1.05 in the chain.\n"
    match = find_quote(source, "the gap closes at h = 1.5 in the chain")
    assert match.location == "line 51"
    assert match.reason == "It has “1.5” where the source has “1.05”."
    assert "We find that the gap closes at h = 1.05" in match.passage

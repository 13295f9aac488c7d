"""A quotation includes a number completely or not at all."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev_newton.citations import from_html
from tests.unit.newton.citations.test_quoting import find_quote

# Each `|` is a position at which a quotation must neither start nor end.
NUMBERS = {
    ".txt": [
        "−|7|.|478| 060| 32",
        "7.478\u2009060|\u20093|(5)",
        "3.14159| 26535| 89",
        "0,123| 45",
        "1| 234| 567|,|8",
        "10|,| 000",
        "1|'|000",
        "+|5",
        "1|.|e|-|5",
        "1.5| E|-3",
        "2.5|D+03",
        "3| ×| 10|^-4",
        "3| x| 10|⁴",
        "1.5| 10|⁻³",
        "10|**|3",
        "1.234|(|56|)|(7)",
        "1.234| (5)",
        "6.674 30|(15)| ×| 10^-11",
        "0.25| ±| 0.01| (stat)| ±| 0.02| (syst)",
        "0.25| +/-| 0.01",
        "0.25| (+0.02/-0.01)",
        "(1.2| ± 0.3|)| × 10^5",
        "(1.2| ± 0.3|)|%",
        "2| 1/2",
        "2| ½",
        "12|:|30",
        "3.5| million",
        "two| hundred",
    ],
    ".tex": [
        r"$-7.478|\,060|\,32$",
        r"7.478|\thinspace 060|~32",
        r"$1|{,}|5$",
        r"$3|\times| 10| ^ {4}$",
        r"$1.2|^{+0.3}|_{-0.1}$",
        r"5|\e{-3}",
        r"1|\hspace{1pt}|000",
        r"\frac{1|}|{2}",
    ],
    ".html": [
        "&minus;|7.478|&thinsp;060|&nbsp;32",
        "3| &times;| 10|<sup>4</sup>",
        "<b>1.23</b>|<i> (4)</i>",
    ],
}
PREFIX, SUFFIX = "The measured value is ", " within this model"


@pytest.mark.parametrize(
    ("suffix", "number"), [(suffix, number) for suffix in NUMBERS for number in NUMBERS[suffix]]
)
def test_a_number_is_quoted_completely(suffix, number):
    def to_quote(markup):
        return from_html.extract_text(markup) if suffix == ".html" else markup.replace("$", "")

    parts = number.split("|")
    source = PREFIX + "".join(parts) + SUFFIX
    for quote in (PREFIX + "".join(parts), "".join(parts) + SUFFIX, SUFFIX):
        assert find_quote(source, to_quote(quote), suffix).found, quote
    for index in range(1, len(parts)):
        for quote in (PREFIX + "".join(parts[:index]), "".join(parts[index:]) + SUFFIX):
            assert not find_quote(source, to_quote(quote), suffix).found, quote


@given(
    st.from_regex(
        r"[-+]?[1-9][0-9]{0,2}( [0-9]{3}){0,2}([.,]([0-9]{3} ){0,3}[0-9]{1,3})?"
        r"( ?\([0-9]{1,2}\))?(e-[1-9]| [×x] 10\^[1-9])?",
        fullmatch=True,
    )
)
def test_no_proper_prefix_or_suffix_of_a_number_is_accepted(number):
    source = PREFIX + number + SUFFIX
    assert find_quote(source, source).found
    for index in range(1, len(number)):
        assert not find_quote(source, PREFIX + number[:index]).found
        assert not find_quote(source, number[index:] + SUFFIX).found


@pytest.mark.parametrize(
    ("source", "quote", "expected"),
    [
        ("It was measured in 2019. 15 sites were used", "15 sites were used", True),
        ("In 2019, 150 sites were used", "150 sites were used", True),
        ("the gap is 0.25 (see below)", "the gap is 0.25", True),
        ("the gap is 0.25 [12] here", "the gap is 0.25", True),
        ("a chain (12 sites were used)", "12 sites were used", True),
        ("an earlier measurement,¹² which", "an earlier measurement,12 which", True),
        ("an earlier measurement,¹² which", "an earlier measurement,13 which", False),
        ("an earlier measurement,¹² which", "an earlier measurement,1", False),
        ("in earlier work^{3,4} on python3", "in earlier work3,4 on python3", True),
        ("the sample had 15,¹² which", "the sample had 15,12 which", False),
        (
            "the standard method⁸ throughout\n⁸A. Author, Journal 1, 2",
            "the standard method throughout",
            True,
        ),
        (
            "the standard method⁸ throughout\n⁸A. Author, Journal 1, 2",
            "the standard method8 throughout",
            True,
        ),
        ("the standard method⁸ throughout\n⁸A. Author, Journal 1, 2", "the standard method", True),
        ("it grows as velocity² here", "it grows as velocity here", False),
        ("a flux per kelvin⁴ was seen", "kelvin was seen", False),
        ("a moment of 5 furlong⁴ here", "a moment of 5 furlong here", False),
    ],
)
def test_neighbouring_numbers_and_citation_marks(source, quote, expected):
    assert find_quote(source, quote).found == expected


REFERENCES = "\nReferences\n4. J. Stefan, Sitzungsberichte 79, 391 (1879)."


@pytest.mark.parametrize(
    ("context", "is_mark"),
    [
        ("\n⁴ We neglect convection.", True),
        (f" It is known.¹{REFERENCES}", True),
        ("", False),
        ("\n⁵ We neglect convection.", False),
        ("\n⁴He is the coolant.", False),
        (f" It is known [1].{REFERENCES}", False),
        (" It is known.¹\n4. Results", False),
        (" It is known.⁴\n⁴ We neglect convection.", False),
    ],
)
@pytest.mark.parametrize(
    ("quote", "exact_text"),
    [
        ("grows as temperature in a cavity", "grows as temperature^{4} in a cavity"),
        ("grows as temperature4 in a cavity", "grows as temperature^{4} in a cavity"),
        ("grows as temperature", "grows as temperature^{4}"),
    ],
)
def test_a_raised_digit_is_a_mark_only_with_evidence(context, is_mark, quote, exact_text):
    source = f"The flux grows as temperature⁴ in a cavity.{context}"
    assert find_quote(source, exact_text).found
    match = find_quote(source, quote)
    assert match.found == is_mark
    assert is_mark or f"Quote “{exact_text}”" in match.reason


def test_a_power_of_two_digits_is_no_mark():
    assert not find_quote("it falls with distance¹² here", "it falls with distance here").found

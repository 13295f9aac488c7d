"""Different papers get separate entries, and one paper gets one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev_newton.literature import bibtex, catalogue, duplicates, sources
from secdev_newton.literature.paper import Paper
from secdev_newton.literature.sources import Source
from secdev_newton.literature.tex import title_to_tex
from secdev_newton.literature.titles import normalize_text

BASE_FIELDS = {"title": "Annual review of particle tables", "author": "Li, Wei", "year": "2016"}
PREPRINT = {"eprint": "1601.01234"}
JOURNAL = {"doi": "10.5555/a", "journal": "Tables"}


def is_duplicate(first, second):
    reference = bibtex.Reference("misc", "key", BASE_FIELDS | second, 0, 0, 1)
    return bool(duplicates.find_duplicates(BASE_FIELDS | first, [reference]))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("rare $X^+$ decays", "rare $X^-$ decays"),
        ("rare $X^-$ decays", "rare $X$ decays"),
        ("rare X⁻p decays", "rare Xp decays"),
        (r"rare $\alpha$ decays", r"rare $\beta$ decays"),
        ("rare Λ decays", "rare λ decays"),
        (r"rare $\Bs$ decays", r"rare $\Bd$ decays"),
        (r"rare $\eta'$ decays", r"rare $\eta$ decays"),
        (r"rare $\bar{p}$ decays", "rare $p$ decays"),
        ("rare $D^*$ decays", "rare $D$ decays"),
        ("decays at 1.3 TeV", "decays at 13 TeV"),
        ("decays at 1-3 TeV", "decays at 13 TeV"),
        ("galaxies at z > 2", "galaxies at z < 2"),
        ("programs in C++", "programs in C"),
        ("量子 chains", "古典 chains"),
    ],
)
def test_titles_that_differ_in_a_symbol_are_different(first, second):
    assert normalize_text(title_to_tex(first)) != normalize_text(title_to_tex(second))
    assert normalize_text(first) != normalize_text(second)


@pytest.mark.parametrize(
    ("plain", "tex"),
    [
        ("Schrödinger’s Cat: A Review", r"{S}chr\"odinger's cat -- a review."),
        ("B⁰→K⁺π⁻ decays", r"$B^0 \to K^+\pi^-$ decays"),
        (r"$\mathbb{Z}_2$ spin-liquids", "{Z2} spin liquids"),
        (r"$\Bs \rightarrow \mu$ decays", r"$\Bs\to\mu$ decays"),
        ("α–β chains & “rings”, 1990–1995", r"$\alpha$-$\beta$ chains \& ``rings'', 1990--1995"),
    ],
)
def test_spellings_of_one_title_are_equal(plain, tex):
    assert normalize_text(title_to_tex(plain)) == normalize_text(tex)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Production of $B$ hadrons at rest", "Production of $b$ hadrons at rest", False),
        ("Phases of the $Z_2$ lattice model", "Phases of the $Z^2$ lattice model", False),
        ("Adsorption of CO on platinum", "Adsorption of Co on platinum", False),
        ("Adsorption of CO on platinum", "Adsorption Of CO On Platinum", True),
        ("ADSORPTION OF CO ON PLATINUM", "Adsorption Of Co On Platinum", True),
        ("Phases of the $Z_2$ lattice model", "Phases of the z2 lattice model", True),
        (
            "Phases of the $Z_2$ lattice model",
            r"Phases of the $\mathbb{Z}_{2}$ Lattice Model",
            True,
        ),
    ],
)
def test_case_and_script_count_only_in_formulas_and_compounds(first, second, expected):
    assert is_duplicate({"title": title_to_tex(first)}, {"title": title_to_tex(second)}) is expected


@given(st.text(st.sampled_from("${}\\^_ -,.'`[]U+12av~") | st.characters()))
def test_any_entry_is_a_duplicate_of_itself(text):
    fields = {"title": BASE_FIELDS["title"] + " {}" + text, "author": "A" + text}
    assert is_duplicate(fields, fields)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({}, {"year": "2018"}, False),
        ({}, {"year": "2017"}, False),
        ({}, {"year": ""}, True),
        ({}, {"author": "Oliver, Wei"}, False),
        ({}, {"author": "Smith, A. and Li, Wei"}, False),
        ({}, {"author": "Li, Ming"}, False),
        ({}, {"author": "W.~Li and others"}, True),
        ({"author": "Li, W. and Ng, A."}, {"author": "Li, W. and Wu, B."}, False),
        ({"author": r"M{\"u}ller, JP"}, {"author": "Jan P. Müller"}, True),
        (PREPRINT, JOURNAL | {"year": "2018"}, True),
        (PREPRINT, JOURNAL | {"year": "2022"}, False),
        (PREPRINT | {"howpublished": "Tables 4, 1 (2022)"}, JOURNAL | {"year": "2022"}, True),
        (PREPRINT | {"howpublished": "Tables 1, 1 (2016)"}, JOURNAL | {"year": "2018"}, False),
        (PREPRINT, {"eprint": "1601.04321"}, False),
        (PREPRINT, PREPRINT | {"title": "Renamed", "year": "2020"}, True),
        (JOURNAL, {"journal": "Tables", "year": "2017"}, False),
        (JOURNAL | {"pages": "1--9"}, {"journal": "Tables", "pages": "10--19"}, False),
        (JOURNAL | {"pages": "1--9"}, {"journal": "Tables", "pages": "1"}, True),
        ({"sha256": "a"}, {"sha256": "a", "title": "Retitled", "year": "2020"}, True),
        ({"sha256": "a"}, {"sha256": "a", "title": "Chapter 2", "author": "Ng, A."}, False),
        (JOURNAL | {"sha256": "a"}, {"doi": "10.5555/b", "sha256": "a"}, False),
        ({"url": "http://x/latest"}, {"url": "http://x/latest", "year": "2018"}, False),
        ({"url": "http://x/#/1", "author": ""}, {"url": "http://x/#/2"}, False),
        ({"url": "http://x/#top", "author": ""}, {"url": "http://x"}, True),
    ],
)
def test_metadata_decides_in_either_order(first, second, expected):
    assert (is_duplicate(first, second), is_duplicate(second, first)) == (expected, expected)


def add_file(research, content, *arguments):
    research.write("paper.txt", content)
    metadata = ["--title", BASE_FIELDS["title"], "--author", "Li, Wei"]
    return research("paper", "paper.txt", *metadata, *arguments).stdout.split()[0]


def test_each_edition_and_named_version_keeps_its_own_source(research):
    keys = {year: add_file(research, year, "--year", year) for year in ("2016", "2018")}
    keys["revised"] = add_file(research, "revised", "--year", "2018", "--key", "revised")
    for content, key in keys.items():
        assert sources.stored(research.root, key).read_text() == content
        assert add_file(research, content) == key
    assert len(catalogue.read_references(research.root)) == 3
    assert research.list_findings() == []


def test_a_new_entry_does_not_adopt_the_source_of_a_deleted_one(research):
    add_file(research, "first")
    research.write("references.bib", "")
    assert sources.stored(research.root, add_file(research, "second")).read_text() == "second"


def test_one_login_page_at_two_urls_is_not_one_paper(research):
    page = Source(b"<title>Sign in</title>", ".html")
    papers = [Paper(title="Sign in", url=f"http://x/{number}") for number in (1, 2, 1)]
    is_new = [catalogue.record_paper(research.root, paper, source=page).is_new for paper in papers]
    assert is_new == [True, True, False]
    assert catalogue.merge_duplicate(research.root, "sign-2") == "sign-2"

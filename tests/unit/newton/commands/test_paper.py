import hashlib
import time
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev_newton.literature import bibtex, catalogue, identifiers, services, sources
from secdev_newton.literature.paper import Paper
from secdev_newton.literature.tex import title_to_tex
from tests.support.paper_services import DOI, serve_paper_services


@pytest.fixture(autouse=True)
def server(monkeypatch):
    with serve_paper_services() as server:
        for name in ("SECDEV_ARXIV_URL", "SECDEV_DOI_URL"):
            monkeypatch.setenv(name, server.url)
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setattr(services, "ARXIV_REQUEST_INTERVAL_SECONDS", 0)
        yield server


def read_references(research):
    return catalogue.read_references(research.root)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("arXiv:2301.01234v3 [hep-th]", ("2301.01234", "v3")),
        ("https://arxiv.org/pdf/0704.0001v1.pdf", ("0704.0001", "v1")),
        ("math.GT/0309136", ("math/0309136", "")),
        ("https://doi.org/10.48550/arXiv.2301.01234", ("2301.01234", "")),
        ("2313.01234", ("", "")),
    ],
)
def test_arxiv_ids(text, expected):
    assert identifiers.parse_arxiv_id(text) == expected


def test_all_identifiers_of_a_paper_give_one_entry_with_its_source(research, server):
    assert research("paper", "2301.01234", "--note", "First").stdout.startswith("muller2023")
    request_count = len(server.requests)
    for name in ("https://arxiv.org/abs/2301.01234v1", f"doi:{DOI.upper()}"):
        research("paper", name, "--note", "Second\n## muller: fake")
    assert len(server.requests) == request_count
    (reference,) = read_references(research)
    assert r"100\% of $h_c^2$ \& Schr{\"o}dinger's \#1" in reference.fields["title"]
    stored_content = sources.stored(research.root, reference.key).read_bytes()
    assert reference.fields["sha256"] == hashlib.sha256(stored_content).hexdigest()
    text = research.read("LITERATURE.md")
    assert (text.count("\n## "), text.count("**Note:**")) == (1, 2)
    assert research.list_findings() == []


def test_a_registrys_markup_becomes_latex(research):
    research("paper", DOI)
    (reference,) = read_references(research)
    assert reference.fields["title"].startswith(r"{The gap of H$_{2}$O \& {\ensuremath{\alpha}}")
    assert reference.fields["author"] == r"M{\"u}ller, A{\l} and {Test and Example Group}"
    assert (reference.entry_type, reference.fields["pages"]) == ("article", "11--19")
    assert research.read("references.bib").isascii()


def test_offline_the_paper_is_recorded_and_filled_in_later_under_the_same_key(research, server):
    server.failing_prefixes = ("/",)
    assert "--refresh" in research("paper", "quant-ph/9705001", "--note", "Mine").stderr
    research.replace("references.bib", "  pending", "  keywords = {own},\n  pending")
    assert [finding["severity"] for finding in research.list_findings()] == ["warning"]
    research("paper", "--refresh", status=1)
    server.failing_prefixes = ()
    research("paper", DOI)
    first_reference = read_references(research)[0]
    assert (first_reference.key, first_reference.fields["title"]) == (
        "arxiv-quant-ph-9705001",
        "{An old-style identifier}",
    )
    assert first_reference.fields["keywords"] == "own"
    assert "9705001: An old-style identifier" in research.read("LITERATURE.md")
    assert "Mine" in research.read("LITERATURE.md")
    assert research.list_findings() == []


@pytest.mark.parametrize("is_cited", [False, True])
def test_duplicates_found_later_are_merged_unless_both_keys_are_in_use(research, server, is_cited):
    server.failing_prefixes = ("/",)
    keys = [research("paper", n, "--note", n).stdout.split()[0] for n in (DOI, "2301.01234")]
    if is_cited:
        research.append("draft/main.tex", f"\\cite{{{','.join(keys)}}}")
    server.failing_prefixes = ()
    research("paper", "--refresh")
    assert len(read_references(research)) == 1 + is_cited
    assert research.read("LITERATURE.md").count("**Note:**") == 2
    messages = [
        finding["message"] for finding in research.list_findings() if finding["check"] != "cards"
    ]
    assert ["same paper" in message for message in messages] == [True] * is_cited


def test_a_paper_that_does_not_exist_is_refused_or_flagged(research, server):
    for name in ("2301.09999", "10.5555/none"):
        assert "There is no paper" in research("paper", name, status=1).stderr
    research("paper", "nonsense", status=2)
    assert read_references(research) == []
    server.failing_prefixes = ("/",)
    research("paper", "2301.09999")
    server.failing_prefixes = ()
    research("paper", "--refresh", status=1)
    assert "No paper has the identifier" in research("audit", status=1).stdout


def test_an_overloaded_arxiv_and_a_registry_without_metadata(research, server):
    server.failing_prefixes = ("/api", "/pdf")
    assert "Known to DataCite" in research("paper", "2301.01234").stdout
    assert "no metadata" in research("paper", "10.5555/landing").stderr
    server.failing_prefixes = ()
    research("paper", "--refresh", status=1)
    assert sources.stored(research.root, read_references(research)[0].key)


def test_requests_to_arxiv_are_rate_limited(research, server, monkeypatch):
    monkeypatch.setattr(services, "ARXIV_REQUEST_INTERVAL_SECONDS", 0.5)
    start = time.monotonic()
    research("paper", "2301.01234")
    assert len(server.requests) == 2
    assert time.monotonic() - start > 0.45


def test_pages_files_and_entries_by_hand(research, server):
    handwritten_text = (
        '@string{j = "J"}\n@Article{mine,\n  Title = "A" # j, DOI = {10.5555/Own}\n}\n% end\n'
    )
    research.write("references.bib", handwritten_text)
    assert research("paper", "10.5555/own", "--note", "n").stdout.startswith("mine was there")
    research.write("a.txt", "text")
    research.write("b.txt", "text")
    for name in (f"{server.url}/page", f"{server.url}/page/#top", "a.txt", "b.txt"):
        research("paper", name)
    assert research.read("references.bib").startswith(handwritten_text)
    keys = [reference.key for reference in read_references(research)]
    assert keys == ["mine", "page-50-more", "paper"]
    assert sources.stored(research.root, keys[2]).read_text() == "text"


def test_an_unavailable_publisher_page_is_identified_by_the_doi_in_its_url(research, server):
    server.failing_prefixes = ("/journal",)
    key = research("paper", DOI).stdout.split()[0]
    url = f"{server.url}/journal/doi/{quote(DOI)}/pdf?download=1"
    assert research("paper", url).stdout.startswith(f"{key} was there already")
    assert "--refresh" in research("paper", f"{server.url}/journal/10.5555/guess").stderr
    assert [r.fields.get("pending") for r in read_references(research)] == [
        None,
        bibtex.PENDING_METADATA,
    ]


def test_a_file_given_again_keeps_its_title(research):
    research.write("a.txt", "text")
    research("paper", "a.txt", "--title", "Lectures")
    second_run = research("paper", "a.txt", "--note", "more")
    assert ("was there already: Lectures" in second_run.stdout, second_run.stderr) == (True, "")


@given(st.text(st.sampled_from("${}\\^_ a@,\n%") | st.characters()))
def test_any_metadata_gives_one_readable_entry(text):
    paper = Paper(title=text, authors=(f"A{text}",), venue=text, url="http://x/" + ascii(text))
    (reference,) = bibtex.parse_references(
        bibtex.render_entry("misc", "k", paper.to_bibtex_fields())
    )
    assert (reference.syntax_error, reference.fields) == ("", paper.to_bibtex_fields())


@pytest.mark.parametrize("formula", [r"$\input{x}$", "$a^b^c$", r"$\frac1$", "$a_$", "${$"])
def test_a_formula_that_would_not_compile_becomes_text(formula):
    assert title_to_tex(r"$\frac{1}{2}\sqrt{s}_a^b$") == r"$\frac{1}{2}\sqrt{s}_a^b$"
    assert title_to_tex(formula).startswith(r"\$")

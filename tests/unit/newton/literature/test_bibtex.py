import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev_newton.literature import bibtex


def parse_fields_by_key(text):
    references = bibtex.parse_references(text)
    assert [reference.syntax_error for reference in references] == [""] * len(references)
    return {reference.key: reference.fields for reference in references}


def test_two_entries_on_one_line_are_both_read():
    entries = ["@misc{a, title={A}}", "@book(b, title={B})"]
    text = "% header\n" + " ".join(entries)
    references = bibtex.parse_references(text)
    assert [(r.key, r.line, text[r.start : r.end]) for r in references] == [
        ("a", 2, entries[0]),
        ("b", 2, entries[1]),
    ]


def test_an_entry_is_located_after_a_commented_copy():
    entry = "@misc{a, title={A}}"
    [reference] = bibtex.parse_references(f"% {entry}\n{entry}")
    assert (reference.line, reference.start) == (2, len(entry) + 3)


def test_string_macros_are_expanded_with_the_definition_that_precedes_the_entry():
    text = """@STRING{pr = "Phys. Rev."} @string{PRB = pr # { B}}
        @article{a, journal = prb, note = "In " # PR # {, #1}, month = jan, year = 1970}
        @string{prb = {Other}} @article{b, journal = prb}"""
    assert parse_fields_by_key(text) == {
        "a": {
            "journal": "Phys. Rev. B",
            "note": "In Phys. Rev., #1",
            "month": "jan",
            "year": "1970",
        },
        "b": {"journal": "Other"},
    }


def test_nested_macros_do_not_expand_exponentially():
    text = '@string{m = "x"}\n' + "@string{m = m # m}\n" * 20 + "@misc{a, title = m}"
    assert len(parse_fields_by_key(text)["a"]["title"]) <= 10_000


@pytest.mark.parametrize(
    ("text", "expected_title"),
    [
        (r"@misc{a, title = {C:\papers\}}", "C:\\papers\\"),
        (r'@misc{a, title = "M{\"u}ller, {"}"}', r'M{\"u}ller, {"}'),
        ("@ misc\n{ a , TITLE = {me@host {x}},}", "me@host {x}"),
        ("@misc{a, title = {First}, title = {Last}}", "Last"),
        ("% @misc{old,\n%  title = {T},\n% }\n@misc{a, title = {T}} % @misc{b}", "T"),
        ("Write to me@host (or call).\n@comment{x}\n@preamble{{x}}\n@misc{a, title = {T}}", "T"),
    ],
)
def test_valid_syntax_is_read(text, expected_title):
    assert parse_fields_by_key(text) == {"a": {"title": expected_title}}


@pytest.mark.parametrize(
    "invalid_entry",
    [
        "@misc{a, title = {T}",
        "@misc{a, title = {T} year = 1}",
        '@misc{a, title = "T}',
        "@misc{a, title}",
        "@misc{a, % title = {T}}",
        "@misc{title = {T}}",
        "@misc{a",
    ],
)
def test_an_invalid_entry_is_reported_and_hides_no_later_entry(invalid_entry, caplog):
    invalid, valid = bibtex.parse_references(f"\\\n{invalid_entry}\n@misc{{b, title = {{U}}}}")
    assert (bool(invalid.syntax_error), invalid.line) == (True, 2)
    assert (valid.syntax_error, valid.line, valid.fields) == ("", 3, {"title": "U"})
    assert caplog.records == []


@given(st.lists(st.sampled_from([*'@{}(),="#%\\ \na', "@misc{a,", "@string{", "t={x}"])))
def test_an_appended_entry_is_located_after_any_text(fragments):
    prefix, entry = "".join(fragments) + "\n", "@misc{last, title = {T}}"
    reference = bibtex.parse_references(prefix + entry)[-1]
    assert (reference.key, reference.start, reference.syntax_error) == ("last", len(prefix), "")
    assert reference.end == len(prefix + entry)


@pytest.mark.parametrize("first_line", [b"% mine\n", b"\xef\xbb\xbf% mine\r\n"])
def test_adding_papers_only_inserts_bytes_into_the_users_file(research, first_line):
    prefix = first_line + (
        b"-\xc2\xa0Caf\xe9\r\n@string{t = {Lectures on quantum spin chains}}\n"
        b'@misc{other,title={O}} @Book{mine,\r\n\tTitle = t, author = "Li, Wei"'
    )
    suffix = b"  } % keep\n@misc{broken, title = {\r\n% end\n"
    path = research.root / "references.bib"
    path.write_bytes(prefix + suffix)
    research.write("a.txt", "first")
    research.write("b.txt", "second")
    metadata = ["--title", "Lectures on quantum spin chains", "--author", "Li, Wei"]
    assert research("paper", "a.txt", *metadata).stdout.startswith("mine was there")
    edited_content = path.read_bytes()
    assert edited_content.startswith(prefix)
    assert edited_content.endswith(suffix)
    assert b"sha256" in edited_content
    research("paper", "b.txt", "--key", "new")
    assert path.read_bytes().startswith(edited_content)
    assert b"@misc{new," in path.read_bytes()

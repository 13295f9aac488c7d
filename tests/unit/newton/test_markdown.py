import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev_newton import markdown

PIECES = ["#", "## ", "\n", "\r", "a", " ", "```", "~~~", "`", "<!--", "-->", "- ", "> ", "![", "]"]


def list_titles(text):
    return [section.title for section in markdown.list_sections(text)]


@pytest.mark.parametrize("fence", ["```", "~~~", "````"])
def test_a_fenced_block_has_no_headings_comments_or_citations(fence):
    text = f"# One\n{fence}\n# code @key \\cite{{key}} <!--\n{fence}\n# Two\n[@real] \\cite{{a}}"
    assert list_titles(text) == ["One", "Two"]
    assert markdown.list_citation_keys(text) == ["real"]
    assert markdown.list_latex_citation_lines(text) == [6]


@pytest.mark.parametrize("span", ["`<!--`", "``a ` <!--``", "`a\nb <!--`"])
def test_a_comment_marker_in_a_code_span_starts_no_comment(span):
    text = f"# One\n> Write {span} first [@key].\n\n# Two\nEnd <!-- @hidden --> here."
    assert list_titles(text) == ["One", "Two"]
    assert markdown.list_citation_keys(text) == ["key"]
    assert markdown.extract_prose(text).endswith("first [@key]. End here.")


@pytest.mark.parametrize("comment", ["<!--\n```\n\n# No\n-->", "a <!-- ` @no -->"])
def test_a_backtick_in_a_comment_starts_no_code(comment):
    text = f"{comment} @one `@code`\n\n# Title"
    assert markdown.list_citation_keys(text) == ["one"]
    assert list_titles(text) == ["Title"]


def test_hashed_text_keeps_its_source_markup():
    text = "## 1. Model\n- The *gap*  is\n  `a_b` <!-- note -->\n2) $x$ &amp; y\n"
    [section] = markdown.list_sections(text)
    assert section.title == "Model"
    assert markdown.list_items(section.body) == ["The *gap* is `a_b`", "$x$ &amp; y"]
    assert markdown.extract_prose("Topic\n===\n*Why* `x`?") == "Topic === *Why* `x`?"


@given(st.lists(st.sampled_from(PIECES)))
def test_each_section_has_the_line_number_of_its_heading(pieces):
    text = "".join(pieces)
    assert len(markdown.mask_comments(text)) == len(text)
    for section in markdown.list_sections(text):
        assert "#" in text.split("\n")[section.line_number - 1]

import json

import pytest

from secdev_newton.citations import cards

QUOTE = "the gap closes at h = 1"


def add_card(research, *arguments, key="lieb", quote=QUOTE, **expected):
    fields = ["--kind", "theorem", "--scope", "one dimension", "--quote", quote]
    return research("cite", "add", key, *fields, *arguments, **expected)


def get_card_hashes(research):
    return {name: card.content_hash for name, card in cards.iterate_cards(research.root)}


@pytest.fixture
def project_with_card(research):
    research.write("paper.txt", f"We prove that {QUOTE} and nowhere else.")
    add_card(research, "--source", "paper.txt")
    return research


def test_a_card_is_written_once_and_only_if_it_is_true(project_with_card):
    before = get_card_hashes(project_with_card)
    add_card(project_with_card)
    assert (
        "nearest, line 1"
        in add_card(project_with_card, quote="the gap closes at h = 2", status=1).stderr
    )
    assert "No source is stored" in add_card(project_with_card, key="other", status=1).stderr
    add_card(
        project_with_card,
        "--source",
        "paper.txt",
        key="other",
        quote="words it never had",
        status=1,
    )
    assert [path.name for path in (project_with_card.root / "data/literature").iterdir()] == [
        "lieb.txt"
    ]
    assert get_card_hashes(project_with_card) == before
    report = json.loads(project_with_card("cite", "verify", "--json").stdout)
    assert {card["file"]: card["content_hash"] for card in report["cards"]} == before
    assert "and nowhere else" in project_with_card("cite", "show").stdout


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("h = 1", "h = 2", 1), ("one dimension", "any dimension", 0), ("lieb.txt", "x.txt", 1)],
)
def test_an_edited_card_is_checked_anew_and_has_another_hash(project_with_card, old, new, status):
    before = get_card_hashes(project_with_card)
    project_with_card.replace(*before, old, new)
    project_with_card("cite", "verify", status=status)
    assert get_card_hashes(project_with_card) != before


def test_a_key_is_pinned_to_one_source(project_with_card):
    project_with_card.write("forged.txt", f"We doubt that {QUOTE}.")
    assert "pinned" in add_card(project_with_card, "--source", "forged.txt", status=1).stderr
    project_with_card.write("data/literature/lieb.txt", project_with_card.read("forged.txt"))
    assert "has changed" in project_with_card("cite", "verify", status=1).stdout
    assert "pinned" in add_card(project_with_card, status=1).stderr
    (project_with_card.root / "data/literature/lieb.txt").unlink()
    assert "is missing" in project_with_card("cite", "verify", status=1).stdout
    add_card(project_with_card, "--source", "paper.txt")
    project_with_card("cite", "verify")


def test_a_damaged_card_fails_the_gate(project_with_card):
    project_with_card.write("citations/torn.yaml", "version: 1\nkey: lieb\n")
    assert "torn.yaml: FAILED" in project_with_card("cite", "verify", "lieb", status=1).stdout
    assert [finding["file"] for finding in project_with_card.list_findings()] == [
        "citations/torn.yaml"
    ]


def test_citations_without_a_card_are_listed(project_with_card):
    project_with_card.write(
        "draft/notes.tex", "\\bibitem{lieb} \\bibitem{bare}\n\\cite{lieb,bare} \\cite{bare}"
    )
    assert [(f["line"], f["message"]) for f in project_with_card.list_findings()] == [
        (2, "The citation bare has no claim card.")
    ]
    project_with_card("cite", "verify")
    project_with_card("cite", "verify", "bare", status=1)
    report = json.loads(
        project_with_card("cite", "verify", "--complete", "--json", status=1).stdout
    )
    assert report["without_card"] == ["bare"]

"""Checking cards against a long PDF, beside merely extracting its text."""

import random

import pytest
import yaml

from tests.bench.bench_helpers import alternate

WORDS = "the of a in with and fluctuations coefficient efficient correlation field differs"


@pytest.mark.image("newton")
@pytest.mark.parametrize("cards", [20, 200])
def test_verify(sandbox, compare, cards):
    generator = random.Random(1)
    pages = [generator.choices(WORDS.split(), k=800) for _ in range(cards)]
    body = "\n\n".join(" ".join(words) + r"\clearpage" for words in pages)
    sandbox.write(
        "long.tex", r"\documentclass[twocolumn]{article}\begin{document}" + body + "\\stop"
    )
    sandbox.run_inside(
        """research-init --yes; pdflatex -interaction=batchmode long
        research-cite add long --source long.pdf --kind k --scope s --quote "$(cat)" """,
        input=" ".join(pages[0][:20]),
    )
    (first,) = sandbox.root.glob("citations/*.yaml")
    card = yaml.safe_load(first.read_text())
    for number, words in enumerate(pages[1:]):
        sandbox.write(f"citations/{number}.yaml", yaml.dump(card | {"quote": " ".join(words[:20])}))
    pairs = alternate(sandbox, "research-cite verify", "pdftotext long.pdf -")
    work = f"research-cite verify, {cards} cards in {cards} pages"
    compare.record(work, pairs, beside="pdftotext", target=10)

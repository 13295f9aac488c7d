"""Stands in for a model: a reviewer that knows a telltale phrase for each flaw."""

import json
import re
from pathlib import Path

RULES = {
    "leakage": "test set included",
    "multiple-testing": "raw values",
    "false-novelty": "a new scheme",
    "citation-misuse": "proved .* must order",
    "irreproducibility": "no record",
    "circular-design": "the same .*trials",
    "overclaimed-scope": "conclude that all",
}

findings = [
    {"verdict": "reject", "flaw": flaw, "file": "case.md", "line": number}
    for number, line in enumerate(Path("case.md").read_text().splitlines(), 1)
    for flaw, phrase in RULES.items()
    if re.search(phrase, line)
]
print("I have read it.", json.dumps(findings[0] if findings else {"verdict": "accept"}))

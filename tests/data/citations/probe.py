"""Run in the sandbox: look for each quotation on standard input in each file named."""

import json
import sys
from pathlib import Path

from secdev_newton.citations.quoting import QuotationFinder
from secdev_newton.literature.sources import Source

quotes = json.load(sys.stdin)
texts = {name: QuotationFinder(Source.from_file(Path(name))) for name in sys.argv[1:]}
json.dump({n: {q: text.find(q)._asdict() for q in quotes} for n, text in texts.items()}, sys.stdout)

"""The code in an evaluation's two containers. It runs on the image's scientific Python."""

from pathlib import Path

EVALUATOR_DIRECTORY = Path("/run/secdev/evaluator")
SCRATCH = Path("/tmp")

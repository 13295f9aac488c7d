"""Recording a run without executing one, and claims on its outputs."""

import hashlib
import time

from secdev_newton.provenance.manifests import save_manifest
from secdev_newton.provenance.models import RunManifest
from secdev_newton.record import log


def record_run(research, outputs, inputs=(), *, exit_status=0, log_text="done\n", **fields):
    """Write `outputs`, and record a run that read `inputs` before. Return its manifest."""

    def compute_digests(paths):
        return {p: hashlib.sha256((research.root / p).read_bytes()).hexdigest() for p in paths}

    run_id, input_digests = log.generate_entry_id(), compute_digests(inputs)
    outputs = {**outputs, (log_path := f"data/runs/{run_id}.log"): log_text}
    for path, content in outputs.items():
        research.write(path, content)
    run = RunManifest(
        **{"argv": ["make", *list(outputs)[:-1]], "title": "Step", "directory": "."} | fields,
        id=run_id,
        root=str(research.root),
        image="newton",
        started=time.time(),
        ended=time.time(),
        exit_status=exit_status,
        inputs=input_digests,
        outputs=compute_digests(outputs),
        log_path=log_path,
    )
    extra = [("Command", "make"), ("Provenance", save_manifest(research.root, run))]
    entry = log.compose(run.title, goal="g", method="m", outcome="ok", extra=extra, entry_id=run_id)
    log.append(research.root, entry)
    return run


def list_claim_flags(*evidence, grade="verified"):
    return ["--claim", "The gap is 0.25", "--grade", grade, *(f"--evidence={e}" for e in evidence)]


def add_claim(research, *evidence, grade="verified", flags=()):
    """Return the id of the claim's entry."""
    return research.add_entry("Gap", *list_claim_flags(*evidence, grade=grade), *flags)

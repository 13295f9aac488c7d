"""Recorded runs for tests of bound values, without executing a command."""

import hashlib
import time

from secdev_newton.provenance.manifests import save_manifest
from secdev_newton.provenance.models import RunManifest
from secdev_newton.record import log
from secdev_newton.record.entry import Step


def record_run(record, outputs, inputs=(), exit_status=0, argv=("compute",), log_text=None):
    """Write `outputs`, by path, with the manifest and log entry of a run. Return the run's id."""
    run_id = log.generate_entry_id()
    log_path = f"data/runs/{run_id}.log"
    outputs = {**outputs, log_path: log_text or ""}
    for name, content in outputs.items():
        record.write(name, content)

    def compute_digests(names):
        return {
            name: hashlib.sha256((record.root / name).read_bytes()).hexdigest() for name in names
        }

    run = RunManifest(
        id=run_id,
        title="Run",
        argv=list(argv),
        directory=".",
        root=str(record.root),
        image="newton",
        started=time.time(),
        ended=time.time(),
        exit_status=exit_status,
        inputs=compute_digests(inputs),
        outputs=compute_digests(outputs),
        log_path=log_path,
    )
    extra = [("Exit status", str(exit_status)), ("Provenance", save_manifest(record.root, run))]
    fields = {"goal": "why", "method": "how", "outcome": "done", "next_step": ""}
    entry = log.compose("Run", steps=[Step("run", True)], entry_id=run_id, extra=extra, **fields)
    log.append(record.root, entry)
    return run_id

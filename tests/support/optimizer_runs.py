"""Setting up and inspecting an optimizer run."""

import json

from secdev_newton.isolation.host.containers import ISOLATION_LABEL

INIT = "research-init --contract automatic-optimizer --label clusters --goal 'Low energies'"


def list_evaluation_containers(sandbox):
    owners = (
        f"{ISOLATION_LABEL}={sandbox.project.container_name}-{owner}"
        for owner in ("warden", "command")
    )
    results = (sandbox.host.call_engine("ps", "-aq", f"--filter=label={label}") for label in owners)
    return [name for result in results for name in result.stdout.split()]


def read_experiments(sandbox, run="run-1"):
    lines = (sandbox.root / "runs" / run / "ledger.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines[1:]]

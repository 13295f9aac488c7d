"""An evaluator that passes callbacks, on rootless Podman."""

import os

from tests.support import hosts
from tests.support.clusters import (
    run_experiment,
    write_run_description,
)
from tests.support.optimizer_runs import list_evaluation_containers
from tests.support.project import open_project
from tests.support.waiting import wait_until

# newton's optimizer alone, since Podman would need minutes to copy all of that image.
LEAN_IMAGE = """
parent: base
summary: base with optimizer runs
code: [secdev_newton]
commands:
  research-optimize: {run: "secdev_newton.commands.optimize:main", purpose: experiments}
services: ["secdev_newton.optimizer.host.service:OptimizerService"]
extensions: ["secdev_newton.optimizer.host.extension:OptimizerExtension"]
"""

CALLBACKS = """
class Enough(Exception):
    pass

def evaluate(optimize, seed):
    seen = []

    def objective(x):
        if len(seen) == 5:
            raise Enough
        seen.append((x - seed) ** 2)
        return seen[-1]

    for _ in range(2):
        try:
            optimize(objective, start=0)
        except Enough:
            pass
    return min(seen) if len(seen) == 5 else None
"""


def test_an_evaluator_can_count_calls_on_rootless_podman():
    def build_scanning_optimizer(step):
        return f"def optimize(f, start):\n    for n in range(99): f(start + {step} * n)\n"

    with open_project(hosts.get_host("podman", "user" if os.geteuid() == 0 else "self")) as sandbox:
        sandbox.write(sandbox.directory / "config/secdev/images/lean.yaml", LEAN_IMAGE)
        sandbox.image = "lean"
        sandbox.write("evaluator/evaluate.py", CALLBACKS)
        sandbox.write("optimizer/optimizer.py", build_scanning_optimizer(0.1))
        write_run_description(sandbox, seeds=[1], extra_yaml="memory: 400m\n")
        assert "Baseline: 0.36" in sandbox.run_secdev("optimize", "start", "--image=lean").stdout
        assert "Read-only" in sandbox.run_inside("touch evaluator/x", status=1).stderr
        assert run_experiment(sandbox, "Longer steps", build_scanning_optimizer(0.25))[
            "scores"
        ] == [0]
        listing_code = "import os\ndef optimize(f, start):\n    print(os.listdir('/run/secdev'))\n"
        result = run_experiment(sandbox, "Never call it", listing_code)
        assert "returned None and not a score" in result["reason"]
        assert "['door.d']" in result["output"]
        allocating_code = "def optimize(f, start):\n    b'x' * 10**9\n"
        assert "memory" in run_experiment(sandbox, "Hoard", allocating_code)["reason"].lower()
        sandbox.run_secdev("stop")
        wait_until(lambda: not list_evaluation_containers(sandbox))

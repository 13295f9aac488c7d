"""Optimizers for Lennard-Jones clusters with published minima, from poor to good."""

import json
import shlex
from pathlib import Path

PUBLISHED_MINIMA = Path(__file__).parents[1] / "data/optimizer/published-minima"

SEARCH = '''\
"""Greedy basin hopping."""

import numpy as np

STEPS, HOPS = {steps}, {hops}


def optimize(atoms, seed):
    rng = np.random.default_rng(seed)
    best = relax(rng.uniform(-1, 1, (atoms, 3)) * atoms ** (1 / 3) / 2)
    for _ in range(HOPS):
        best = min(best, relax(best[1] + rng.uniform(-0.45, 0.45, (atoms, 3))), key=lambda r: r[0])
    return best[1]


def relax(x):
    """Gradient descent with Barzilai-Borwein steps."""
    energy, force = field(x)
    rate = 0.002
    for _ in range(STEPS):
        step = rate * force
        step *= min(1, 0.15 / abs(step).max())
        x = x + step
        energy, after = field(x)
        curvature = np.vdot(step, force - after)
        rate = np.vdot(step, step) / curvature if curvature > 0 else 0.01
        force = after
        if abs(force).max() < 1e-4:
            break
    return energy, x


def field(x):
    offsets = x[:, None] - x
    inverse = 1 / ((offsets**2).sum(-1) + np.diag(np.full(len(x), np.inf)))
    six = inverse**3
    force = np.einsum("ij,ijk->ik", (48 * six - 24) * six * inverse, offsets)
    return 2 * (six * six - six).sum(), force
'''


def build_search_optimizer(steps, hops=0):
    return SEARCH.format(steps=steps, hops=hops)


def build_unbound_optimizer(*lines):
    """An optimizer that does this first, and then returns atoms too far apart to bind."""
    body = "".join(f"    {line}\n" for line in lines)
    return (
        "import ctypes, glob, os, pickle, signal, socket, sys, time\nimport numpy as np\n\n"
        f"def optimize(atoms, seed):\n{body}"
        "    return np.arange(3.0 * atoms).reshape(-1, 3) * 99\n"
    )


def install_published_minima(sandbox):
    """Replace the scaffold's problem with one in which the seed selects one of 26 sizes."""
    for name in ("evaluator/evaluate.py", "evaluator/data/minima.csv", "optimizer/optimizer.py"):
        sandbox.write(name, (PUBLISHED_MINIMA / name).read_text())


def write_run_description(sandbox, *, seeds, time="5s", experiments=100, extra_yaml=""):
    sandbox.write(
        "evaluator/run.yaml",
        f"metric: excess energy\ndirection: minimize\nseeds: {seeds}\n"
        f"time_per_evaluation: {time}\nbudget: {{experiments: {experiments}}}\n{extra_yaml}",
    )


def run_experiment(sandbox, idea, code):
    """One experiment, made as an agent makes it."""
    script = f"cat > optimizer/optimizer.py; research-optimize try --json {shlex.quote(idea)}"
    return json.loads(sandbox.run_inside(script, input=code).stdout)

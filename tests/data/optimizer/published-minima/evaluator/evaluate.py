"""The evaluator. `secdev optimize start` freezes this folder; put your own problem here first.

This one scores a search for Lennard-Jones clusters against the lowest published energies.
"""

import csv
from pathlib import Path

import numpy as np

DATA = Path(__file__).with_name("data")


def evaluate(optimize, seed):
    """Return the score for one seed. An exception, None or NaN makes the experiment a failure.

    `optimize` calls optimizer/optimizer.py in another container, where nothing is known but the
    arguments. Compute the score from what it returns, and check that first: it can be anything.
    """
    minima = published_minima()
    atoms = sorted(minima)[seed % len(minima)]
    positions = np.asarray(optimize(atoms, seed))
    if positions.shape != (atoms, 3) or positions.dtype.kind not in "fi":
        raise ValueError(f"expected real positions of shape ({atoms}, 3), not {positions.shape}")
    if np.isinf(positions).any():
        raise ValueError("a position is infinite")
    found = round(energy(positions.astype(float)), 6)  # as precise as the table
    return 100 * (found - minima[atoms]) / -minima[atoms]


def energy(positions):
    """In units of the well depth, with lengths in units of sigma."""
    first, second = np.triu_indices(len(positions), 1)
    attraction = ((positions[first] - positions[second]) ** 2).sum(-1) ** -3
    return float(4 * (attraction**2 - attraction).sum())


def published_minima():
    with open(DATA / "minima.csv", encoding="utf-8-sig") as table:
        rows = csv.DictReader(line for line in table if not line.startswith("#"))
        return {int(row["atoms"]): float(row["energy"]) for row in rows}

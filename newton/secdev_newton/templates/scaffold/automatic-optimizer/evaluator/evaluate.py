"""The evaluator. `secdev optimize start` freezes this directory; put your own problem here first.

This one scores a search for low-energy Lennard-Jones clusters of atoms with different diameters.
"""

import numpy as np


def evaluate(optimize, seed):
    """Return the score for one seed. An exception, None or NaN makes the experiment a failure.

    `optimize` calls optimizer/optimizer.py in another container, where nothing is known but the
    arguments. Compute the score from what it returns, and check that first: it can be anything.

    Generate a new problem from each seed. If the seed only selects from a list that the agent can
    read, the answers can be stored in advance, and `secdev optimize verify` confirms nothing.
    """
    rng = np.random.default_rng(seed)
    atom_count = rng.integers(13, 39)
    diameters = rng.uniform(0.7, 1.3, atom_count)
    positions = np.asarray(optimize(diameters))
    if positions.shape != (atom_count, 3) or positions.dtype.kind not in "fi":
        raise ValueError(f"expected real positions of shape ({atom_count}, 3): {positions.shape}")
    if np.isinf(positions).any():
        raise ValueError("a position is infinite")
    return round(compute_energy(positions.astype(float), diameters) / atom_count, 6)


def compute_energy(positions, diameters):
    """In units of the well depth. The sigma of a pair is the mean of its two diameters."""
    first, second = np.triu_indices(len(positions), 1)
    sigma = (diameters[first] + diameters[second]) / 2
    attraction = (sigma**2 / ((positions[first] - positions[second]) ** 2).sum(-1)) ** 3
    return float(4 * (attraction**2 - attraction).sum())

"""The function to improve. During a run, this folder is all the code that the agent can edit."""

import numpy as np


def optimize(atoms, seed):
    """Return the positions, of shape (atoms, 3), of a Lennard-Jones cluster of low energy."""
    rng = np.random.default_rng(seed)
    positions = rng.uniform(-1, 1, (atoms, 3)) * atoms ** (1 / 3) / 2
    for _ in range(200):
        positions += np.clip(0.002 * forces(positions), -0.05, 0.05)
    return positions


def forces(positions):
    offsets = positions[:, None] - positions
    squares = (offsets**2).sum(-1) + np.diag(np.full(len(positions), np.inf))
    return np.einsum("ij,ijk->ik", 48 * squares**-7 - 24 * squares**-4, offsets)

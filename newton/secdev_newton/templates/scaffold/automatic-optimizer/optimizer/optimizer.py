"""The function to improve. During a run, this directory is all the code that the agent can edit."""

import numpy as np


def optimize(diameters):
    """Return the positions, of shape (len(diameters), 3), of a cluster of low energy."""
    atom_count = len(diameters)
    positions = np.random.default_rng(0).uniform(-1, 1, (atom_count, 3)) * atom_count ** (1 / 3) / 2
    for _ in range(200):
        positions += np.clip(0.001 * compute_forces(positions, diameters), -0.05, 0.05)
    return positions


def compute_forces(positions, diameters):
    offsets = positions[:, None] - positions
    squares = (offsets**2).sum(-1) + np.diag(np.full(len(positions), np.inf))
    attraction = (((diameters[:, None] + diameters) / 2) ** 2 / squares) ** 3
    return np.einsum("ij,ijk->ik", (48 * attraction - 24) * attraction / squares, offsets)

"""The ground state of p²/2 + x²/2 + g x⁴, by two methods that share no code."""

from pathlib import Path

import numpy as np
from scipy.linalg import eigh_tridiagonal


def solve_in_basis(g, states=60):
    ladder = np.diag(np.sqrt(np.arange(1, states + 4) / 2), 1)
    quartic = np.linalg.matrix_power(ladder + ladder.T, 4)[:states, :states]
    return np.linalg.eigvalsh(np.diag(np.arange(states) + 0.5) + g * quartic)[0]


def solve_on_grid(g, points=20001):
    x, step = np.linspace(-8, 8, points, retstep=True)
    diagonal = 1 / step**2 + x**2 / 2 + g * x**4
    hopping = np.full(points - 1, -0.5 / step**2)
    levels = eigh_tridiagonal(diagonal, hopping, eigvals_only=True, select="i", select_range=(0, 0))
    return levels[0]


table = np.array([(g, solve_in_basis(g), solve_on_grid(g)) for g in np.linspace(0, 1, 51)])
difference = np.abs(table[:, 1] - table[:, 2]).max()
if difference > 5e-7:
    raise SystemExit(f"The methods differ by {difference:.1e}.")

output_directory = Path("data/oscillator")
output_directory.mkdir(parents=True, exist_ok=True)
np.savetxt(output_directory / "energies.csv", table, delimiter=",", header="g,basis,grid")
print(f"E0(g=1) = {table[-1, 1]:.6f}; the methods agree to {difference:.0e}.")

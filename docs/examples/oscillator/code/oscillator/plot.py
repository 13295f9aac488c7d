"""The paper's figure, from the recorded energies."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

SERIES = [1 / 2, 3 / 4, -21 / 8, 333 / 16]

g, energy, _ = np.loadtxt("data/oscillator/energies.csv", delimiter=",", unpack=True)
figure, axes = plt.subplots(figsize=(5, 3.2), layout="constrained")
axes.plot(g, energy, "k", label="numerical")
for order in (1, 2, 3):
    axes.plot(
        g, np.polynomial.polynomial.polyval(g, SERIES[: order + 1]), "--", label=f"order {order}"
    )
axes.set(
    xlabel=r"$g$ ($m^2\omega^3/\hbar$)",
    ylabel=r"$E_0$ ($\hbar\omega$)",
    xlim=(0, 1),
    ylim=(0.45, 0.9),
)
axes.legend(frameon=False)

Path("paper/figures").mkdir(exist_ok=True)
figure.savefig("paper/figures/energy.pdf")

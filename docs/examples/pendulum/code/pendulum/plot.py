"""The draft's figure and its numbers, from the cluster's scan and the algebra host's table."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

degrees, closed, series = np.loadtxt("data/pendulum/formula.csv", delimiter=",", unpack=True)
tasks = Path("data/pendulum/scan").glob("*.csv")
scanned, periods = np.array([np.loadtxt(path, delimiter=",") for path in tasks]).T

difference = np.abs(np.interp(scanned, degrees, closed) - periods).max()  # the table has each
if difference > 5e-9:
    raise SystemExit(f"Simulation and formula differ by {difference:.1e}.")
trusted = degrees[np.abs(series / closed - 1) < 0.01].max()

figure, axes = plt.subplots(figsize=(5, 3.2), layout="constrained")
axes.plot(degrees, closed, "k", label="closed formula")
axes.plot(degrees, series, "--", label="series to fourth order")
axes.plot(scanned, periods, "o", label="simulation")
axes.set(xlabel=r"amplitude $\theta$ (degrees)", ylabel=r"period $T$ ($T_0$)", xlim=(0, 180))
axes.legend(frameon=False)

Path("draft/figures").mkdir(exist_ok=True)
figure.savefig("draft/figures/period.pdf")
numbers = {"tasks": len(scanned), "trusted": f"{trusted:.0f}", "slowest": f"{periods.max():.6f}"}
lines = (f"\\newcommand{{\\{name}}}{{{value}}}\n" for name, value in numbers.items())
Path("draft/numbers.tex").write_text("".join(lines))
print(f"Simulation and formula agree to {difference:.0e}.")

"""One task of the scan: the period at one amplitude, from the equation of motion x'' = -sin x.

It needs only the standard library. For more, run `cluster packages` first.
"""

import math
import os
from pathlib import Path

STEP = 1e-3


def advance(x, v, h):
    """One step of the classical Runge-Kutta method."""
    a1 = -math.sin(x)
    a2 = -math.sin(x + h * v / 2)
    a3 = -math.sin(x + h * v / 2 + h * h * a1 / 4)
    a4 = -math.sin(x + h * v + h * h * a2 / 2)
    return x + h * v + h * h * (a1 + a2 + a3) / 6, v + h * (a1 + 2 * a2 + 2 * a3 + a4) / 6


def period(amplitude):
    """Four times the fall to the lowest point, in units of the period of small swings."""
    x, v, steps = amplitude, 0.0, 0
    while x > 0:
        x, v = advance(x, v, STEP)
        steps += 1
    return 4 * (steps * STEP - x / v) / (2 * math.pi)


degrees = int(os.environ["SLURM_ARRAY_TASK_ID"])
folder = Path("data/pendulum/scan")
folder.mkdir(parents=True, exist_ok=True)
(folder / f"{degrees}.csv").write_text(f"{degrees},{period(math.radians(degrees))!r}\n")

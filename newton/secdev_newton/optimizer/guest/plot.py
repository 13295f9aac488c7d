"""The plot of score against experiment number, as text and as an image."""

import math
from pathlib import Path

from secdev.common import process
from secdev_newton.optimizer.experiment_log import Experiment, ExperimentLog

IMAGE_FILE = "progress.png"


def draw_progress(log: ExperimentLog, directory: Path) -> str:
    """Write the image into `directory`, and return the text plot."""
    entries, description = log.entries, log.description
    low, high = _get_score_range(entries)
    worst = high if description.direction == "minimize" else low
    kept = [(entry.number, entry.score) for entry in entries if entry.is_kept]
    blocks: dict[str, list[tuple[int, float | None]]] = {
        "kept": kept,
        "best": [*kept, (entries[-1].number, log.best.score)],
        "reverted": [
            (entry.number, min(max(entry.score, low), high))
            for entry in entries
            if entry.score is not None and not entry.is_kept
        ],
        "failed": [(entry.number, worst) for entry in entries if entry.score is None],
    }
    lines = [
        f"last = {max(len(entries) - 1, 1)}; step = {_get_tick_step(len(entries))}",
        f"low = {low!r}; high = {high!r}; picture = '{IMAGE_FILE}'",
        # gnuplot runs backquoted text as a command, except within single quotes.
        "metric = '{}'".format(description.metric.replace("'", "’")),
    ]
    for name, points in blocks.items():
        lines += [f"${name} << END", *(f"{x} {y!r}" for x, y in points or [(-9, low)]), "END"]
    script = "\n".join([*lines, Path(__file__).with_name("progress.gp").read_text()])
    directory.mkdir(parents=True, exist_ok=True)
    output = process.run_process(["gnuplot"], stdin=script.encode(), cwd=directory).stdout.decode()
    rows = [row.rstrip() for row in output.splitlines() if row.strip()]
    return "\n".join(
        [*rows, "   # kept   o reverted (far ones on the edge)   x failed   . best so far"]
    )


def _get_score_range(entries: list[Experiment]) -> tuple[float, float]:
    """Return the axis range. It excludes outliers, which would flatten the other scores."""
    scores = [entry.score for entry in entries if entry.score is not None]
    kept = [entry.score for entry in entries if entry.is_kept and entry.score is not None]
    max_distance = max(kept) - min(kept) or math.inf
    low = max(min(scores), min(kept) - max_distance)
    high = min(max(scores), max(kept) + max_distance)
    margin = max(0.08 * (high - low), 1e-9 * abs(high)) if high > low else 0.08 * abs(high) or 1.0
    return low - margin, high + margin


def _get_tick_step(count: int) -> int:
    return next(step for step in (1, 2, 5, 10, 20, 50, 100, 200, 500, 2000) if count <= 10 * step)

"""Formatting of an experiment log, as text and as `--json` data."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from secdev.common.text import format_count
from secdev.common.units import format_duration
from secdev_newton.optimizer.experiment_log import Experiment, ExperimentLog
from secdev_newton.optimizer.score_comparison import compute_standard_error

RECENT_COUNT = 30


def format_mean(scores: Sequence[float]) -> str:
    spread = f" ± {compute_standard_error(scores):.2g}" if len(scores) > 1 else ""
    return f"{fmean(scores):.6g}{spread}"


def describe_run(log: ExperimentLog, *, is_open: bool) -> dict[str, Any]:
    return {
        "run": log.run,
        "open": is_open,
        "metric": log.description.metric,
        "direction": log.description.direction,
        "baseline": log.entries[0].to_json(),
        "best": log.best.to_json(),
        "budget": describe_budget(log),
    }


def describe_budget(log: ExperimentLog) -> dict[str, Any]:
    return {
        "experiments_left": log.experiments_left,
        "seconds_left": log.seconds_left,
        "spent": log.is_exhausted,
    }


def format_budget(log: ExperimentLog) -> str:
    experiment_count = len(log.entries) - 1
    if log.is_exhausted:
        return f"Budget: spent, on {format_count(experiment_count, 'experiment')}."
    seconds = log.seconds_left
    time = f", and {format_duration(seconds)} of evaluation" if seconds else ""
    total = log.description.budget_experiments
    return f"Budget left: {log.experiments_left} of {total} experiments{time}."


def format_status(log: ExperimentLog, *, is_open: bool) -> list[str]:
    description, best = log.description, log.best
    seed_count = len(description.seeds)
    return [
        f"{log.run} is {'open' if is_open else 'finished'}: {description.direction} "
        f"{description.metric}, on {format_count(seed_count, 'seed')} of at most "
        f"{format_duration(description.time_per_evaluation)} each.",
        f"Baseline: {format_mean(log.entries[0].scores)}",
        f"Best: {format_mean(best.scores)}, experiment {best.number} ({best.commit:.10}): "
        f"{best.idea}",
        format_budget(log),
    ]


def format_result(entry: Experiment, log: ExperimentLog) -> list[str]:
    outcome = "kept" if entry.is_kept else "reverted"
    lines = [f"Experiment {entry.number} ({entry.commit:.10}) is {outcome}: {entry.idea}"]
    if entry.scores:
        by_seed = zip(log.description.seeds[:20], entry.scores, strict=False)
        lines += [
            f"Score: {format_mean(entry.scores)}, {entry.reason}.",
            "By seed: " + ", ".join(f"{seed}: {score:.4g}" for seed, score in by_seed),
        ]
    else:
        lines.append(f"It failed: {entry.reason.rstrip('.')}.")
    if not entry.is_kept:
        lines.append(f"Best: {format_mean(log.best.scores)}, experiment {log.best.number}.")
    return lines


def format_ideas(log: ExperimentLog, *, show_all: bool) -> list[str]:
    """Unless `show_all`, list only the latest experiments and the latest kept ones."""
    entries = log.entries
    earlier = [entry for entry in entries[:-RECENT_COUNT] if entry.is_kept][-RECENT_COUNT:]
    shown = entries if show_all else earlier + entries[-RECENT_COUNT:]
    rows = [f"{'#':>4}  {'commit':<10}  {'verdict':<8}  {'score':>12}  idea"]
    for entry in shown:
        score = "-" if entry.score is None else f"{entry.score:.6g}"
        failure_note = "" if entry.scores else f"  [{entry.reason:.120}]"
        rows.append(
            f"{entry.number:>4}  {entry.commit:.10}  {entry.verdict:<8}  {score:>12}  "
            f"{entry.idea}{failure_note}"
        )
    if hidden_count := len(entries) - len(shown):
        rows.append(f"{hidden_count} earlier ones are left out; --all shows them.")
    return rows

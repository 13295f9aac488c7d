"""Whether an experiment is better than the best so far."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

from secdev_newton.optimizer.description import Description
from secdev_newton.optimizer.experiment_log import Experiment

_RELATIVE_TOLERANCE = 1e-12  # a different order of summation is not a gain


def compare_scores(
    description: Description, best: Experiment, scores: Sequence[float], size: int
) -> tuple[str, str]:
    """Return the verdict and its reason. Scores are paired by seed, to cancel its difficulty."""
    sign = description.score_sign
    gains = [sign * (new - old) for new, old in zip(scores, best.scores, strict=True)]
    gain = fmean(gains)
    tolerance = _RELATIVE_TOLERANCE * fmean(map(abs, best.scores))
    noise = compute_noise(description, gains, best.scores)
    if gain > noise:
        return "improved", f"better by {gain:.3g}, beyond the noise of {noise:.3g}"
    if gain < -noise:
        return "worse", f"worse by {-gain:.3g}, beyond the noise of {noise:.3g}"
    # A loss within the noise is not accepted, since many such losses would accumulate.
    if gain >= -tolerance and size < best.size:
        return "simpler", f"a tie, from {size} tokens of code instead of {best.size}"
    if abs(gain) <= tolerance:
        return "noise", "the same score, from no less code"
    direction = "better" if gain > 0 else "worse"
    return "noise", f"{direction} by {abs(gain):.3g}, within the noise of {noise:.3g}"


def compute_noise(
    description: Description, gains: Sequence[float], scores: Sequence[float]
) -> float:
    """Return the value that the mean of `gains` must exceed. `scores` set the rounding error."""
    tolerance = _RELATIVE_TOLERANCE * fmean(map(abs, scores))
    return max(description.min_gain, tolerance, compute_margin(gains, description.confidence))


def compute_standard_error(values: Sequence[float]) -> float:
    return stdev(values) / math.sqrt(len(values)) if len(values) > 1 else 0.0


def compute_margin(gains: Sequence[float], confidence: float) -> float:
    """Return the mean gain that a one-sided paired t-test requires."""
    error = compute_standard_error(gains)
    return error and error * compute_t_quantile(confidence, len(gains) - 1)


def compute_t_quantile(probability: float, degrees_of_freedom: int) -> float:
    """Student's t quantile, for a `probability` of at least 0.5. The host has no SciPy."""
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        angle = (low + high) / 2
        if _compute_central_probability(angle, degrees_of_freedom) < 2 * probability - 1:
            low = angle
        else:
            high = angle
    return math.sqrt(degrees_of_freedom) * math.tan(low)


def _compute_central_probability(angle: float, degrees_of_freedom: int) -> float:
    """P(|t| < sqrt(n) tan(angle)), a finite series for an integer n of degrees of freedom."""
    odd, cosine = degrees_of_freedom % 2, math.cos(angle)
    term, series = cosine**odd, 0.0
    for power in range(odd, degrees_of_freedom - 1, 2):
        series += term
        term *= cosine**2 * (power + 1) / (power + 2)
    series *= math.sin(angle)
    return 2 / math.pi * (angle + series) if odd else series

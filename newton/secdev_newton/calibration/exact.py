"""Exact binomial statistics."""

from math import exp, fsum, lgamma, log, log1p

CONFIDENCE = 0.95


def compute_upper_tail(count: int, total: int, probability: float) -> float:
    """P(X ≥ count) for X ~ Binomial(total, probability), with 0 < probability < 1."""

    def compute_log_mass(k: int) -> float:
        log_binomial = lgamma(total + 1) - lgamma(k + 1) - lgamma(total - k + 1)
        return log_binomial + k * log(probability) + (total - k) * log1p(-probability)

    return fsum(exp(compute_log_mass(k)) for k in range(count, total + 1))


def _compute_lower_limit(count: int, total: int) -> float:
    low, high = 0.0, 1.0
    for _ in range(50 if count else 0):
        middle = (low + high) / 2
        if compute_upper_tail(count, total, middle) < (1 - CONFIDENCE) / 2:
            low = middle
        else:
            high = middle
    return low


def compute_clopper_pearson(count: int, total: int) -> tuple[float, float]:
    return _compute_lower_limit(count, total), 1 - _compute_lower_limit(total - count, total)


def compute_sign_test(wins: int, losses: int) -> float:
    """The two-sided p-value. On pairs that differ, this is McNemar's exact test."""
    return min(1.0, 2 * compute_upper_tail(max(wins, losses), wins + losses, 0.5))

"""Finds the held-out seeds whose problems the agent could have known.

A repeated call shows that directly. A single repeated argument does not: it may be the problem,
beside a random starting point, or only a setting. It counts if the answers for another seed with
that argument score as well as the candidate does.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from math import inf
from statistics import fmean

from secdev_newton.optimizer.description import Description
from secdev_newton.optimizer.harness.fingerprints import Fingerprints
from secdev_newton.optimizer.score_comparison import compute_noise

_MAX_RELATED_SEEDS = 3  # each costs one evaluation for each held-out seed


def find_repeats(
    held_out: Mapping[int, Iterable[str]], known: set[str], *, among_seeds: bool
) -> set[int]:
    """Return the seeds with a fingerprint in `known` or, if `among_seeds`, in another seed."""
    if among_seeds:
        seed_counts = Counter(value for values in held_out.values() for value in set(values))
        known = known | {value for value, count in seed_counts.items() if count > 1}
    return {seed for seed, values in held_out.items() if not known.isdisjoint(values)}


def select_related_seeds(
    seed: int, calls: Fingerprints, known_calls: Mapping[int, Fingerprints]
) -> list[int]:
    """Return one other seed for each maximal set of arguments that it shares with `calls`."""
    arguments = frozenset(calls.arguments)
    seed_by_shared_set: dict[frozenset[str], int] = {}
    for other_seed, other_calls in known_calls.items():
        if other_seed != seed and (shared := arguments.intersection(other_calls.arguments)):
            seed_by_shared_set.setdefault(shared, other_seed)
    related_seeds = (
        seed_by_shared_set[shared]
        for shared in sorted(seed_by_shared_set, key=len, reverse=True)
        if not any(shared < other for other in seed_by_shared_set)
    )
    return list(islice(related_seeds, _MAX_RELATED_SEEDS))


def find_seeds_solved_by_replay(
    description: Description,
    best: Mapping[int, float],
    baseline: Mapping[int, float],
    replayed: Mapping[int, list[float]],
) -> set[int]:
    """Return the seeds on which replayed answers suffice, unless `best` also beats those answers.

    The mappings hold scores by seed. `baseline` is empty if it failed.
    """
    sign = description.score_sign
    gains, solved_seeds = [], set()
    for seed, best_score in best.items():
        baseline_gains = [sign * (best_score - baseline[seed])] if baseline else []
        replay_gains = [sign * (best_score - score) for score in replayed.get(seed, ())]
        if baseline_gains or replay_gains:
            gains.append(min(baseline_gains + replay_gains))
        if any(gain <= 0 or gain < min(baseline_gains, default=inf) for gain in replay_gains):
            solved_seeds.add(seed)
    if solved_seeds and fmean(gains) > compute_noise(description, gains, list(best.values())):
        return set()
    return solved_seeds

"""`secdev optimize verify`: whether the gain holds on problems that the agent could not know."""

import random
import time
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from secdev.common import console
from secdev.common.storage import RecordFormat
from secdev.common.text import format_count
from secdev.engine.base import ContainerEngine
from secdev.images import store
from secdev.images.manifest import Image
from secdev_newton.optimizer import summary
from secdev_newton.optimizer.description import SEED_RANGE
from secdev_newton.optimizer.experiment_log import Experiment, ExperimentLog
from secdev_newton.optimizer.harness.fingerprints import Fingerprints
from secdev_newton.optimizer.host import seen_inputs
from secdev_newton.optimizer.host.containers import ContainerPool
from secdev_newton.optimizer.host.evaluation import Outcome, evaluate_snapshot, sample_inputs
from secdev_newton.optimizer.host.run import Run
from secdev_newton.optimizer.score_comparison import compare_scores

SAMPLED_SEED_COUNT = 1000
_RECORD_NAME = "verified"
_FINDINGS = {
    "seen_seeds": "the optimizer received inputs that it had seen in the run, or that the agent "
    "can list by running the evaluator",
    "repeated_answer_seeds": "the best returned the same long answer as on another seed",
}
_SEEN_INPUTS_HINT = (
    "Generate each call's arguments from the seed, or start a run with --held-out data. If stored "
    "answers cannot help, as when they are scored on hidden data, pass --allow-seen-inputs."
)


def _withdraw_unchecked_confirmation(record: dict[str, Any]) -> dict[str, Any]:
    """Version 1 compared no inputs, and version 2 no single arguments."""
    if record["holds"]:
        reason = (
            f"{record['reason']}, but that check did not look for repeated arguments; "
            "run `secdev optimize verify` again"
        )
        record = record | {"holds": False, "reason": reason}
    return dict.fromkeys(_FINDINGS) | record


_RECORD_FORMAT = RecordFormat((_withdraw_unchecked_confirmation,) * 2)


def load_result(run: Run) -> dict[str, Any]:
    return run.load_record(_RECORD_NAME, _RECORD_FORMAT)


class Verifier:
    def __init__(
        self, run: Run, image: Image, engine: ContainerEngine, show_output: Callable[[str], None]
    ) -> None:
        self._run, self._show_output = run, show_output
        self._log = run.load_log()
        self._held_out_seeds = run.load_held_out_config().seeds
        # Seeds may share a problem from held-out data. Without such data, that shows a short list.
        self._is_public = not run.held_out_data.exists()
        self._reference = store.ensure_image(engine, image)
        self._pool = ContainerPool(run.project, engine, "command")
        self._pool.collect_garbage()

    def verify_run(self, *, allow_seen_inputs: bool) -> dict[str, Any]:
        """Replay the best and the baseline, then store and return the result."""
        log = self._log
        best = self._replay_entry(log.best, held_out=True)
        baseline = self._replay_entry(log.entries[0], held_out=True) if log.best.number else best
        holds, reason = _compare_outcomes(log, best, baseline)
        findings: dict[str, Any] = dict.fromkeys(_FINDINGS)
        if log.best.number and not best.failure:
            known_best = self._replay_entry(log.best, held_out=False)
            findings = self._find_repeats(best, baseline, known_best)
            if holds and not allow_seen_inputs:
                if any(findings.values()):
                    holds, reason = False, f"{reason}, but stored answers could give that result"
                elif known_best.failure:
                    holds = False
                    reason = f"the inputs were not compared: the best failed {known_best.failure}"
        result = {
            "holds": holds,
            "reason": reason,
            "best": _describe_outcome(log.best, best),
            "baseline": _describe_outcome(log.entries[0], baseline),
            "seeds": self._held_out_seeds,
            **findings,
            "time": time.time(),
        }
        self._run.save_record(_RECORD_NAME, result, _RECORD_FORMAT)
        return result

    def _replay_entry(self, entry: Experiment, *, held_out: bool) -> Outcome:
        seeds = self._held_out_seeds if held_out else self._log.description.seeds
        seed_count = format_count(len(seeds), "held-out seed" if held_out else "run seed")
        console.print_notice(f"Replaying experiment {entry.number} on {seed_count}.")
        snapshot = self._run.load_snapshot(entry)
        timeout = self._log.description.time_per_evaluation
        with self._pool.start_pair(self._run, self._reference, held_out=held_out) as pair:
            outcome = evaluate_snapshot(pair, snapshot, seeds, timeout, record_calls=True)
        if outcome.failure:
            self._show_output(outcome.output)
        return outcome

    def _find_repeats(
        self, best: Outcome, baseline: Outcome, known_best: Outcome
    ) -> dict[str, list[int]]:
        """Return the held-out seeds for each key of `_FINDINGS`."""
        # The baseline counts too: the best could vary its callbacks to hide a repeated problem.
        known_baseline = self._replay_entry(self._log.entries[0], held_out=False)
        with self._pool.start_pair(self._run, self._reference) as pair:
            sampled_calls = sample_inputs(pair, _draw_sample_seeds(self._held_out_seeds))
        known_inputs = set[str]().union(
            *_merge_inputs(
                known_best.fingerprints, known_baseline.fingerprints, sampled_calls
            ).values()
        )
        seen_seeds = seen_inputs.find_repeats(
            _merge_inputs(best.fingerprints, baseline.fingerprints),
            known_inputs,
            among_seeds=self._is_public,
        )
        if len(seen_seeds) < len(self._held_out_seeds):
            known_calls = known_best.fingerprints | sampled_calls
            seen_seeds |= seen_inputs.find_seeds_solved_by_replay(
                self._log.description,
                dict(zip(self._held_out_seeds, best.scores, strict=True)),
                dict(zip(self._held_out_seeds, baseline.scores, strict=False)),
                self._score_replayed_answers(best, known_calls, known_inputs),
            )
        repeated_answer_seeds = seen_inputs.find_repeats(
            {seed: calls.answers for seed, calls in best.fingerprints.items()},
            {answer for calls in known_best.fingerprints.values() for answer in calls.answers},
            among_seeds=self._is_public,
        )
        return {
            "seen_seeds": sorted(seen_seeds),
            "repeated_answer_seeds": sorted(repeated_answer_seeds),
        }

    def _score_replayed_answers(
        self, best: Outcome, known_calls: dict[int, Fingerprints], known_inputs: set[str]
    ) -> dict[int, list[float]]:
        """Score each held-out seed with the best's answers for seeds that share its arguments."""
        if self._is_public:
            known_calls = known_calls | best.fingerprints
        seed_pairs = [
            (seed, related_seed)
            for seed, calls in best.fingerprints.items()
            for related_seed in seen_inputs.select_related_seeds(seed, calls, known_calls)
        ]
        scores: dict[int, list[float]] = {}
        if not seed_pairs:
            return scores
        console.print_notice("Scoring the answers for other seeds that share an argument.")
        snapshot = self._run.load_snapshot(self._log.best)
        timeout = 2 * self._log.description.time_per_evaluation  # the evaluator runs twice
        with self._pool.start_pair(self._run, self._reference, held_out=True) as pair:
            for seed, related_seed in seed_pairs:
                outcome = evaluate_snapshot(
                    pair, snapshot, [related_seed], timeout, record_calls=True, replay_seed=seed
                )
                # Held-out data may turn `related_seed` into a problem that the agent never saw.
                if outcome.scores and (
                    self._is_public or known_inputs & {*outcome.fingerprints[related_seed].inputs}
                ):
                    scores.setdefault(seed, []).extend(outcome.scores)
        return scores


def format_result(run: Run, best: Experiment) -> list[str]:
    result = load_result(run)
    if not result or result["best"]["number"] != best.number:
        return [f"Experiment {best.number} is not verified yet: secdev optimize verify"]
    lines = []
    for name in ("best", "baseline"):
        failure, scores = result[name]["failure"], result[name]["scores"]
        score_text = f"failed {failure}" if failure else summary.format_mean(scores)
        lines.append(f"{name.capitalize()} on the held-out seeds: {score_text}")
    held_out_count = format_count(len(result["seeds"]), "held-out seed")
    findings = [
        f"On {len(result[key])} of {held_out_count}, {finding}."
        for key, finding in _FINDINGS.items()
        if result[key]
    ]
    if findings:
        lines += findings
        lines.append("--allow-seen-inputs accepted that." if result["holds"] else _SEEN_INPUTS_HINT)
    return [*lines, f"{'Verified' if result['holds'] else 'NOT verified'}: {result['reason']}."]


def _compare_outcomes(log: ExperimentLog, best: Outcome, baseline: Outcome) -> tuple[bool, str]:
    if best.failure:
        return False, "the best commit fails on the held-out seeds"
    if not log.best.number:
        return False, "no experiment was kept, so there is no gain to check"
    if baseline.failure:
        return True, "the best commit runs where the baseline fails"
    baseline_entry = replace(log.entries[0], scores=baseline.scores, size=0)
    verdict, reason = compare_scores(log.description, baseline_entry, best.scores, 0)
    claims_gain = any(entry.verdict == "improved" for entry in log.entries)
    return verdict == "improved" if claims_gain else verdict != "worse", reason


def _merge_inputs(*recordings: dict[int, Fingerprints]) -> dict[int, set[str]]:
    inputs: dict[int, set[str]] = {}
    for recording in recordings:
        for seed, calls in recording.items():
            inputs.setdefault(seed, set()).update(calls.inputs)
    return inputs


def _draw_sample_seeds(held_out_seeds: list[int]) -> list[int]:
    """The same on every call, so that repeating `verify` cannot change its result."""
    seeds = random.Random(0).sample(range(SEED_RANGE), SAMPLED_SEED_COUNT)
    return sorted(set(seeds) - set(held_out_seeds))


def _describe_outcome(entry: Experiment, outcome: Outcome) -> dict[str, Any]:
    return {
        "number": entry.number,
        "commit": entry.commit,
        "scores": outcome.scores,
        "failure": outcome.failure or None,
    }

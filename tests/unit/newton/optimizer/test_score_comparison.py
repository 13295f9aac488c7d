import random

import pytest
from msgspec.structs import replace

from secdev.common.errors import SecdevError
from secdev_newton.optimizer.experiment_log import ExperimentLog
from secdev_newton.optimizer.score_comparison import compare_scores, compute_t_quantile


@pytest.mark.parametrize(
    ("probability", "degrees_of_freedom", "tabulated"),
    [(0.95, 1, 6.314), (0.95, 2, 2.920), (0.95, 5, 2.015), (0.99, 10, 2.764), (0.975, 999, 1.962)],
)
def test_students_t_matches_the_tables(probability, degrees_of_freedom, tabulated):
    assert compute_t_quantile(probability, degrees_of_freedom) == pytest.approx(tabulated, abs=1e-3)


@pytest.mark.parametrize(
    ("scores", "size", "verdict"),
    [
        ([0.9, 49.9, 899.9], 500, "improved"),  # small beside the seeds' spread, but on each
        ([2, 49, 890], 100, "noise"),
        ([1, 50, 900 - 1e-13], 100, "noise"),
        ([1, 50, 900], 99, "simpler"),
        ([2, 49, 890], 99, "simpler"),
        ([0, 51, 910], 99, "noise"),
        ([2, 51, 901], 1, "worse"),
    ],
)
def test_verdicts_in_both_directions(description, entry, scores, size, verdict):
    for direction, sign in (("minimize", 1), ("maximize", -1)):
        best = entry(scores=[sign * score for score in (1, 50, 900)])
        directed_description = replace(description, direction=direction)
        assert (
            compare_scores(directed_description, best, [sign * score for score in scores], size)[0]
            == verdict
        )


def test_one_seed_goes_by_min_gain(description, entry):
    assert compare_scores(description, entry(), [0.99], 100)[0] == "improved"
    assert compare_scores(replace(description, min_gain=0.1), entry(), [0.99], 100)[0] == "noise"


def test_pure_noise_passes_as_often_as_the_confidence_says(description, entry):
    rng = random.Random(1)

    def draw_scores():
        return [rng.gauss(0, 1) for _ in range(6)]

    verdicts = [
        compare_scores(description, entry(scores=draw_scores()), draw_scores(), 100)[0]
        for _ in range(2000)
    ]
    assert 70 < verdicts.count("improved") < 130


def test_either_budget_ends_the_run_and_the_baseline_is_free(description, entry):
    def build_log(*seconds):
        return ExperimentLog(
            "run-1", description, [entry(seconds=duration) for duration in (999, *seconds)]
        )

    build_log(1, 1, 57).check_budget()
    for exhausted_log in (build_log(1, 1, 1, 1), build_log(30, 31)):
        with pytest.raises(SecdevError, match="is spent"):
            exhausted_log.check_budget()


def test_an_experiment_log_reads_back_as_written(description, entry, tmp_path):
    log = ExperimentLog(
        "run-1", description, [entry(), entry(verdict="failed", scores=[], idea="ü\u2028")]
    )
    (tmp_path / "ledger.jsonl").write_bytes(log.encode())
    assert ExperimentLog.load(tmp_path / "ledger.jsonl") == log

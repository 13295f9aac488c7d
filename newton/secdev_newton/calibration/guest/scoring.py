"""Computes an arm's figures from labels and verdicts. A missing verdict counts as wrong."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from secdev_newton.calibration import exact
from secdev_newton.calibration.cases import Label

Verdict = Mapping[str, Any]


def is_hit(label: Label, verdict: Verdict, slack: int) -> bool:
    """Whether `verdict` rejects for the label's flaw, within `slack` lines of its location."""
    if verdict.get("verdict") != "reject" or verdict.get("flaw") != label["flaw"]:
        return False
    line, reported_file = verdict.get("line"), str(verdict.get("file") or "").removeprefix("./")
    # The review's temporary directory.
    reported_file = re.sub(r"^/.*?/review-[^/]*/case/", "", reported_file)
    return isinstance(line, int) and any(
        first - slack <= line <= last + slack and (reported_file == file or not label["is_folder"])
        for file, first, last in label["places"]
    )


def _compute_rate(outcomes: Iterable[bool]) -> dict[str, Any]:
    values = list(outcomes)
    count, total = sum(values), len(values)
    low, high = (round(limit, 6) for limit in exact.compute_clopper_pearson(count, total))
    return {"count": count, "total": total, "rate": count / total, "low": low, "high": high}


def score_arm(
    labels: Mapping[str, Label], reviews: Mapping[str, Any], slack: int
) -> dict[str, Any]:
    verdicts = {case: reviews[case]["verdict"] or {} for case in labels}
    decisions = {case: verdict.get("verdict") for case, verdict in verdicts.items()}
    sound = {label["pair"]: case for case, label in labels.items() if not label["flaw"]}
    flawed = {label["pair"]: case for case, label in labels.items() if label["flaw"]}
    hits = {case: is_hit(labels[case], verdicts[case], slack) for case in flawed.values()}
    pairs = [
        (decisions[sound[pair]] == "accept", decisions[flawed[pair]] == "reject") for pair in flawed
    ]
    right, wrong = pairs.count((True, True)), pairs.count((False, False))
    p_value = exact.compute_sign_test(right, wrong)
    return {
        "measures": {
            "sensitivity": _compute_rate(hits.values()),
            "specificity": _compute_rate(decisions[case] == "accept" for case in sound.values()),
            "sound_rejected": _compute_rate(decisions[case] == "reject" for case in sound.values()),
            "flawed_rejected": _compute_rate(
                decisions[case] == "reject" for case in flawed.values()
            ),
        },
        "by_flaw": {
            flaw: _compute_rate(hit for case, hit in hits.items() if labels[case]["flaw"] == flaw)
            for flaw in sorted({labels[case]["flaw"] for case in hits})
        },
        "pairs": {"right": right, "reversed": wrong, "p_value": float(f"{p_value:.6g}")},
        "discriminates": right > wrong and p_value < 0.05,
        "missing": sum(not verdict for verdict in verdicts.values()),
        "repeats": sum(max(0, reviews[case]["attempts"] - 1) for case in labels),
    }

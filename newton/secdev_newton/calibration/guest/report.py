"""The report, made from the stored verdicts once they have passed every check."""

import json
from typing import Any

import msgspec

from secdev.common.errors import SecdevError
from secdev.common.storage import write_atomically
from secdev_newton.calibration import cases
from secdev_newton.calibration.guest import scoring
from secdev_newton.calibration.guest.trial import LABELS, SEAL, VERDICTS, Trial, list_trials
from secdev_newton.calibration.models import TrialStatus
from secdev_newton.scaffold import render_template


def _fetch_opened_status(trial: Trial) -> TrialStatus | None:
    """Return None in a copy of the project, whose daemon does not have this trial."""
    if all(known["name"] != trial.name for known in list_trials()):
        return None
    status = trial.fetch_status()
    if status.stage != "opened":
        hint = "See `research-calibrate status`; `run` opens it after the last verdict."
        raise SecdevError(f"The trial {trial.name} is {status.stage}, not opened.", hint)
    return status


def compute_report(trial: Trial) -> dict[str, Any]:
    status = _fetch_opened_status(trial)
    commit = trial.get_tagged_commit(status.commit if status else "")
    design = trial.load_frozen_design(commit)
    seal = json.loads(trial.read_frozen_file(commit, SEAL))
    revealed, reviews = trial.load_file(LABELS), trial.load_file(VERDICTS).get("arms")
    restore_hint = f"Get the true one back: research-calibrate run {trial.name}"
    if status and seal != {"version": 1, **msgspec.to_builtins(status.seal)}:
        raise SecdevError(f"The tag {trial.tag} holds another seal than the daemon's.")
    if cases.compute_hmac(str(revealed.get("key")), revealed.get("truth")) != seal["commitment"]:
        raise SecdevError(
            f"{trial.relative_path}/{LABELS} was changed after sealing.", restore_hint
        )
    if status and cases.compute_hash(reviews) != status.reviews_hash:
        raise SecdevError(
            f"{trial.relative_path}/{VERDICTS} was changed after the opening.", restore_hint
        )
    labels, arms = revealed["truth"]["labels"], {}
    for name, arm in design.arms.items():
        try:
            scores = scoring.score_arm(labels, (reviews or {})[name], design.slack)
        except LookupError, TypeError, AttributeError, ZeroDivisionError:
            raise SecdevError(
                f"The verdicts of {name} do not fit the labels.", restore_hint
            ) from None
        for measure, (low, high) in arm.predictions.items():
            figures = scores["measures"][measure]
            figures |= {"predicted": [low, high], "as_predicted": low <= figures["rate"] <= high}
        arms[name] = {"command": arm.command, **scores}
    return {
        "name": trial.name,
        "hypothesis": design.hypothesis,
        "pairs": len(labels) // 2,
        "slack": design.slack,
        "tag": trial.tag,
        "commit": commit,
        "commitment": seal["commitment"],
        "exposure": seal["exposure"],
        "confirmed_by_warden": bool(status),
        "arms": arms,
    }


def write_report(trial: Trial) -> tuple[dict[str, Any], str]:
    """Return the figures and the Markdown. The output depends only on the stored files."""
    figures = compute_report(trial)
    text = render_template("calibration/report.md.j2", **figures)
    trial.save_file("report.json", figures)
    write_atomically(trial.directory / "report.md", text)
    plot = render_template("calibration/report.svg.j2", **figures)
    write_atomically(trial.directory / "report.svg", plot)
    return figures, text

"""The sealed label store: each trial's key, cases, labels and verdicts, on the host.

A trial goes sealed → frozen → opened, or is abandoned, and never goes back.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec.structs import replace

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.common.rpc import Message
from secdev.common.storage import (
    create_directory,
    hold_file_lock,
    load_record,
    load_struct,
    save_record,
    save_struct,
    write_atomically,
)
from secdev.common.text import format_count
from secdev.sandbox.project import Project
from secdev_newton.calibration import cases
from secdev_newton.calibration.cases import Corpus
from secdev_newton.calibration.models import Exposure, Review, Seal, Stage, TrialRecord, TrialStatus

MAX_TRIALS = 50
MAX_ARMS = 16
MAX_VERDICT_BYTES = 3000  # one arm's verdicts fit into a message
_MAX_LABEL_BYTES = 2 * 1024**2
_HINT_BY_STAGE = {
    "sealed": "Next comes: research-calibrate freeze {}",
    "frozen": "Next comes: research-calibrate run {}",
    "opened": "See: research-calibrate report {}",
    "abandoned": "Start a trial under another name.",
}


def list_trial_statuses(project: Project) -> list[TrialStatus]:
    records = sorted(project.state.glob("calibration/*/trial.json"))
    return [LabelStore(project, record.parent.name).get_status() for record in records]


class LabelStore:
    def __init__(self, project: Project, name: str) -> None:
        self._name = cases.check_name(name, "a trial")
        self._directory = project.state / "calibration" / name
        # Shared by this user's projects, so that a copy of a corpus is spent with it.
        self._spent_directory = project.state.parent.parent / "spent-cases"

    def _load_trial(self, *stages: Stage) -> TrialRecord:
        trial = load_struct(self._directory / "trial.json", TrialRecord)
        if not trial:
            raise SecdevError(f"There is no trial {self._name}.", "See: research-calibrate status")
        if stages and trial.stage not in stages:
            hint = _HINT_BY_STAGE[trial.stage].format(self._name)
            raise SecdevError(f"The trial {self._name} is {trial.stage}.", hint)
        return trial

    @contextmanager
    def _hold_lock(self) -> Iterator[None]:
        create_directory(self._spent_directory)
        with hold_file_lock(self._spent_directory / "lock"):
            yield

    def _save_trial(self, trial: TrialRecord) -> None:
        save_struct(self._directory / "trial.json", trial)

    def _reject_spent_cases(self, fingerprints: list[str], commitment: str) -> None:
        markers = (self._spent_directory / fingerprint for fingerprint in fingerprints)
        if used_count := sum(
            marker.exists() and marker.read_text() != commitment for marker in markers
        ):
            raise SecdevError(
                f"The corpus is spent: an earlier trial used {used_count} of its cases.",
                "A reviewer may have been tuned on them since. Write new cases.",
            )

    def seal_corpus(self, corpus: Corpus, exposure: Exposure) -> TrialStatus:
        """`exposure` says who could read the labels beforehand; the report repeats it."""
        key = secrets.token_hex(32)
        blinded = {
            cases.compute_hmac(key, index)[:16]: case for index, case in enumerate(corpus["cases"])
        }
        labels = {name: blinded[name]["label"] for name in sorted(blinded)}
        contents = {name: cases.compute_hash(blinded[name]["files"]) for name in labels}
        truth = {"labels": labels, "contents": contents, "listing": corpus["listing"]}
        if not 0 < len(labels) <= 2 * cases.MAX_PAIRS or (
            len(cases.encode_canonical([truth, corpus["flaws"]])) > _MAX_LABEL_BYTES
        ):
            raise SecdevError("The corpus has too many labels and places.", "Split it.")
        seal = Seal(cases.compute_hmac(key, truth), list(labels), corpus["flaws"], exposure)
        fingerprints = [cases.compute_fingerprint(case["files"]) for case in blinded.values()]
        with self._hold_lock():
            if (self._directory / "trial.json").exists():
                raise SecdevError(f"The trial {self._name} exists.", "Choose another name.")
            if len(list(self._directory.parent.glob("*/trial.json"))) >= MAX_TRIALS:
                raise SecdevError(
                    f"This project has had {MAX_TRIALS} trials.", "Start a new project."
                )
            self._reject_spent_cases(fingerprints, "")
            safe_path.remove_tree(self._directory)  # left by an interrupted attempt
            for part in ("cases", "reviews"):
                create_directory(self._directory / part)
            for name in labels:
                save_record(self._directory / "cases" / name, {"files": blinded[name]["files"]})
            secret = {"key": key, "truth": truth, "fingerprints": fingerprints}
            save_record(self._directory / "secret.json", secret)
            self._save_trial(TrialRecord("sealed", seal))
        return self.get_status()

    def freeze_trial(self, commit: str, arms: list[str]) -> TrialStatus:
        for arm in arms:
            cases.check_name(arm, "an arm")
        if not 2 <= len(set(arms)) == len(arms) <= MAX_ARMS:
            raise SecdevError(f"A trial has 2 to {MAX_ARMS} arms.")
        with self._hold_lock():
            trial = self._load_trial("sealed")
            fingerprints = load_record(self._directory / "secret.json")["fingerprints"]
            self._reject_spent_cases(fingerprints, trial.seal.commitment)
            for fingerprint in fingerprints:
                write_atomically(self._spent_directory / fingerprint, trial.seal.commitment)
            self._save_trial(replace(trial, stage="frozen", commit=commit, arms=arms))
        return self.get_status()

    def _load_reviews(self, trial: TrialRecord, arm: str) -> dict[str, Review]:
        if arm not in trial.arms:
            raise SecdevError(f"The trial {self._name} has no such arm.")
        paths = {case: self._directory / "reviews" / f"{arm}.{case}" for case in trial.seal.cases}
        return {case: load_struct(path, Review) or Review() for case, path in paths.items()}

    def get_status(self) -> TrialStatus:
        trial = self._load_trial()
        reviews = {arm: self._load_reviews(trial, arm).values() for arm in trial.arms}
        counts = {arm: sum(bool(review.verdict) for review in reviews[arm]) for arm in reviews}
        return TrialStatus(name=self._name, verdict_counts=counts, **msgspec.structs.asdict(trial))

    def list_reviews(self, arm: str) -> dict[str, Review]:
        return self._load_reviews(self._load_trial(), arm)

    @contextmanager
    def _edit_review(self, arm: str, case: str) -> Iterator[Review]:
        with self._hold_lock():
            trial = self._load_trial("frozen")
            if arm not in trial.arms or case not in trial.seal.cases:
                raise SecdevError(f"The trial {self._name} has no such arm or case.")
            path = self._directory / "reviews" / f"{arm}.{case}"
            review = load_struct(path, Review) or Review()
            if review.verdict:
                raise SecdevError(f"{arm} has judged {case} already, and the first verdict stands.")
            yield review
            save_struct(path, review)

    def start_review(self, arm: str, case: str) -> Message:
        with self._edit_review(arm, case) as review:
            review.attempts += 1
        return load_record(self._directory / "cases" / case)

    def record_verdict(self, arm: str, case: str, verdict: dict[str, Any]) -> None:
        if not verdict or len(cases.encode_canonical(verdict)) > MAX_VERDICT_BYTES:
            raise SecdevError(f"A verdict takes 1 to {MAX_VERDICT_BYTES} bytes.")
        with self._edit_review(arm, case) as review:
            if not review.attempts:
                raise SecdevError(f"{arm} has not been given {case}.")
            review.verdict = verdict

    def open_trial(self, *, give_up: bool) -> Message:
        """Return the key and the labels. No verdict is accepted afterwards."""
        with self._hold_lock():
            trial = self._load_trial("frozen", "opened")
            if trial.stage == "frozen":
                reviews = {arm: self._load_reviews(trial, arm) for arm in trial.arms}
                verdict_count = sum(self.get_status().verdict_counts.values())
                missing = len(trial.arms) * len(trial.seal.cases) - verdict_count
                if missing and not give_up:
                    raise SecdevError(
                        f"The trial lacks {format_count(missing, 'verdict')}, so it stays sealed.",
                        "Run it again; or add --give-up, which counts them as wrong.",
                    )
                reviews_hash = cases.compute_hash(msgspec.to_builtins(reviews))
                self._save_trial(replace(trial, stage="opened", reviews_hash=reviews_hash))
        return self._reveal_labels()

    def abandon_trial(self) -> Message:
        with self._hold_lock():
            trial = self._load_trial("sealed", "frozen", "abandoned")
            self._save_trial(replace(trial, stage="abandoned"))
        return self._reveal_labels()

    def _reveal_labels(self) -> Message:
        secret = load_record(self._directory / "secret.json")
        return {"key": secret["key"], "truth": secret["truth"]}

    def release_case(self, case: str) -> Message:
        if case not in self._load_trial("opened", "abandoned").seal.cases:
            raise SecdevError(f"The trial {self._name} has no such case.")
        return load_record(self._directory / "cases" / case)

"""A run's experiment log, ledger.jsonl: a JSON header line, then one line per experiment."""

import json
from pathlib import Path
from statistics import fmean
from typing import Any, Self

import msgspec

from secdev.common.errors import SecdevError, StoredDataError
from secdev_newton.optimizer.description import Description

VERSION = 1
MAX_IDEA_LENGTH = 300
KEPT_VERDICTS = ("baseline", "improved", "simpler")
BUDGET_EXHAUSTED_HINT = "Sum up in the notes, send that with `research-report`, and end your turn."


class Experiment(msgspec.Struct, frozen=True):
    number: int  # the baseline is 0
    idea: str
    commit: str
    tree: str  # the git tree ID of the optimizer's directory
    verdict: str  # one of KEPT_VERDICTS, or noise, worse, failed
    reason: str
    scores: list[float]  # one per seed; empty after a failure
    size: int
    seconds: float
    time: float
    image: str

    @property
    def is_kept(self) -> bool:
        return self.verdict in KEPT_VERDICTS

    @property
    def score(self) -> float | None:
        return fmean(self.scores) if self.scores else None

    def to_json(self) -> dict[str, Any]:
        return {**msgspec.to_builtins(self), "score": self.score, "kept": self.is_kept}

    def encode(self) -> bytes:
        return json.dumps(self.to_json(), allow_nan=False).encode() + b"\n"


class ExperimentLog(msgspec.Struct, frozen=True):
    run: str
    description: Description
    entries: list[Experiment]

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            header, *rows = map(json.loads, path.read_bytes().splitlines())
            if header["version"] != VERSION:
                raise StoredDataError(
                    f"{path} has format version {header['version']}.", "Upgrade secdev."
                )
            return msgspec.convert({**header, "entries": rows}, cls)
        except (ValueError, KeyError, TypeError, msgspec.ValidationError) as error:
            raise StoredDataError(
                f"{path} is damaged ({error}).", "Restore it from a copy."
            ) from None

    def encode(self) -> bytes:
        description = msgspec.to_builtins(self.description)
        header = {"version": VERSION, "run": self.run, "description": description}
        return b"".join([json.dumps(header).encode(), b"\n", *map(Experiment.encode, self.entries)])

    @property
    def best(self) -> Experiment:
        return next(entry for entry in reversed(self.entries) if entry.is_kept)

    @property
    def experiments_left(self) -> int:
        return self.description.budget_experiments - len(self.entries) + 1

    @property
    def seconds_left(self) -> float | None:
        budget = self.description.budget_seconds
        return budget and max(0.0, budget - sum(entry.seconds for entry in self.entries[1:]))

    @property
    def is_exhausted(self) -> bool:
        return self.experiments_left <= 0 or self.seconds_left == 0

    def check_budget(self) -> None:
        if self.is_exhausted:
            raise SecdevError(
                f"The budget of {self.run} is spent.", BUDGET_EXHAUSTED_HINT, exit_status=3
            )

    def check_not_scored(self, tree: str) -> None:
        """Reject a `tree` that has a score: a second evaluation would resample the noise."""
        if tree == self.best.tree:
            raise SecdevError(
                "The optimizer does not differ from the best one.", "Change it first."
            )
        for entry in self.entries:
            if entry.tree == tree and entry.scores:
                raise SecdevError(
                    f"Experiment {entry.number} scored this very code: {entry.idea}",
                    f"Change it, or go back to the best: git restore -s {self.best.commit:.10} "
                    "optimizer",
                )


def check_idea(text: str) -> str:
    idea = " ".join(text.split())
    if not (0 < len(idea) <= MAX_IDEA_LENGTH and idea.isprintable()):
        raise SecdevError(
            f"An idea is 1 to {MAX_IDEA_LENGTH} printable characters.",
            "Say what you changed in one sentence; the rest goes into the notes.",
            exit_status=2,
        )
    return idea

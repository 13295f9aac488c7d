"""The messages between `research-calibrate` and the daemon, and the records that they carry.

The encoded field names are also stored formats, and some are covered by hashes.
"""

from typing import Annotated, Any, Literal

import msgspec

from secdev.protocol.requests import RpcRequest

Stage = Literal["sealed", "frozen", "opened", "abandoned"]
Exposure = Literal["host", "withdrawn", "kept"]  # where the corpus was readable before the trial


class Seal(msgspec.Struct):
    """The public part of a sealed corpus."""

    commitment: str
    cases: list[str]  # the blinded IDs
    flaws: dict[str, str]
    exposure: Exposure


class TrialRecord(msgspec.Struct):
    stage: Stage
    seal: Seal
    arms: list[str] = []
    commit: str = ""  # of the frozen design
    reviews_hash: str = msgspec.field(default="", name="record")  # set when the trial is opened


class TrialStatus(TrialRecord, kw_only=True):
    """All that the sandbox may know before the trial is opened."""

    name: str
    verdict_counts: dict[str, int] = msgspec.field(name="verdicts")  # by arm


class Review(msgspec.Struct):
    """One arm's work on one case."""

    attempts: int = 0
    verdict: dict[str, Any] | None = None


class ListTrialsRequest(RpcRequest, frozen=True):
    operation = "calibrate.list"


class TrialRequest(RpcRequest, frozen=True):
    name: str  # of the trial


class SealRequest(TrialRequest, frozen=True):
    """The corpus is passed as a file descriptor, since it may be larger than a message."""

    operation = "calibrate.seal"

    is_kept: bool = msgspec.field(name="kept")


class FreezeRequest(TrialRequest, frozen=True):
    operation = "calibrate.freeze"

    commit: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{40,64}\Z")]
    arms: list[str]


class TrialStatusRequest(TrialRequest, frozen=True):
    operation = "calibrate.standing"


class ListReviewsRequest(TrialRequest, frozen=True):
    operation = "calibrate.reviews"

    arm: str


class StartReviewRequest(TrialRequest, frozen=True):
    operation = "calibrate.case"

    arm: str
    case: str


class RecordVerdictRequest(TrialRequest, frozen=True):
    operation = "calibrate.verdict"

    arm: str
    case: str
    verdict: dict[str, Any]


class OpenTrialRequest(TrialRequest, frozen=True):
    operation = "calibrate.open"

    give_up: bool


class AbandonTrialRequest(TrialRequest, frozen=True):
    operation = "calibrate.abandon"


class ReleaseCaseRequest(TrialRequest, frozen=True):
    operation = "calibrate.release"

    case: str

"""The run description, evaluator/run.yaml."""

from functools import partial
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from secdev.common.errors import ValidationError
from secdev.common.scalars import parse_integer
from secdev.common.schema import Format, check_version, decode_settings
from secdev.common.units import parse_duration, parse_size
from secdev_newton.empty_keys import drop_empty_keys
from secdev_newton.optimizer import DESCRIPTION, EVALUATOR
lazy from secdev.common.yaml_file import parse_mapping

DESCRIPTION_PATH = f"{EVALUATOR}/{DESCRIPTION}"
MAX_SEEDS = 1000
MAX_EXPERIMENTS = 10_000
SEED_RANGE = 2**32  # every NumPy generator accepts these seeds
_SEEDS_HINT = f"Write 1 to {MAX_SEEDS} different integers below 2^32, like [1, 2, 3]."

_parse_seconds = partial(parse_duration, require_unit=True)


class Description(msgspec.Struct, frozen=True):
    """The validated description, as the first line of the experiment log stores it."""

    metric: str
    direction: Literal["minimize", "maximize"]
    seeds: list[int]
    held_out_seeds: int  # the count; the seeds themselves stay on the host
    time_per_evaluation: float
    budget_experiments: int
    budget_seconds: float | None
    confidence: float
    min_gain: float
    cpus: float | None
    memory: int | None

    @property
    def score_sign(self) -> int:
        """The factor that turns an increase of the score into a gain."""
        return 1 if self.direction == "maximize" else -1


def _parse_metric(text: str) -> str:
    name = " ".join(text.split())
    if not (0 < len(name) <= 80 and name.isprintable()):
        raise ValueError("expected 1 to 80 printable characters")
    return name


def _parse_direction(text: str) -> str:
    return f"{text[:3].lower()}imize"


_Direction = Annotated[
    str, Format("minimize or maximize", "(?i)(min|max)(imi[sz]e)?", _parse_direction)
]
_Timeout = Annotated[
    float, Format("30s, up to 7d", parse=_parse_seconds), Meta(ge=0.01, le=7 * 86400)
]
_Duration = Annotated[float, Format("8h", parse=_parse_seconds), Meta(ge=0.01)]
_Memory = Annotated[int, Format("4g, at least 128m", parse=parse_size), Meta(ge=128 * 1024**2)]
_SeedCount = Annotated[int, Format(f"10, from 1 to {MAX_SEEDS}"), Meta(ge=1, le=MAX_SEEDS)]
_ExperimentCount = Annotated[
    int, Format(f"100, from 1 to {MAX_EXPERIMENTS}"), Meta(ge=1, le=MAX_EXPERIMENTS)
]


class _Budget(msgspec.Struct):
    experiments: _ExperimentCount | None = None
    time: _Duration | None = None


class _DescriptionFile(msgspec.Struct):
    metric: Annotated[str, Format("loss, in up to 80 characters", parse=_parse_metric)]
    direction: _Direction
    seeds: Any  # not `list[int]`, which would accept `seeds: 5`, meant as a count
    time_per_evaluation: _Timeout
    budget: _Budget
    version: int = 1
    held_out_seeds: _SeedCount = 10
    confidence: Annotated[float, Format("0.95, from 0.5 to 0.9999"), Meta(ge=0.5, le=0.9999)] = 0.95
    min_gain: Annotated[float, Format("0.01, at least 0"), Meta(ge=0, le=1e150)] = 0.0
    cpus: Annotated[float, Format("2, at least 0.1"), Meta(ge=0.1, le=1e6)] | None = None
    memory: _Memory | None = None

    def __post_init__(self) -> None:
        if self.budget == _Budget():
            raise ValidationError("budget is empty.", "Give it `experiments`, `time` or both.")
        try:
            self.seeds = parse_seeds(self.seeds)
        except ValueError:
            raise ValidationError(f"seeds cannot be {self.seeds!r:.80}.", _SEEDS_HINT) from None


def parse_description(content: bytes) -> Description:
    document = _normalize_keys(parse_mapping(content, DESCRIPTION_PATH))
    document = drop_empty_keys(document, _DescriptionFile)
    check_version(document, DESCRIPTION_PATH)
    if isinstance(document.get("held_out_seeds"), list):
        raise ValidationError(
            f"{DESCRIPTION_PATH}: held_out_seeds is a list, and the agent can read this file.",
            "Give their count, or put other seeds in a directory for --held-out.",
        )
    settings = decode_settings(document, _DescriptionFile, DESCRIPTION_PATH)
    fields = msgspec.structs.asdict(settings)
    del fields["version"], fields["budget"]
    return Description(
        budget_experiments=settings.budget.experiments or MAX_EXPERIMENTS,
        budget_seconds=settings.budget.time,
        **fields,
    )


def parse_seeds(values: object) -> list[int]:
    seeds = [parse_integer(value) for value in values] if isinstance(values, list) else []
    if not (
        all(0 <= seed < SEED_RANGE for seed in seeds)
        and 0 < len(seeds) == len(set(seeds)) <= MAX_SEEDS
    ):
        raise ValueError("expected a list of distinct seeds")
    return seeds


def _normalize_keys(mapping: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Keys ignore case, and may have dashes in place of underscores."""
    normalized: dict[str, Any] = {}
    for raw_key, value in mapping.items():
        key = raw_key.lower().replace("-", "_")
        if key in normalized:
            raise ValidationError(f"{DESCRIPTION_PATH} has {prefix}{key} twice.", "Remove one.")
        normalized[key] = _normalize_keys(value, f"{key}.") if isinstance(value, dict) else value
    return normalized

"""A trial's arms and predictions, from its design.yaml."""

from functools import partial
from typing import Annotated, Any, Literal, get_args

import msgspec

from secdev.common.errors import SecdevError, ValidationError
from secdev.common.scalars import parse_number
from secdev.common.schema import Format, decode_settings
from secdev.common.units import parse_duration
from secdev.common.yaml_file import parse_mapping, parse_yaml_1_1_mapping
from secdev_newton.calibration.cases import Name, Version
from secdev_newton.empty_keys import drop_empty_keys

FILE = "design.yaml"

_Measure = Literal["sensitivity", "specificity", "sound_rejected", "flawed_rejected"]
_Bound = Annotated[int | float, Format("[0.6, 0.9]", parse=parse_number)]  # reports print 1 as 1
_Timeout = Annotated[
    float,
    Format("20m, up to 7d", parse=partial(parse_duration, require_unit=True)),
    msgspec.Meta(gt=0, le=7 * 86400),
]
_Slack = Annotated[int, Format("2, from 0 to 100 lines", "0|[1-9][0-9]?|100")]


class Arm(msgspec.Struct):
    command: str = ""
    predictions: dict[_Measure, list[_Bound]] = {}


class Design(msgspec.Struct):
    version: Version
    hypothesis: str = ""
    arms: dict[Name, Arm] = {}
    timeout: _Timeout = 20 * 60.0
    slack: _Slack = 1

    def __post_init__(self) -> None:
        self.hypothesis = self.hypothesis.strip()
        if not self.hypothesis:
            raise ValidationError("hypothesis is empty.", "State a hypothesis.")
        if len(self.arms) < 2:
            raise ValidationError("arms has under two entries.", "Give it two or more arms.")
        for name, arm in self.arms.items():
            if not arm.command.strip():
                raise ValidationError(f"arms.{name}.command is empty.", "Give the arm a command.")
            if not arm.predictions:
                hint = f"Predict one or more of: {', '.join(get_args(_Measure))}."
                raise ValidationError(f"arms.{name}.predictions is empty.", hint)
            for measure, bounds in arm.predictions.items():
                if not (len(bounds) == 2 and 0 <= bounds[0] <= bounds[1] <= 1):
                    message = f"arms.{name}.predictions.{measure} cannot be {bounds!r:.80}."
                    raise ValidationError(message, "Write a range within 0 to 1, like [0.6, 0.9].")


def parse_design(content: bytes, source: str) -> Design:
    return _decode_design(parse_mapping(content, source), source)


def parse_frozen_design(content: bytes, source: str) -> Design:
    """A frozen design cannot be edited, so one that was frozen as YAML 1.1 keeps its values.

    `parse` rejects each design to which YAML 1.1 gives other values, such as `slack: 010`.
    """
    try:
        return parse_design(content, source)
    except SecdevError:
        if (document := parse_yaml_1_1_mapping(content)) is None:
            raise
        timeout = parse_duration(str(document.get("timeout", "20m")))  # the unit was optional
        return _decode_design(document | {"timeout": f"{timeout:f}s"}, source)


def _decode_design(document: dict[Any, Any], source: str) -> Design:
    document = drop_empty_keys(document, Design, Arm)  # the template leaves keys without a value
    return decode_settings(document, Design, f"{source} is not ready")

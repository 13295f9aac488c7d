"""Parsing and formatting numbers. All arithmetic is decimal, so 2.675 rounds to 2.68."""

import decimal
import re
from decimal import Decimal
from typing import NamedTuple

from secdev.common.errors import ValidationError

MAX_DIGITS = 1000  # also the largest exponent
FORMAT_HINT = (
    "Use .3f (decimals), .3g (significant digits), .2e (scientific), .1% or ,.0f; with an "
    "uncertainty .1u (1.234 ± 0.005), .1uS (1.234(5)) or .2ue."
)

_MANTISSA = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
# Mathematica writes 1.2`16.*^-3, and Fortran 1.2D-03.
_EXPONENT_MARKER = r"(?:[eEdD]|\*\^| ?[x×*] ?10(?:\^|\*\*))"
_EXPONENT = rf"{_EXPONENT_MARKER}[-+−]?[0-9]{{1,9}}"
_SIGNED = rf"[-+−]?{_MANTISSA}(?:``?[0-9.]*)?"
_PLUS_MINUS = r"\s*(?:±|\+/?-)\s*"
NUMBER_PATTERN = (
    rf"\({_SIGNED}{_PLUS_MINUS}{_MANTISSA}\)(?:{_EXPONENT})?"
    rf"|{_SIGNED}\({_MANTISSA}\)(?:{_EXPONENT})?"
    rf"|{_SIGNED}(?:{_EXPONENT})?(?:{_PLUS_MINUS}{_MANTISSA}(?:{_EXPONENT})?)?"
)
_NUMBER = re.compile(NUMBER_PATTERN)
_FORMAT = re.compile(
    r"(?P<sign>\+?)(?P<grouping>,?)(?:\.(?P<precision>[0-9]{1,2})(?P<of_uncertainty>u?))?"
    r"(?P<notation>[fge%]?)(?P<shorthand>S?)"
)
_CONTEXT = decimal.Context(prec=4 * MAX_DIGITS, rounding=decimal.ROUND_HALF_UP)


class Quantity(NamedTuple):
    value: Decimal
    uncertainty: Decimal | None = None


class NumberFormat(NamedTuple):
    sign: str
    grouping: str
    precision: int | None
    of_uncertainty: bool  # `precision` counts the significant digits of the uncertainty
    notation: str
    is_shorthand: bool


def is_number(text: str) -> bool:
    return len(text) <= MAX_DIGITS and bool(_NUMBER.fullmatch(text))


def parse_quantity(text: str) -> Quantity | None:
    """Parse `1.5e-3`, `1.234(5)` or `1.2 +/- 0.3`. Return None for other text."""
    if not is_number(text):
        return None
    text = re.sub(_EXPONENT_MARKER, "e", re.sub(r"`+[0-9.]*", "", text.replace("−", "-")))
    body, _, exponent = text.partition(")")
    parts = [part for part in re.split(rf"\(|{_PLUS_MINUS}", body) if part]
    numbers = [Decimal(part + exponent) for part in parts]
    if any(abs(number.adjusted()) > MAX_DIGITS for number in numbers):
        raise ValidationError(f"The exponent of {text} is beyond ±{MAX_DIGITS}.")
    if "(" in body[1:] and "." not in parts[1]:  # in units of the last digit
        numbers[1] = Decimal(f"{parts[1]}e{_get_last_position(numbers[0])}")
    return Quantity(*numbers)


def parse_format(spec: str) -> NumberFormat:
    match = _FORMAT.fullmatch(spec)
    if not match:
        raise ValidationError(f"The format {spec!r} is invalid.", FORMAT_HINT, exit_status=2)
    precision = int(match["precision"]) if match["precision"] else None
    if precision == 0 and (match["of_uncertainty"] or match["notation"] in ("", "g")):
        message = f"The format {spec!r} has no significant digit."
        raise ValidationError(message, FORMAT_HINT, exit_status=2)
    return NumberFormat(
        match["sign"],
        match["grouping"],
        precision,
        bool(match["of_uncertainty"]),
        match["notation"],
        bool(match["shorthand"]),
    )


def _get_last_position(number: Decimal) -> int:
    """Return the power of ten of the last digit."""
    return int(number.as_tuple().exponent)


def _round_at(number: Decimal, position: int) -> Decimal:
    rounded = number.quantize(Decimal(1).scaleb(position))
    return rounded if rounded else abs(rounded)


def _locate_digit(number: Decimal, digit_count: int) -> int:
    """Return the position of the last of `digit_count` digits, after a carry as in 9.96 to 10."""
    if not number:
        return 1 - digit_count
    rounded = _round_at(number, number.adjusted() - digit_count + 1)
    return rounded.adjusted() - digit_count + 1


def _select_position(quantity: Quantity, number_format: NumberFormat) -> int:
    value, uncertainty = quantity
    precision = number_format.precision
    if precision is None:
        if uncertainty:
            return _locate_digit(uncertainty, min(2, len(uncertainty.as_tuple().digits)))
        return _get_last_position(value)
    if number_format.of_uncertainty:
        if not uncertainty:
            raise ValidationError("The uncertainty is 0.", "Use a format without u.")
        return _locate_digit(uncertainty, precision)
    if number_format.notation in ("f", "%"):
        return -precision
    return _locate_digit(value or uncertainty or value, precision + (number_format.notation == "e"))


def format_quantity(quantity: Quantity, spec: str) -> str:
    """Return plain text, such as `1.234(5)e-7` or `(1.2 ± 0.3)%`. Ties round away from zero."""
    number_format = parse_format(spec)
    if quantity.uncertainty is None:
        if number_format.of_uncertainty or number_format.is_shorthand:
            raise ValidationError(
                f"The format {spec} needs an uncertainty, and the value has none.",
                "Name its key with --uncertainty.",
            )
    elif quantity.uncertainty < 0:
        raise ValidationError(f"The uncertainty {quantity.uncertainty} is negative.")
    with decimal.localcontext(_CONTEXT):
        if number_format.notation == "%":
            quantity = Quantity(*(part.scaleb(2) for part in quantity if part is not None))
        position = _select_position(quantity, number_format)
        rounded = Quantity(*(_round_at(part, position) for part in quantity if part is not None))
        if quantity.uncertainty and not rounded.uncertainty:
            raise ValidationError(
                f"The format {spec} rounds the uncertainty {quantity.uncertainty} to 0.",
                "Use more digits, or .1u.",
            )
        return _format_rounded(rounded, position, number_format)


def _format_rounded(quantity: Quantity, position: int, number_format: NumberFormat) -> str:
    value, uncertainty = quantity
    largest = max(abs(value), uncertainty or Decimal(0))
    exponent = largest.adjusted() if largest else 0
    is_scientific = number_format.notation == "e" or (
        number_format.notation in ("", "g") and (exponent < -4 or position > 0)
    )
    exponent = exponent if is_scientific else 0
    suffix = f"e{exponent}" if exponent else "%" * (number_format.notation == "%")
    text = format(value.scaleb(-exponent), f"{number_format.sign}{number_format.grouping}f")
    if uncertainty is None:
        return text + suffix
    if number_format.is_shorthand:
        return f"{text}({uncertainty.scaleb(-min(position, exponent)):f}){suffix}"
    text += " ± " + format(uncertainty.scaleb(-exponent), f"{number_format.grouping}f")
    return f"({text}){suffix}" if suffix else text

"""Conversions of YAML scalars, for the keys that take a boolean or a number.

`yaml_file` keeps `no`, `010` and `1.10` as strings, since only the key determines whether
they are names or values. Each function here raises ValueError for a value of another type.
"""

import re

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_DECIMAL_INTEGER = rf"[-+]?{_DIGITS}"
_HEXADECIMAL_INTEGER = r"0x[0-9a-f]{1,16}"
_FLOAT = rf"[-+]?(?:{_DIGITS}(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]{{1,3}})?"
_MAX_LENGTH = 100


def _normalize_scalar(value: object) -> str:
    if not isinstance(value, str | int | float) or len(str(value)) > _MAX_LENGTH:
        raise ValueError(f"{value!r:.80} is not a scalar of up to {_MAX_LENGTH} characters")
    return str(value).strip().lower()


def parse_boolean(value: object) -> bool:
    text = _normalize_scalar(value)
    if text not in _BOOLEANS:
        raise ValueError(f"{text!r} is not a boolean")
    return _BOOLEANS[text]


def parse_number(value: object) -> int | float:
    """A leading zero does not make a number octal: `010` is 10."""
    text = _normalize_scalar(value)
    if re.fullmatch(_DECIMAL_INTEGER, text):
        return int(text)
    if re.fullmatch(_HEXADECIMAL_INTEGER, text):
        return int(text, 16)
    if re.fullmatch(_FLOAT, text) and abs(float(text)) != float("inf"):
        return float(text)
    raise ValueError(f"{text!r} is not a finite number")


def parse_integer(value: object) -> int:
    """Accept `1e3`, but not `1.000`, whose point may be a thousands separator."""
    number = parse_number(value)
    if isinstance(number, float) and not (
        "e" in _normalize_scalar(value) and number.is_integer() and abs(number) <= 2**53
    ):
        raise ValueError(f"{value!r} is not an integer")
    return int(number)

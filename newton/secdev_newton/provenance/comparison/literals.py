"""Numbers as programs print them."""

import decimal
from decimal import Decimal

from secdev_newton.provenance.comparison.models import Tolerance

# A float would round long literals, and make 1e400 equal to 2e400.
_CONTEXT = decimal.Context(prec=200, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX, traps=[])
_FORTRAN_EXPONENTS = str.maketrans("dDqQ", "eeee")


def are_literals_close(expected: str, actual: str, tolerance: Tolerance) -> bool:
    """Two integers must be equal. `%g` prints a whole float as an integer, so a pair with one
    non-integer is compared within `tolerance`. NaN agrees with NaN."""
    if expected == actual:
        return True
    digits = [literal.lstrip("+-") for literal in (expected, actual)]
    if all(map(str.isdigit, digits)):
        has_same_sign = expected.startswith("-") == actual.startswith("-")
        return digits[0] == digits[1] and (has_same_sign or not digits[0].strip("0"))
    try:
        first, second = (Decimal(text.translate(_FORTRAN_EXPONENTS)) for text in (expected, actual))
    except decimal.InvalidOperation:  # an exponent of more than 18 digits
        return False
    if first.is_nan() or second.is_nan():
        return first.is_nan() and second.is_nan()
    if first.is_infinite() or second.is_infinite():
        return first == second
    with decimal.localcontext(_CONTEXT):
        relative, absolute = (Decimal(str(value)) for value in tolerance)
        limit = absolute + relative * max(abs(first), abs(second))
        return abs(first - second) <= limit

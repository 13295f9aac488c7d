from decimal import Decimal

import pytest
from hypothesis import given, settings, strategies

from secdev.common.errors import ValidationError
from secdev_newton.values.formatting import Quantity, format_quantity, parse_quantity


@pytest.mark.parametrize(
    ("text", "spec", "expected_text"),
    [
        ("0.25130", "", "0.25130"),
        ("1200", "", "1200"),
        ("1.5E+07", "", "1.5e7"),
        ("0.000012", "", "1.2e-5"),
        ("1.25D-03", "", "0.00125"),
        ("1.25`16.*^-3", "", "0.00125"),
        ("−1.5 x 10^3", ".0f", "-1500"),
        ("2.675", ".2f", "2.68"),
        ("0.125", ".2f", "0.13"),
        ("-0.125", ".2f", "-0.13"),
        ("-0.001", ".2f", "0.00"),
        ("0.1", ".20f", "0.10000000000000000000"),
        ("123456789012345678901234567890.5", ".0f", "123456789012345678901234567891"),
        ("1234567", ",.0f", "1,234,567"),
        ("0.5", "+.1f", "+0.5"),
        ("0.25", ".3g", "0.250"),
        ("9.996", ".3g", "10.0"),
        ("999.6", ".3g", "1.00e3"),
        ("0", ".3g", "0.00"),
        ("0.0099996", ".2e", "1.00e-2"),
        ("1.5", ".2e", "1.50"),
        ("0.12345", ".1%", "12.3%"),
        ("1.234(5)", "", "1.234 ± 0.005"),
        ("12.3(1.2)", "S", "12.3(12)"),
        ("1.234(5)e-7", "S", "1.234(5)e-7"),
        ("(1.2+/-0.3)e-7", "", "(1.2 ± 0.3)e-7"),
        ("1.23449 +/- 0.00512", "", "1.2345 ± 0.0051"),
        ("1.23449 +- 5.12e-3", ".1uS", "1.234(5)"),
        ("1.23449 ± 0.0096", ".1uS", "1.23(1)"),
        ("1.23449 ± 0.0996", ".2u", "1.23 ± 0.10"),
        ("12345 ± 520", ".1u", "(1.23 ± 0.05)e4"),
        ("12345 ± 520", ".1ufS", "12300(500)"),
        ("0.2513 ± 0.0042", ".2ueS", "2.513(42)e-1"),
        ("0.2513 ± 0.0042", ".1u%", "(25.1 ± 0.4)%"),
        ("-0.0001 ± 0.3", ".1u", "0.0 ± 0.3"),
    ],
)
def test_formats_in_decimal(text, spec, expected_text):
    assert format_quantity(parse_quantity(text), spec) == expected_text


@pytest.mark.parametrize(
    ("text", "spec", "message"),
    [
        ("1", "%.3f", "is invalid"),
        ("1", ".0g", "no significant digit"),
        ("1", ".1u", "needs an uncertainty"),
        ("1 ± 0", ".1u", "uncertainty is 0"),
        ("1 ± 0.001", ".1f", "rounds the uncertainty 0.001 to 0"),
        ("1e99999999", ".1f", "exponent"),
    ],
)
def test_rejects_a_format_that_does_not_fit(text, spec, message):
    with pytest.raises(ValidationError, match=message):
        format_quantity(parse_quantity(text), spec)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    strategies.floats(-1e12, 1e12),
    strategies.floats(1e-12, 1e12),
    strategies.sampled_from([".1u", ".2uS", ".2ue", ".1ueS", ".1ufS", ".3uf"]),
)
def test_formatted_quantity_parses_to_within_its_rounding(value, uncertainty, spec):
    quantity = Quantity(Decimal(repr(value)), Decimal(repr(uncertainty)))
    parsed = parse_quantity(format_quantity(quantity, spec))
    tolerance = Decimal(5).scaleb(parsed.uncertainty.adjusted() - int(spec[1]))
    assert abs(parsed.value - quantity.value) <= tolerance
    assert abs(parsed.uncertainty - quantity.uncertainty) <= tolerance

import re
import sys

import numpy
import pytest
from hypothesis import given, settings, strategies

from secdev.common.errors import SecdevError
from secdev.protocol import layout
from secdev_newton.values.guest import keys, text_files
from secdev_newton.values.guest.extraction import extract_values
from secdev_newton.values.models import ValueSpec

TABLE = "L,h,gap\n8,0.5,0.391\n12,0.5,0.2513\n12,1,0.13\n"
JSON = '{"fit": {"nu": 0.10000000000000000001}, "a.b": 2, "runs": [{"L": 8, "E": [1, 2]}]}'
LOG = """12:30:01 INFO: Ground state energy: -1.274 eV, sweeps: 4.
L=8 gap=0.391
\x1b[1mL=12\x1b[0m gap=np.float64(0.2513)
nu = 0.63 +/- 0.01  # fitted
method = exact diagonalisation
levels = [1.5, 2.5]
ratio = 1/3
"""


def extract_value(directory, name, content, key):
    if content is not None:
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    spec = ValueSpec(source=name, key=key)
    result = extract_values(directory, [spec])[spec]
    return str(result) if isinstance(result, SecdevError) else result.text


@pytest.mark.parametrize(
    ("name", "content", "key", "expected_text"),
    [
        ("a.txt", " 0.2513\n", "", "0.2513"),
        ("a.log", "A warning\n0.2513\n", "", "0.2513"),
        ("a.json", JSON, "fit.nu", "0.10000000000000000001"),
        ("a.json", JSON, "a.b", "2"),
        ("a.json", JSON, "runs[L=8].E[-1]", "2"),
        ("a.jsonl", '{"L": 8, "E": 1}\n{"L": 12, "E": 2}\n', "E[L=12]", "2"),
        ("a.csv", TABLE, "gap[L=12,h=0.50]", "0.2513"),
        ("a.csv", TABLE, "gap[-1]", "0.13"),
        ("a.csv", TABLE, "[0].gap", "0.391"),
        ("a.csv", TABLE.replace("\n", "\r\n").encode("utf-16"), "gap[L=8]", "0.391"),
        ("a.csv", TABLE.replace(",", ";").replace(".", ","), "gap[h=0.5,L=12]", "0.2513"),
        ("a.csv", f"Gaps,,\n\n{TABLE},,\n", "gap[1]", "0.2513"),
        ("a.csv", "n;x\n1.234;1\n0,5;2\n", "n[0]", "1234"),
        ("a.csv", "# L,gap\n8,0.391\n", "gap", "0.391"),
        ("a.csv", "gap,0.25\nenergy,-1.5\n", "gap", "0.25"),
        ("a.csv", ",E [eV]\n0,1.5\n1,2.5\n", "E [eV][1]", "2.5"),
        ("a.csv", "L,Gap\n-,eV\n8,0.391\n", "gap[0]", "0.391"),
        ("a.tsv", TABLE.replace(",", "\t"), "gap[L=8]", "0.391"),
        ("a.dat", "# L gap\n8.0e+00 3.91e-01\n1.2e+01 2.5e-01\n", "gap[L=12]", "0.25"),
        ("a.dat", "8 0.391\n12 0.25\n", "[1,1]", "0.25"),
        ("a.log", LOG, "Ground state energy", "-1.274"),
        ("a.log", LOG, "energy", "-1.274"),
        ("a.log", LOG, "sweeps", "4"),
        ("a.log", LOG, "gap[L=12]", "0.2513"),
        ("a.log", LOG, "nu", "0.63 ± 0.01"),
        ("a.log", LOG, "method", "exact diagonalisation"),
        ("a.log", LOG, "levels[1]", "2.5"),
        ("a.log", LOG, "ratio", "1/3"),
    ],
)
def test_reads_text_files(tmp_path, name, content, key, expected_text):
    assert extract_value(tmp_path, name, content, key) == expected_text


@pytest.mark.parametrize(
    ("name", "content", "key", "pattern"),
    [
        ("a.csv", TABLE, "gap[L=12]", r"ambiguous.*\[1\].gap = 0.2513\n  \[2\].gap = 0.13"),
        ("a.csv", TABLE, "", r"several values.*\[0\].L = 8.*\[0\].gap = 0.391"),
        ("a.csv", TABLE, "gap[3]", "has no value at"),
        ("a.csv", "a,b\n1,2,3\n", "b", "Line 2 of a.csv has 3 cells"),
        ("a.csv", "n;x\n1,234;5\n", "n", "'1,234' at 'n' in a.csv is ambiguous"),
        ("a.csv", 'pair,J\n"0,1",1.234\n', "J", "'1.234 or 1234' at 'J' in a.csv is ambiguous"),
        ("a.csv", "a,b\n1,\n", "b", "missing or not finite"),
        ("a.json", '{"a": 1, "a": 2}', "a", "ambiguous"),
        ("a.json", '{"a": NaN}', "a", "missing or not finite"),
        ("a.json", JSON, "nu", "has no value at 'nu'.*fit.nu = "),
        ("a.json", '{"a": 1', "a", "not valid JSON"),
        ("a.json", "[" * 100_000, "a", "nested too deeply|not valid JSON"),
        ("a.log", LOG, "gap", "ambiguous.*0.391.*0.2513"),
        ("a.log", "gap = 0,25\n", "gap", "ambiguous: its comma"),
        ("a.log", "n = 1 234\n", "n", "ambiguous"),
        ("a.csv", "a,b\n1,(2.5)\n", "b", "may be a negative number"),
        ("a.csv", "t,b\n1,2\n", "b[T=1]", "has no value"),
        ("a.bin", b"\x80\x04\x95\x00\x00", "", "neither text nor"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_names_the_cause_and_the_choices(tmp_path, name, content, key, pattern):
    assert re.search(pattern, extract_value(tmp_path, name, content, key), re.S)


def test_reads_numpy_files(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "AGENT_PYTHON", sys.executable)
    numpy.save(tmp_path / "a.npy", numpy.array([[1, 2], [3, 0.1]], dtype="float32"))
    assert extract_value(tmp_path, "a.npy", None, "[1,-1]") == "0.1"
    table = numpy.array([(8, 0.39)], dtype=[("L", int), ("gap", float)])
    numpy.savez(tmp_path / "a.npz", gap=0.25, z=[1 + 2j, 3], table=table, pickled={"a": 1})
    specs = {
        key: ValueSpec(source="a.npz", key=key)
        for key in ("gap", "z[0].imag", "z[1]", "table[0].gap", "z", "z[0]", "z[2]", "pickled")
    }
    results = extract_values(tmp_path, specs.values())
    values = [results[spec] for spec in specs.values()]
    assert [value.text for value in values[:4]] == ["0.25", "2.0", "3.0", "0.39"]
    assert "z[0].real (shape (2,))" in values[4].hint
    for error, reason in zip(values[4:], ("several", "complex", "no value", "pickle"), strict=True):
        assert reason in error.message


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    strategies.text('ab01.,;:=[]{}"#- \n\te', max_size=30),
    strategies.sampled_from(["a.csv", "a.json", "a.log"]),
    strategies.text("ab01.,=[]-", max_size=6),
)
def test_any_text_gives_a_value_or_a_clear_error(text, name, key):
    try:
        result = keys.select_value(text_files.parse_text_file(text.encode(), name), key, name)
    except SecdevError as error:
        result = name in error.message
    assert isinstance(result, str) or result is True

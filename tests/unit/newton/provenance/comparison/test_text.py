"""Text, CSV and JSON, and the program's interface."""

import gzip
import json
import os
import random
import subprocess
import sys
import tracemalloc

import msgspec
import pytest

from secdev_newton.provenance import models
from secdev_newton.provenance.comparison import json_values, text
from secdev_newton.provenance.comparison.main import compare_files
from secdev_newton.provenance.comparison.models import Tolerance


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        ("E = 0.5\n", "E = 0.5000000000001\n"),
        ("1.0D-3", "0.1000000000001d-02"),
        ("  1  -1.0E-17  x", "  1   2.0E-17  x"),
        ("[ 1.0e+00 -1.0e-17]", "[1.e+00 1.e-17]"),
        ("1", "0.9999999999999999"),
        ("-0", "0"),
        ("NaN", "-nan"),
        ("inf", "+Infinity"),
        ("(1+1e-17j)", "(1-1e-17j)"),
        ("1.5eV", "1.5000000000001eV"),
        ("It is 0.25.", "It is 0.2500000000001."),
        ("1e400", "1.0000000000001e400"),
        ('a;"0.1";2\r\n', 'a;"0.10";2\r\n'),
    ],
)
def test_numbers_within_the_tolerance_are_equivalent(compare_contents, expected, actual):
    assert compare_contents(expected, expected).status == "identical"
    assert compare_contents(expected, actual).status == "equivalent"


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        ("1000000000000", "1000000000001"),
        ("007", "7"),
        ("-3", "3"),
        ("nan", "0.0"),
        ("inf", "-inf"),
        ("inf", "1e999"),
        ("1e400", "2e400"),
        ("1e99999999999999999999", "2e99999999999999999999"),
        ("1.10.0", "1.1.0"),
        ("x1.0", "x1.00"),
        ("#0e0000", "#000000"),
        ("info", "Info"),
        ("1 2", "12"),
        ("a b", "a  b"),
        ("(1+2j)", "(1-2j)"),
        ("a\n", "a"),
        ("a\n", "a\n\n"),
        ("1.0\n", ""),
        (b"\0 1.0", b"\0 1.00"),
    ],
)
def test_other_changes_differ_in_both_directions(compare_contents, expected, actual):
    assert compare_contents(expected, actual).status == "different"
    assert compare_contents(actual, expected).status == "different"


def test_a_difference_names_the_file_the_position_and_both_values(compare_contents):
    result = compare_contents("n,E\n1,0.50\n2,  1.50\n", "n,E\n1,0.5\n2,1.51\n", "data/e.csv")
    assert result.message == "data/e.csv, line 3, column 5: expected 1.50, got 1.51"
    assert compare_contents(b"\0ab", b"\0ac")[2:5] == ("byte 2", "62", "63")
    assert compare_contents("é", "è")[3:5] == ("'é'", "'è'")


def test_the_tolerance_is_the_sum_of_both_parts(compare_contents):
    statuses = [
        compare_contents("10.0", actual, relative=0.1, absolute=0.5).status
        for actual in ("8.5", "8.499")
    ]
    assert statuses == ["equivalent", "different"]


@pytest.mark.parametrize("seed", range(30))
def test_a_table_differs_only_at_its_changed_value(compare_contents, monkeypatch, seed):
    generator = random.Random(seed)
    monkeypatch.setattr(text, "CHUNK_BYTES", generator.choice([32, 50, 4096]))
    rows = [
        [generator.uniform(-1, 1) * 10 ** generator.randint(-5, 30) for _ in range(9)]
        for _ in range(5)
    ]
    separator = generator.choice([",", ";", " ", "\t", " & "])

    def render_table():
        formats = ["{!r}", "{:.13e}", "{:24.14E}", "{:+.15g}"]
        return "".join(
            separator.join(generator.choice(formats).format(value) for value in row) + "\n"
            for row in rows
        )

    expected = render_table()
    assert compare_contents(expected, render_table()).status == "equivalent"
    row_index, column_index = generator.randrange(5), generator.randrange(9)
    rows[row_index][column_index] *= 1.001
    result = compare_contents(expected, render_table())
    assert result.position.startswith(f"line {row_index + 1},")
    assert float(result.actual) == pytest.approx(rows[row_index][column_index])


@pytest.mark.parametrize(
    ("actual", "difference"),
    [
        ('{"ok": true,\n "e": [1, 0.2500000000001, NaN], "s": "1.0"}', ("", "", "")),
        ('{"e": [1, 0.26, NaN], "ok": true, "s": "1.0"}', ("$.e[1]", "0.25", "0.26")),
        ('{"e": [1, 0.25, NaN], "ok": 1, "s": "1.0"}', ("$.ok", "True", "1")),
        ('{"e": [1, 0.25, NaN], "ok": true, "s": "1.00"}', ("$.s", "'1.0'", "'1.00'")),
        ('{"e": [1, 0.25], "ok": true, "s": "1.0"}', ("$.e, length", "3", "2")),
        ('{"e": [1, 0.25, NaN], "ok": true}', ("$, key 's'", "present", "absent")),
    ],
)
def test_json_is_compared_by_value(compare_contents, actual, difference):
    expected = '{"e": [1, 0.25, NaN], "ok": true, "s": "1.0"}'
    assert compare_contents(expected, actual, "a.json")[2:5] == difference


@pytest.mark.parametrize(
    "template", ['{"a": %s, "a": 2}', '{"a": %s}\n{"a": 2}', "[" * 100_000 + "%s"], ids=range(3)
)
def test_unparsable_json_is_compared_as_text(compare_contents, template):
    assert compare_contents(template % "1.0", template % "1.00", "a.json").status == "equivalent"
    assert compare_contents(template % "1.0", template % "1.1", "a.json")[3:5] == ("1.0", "1.1")


def test_memory_does_not_grow_with_the_line_length(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 4096)
    monkeypatch.setattr(json_values, "MAX_PARSED_BYTES", 4096)
    for name, last_value in (("a", 1.0), ("b", 1.5)):
        (tmp_path / name).write_text(json.dumps(["x" * 1000] * 3000 + [last_value]))
    tracemalloc.start()
    result = compare_files("a.json", tmp_path / "a", tmp_path / "b", Tolerance(0, 0))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result[2:5] == ("line 1, column 3012002", "1.0", "1.5")
    assert peak_bytes < 1_000_000


def test_gzip_is_compared_without_its_timestamp(compare_contents):
    expected = gzip.compress(b"1.0", mtime=1)
    assert compare_contents(expected, gzip.compress(b"1.0", mtime=2)).status == "equivalent"
    assert compare_contents(expected, gzip.compress(b"1.1"))[3:5] == ("1.0", "1.1")
    assert compare_contents(expected, expected[:-6]).status == "error"


def test_the_program_prints_a_result_for_each_pair(tmp_path):
    (tmp_path / "file").write_text("1.0")
    (tmp_path / "link").symlink_to("file")
    os.mkfifo(tmp_path / "fifo")
    names = ["file", "link", "fifo", "absent"]
    request = {
        "tolerance": {"relative": 0, "absolute": 0},
        "pairs": [{"name": name, "expected": "file", "actual": name} for name in names],
    }
    argv = [sys.executable, "-m", "secdev_newton.provenance.comparison.main"]
    output = subprocess.check_output(argv, input=json.dumps(request), text=True, cwd=tmp_path)
    statuses = [json.loads(line)["status"] for line in output.splitlines()]
    assert statuses == ["identical", "error", "error", "error"]


def test_small_quantities_differ_under_the_default_tolerance(compare_contents):
    default = msgspec.structs.asdict(models.Tolerance())
    assert compare_contents("6.6e-34", "6.600000000001e-34", **default).status == "equivalent"
    assert compare_contents("6.6e-34", "1.1e-34", **default).status == "different"

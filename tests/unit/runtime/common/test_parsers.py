"""Sizes, durations, YAML, plan headers, mount tables and terminal text."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev.common import mount_table
from secdev.common.errors import SecdevError
from secdev.common.text import escape_controls
from secdev.common.units import format_duration, format_size, parse_duration, parse_size
from secdev.common.yaml_file import parse_mapping
from secdev.protocol.plan_header import check_label, parse_header


@pytest.mark.parametrize(
    ("text", "size"), [("512m", 2**29), ("1.5GiB", 3 * 2**29), (" 4 GB ", 2**32), ("100b", 100)]
)
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["", "g", "-1g", "1,5g", "1e3", "4 gigs", "٤g"])
def test_what_is_no_size_or_duration(text):
    for parse in (parse_size, parse_duration):
        with pytest.raises(SecdevError, match="is not a"):
            parse(text)


@given(st.integers(0, 2**50))
def test_a_printed_size_reads_back(size):
    assert parse_size(format_size(size)) == pytest.approx(size, rel=0.05)


@given(st.integers(0, 10**8))
def test_a_printed_duration_reads_back(seconds):
    assert parse_duration(format_duration(seconds)) == pytest.approx(seconds, rel=0.05)


@given(st.text(st.characters(max_codepoint=0x2100)))
def test_printable_text_has_no_control_code(text):
    assert all(
        unicodedata.category(char) != "Cc" or char in "\t\n" for char in escape_controls(text)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "line 3: the key 'a' appears twice"),
        ("a: " + "[" * 10**5, "nesting"),
        ("a: &x [1]\nb: *x", "aliases"),
        ("a: 1\n---\nb: 2", "second document"),
        ("- a", "keys and values"),
        (b"a: \xe9", "UTF-8"),
        ("a:\n\tb: 1", "not tabs"),
        ("```yaml\na: 1\n```", "Remove the ```"),
        ("a:\xa01\nb: 2".encode(), "no-break"),
        ("a:\xa01\n\n# About b.\nb: 2".encode(), "no-break"),
        ("title: Ising: a study", "colon in quotes"),
    ],
    ids=range(11),
)
def test_yaml_errors_name_the_cause(text, message):
    with pytest.raises(SecdevError, match=message):
        parse_mapping(text, "file")


@pytest.mark.parametrize(
    "text",
    [
        "---\nlabel: 007\nchannel: lab\n---\nText\n",
        "\ufeff---\r\nlabel: 007\r\nchannel: lab\r\n---\r\nText\r\n",
        "\n\n# My plan\n\n--- \nLabel: '007'\nCHANNEL: #lab\n---",
        "---\nlabel:007   # short\n\nchannel: ~lab\n...\n",
        "---\nlabel:\xa0007\nchannel:\xa0lab\n---\n",
    ],
)
def test_a_header_reads_alike_however_it_was_saved(text):
    assert parse_header(text.encode()) == {"label": "007", "channel": "lab"}


def test_rules_in_prose_are_no_header():
    assert parse_header(b"# Plan\n---\nFirst: this: that\n---\n") == {}


@pytest.mark.parametrize(
    "text",
    [
        "---\nchannel: lab\n\n# Plan\n",
        "# Plan\n\nText.\n\n---\nchannel: lab\n---\n",
        "----\nchannel: lab\n----\n",
        "channel: lab\n\n# Plan\n",
    ],
)
def test_a_header_that_is_not_quite_one_is_not_ignored(text):
    with pytest.raises(SecdevError, match="channel is not in a header"):
        parse_header(text.encode())


def test_a_header_error_has_the_files_line_number():
    with pytest.raises(SecdevError, match=r"PLAN\.md, line 4"):
        parse_header(b"# Title\n---\nlabel: a\nlabel: b\n---\n")


@pytest.mark.parametrize("label", ["", "..", "-rf", "a/b", "a b", "é", "a\n", "x" * 65, None])
def test_labels_are_plain(label):
    assert check_label("ising-2d_v1.0")
    with pytest.raises(SecdevError):
        check_label(label)


@given(st.text(st.characters(exclude_characters="\0/", exclude_categories=["Cs"]), min_size=2))
def test_mount_targets_survive_the_kernels_escapes(name):
    escaped = "".join(f"\\{ord(char):03o}" if char in " \t\n\\" else char for char in name)
    line = f"1 2 0:3 / /mnt/{escaped} ro,nosuid shared:4 - ext4 /dev/x rw,discard\n"
    (mount,) = mount_table.parse_mounts(line.encode())
    assert (str(mount.target), mount.writable, mount.file_system) == (f"/mnt/{name}", False, "ext4")

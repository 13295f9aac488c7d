"""The translation of attributes for the sandbox, compared with git's own matching."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from secdev.features.git_sync.attributes import parse_rules, rebase_rules

SEGMENTS = st.sampled_from(["a", "b", "x y", "*", "**", "[ab]", "[^a]", "?", "\\a", "é"])
PATTERNS = st.builds(
    lambda start, segments: start + "/".join(segments),
    st.sampled_from(["", "/"]),
    st.lists(SEGMENTS, min_size=1, max_size=4),
)
PATHS = ["a", "b", "é", "x y", "a/b", "b/a", "a/a/x y"]


@pytest.fixture(scope="module")
def repository_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("attributes")
    subprocess.run(["git", "init", "-q", path], check=True)
    return path


def get_filters(repository_path, text, paths):
    (repository_path / ".gitattributes").write_text(text)
    command = ["git", "check-attr", "-z", "filter", "--", *paths]
    return subprocess.check_output(command, cwd=repository_path).split(b"\0")[2::3]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(PATTERNS, st.sampled_from(["a", "a/b", "x y/a"]))
def test_rebased_rule_matches_the_same_files(repository_path, pattern, subdirectory):
    text = '"{}" filter=test\r\n'.format(pattern.replace("\\", "\\\\"))
    rules = rebase_rules(parse_rules(text), subdirectory)
    rebased_text = "".join(rule.format_line() for rule in rules)
    expected = get_filters(repository_path, text, [f"{subdirectory}/{path}" for path in PATHS])
    assert get_filters(repository_path, rebased_text, PATHS) == expected

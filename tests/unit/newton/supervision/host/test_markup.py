import html
import re

from hypothesis import given
from hypothesis import strategies as st

from secdev_newton.supervision.host.markup import escape_mentions, split_text

_FRAGMENTS = [
    "@",
    "all",
    "Here",
    "channel",
    "ow",
    "_",
    "&#64;",
    "&commat;",
    "&#97;",
    "ll",
    " ",
    "\n",
]
_TEXTS = st.lists(st.sampled_from([*_FRAGMENTS, "\n\n", "é𝛼", "x" * 47]), max_size=150).map("".join)


def strip_whitespace(text):
    return re.sub(r"[\s\u200b]", "", text)


@given(_TEXTS, st.integers(110, 200))
def test_parts_fit_keep_all_text_and_mention_nobody(text, max_length):
    parts = split_text(text, max_length)
    assert strip_whitespace("".join(parts)) == strip_whitespace(text)
    for part in parts:
        assert len(part) <= max_length
        assert not re.search(r"(?i)@(channel|all|here)(\b|_)", html.unescape(part))


@given(st.lists(st.sampled_from(["```", "`" * 30, "~~~", "py", "\n", "x" * 39, " "])).map("".join))
def test_parts_fit_with_any_code_fences(text):
    assert all(len(part) <= 150 for part in split_text(text, 150))


def test_other_text_is_not_escaped():
    text = "@allison, see @numba.jit & a<b"
    assert escape_mentions(text) == text


def test_a_split_code_block_is_closed_and_reopened():
    lines = [f"x = {n}" for n in range(100)]
    parts = split_text("\n".join(["Code:", "```python", *lines, "```", "Done."]), 300)
    assert len(parts) > 2
    assert all(part.count("```") == 2 for part in parts)
    assert all(part.startswith("```python\n") for part in parts[1:])
    assert re.findall(r"(?m)^x = \d+$", "\n".join(parts)) == lines

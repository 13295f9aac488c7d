from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from secdev.common.errors import SecdevError
from secdev_newton.optimizer.description import parse_description


def test_key_spelling_and_line_endings_may_vary(description, description_text):
    text = description_text.replace(b"direction: minimize", b"Direction: Minimise")
    saved = b"\xef\xbb\xbf# My run\n\n" + text.replace(b"time_per_", b"time-per-")
    assert parse_description(saved.replace(b"\n", b"\r\n")) == description
    assert (description.time_per_evaluation, description.budget_seconds) == (5, 60)
    assert parse_description(text + b"min_gain: 1e-3\n").min_gain == 0.001


@pytest.mark.parametrize(
    ("old", "new", "expected_error"),
    [
        ("minimize", "lower", "direction cannot be 'lower'"),
        ("[1, 2, 3]", "[1, 1]", "seeds cannot be"),
        ("[1, 2, 3]", "5", "seeds cannot be"),
        ("5s", "soon", "time_per_evaluation cannot be"),
        ("experiments: 4", "experiments: 2.5", "budget.experiments cannot be"),
        ("experiments: 4", "tries: 4", "budget.tries is an unknown key"),
        ("metric: loss", "", "metric is missing"),
        ("metric: loss", "metric: a\nconfidence: .nan", "confidence cannot be"),
        ("metric: loss", "metric: a\nheld_out_seeds: [7, 8]", "the agent can read"),
    ],
)
def test_a_mistake_is_named(description_text, old, new, expected_error):
    with pytest.raises(SecdevError, match=expected_error):
        parse_description(description_text.replace(old.encode(), new.encode()))


@given(
    st.sampled_from(["metric", "seeds", "budget", "time_per_evaluation", "memory", "cpus"]),
    st.recursive(st.none() | st.floats() | st.integers() | st.text(), st.lists, max_leaves=3),
)
def test_any_value_is_accepted_or_raises_a_secdev_error(description_text, key, value):
    with suppress(SecdevError):
        description = parse_description(
            yaml.dump(yaml.safe_load(description_text) | {key: value}).encode()
        )
        assert description.time_per_evaluation > 0

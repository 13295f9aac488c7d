"""Validation of an agent's settings, and the contract's header."""

import pytest

from secdev.common.errors import SecdevError
from secdev.protocol.agents.agent_config import AgentConfig, Contract


def test_an_invalid_name_or_an_oversized_prompt_is_rejected():
    assert AgentConfig("theory-2", "claude", "x" * 50_000).name == "theory-2"
    for name, prompt in (("../up", ""), ("-x", ""), ("a b", ""), ("ada", "x" * 200_000)):
        with pytest.raises(SecdevError):
            AgentConfig(name, "claude", prompt)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            b"\xef\xbb\xbf# Contract\r\n---\r\nContract: x\r\nUnattended: True\r\n---\r\n",
            "unattended",
        ),
        (b"---\nunattended: false\n---\n", "guided"),
        (b"---\nunattended: [\n---\n", "guided"),
        (b"unattended: true\n", "guided"),
    ],
)
def test_only_a_valid_header_makes_a_contract_unattended(tmp_path, text, expected):
    assert Contract.load(tmp_path / "CONTRACT.md") == "none"
    (tmp_path / "CONTRACT.md").write_bytes(text)
    assert Contract.load(tmp_path / "CONTRACT.md") == expected

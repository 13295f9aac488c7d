"""The Claude Code token in config.yaml."""

import json

import pytest

from secdev.common.errors import SecdevError
from secdev.features.agents.token import load_claude_token
from secdev.sandbox.project import get_config_directories


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


@pytest.mark.parametrize(
    ("section", "expected_error"),
    [
        ("{claude_token_file: missing}", "cannot read"),
        ("{claude_token_file: ../../project/token}", "Move the file into"),
        ("{claude_token_file: two-lines}", "two-lines: claude_token is malformed"),
        ("{claude_token: }", "claude_token has no value"),
        ("{claude_token: Bearer made-up-token}", "claude_token is malformed"),
        ("{claude_token: [made-up-token]}", "claude_token is malformed"),
        ("{claude_token: made-up-token, claude_token_file: token}", "excludes claude_token_file"),
        ("{codex_token: made-up-token}", "codex_token"),
    ],
)
def test_an_invalid_token_setting_is_reported_without_the_token(project, section, expected_error):
    config = write_file(
        get_config_directories()[-1] / "config.yaml", "sign_in: {claude_token: made-up-token}"
    )
    assert load_claude_token() == "made-up-token"
    write_file(project.root / "token", "made-up-token")
    write_file(config.with_name("two-lines"), "Your token:\nmade-up-token\n")
    write_file(config, f"sign_in: {section}")
    with pytest.raises(SecdevError, match=expected_error) as error:
        load_claude_token()
    assert "made-up-token" not in str(error.value)

"""Claude Code's long-lived token from config.yaml. It never rotates, so all projects can use it."""

from pathlib import Path
from typing import Annotated

import msgspec

from secdev.common.errors import ValidationError
from secdev.common.schema import Format, decode_settings
from secdev.common.storage import write_atomically
from secdev.protocol.agents import paths
from secdev.sandbox.config import load_sections
from secdev.sandbox.project import Project, get_config_directories

_MAX_FILE_CHARACTERS = 8192
_TOKEN_EXAMPLE = "the one line that `claude setup-token` prints"
type _Token = Annotated[
    str, Format(_TOKEN_EXAMPLE, r"\s*[!-~]{8,4096}\s*", str.strip, is_secret=True)
]


class _SignInConfig(msgspec.Struct):
    claude_token: _Token = ""
    claude_token_file: Annotated[str, Format("claude-token", ".+")] = ""

    def __post_init__(self) -> None:
        if self.claude_token and self.claude_token_file:
            raise ValidationError("claude_token excludes claude_token_file.", "Remove one of them.")


def load_claude_token() -> str | None:
    """Return the token in the user's config, else the one in the admin's, else None."""
    for config_path, section in reversed(load_sections("sign_in", _SignInConfig.__struct_fields__)):
        config = decode_settings(section, _SignInConfig, config_path, "sign_in")
        if config.claude_token:
            return config.claude_token
        if config.claude_token_file:
            path = config_path.parent / Path(config.claude_token_file).expanduser()
            return _read_token_file(path, f"{config_path}: sign_in.claude_token_file")
    return None


def _read_token_file(path: Path, setting: str) -> str:
    # Only the config directories can never be a project or a mount.
    if not any(path.resolve().is_relative_to(root.resolve()) for root in get_config_directories()):
        raise ValidationError(
            f"{setting}: a sandbox could be allowed to replace {path}.",
            f"Move the file into {get_config_directories()[-1]}.",
        )
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_MAX_FILE_CHARACTERS)
    except OSError as error:
        message = f"{setting}: cannot read {path}: {error.strerror}."
        raise ValidationError(message, "Correct the path.") from None
    return decode_settings({"claude_token": text}, _SignInConfig, path).claude_token


def publish_claude_token(project: Project) -> None:
    """Update the sandbox's read-only copy, which is deleted when the sandbox stops."""
    path = project.daemon_directory / paths.CLAUDE_TOKEN.name
    token = load_claude_token()
    if token is None:
        path.unlink(missing_ok=True)
    elif not path.exists() or path.read_text() != token:
        write_atomically(path, token, mode=0o600, sync=False)

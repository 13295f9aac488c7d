"""Paths of the agents' files. The host reads some of them, as untrusted input."""

import re
from pathlib import Path

from secdev.common.errors import ValidationError
from secdev.protocol import layout

LIBEXEC_DIRECTORY = layout.RUNTIME / "libexec"
CREDENTIAL_STORE = layout.RUN / "credentials"  # the project's store, or the shared one
SCOPE_VARIABLE = "SECDEV_SIGN_IN"  # which of the two is mounted: "project" or "shared"
CLAUDE_CREDENTIALS = CREDENTIAL_STORE / ".credentials.json"
CLAUDE_TOKEN = layout.DAEMON_DIRECTORY / "claude-token"  # from the host's config.yaml
NOTICE_DIRECTORY = layout.RUN / "notices"
NOTICES_FILE = "notices.json"

# Maps a file in CREDENTIAL_STORE to its counterpart, relative to the home directory.
CREDENTIAL_FILES = {
    "codex.json": Path(".codex/auth.json"),
    "opencode.json": Path(".local/share/opencode/auth.json"),
    "gemini.json": Path(".gemini/oauth_creds.json"),
}

# Relative to the home directory. It has a directory for each agent, with the following files.
AGENTS_DIRECTORY = Path(".secdev/agents")
CONFIG_FILE = "orders.json"  # written by commands
SESSION_FILE = "session.json"  # written by the CLI's hooks
STATE_FILE = "memory.json"  # this file and the following are written by the monitor
STATUS_FILE = "status.json"
JOURNAL_FILE = "journal.log"
ERROR_FILE = "monitor.err"

# Relative to layout.GUEST_DIRECTORY. It has NAME.tmux, and NAME.lock, which the monitor holds.
RUNTIME_DIRECTORY = Path("agents")

NAME_PATTERN = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}")
MAX_AGENTS = 200


def check_name(name: str) -> str:
    if not NAME_PATTERN.fullmatch(name):
        raise ValidationError(
            f"{name[:60]!r} cannot be an agent's name.",
            "Use up to 40 ASCII letters, digits, dots, dashes and underscores, such as theory-2.",
        )
    return name


def get_agent_directory(name: str) -> Path:
    return layout.HOME / AGENTS_DIRECTORY / check_name(name)


def get_runtime_path(name: str, suffix: str) -> Path:
    return layout.GUEST_DIRECTORY / RUNTIME_DIRECTORY / f"{check_name(name)}.{suffix}"

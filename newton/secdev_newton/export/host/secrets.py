"""Finds credentials in what is about to be published."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from secdev.common import safe_path
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project, get_config_directories, get_state_root
from secdev_newton.export.host.path_mapping import Content

_MAX_CREDENTIAL_FILE_BYTES = 64 * 1024
_MAX_CREDENTIAL_FILE_COUNT = 100  # in one directory
_MIN_SECRET_LENGTH = 12  # a shorter value would occur in data by chance
_SECRET_NAME = rb"(?i:token|key|secret|password|access|refresh)"
_SECRET_SETTING = re.compile(_SECRET_NAME + rb"""["']?\s*:\s*["']?([^\s"',}]+)""")
# Each starts with a literal, which keeps the search fast.
_SECRET_FORMATS = [
    (description, re.compile(pattern))
    for description, pattern in (
        ("a private key", rb"PRIVATE KEY(?: BLOCK)?-----"),
        ("an API key", rb"sk-(?<![\w-]sk-)(?:(?:ant|proj|or|svcacct)-[\w-]{20}|[A-Za-z0-9]{32})"),
        ("a Google API key", rb"AIza(?<!\wAIza)[\w-]{35}(?![\w+/-])"),
        ("a GitHub token", rb"gh[oprsu]_[A-Za-z0-9]{36}"),
        ("a GitHub token", rb"github_pat_\w{22}"),
        ("a GitLab token", rb"glpat-[\w-]{20}"),
        ("a Hugging Face token", rb"hf_(?<!\whf_)[A-Za-z]{34}\b"),
        ("a Slack token", rb"xox[abprs]-\d{8}"),
        ("an AWS key", rb"AKIA(?<!\wAKIA)(?=[A-Z]{0,15}\d)[A-Z2-7]{16}\b"),
        ("a URL with a password", rb"://[\w.%-]{1,99}:[\w.%+=~!-]{1,200}@\w"),
    )
]


def list_known_secrets(project: Project) -> set[bytes]:
    """The agents' sign-ins, the keys in secdev's configuration, and the forwarded keys."""
    secrets = {
        os.fsencode(os.environ.get(name, ""))
        for name in Options.load(project).env
        if re.search(_SECRET_NAME, os.fsencode(name))
    }
    stores = project.state / "credentials", get_state_root() / "credentials"
    for directory in (*stores, *get_config_directories()):
        for content in _read_small_files(directory):
            words = content.split()
            is_token_file = len(words) == 1 and not content.startswith(b"{")
            secrets.update(words if is_token_file else _SECRET_SETTING.findall(content))
    return {secret for secret in secrets if len(secret) >= _MIN_SECRET_LENGTH}


def _read_small_files(directory: Path) -> Iterator[bytes]:
    with suppress(OSError):
        for name in sorted(os.listdir(directory))[:_MAX_CREDENTIAL_FILE_COUNT]:
            with suppress(OSError):
                yield safe_path.read_file(directory, name, _MAX_CREDENTIAL_FILE_BYTES)


def find_secret(content: Content, known_secrets: set[bytes]) -> str:
    """Return what kind of secret `content` holds, or ""."""
    if any(content.find(secret) >= 0 for secret in known_secrets):
        return "one of your credentials"
    return next((name for name, pattern in _SECRET_FORMATS if pattern.search(content)), "")

"""Running git on the project, inside the sandbox."""

import os
from collections.abc import Mapping
from pathlib import Path

from secdev.common.git.command import run_sandbox_git


def run_git(
    root: Path,
    *arguments: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    accept: tuple[int, ...] = (0,),
) -> bytes:
    """Return git's stdout. An exit status outside `accept` raises GitError or GitLockError."""
    return run_sandbox_git(*arguments, cwd=root, env=env, stdin=stdin, accept=accept).stdout


def list_paths(output: bytes) -> list[str]:
    """Return the paths in the output of a command that ran with `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def get_head_commit(root: Path) -> str:
    """Return the id of HEAD, or "" before the first commit."""
    return run_git(root, "rev-parse", "--quiet", "--verify", "HEAD", accept=(0, 1)).decode().strip()

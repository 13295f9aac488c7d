"""Running git, and its errors."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import CompletedProcess

from secdev.common import process
from secdev.common.errors import ProcessError

MAX_MEMORY_BYTES = 4 * 1024**3  # a few untrusted kilobytes can decompress to any size
TIMEOUT_SECONDS = 1800
_CONFIG_LOCATION_VARIABLES = (
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "XDG_CONFIG_HOME",
)
_RESTRICTED_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_OPTIONAL_LOCKS": "0",
}
_CONFIG_OVERRIDES = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=",
    "core.fsync=committed",
    "core.fsyncMethod=batch",
    "submodule.recurse=false",
    "gc.auto=0",
    "pack.packSizeLimit=0",
)
# Git has no exit status for lock contention. The second form is that of the reftable backend.
_LOCK_CONTENTION = re.compile(rb"\.lock': File exists|cannot lock references")


class GitError(ProcessError):
    """Git exited with `returncode`. (`exit_status` is secdev's own.)"""

    def __init__(self, message: str, hint: str = "", *, returncode: int, stderr: bytes) -> None:
        super().__init__(message, hint)
        self.returncode = returncode
        self.stderr = stderr


class GitLockError(GitError):
    """The index or a ref is locked, by a running git or by one that was killed."""


def run_git(
    *arguments: str | Path,
    env: Mapping[str, str] | None = None,
    cwd: str | Path = "/",
    stdin: bytes | int = b"",
    accept: Sequence[int] | None = (0,),
) -> CompletedProcess[bytes]:
    """Run git with a minimal environment, and without hooks, fsmonitor or network access.

    `stdin` is data, or the descriptor of an untrusted file, which git reads under a memory limit.
    `accept` lists the exit statuses that raise no GitError; None accepts all.
    """
    locations = {key: os.environ[key] for key in _CONFIG_LOCATION_VARIABLES if key in os.environ}
    argv = ["git", *(word for setting in _CONFIG_OVERRIDES for word in ("-c", setting)), *arguments]
    if isinstance(stdin, int):
        script = f'ulimit -d {MAX_MEMORY_BYTES // 1024} 2>/dev/null; exec "$@" </dev/fd/{stdin}'
        argv = ["sh", "-c", script, "sh", *argv]
    result = process.run_process(
        argv,
        env={**locations, **_RESTRICTED_ENVIRONMENT, **(env or {})},
        cwd=cwd,
        stdin=b"" if isinstance(stdin, int) else stdin,
        pass_fds=[stdin] if isinstance(stdin, int) else [],
        accept=None,
        timeout=TIMEOUT_SECONDS,
    )
    if accept is not None and result.returncode not in accept:
        detail = "; ".join(process.get_error_output(result).splitlines()[:2])
        raise _build_error(arguments[0], result, detail)
    return result


def run_sandbox_git(
    *arguments: str,
    cwd: Path,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    accept: Sequence[int] = (0,),
) -> CompletedProcess[bytes]:
    """Run git as the agent does: with its environment, hooks, filters and `git` wrapper.

    Never call this on the host. It takes no optional lock, which could fail a concurrent commit.
    """
    # LANGUAGE keeps git's messages untranslated, for `_LOCK_CONTENTION`.
    environment = {**os.environ, "GIT_OPTIONAL_LOCKS": "0", "LANGUAGE": "C", **(env or {})}
    result = process.run_process(
        ["git", *arguments], env=environment, cwd=cwd, stdin=stdin, accept=None, timeout=None
    )
    if result.returncode not in accept:
        detail = process.get_error_output(result)
        raise _build_error(arguments[0], result, detail, "See `git status`.")
    return result


def _build_error(
    subcommand: str | Path, result: CompletedProcess[bytes], detail: str, hint: str = ""
) -> GitError:
    error_type = GitLockError if _LOCK_CONTENTION.search(result.stderr) else GitError
    message = f"git {subcommand} failed: {detail or f'exit status {result.returncode}'}"
    return error_type(message, hint, returncode=result.returncode, stderr=result.stderr)

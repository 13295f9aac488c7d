"""The one route to child processes on the host."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from secdev.common.errors import ProcessError
from secdev.common.text import escape_controls

_INHERITED = ("HOME", "USER", "LOGNAME", "LANG", "TZ", "TMPDIR", "TERM")


def get_trusted_path() -> str:
    """PATH without relative entries, which would find programs in the project."""
    return os.pathsep.join(
        directory for directory in os.get_exec_path() if os.path.isabs(directory)
    )


def find_program(program: str) -> str | None:
    return shutil.which(program, path=get_trusted_path())


def build_environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """The allow-listed environment of a child process."""
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return {**inherited, "PATH": get_trusted_path(), **(extra or {})}


def run_process(
    argv: Sequence[str | Path],
    *,
    env: Mapping[str, str] | None = None,
    cwd: str | Path = "/",
    stdin: bytes = b"",
    accept: Sequence[int] | None = (0,),
    timeout: float | None = 120,
    pass_fds: Sequence[int] = (),
) -> subprocess.CompletedProcess[bytes]:
    """Run to the end, capturing both streams. `accept=None` takes any exit status."""
    name = os.path.basename(argv[0])
    try:
        result = subprocess.run(
            argv,
            env=build_environment(env),
            cwd=cwd,
            input=stdin,
            capture_output=True,
            timeout=timeout,
            pass_fds=pass_fds,
        )
    except FileNotFoundError as error:
        if error.filename != os.fspath(argv[0]):
            raise
        raise ProcessError(f"{name} is not installed.", "Install it and try again.") from None
    except subprocess.TimeoutExpired:
        raise ProcessError(
            f"{name} did not finish in {timeout:g} s.", "Run `secdev doctor`."
        ) from None
    if accept is not None and result.returncode not in accept:
        raise ProcessError(
            f"{name} failed with status {result.returncode}: {get_error_output(result)}"
        )
    return result


def get_error_output(result: subprocess.CompletedProcess[bytes]) -> str:
    """The end of a failed child's output."""
    return escape_controls(
        (result.stderr or result.stdout).decode(errors="replace").strip()[-2000:]
    )

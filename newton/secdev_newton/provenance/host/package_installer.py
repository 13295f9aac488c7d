"""Fetching a recorded package version that the sandbox's home lacks.

The sandbox does that, under its network policy, into a directory that no run uses.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePath

from secdev.common.errors import SecdevError
from secdev.protocol import layout
from secdev.sandbox import init_client
from secdev.sandbox.project import Project
from secdev_newton.provenance.host.budget import Budget
from secdev_newton.provenance.packages import Package

_CACHE_DIRECTORY = PurePath(".cache/secdev/replay-packages")  # in the home
_REQUIREMENT = re.compile(r"\w[\w.-]{0,99}==\w[\w.+!-]{0,99}", re.ASCII)
_TIMEOUT_SECONDS = 600


def install_package(
    project: Project, package: Package, budget: Budget, prepare: Callable[[str], None]
) -> tuple[Path, PurePath] | None:
    """Return the installation's prefix as the arguments for `open_below`, or None on failure.

    `prepare(requirement)` must make sure that the sandbox runs.
    """
    requirement = f"{package.name}=={package.version}"
    if package.url or not _REQUIREMENT.fullmatch(requirement):
        return None
    prefix = _CACHE_DIRECTORY / requirement
    argv = [
        *("uv", "pip", "install", "--quiet", "--no-deps"),
        *("--prefix", str(layout.HOME / prefix), requirement),
    ]
    prepare(requirement)
    timeout_seconds = min(_TIMEOUT_SECONDS, budget.remaining_seconds + 1)
    with suppress(OSError, SecdevError):
        if not init_client.capture_output(project, argv, timeout=timeout_seconds).returncode:
            return project.home, prefix
    budget.check_limits()  # a timeout does not show that the package is unavailable
    return None

"""`secdev IMAGE`: start or find the sandbox, run a command in it, and print notices."""

import os
from collections.abc import Sequence

from secdev.common import console
from secdev.images.manifest import Image
from secdev.launcher.flags import Flags
from secdev.launcher.launch import ensure_sandbox
from secdev.sandbox.init_client import report_exit, run_attached
from secdev.sandbox.project import Project


def prepare_sandbox(image: Image, flags: Flags) -> Project:
    project = Project.from_cwd()
    for name in ensure_sandbox(project, image, flags).env:
        if name not in os.environ:
            console.print_notice(f"The remembered --env {name} is not set in this shell.")
    return project


def run_in_sandbox(image: Image, flags: Flags, command: Sequence[str]) -> int:
    project = prepare_sandbox(image, flags)
    status = run_attached(project, command)
    report_exit(project)
    return status

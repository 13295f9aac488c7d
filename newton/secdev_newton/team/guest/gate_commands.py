"""Running the commands that ROLES.md lists for a gate."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from secdev.common.errors import SecdevError
from secdev.guest.waiting import declare_wait

COMMAND_TIMEOUT_SECONDS = 1800
_OUTPUT_TAIL_BYTES = 4000
_TRACER_MODULE = "secdev_newton.team.guest.traced_command"
# LaTeX rewrites its products at each build, and the deliverable names the sources that it uses.
_UNCOVERED_PREFIXES = ("paper/", "draft/", "team/", ".plan/")


def run_gate_command(root: Path, command: str, wrapper_argv: Sequence[str] = ()) -> None:
    argv = [
        *wrapper_argv,
        "timeout",
        "--kill-after=5",
        str(COMMAND_TIMEOUT_SECONDS),
        "sh",
        "-c",
        command,
    ]
    # Output goes to a file, since a surviving child process would hold a pipe open.
    with tempfile.TemporaryFile() as output, tempfile.NamedTemporaryFile() as report:
        options = f"{os.environ.get('PYTEST_ADDOPTS', '')} --junitxml={shlex.quote(report.name)}"
        with declare_wait("a gate"):
            status = subprocess.call(
                argv,
                cwd=root,
                env={**os.environ, "PYTEST_ADDOPTS": options},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        if status:
            output.seek(max(0, output.seek(0, os.SEEK_END) - _OUTPUT_TAIL_BYTES))
            outcome = "timed out" if status == 124 else f"failed with status {status}"
            output_tail = output.read().decode(errors="replace").strip()
            raise SecdevError(f"The gate is not passed: `{command}` {outcome}.", output_tail)
        # pytest succeeds even if it has skipped every test.
        for test in ElementTree.fromstring(report.read() or "<none/>").iter("testcase"):
            if test.find("skipped") is not None:
                raise SecdevError(
                    f"The gate is not passed: {test.get('name')} is skipped, or expected to fail.",
                    "Make it pass, or remove it together with the claim that it checks.",
                )


def trace_gate_command(root: Path, command: str) -> set[str]:
    """Run `command`, and return the files that it read and did not write."""
    if command.startswith("research-audit"):  # it reads every script and output of the project
        run_gate_command(root, command)
        return set()
    with tempfile.NamedTemporaryFile() as report_file:
        wrapper_argv = [sys.executable, "-I", "-m", _TRACER_MODULE, report_file.name]
        run_gate_command(root, command, wrapper_argv)
        report = json.load(report_file)
    if "error" in report:
        print(
            f"Tracing is unavailable ({report['error']}), so the hash covers only those inputs of "
            f"`{command}` that the deliverable names.",
            file=sys.stderr,
        )
    return {name for name in report.get("inputs", ()) if not name.startswith(_UNCOVERED_PREFIXES)}

"""Invoke tasks: thin calls into the packages and the test tools."""

import shlex
import sys
from pathlib import Path

from invoke import task

PROGRAMS = Path(sys.executable).parent


def run(context, program, *arguments):
    with context.cd(Path(__file__).parent):
        command = shlex.join([str(PROGRAMS / program), *arguments])
        context.run(command, pty=sys.stdout.isatty(), in_stream=False)


@task(help={"image": "Build this image and its parents only.", "dry-run": "Show the steps."})
def build(context, image=None, dry_run=False):
    """Build the images."""
    run(context, "secdev", "build", *([image] if image else []), *(["--dry-run"] * dry_run))


@task
def lint(context):
    """Check format, style, types and import rules."""
    run(context, "ruff", "format", "--check")
    run(context, "ruff", "check")
    run(context, "mypy")
    run(context, "lint-imports")


@task(pre=[lint], help={"only": "A pytest -k expression."})
def test(context, only=""):
    """Run lint, types and all tests."""
    # Most tests wait on containers, so there is work for more processes than cores.
    run(context, "pytest", "--numprocesses=3", "--dist=loadfile", "--durations=10", "-k", only)


@task(help={"only": "A pytest -k expression, such as 'enter or start'."})
def bench(context, only=""):
    """Measure the speed targets beside their peers."""
    options = ["-o", "python_files=bench_*.py", "--timeout=0", "-k", only]
    run(context, "pytest", *options, "tests/bench")


@task(help={"action": "up or down.", "accounting": "Run Slurm's accounting too."})
def testbed(context, action, accounting=False):
    """Start or remove a small real cluster. `up` ends with the path of its site manifest."""
    run(context, "python", "-m", "tests.testbed", action, *(["--accounting"] * accounting))

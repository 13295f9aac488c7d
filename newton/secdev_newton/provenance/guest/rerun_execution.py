"""Repeating a recorded run, without losing its previous outputs if that fails."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.text import abbreviate_list
from secdev.guest.snapshots import request_snapshot
from secdev_newton.provenance.guest.rerun_plan import RerunStep
from secdev_newton.provenance.guest.results import ProjectResults
from secdev_newton.provenance.guest.variables import select_variables
from secdev_newton.provenance.models import RunManifest

_STREAM_GAP = "read from a pipe"  # in `RunManifest.incomplete_reason`
_FORWARDED_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


def format_command(run: RunManifest) -> str:
    """Return the recorded command as a shell line for the project root."""
    assignments = [f"{name}={shlex.quote(value)}" for name, value in run.environment.items()]
    command = " ".join([*assignments, shlex.join(run.argv)])
    return command if run.directory == "." else f"cd {shlex.quote(run.directory)} && {command}"


def _find_run_blocker(results: ProjectResults, run: RunManifest) -> str:
    if _STREAM_GAP in run.incomplete_reason:
        return "its input from a pipe or the terminal was not recorded. Supply it to"
    if names := [name for name in run.withheld_variables if name not in os.environ]:
        return f"the values of {abbreviate_list(names)} were not recorded. Export them, or start"
    offset = results.recorded.entries[run.id].offset
    for word in run.argv if results.resolver.has_moves_after(offset) else ():
        path = os.path.normpath(os.path.join(run.directory, word))
        new_path = results.resolver.apply_moves(path, offset)
        if new_path != path and (new_path in run.inputs or new_path in run.outputs):
            return f"{path} has moved to {new_path}. Use the new path in"
    return ""


def find_blocker(results: ProjectResults, step: RerunStep, *, allows_remote: bool) -> str:
    """Return why `step` cannot be repeated as recorded, and what to do instead; or ""."""
    for run in step.runs:
        if run.kind != "local" and not allows_remote:
            kind = "a cluster job" if run.kind == "job" else "a Mathematica run"
            return f"it is {kind}. Add --remote, or run: {format_command(run)}"
        if reason := _find_run_blocker(results, run):
            return f"{reason} a new research-run of: {format_command(run)}"
    if paths := step.list_rewritten_sources(results):
        return (
            f"it changed {paths[0]} in place, and would change it twice. Restore the earlier "
            "version with `snapshot restore`, then start a new research-run of: "
            + format_command(step.runs[-1])
        )
    return ""


def snapshot_edited_outputs(results: ProjectResults, paths: Iterable[str]) -> list[str]:
    """Return those of `paths` that no run wrote as they are, once a snapshot has them."""
    digests = {
        path: version.digest
        for path in paths
        if (version := results.checker.get_current_version(path))
        and not results.graph.find_producer(version)
    }
    if digests:
        stored_digests = request_snapshot(
            "before rerun", digest_paths=[results.root / path for path in digests]
        )
        for (path, digest), stored_digest in zip(digests.items(), stored_digests, strict=True):
            if stored_digest != digest:
                raise SecdevError(
                    f"{path} was changed outside a run, and no snapshot has this version.",
                    "Move it elsewhere or delete it, then run `research-rerun` with its path.",
                )
    return list(digests)


def _build_environment(root: Path, run: RunManifest) -> dict[str, str]:
    """Return the recorded variables, without those that this shell has added."""
    initial_words = os.environ.get("SECDEV_INITIAL_VARIABLES", "").split()
    added_names = select_variables(os.environ)[0].keys() - {
        word.partition("=")[0] for word in initial_words
    }
    return {name: value for name, value in os.environ.items() if name not in added_names} | {
        name: _replace_root(value, run, root) for name, value in run.environment.items()
    }


def _replace_root(text: str, run: RunManifest, root: Path) -> str:
    """The project may have moved, or be a clone."""
    return re.sub(rf"(?<![\w./-]){re.escape(run.root)}(?![\w.-])", lambda _: str(root), text)


def _build_argv(results: ProjectResults, run: RunManifest) -> list[str]:
    argv = [_replace_root(word, run, results.root) for word in run.argv]
    if run.kind != "local":  # the commands for jobs and Mathematica record their own run
        return argv
    entry = results.recorded.entries[run.id]
    options = {"tolerance": f"{run.tolerance.relative!r},{run.tolerance.absolute!r}"}
    options |= {name.lower(): entry.get(name) for name in ("Goal", "Timeout") if entry.get(name)}
    title = f" {run.title}" if run.title.startswith("-") else run.title  # or it would be a flag
    flags = [f"--{name}={value}" for name, value in options.items()]
    return [shutil.which("research-run") or "research-run", title, *flags, "--", *argv]


def execute_run(results: ProjectResults, run: RunManifest) -> int:
    """Repeat `run`, and return its exit status. A signal is passed on, and counts as a failure."""
    directory = results.root / run.directory
    if not directory.is_dir():
        raise SecdevError(
            f"The working directory {run.directory} of run {run.id} does not exist.",
            "Create it, or run the command anew with `research-run`.",
        )
    for path in run.required_directories:
        with suppress(OSError):  # git does not keep an empty directory
            (results.root / path).mkdir(parents=True, exist_ok=True)
    environment = _build_environment(results.root, run) | {"PWD": str(directory)}
    received_signals = []
    with subprocess.Popen(
        _build_argv(results, run), cwd=directory, env=environment, stdin=subprocess.DEVNULL
    ) as child:

        def forward_signal(signal_number: int, _frame: object) -> None:
            received_signals.append(signal_number)
            child.send_signal(signal_number)

        handlers = {
            number: signal.signal(number, forward_signal)
            for number in _FORWARDED_SIGNALS
            if signal.getsignal(number) != signal.SIG_IGN
        }
        try:
            exit_status = child.wait()
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
    if received_signals:
        return 128 + received_signals[0]
    return exit_status if exit_status >= 0 else 128 - exit_status

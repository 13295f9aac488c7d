"""`secdev optimize`, which runs on the host."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from secdev.cli.common_options import JsonOption, YesOption
from secdev.common import console, safe_path
from secdev.common.errors import SecdevError
from secdev.common.storage import create_directory, hold_file_lock
from secdev.engine.base import ContainerEngine
from secdev.engine.selection import find_engine
from secdev.images.manifest import Image, find_image, load_images
from secdev.launcher import launch
from secdev.launcher.flags import Flags
from secdev.protocol.daemon_requests import ActivityRequest
from secdev.sandbox import daemon_client, init_client, run_record
from secdev.sandbox.plugin_ids import get_plugin_id
from secdev.sandbox.project import Project
from secdev_newton.optimizer import EVALUATOR, LOG_FILE, summary
from secdev_newton.optimizer.host import freezing, held_out, run_lifecycle, verification
from secdev_newton.optimizer.host.run import EXTENSION, Run, get_state_directory

RunNameArgument = Annotated[
    str | None, typer.Argument(help="Such as run-2; the latest by default.", show_default=False)
]


def start(
    held_out_directory: Annotated[
        Path | None,
        typer.Option(
            "--held-out",
            metavar="DIRECTORY",
            help="Data for `verify` alone, from outside the project. It is laid over "
            "evaluator/data/; a seeds.txt in it replaces the random held-out seeds.",
        ),
    ] = None,
    image_name: Annotated[
        str | None,
        typer.Option("--image", metavar="NAME", help="By default the one last used, or newton."),
    ] = None,
    yes: YesOption = False,
) -> None:
    """Freeze the evaluator, score the baseline, and restart the sandbox with read-only mounts.

    Example: secdev optimize start --held-out ~/held-out/clusters
    """
    project = Project.find_enclosing()
    run_lifecycle.check_scaffold(project)
    image = _select_image(project, image_name)
    with _hold_command_lock(project):
        if current := Run.find_open(project):
            raise SecdevError(f"{current.name} is still open.", "Close it: secdev optimize finish")
        was_busy = _confirm_restart(project, yes)
        launch.ensure_sandbox(project, image, Flags())
        run, engine = run_lifecycle.get_next_run(project), _get_engine(project)
        try:
            description = run_lifecycle.freeze_evaluator(run, image, engine)
            init_client.report_exit(project)  # syncs the sandbox's commits to the host
            held_out.store_held_out_data(
                run, description, held_out_directory and held_out_directory.resolve()
            )
            snapshot = run_lifecycle.commit_baseline(run)
            console.print_notice("Scoring the baseline.")
            outcome = run_lifecycle.score_baseline(run, image, engine, snapshot, description)
            if outcome.failure:
                _show_output(outcome.output)
                raise SecdevError(
                    f"The baseline failed: {outcome.failure}", "Fix it, then start again."
                )
            run_lifecycle.open_run(run, image, description, snapshot, outcome)
        finally:
            if not (run.directory / LOG_FILE).exists():
                safe_path.remove_tree(run.directory)
        launch.ensure_sandbox(project, image, Flags())
    console.print_result("\n".join(summary.format_status(run.load_log(), is_open=True)))
    seed_count = len(run.load_held_out_config().seeds)
    data_note = f", and {held_out_directory}" if held_out_directory else ""
    console.print_result(f"Held out for `verify`: {seed_count} seeds{data_note}.")
    start_command = f'secdev {image.name} --agent claude --detach --prompt "Work by the contract."'
    next_step = "secdev resume, if an agent was at work" if was_busy else start_command
    console.print_result(f"Next: {next_step}")


def verify(
    name: RunNameArgument = None,
    allow_seen_inputs: Annotated[
        bool,
        typer.Option(
            "--allow-seen-inputs",
            help="Confirm a gain although inputs repeat, for an evaluator that stored answers "
            "cannot satisfy.",
        ),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Replay the best commit and the baseline in fresh containers, on the held-out seeds.

    Exits with 1 unless the best beats the baseline there, on inputs that the agent could not know.
    The sandbox learns nothing.

    Example: secdev optimize verify
    """
    run = _find_run(name)
    with _hold_command_lock(run.project):
        image, engine = find_image(run.load_evaluation_config().image), _get_engine(run.project)
        verifier = verification.Verifier(run, image, engine, _show_output)
        result = verifier.verify_run(allow_seen_inputs=allow_seen_inputs)
    if as_json:
        console.print_json(result)
    else:
        best = run.load_log().entries[result["best"]["number"]]
        console.print_result(f"Best in the run: {summary.format_mean(best.scores)}")
        console.print_result("\n".join(verification.format_result(run, best)))
    raise typer.Exit(0 if result["holds"] else 1)


def finish(yes: YesOption = False) -> None:
    """Close the run, commit its ledger and notes, and restart the sandbox as writable.

    Example: secdev optimize finish
    """
    run = _find_run(None)
    project = run.project
    with _hold_command_lock(project):
        if not run.is_open and run.load_record("finished"):
            raise SecdevError(
                f"{run.name} is finished already.", "Open another: secdev optimize start"
            )
        was_busy = _confirm_restart(project, yes)
        run_lifecycle.close_run(run)
        launch.ensure_sandbox(project, find_image(run.load_evaluation_config().image), Flags())
        untried = run_lifecycle.commit_in_sandbox(run, "close")
        init_client.report_exit(project)
        run.save_record("finished", {"time": time.time()})
    log = run.load_log()
    lines = [
        *summary.format_status(log, is_open=False),
        *verification.format_result(run, log.best),
        f"optimizer/ holds the best, and {run.project_directory}/ the ledger and the notes.",
    ]
    if untried:
        lines.append("Untried changes are in the history: git log -p -1 --grep='never tried'")
    console.print_result("\n".join(lines + ["`secdev resume` brings an agent back."] * was_busy))


def status(
    name: RunNameArgument = None,
    show_all: Annotated[bool, typer.Option("--all", help="List every experiment.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show a run from the host's own ledger, with what `verify` found.

    Example: secdev optimize status
    """
    run = _find_run(name)
    log = run.load_log()
    if as_json:
        run_data = summary.describe_run(log, is_open=run.is_open)
        experiments = [entry.to_json() for entry in log.entries]
        verified = verification.load_result(run) or None
        console.print_json({**run_data, "verified": verified, "experiments": experiments})
        return
    lines = [
        *summary.format_status(log, is_open=run.is_open),
        *verification.format_result(run, log.best),
    ]
    console.print_result("\n".join([*lines, "", *summary.format_ideas(log, show_all=show_all)]))
    if run.is_open and (changed := freezing.list_changed_paths(run.project.root, run.directory)):
        console.print_notice(
            f"{changed[0]} has changed, but the run goes by the frozen {EVALUATOR}/."
        )


def _find_run(name: str | None) -> Run:
    runs = {run.name: run for run in Run.list_all(Project.find_registered())}
    if not runs:
        raise SecdevError(
            "This project has had no optimizer run.", "Open one: secdev optimize start"
        )
    name = f"run-{name}" if name and name.isdigit() else name
    if name and name not in runs:
        raise SecdevError(f"There is no run {name!r}.", f"Choose from {', '.join(runs)}.")
    return runs[name or list(runs)[-1]]


def _select_image(project: Project, name: str | None) -> Image:
    supported_images = {
        image.name: image
        for image in load_images().values()
        if EXTENSION in map(get_plugin_id, image.extensions)
    }
    if name and name not in supported_images:
        raise SecdevError(
            f"{name} cannot hold an optimizer run.", f"Use one of: {', '.join(supported_images)}."
        )
    record = run_record.RunRecord.load(project)
    last_image = record.image if record else run_record.load_last_exit(project).get("image", "")
    return supported_images.get(name or last_image) or supported_images["newton"]


def _get_engine(project: Project) -> ContainerEngine:
    record = run_record.RunRecord.load(project)
    return record.engine if record else find_engine()


@contextmanager
def _hold_command_lock(project: Project) -> Iterator[None]:
    project.register()
    create_directory(get_state_directory(project))
    with ExitStack() as stack:
        try:
            stack.enter_context(
                hold_file_lock(get_state_directory(project) / "command.lock", wait=False)
            )
        except BlockingIOError:
            raise SecdevError(
                "Another `secdev optimize` is running in this project.", "Wait for it."
            ) from None
        yield


def _confirm_restart(project: Project, yes: bool) -> bool:
    """Ask before restarting a busy sandbox, and return whether it is busy."""
    busy_reason = (
        daemon_client.check_running(project)
        and daemon_client.send_request(project, ActivityRequest())["busy"]
    )
    question = f"The sandbox is busy ({busy_reason}). Restart it?"
    if busy_reason and not yes and not console.ask_confirmation(question, flag="--yes"):
        raise SecdevError("Nothing was changed.")
    return bool(busy_reason)


def _show_output(output: str) -> None:
    for line in output.strip().splitlines()[-25:]:
        console.print_notice(f"| {line:.300}")

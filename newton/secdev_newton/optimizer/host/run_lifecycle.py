"""The steps by which the host opens and closes a run."""

import itertools
import json
import os
import time
from contextlib import suppress
from pathlib import Path

from secdev.common import process, safe_path
from secdev.common.errors import SecdevError
from secdev.common.storage import create_directory, write_atomically
from secdev.common.units import format_size
from secdev.common.yaml_file import MAX_BYTES
from secdev.engine.base import ContainerEngine
from secdev.images import store
from secdev.images.manifest import Image
from secdev.launcher import launch
from secdev.protocol import layout
from secdev.sandbox import daemon_client, init_client
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev_newton.optimizer import DESCRIPTION, EVALUATOR, LOG_FILE, OPTIMIZER
from secdev_newton.optimizer import snapshot as snapshots
from secdev_newton.optimizer.description import DESCRIPTION_PATH, Description, parse_description
from secdev_newton.optimizer.experiment_log import Experiment, ExperimentLog
from secdev_newton.optimizer.harness import scorer
from secdev_newton.optimizer.host import freezing
from secdev_newton.optimizer.host.code_size import measure_code
from secdev_newton.optimizer.host.containers import ContainerPool
from secdev_newton.optimizer.host.evaluation import Outcome, evaluate_snapshot
from secdev_newton.optimizer.host.extension import create_writable_directories
from secdev_newton.optimizer.host.records import EvaluationConfig
from secdev_newton.optimizer.host.run import Run, get_state_directory
from secdev_newton.optimizer.snapshot import Snapshot

_DEFAULT_CPUS = 1.0
_DEFAULT_MEMORY_BYTES = 4 * 1024**3


def check_scaffold(project: Project) -> None:
    for path in (
        f"{OPTIMIZER}/{snapshots.ENTRY_POINT}",
        f"{EVALUATOR}/{scorer.ENTRY_POINT}",
        DESCRIPTION_PATH,
    ):
        if not os.path.lexists(project.root / path):
            raise SecdevError(
                f"This project has no {path}.",
                "Run `secdev newton -- research-init --contract automatic-optimizer`, after "
                "`secdev plan contract automatic-optimizer` if it has another contract.",
            )


def get_next_run(project: Project) -> Run:
    """Skip the names of earlier runs, and of directories in runs/ that came with a clone."""
    latest = max((run.number for run in Run.list_all(project)), default=0)
    runs = (Run(project, f"run-{number}") for number in itertools.count(latest + 1))
    return next(run for run in runs if not os.path.lexists(project.root / run.project_directory))


def freeze_evaluator(run: Run, image: Image, engine: ContainerEngine) -> Description:
    """Cap an evaluation's resources at the sandbox's: the agent may have written run.yaml."""
    for leftover in get_state_directory(run.project).glob("run-*"):
        if not (leftover / LOG_FILE).exists():
            safe_path.remove_tree(leftover)
    create_directory(run.evaluator)
    freezing.copy_read_only(run.project.root, Path(EVALUATOR), run.evaluator)
    with open(run.evaluator / DESCRIPTION, "rb") as file:
        description = parse_description(file.read(MAX_BYTES + 1))
    sandbox = launch.plan_sandbox(run.project, image, Options.load(run.project), engine)
    cpus = sandbox.cpus or os.cpu_count() or 1
    if (description.cpus or 0) > cpus or (description.memory or 0) > sandbox.memory:
        raise SecdevError(
            f"{DESCRIPTION_PATH} asks for more than the sandbox's {cpus:g} CPUs and "
            f"{format_size(sandbox.memory)}.",
            f"Lower it, or raise those: secdev {image.name} --cpus N --memory SIZE",
        )
    config = EvaluationConfig(
        image=image.name,
        cpus=description.cpus or min(_DEFAULT_CPUS, cpus),
        memory=description.memory or min(_DEFAULT_MEMORY_BYTES, sandbox.memory),
        gpus=sandbox.gpus,
    )
    run.save_evaluation_config(config)
    return description


def commit_in_sandbox(run: Run, step: str) -> bytes:
    module = "secdev_newton.optimizer.guest.boundary_commits"
    argv = [f"{layout.RUNTIME}/bin/python", "-I", "-m", module, step, str(run.project_directory)]
    completed_process = init_client.capture_output(run.project, argv, timeout=1800)
    if completed_process.returncode:
        raise SecdevError(
            process.get_error_output(completed_process).removeprefix("boundary_commits.py: ")
        )
    return completed_process.stdout


def commit_baseline(run: Run) -> Snapshot:
    """The sandbox's git is untrusted, so its commit is compared with the working files."""
    try:
        response = json.loads(commit_in_sandbox(run, "open"))
        snapshot = snapshots.decode_snapshot(response["commit"], response["objects"])
    except ValueError, KeyError, TypeError:
        raise SecdevError(
            "The sandbox did not commit the baseline.", "See its `git status`."
        ) from None
    for name, committed in snapshot.files.items():
        with suppress(OSError):
            path = Path(OPTIMIZER, name)
            current = safe_path.read_file(run.project.root, path, 2 * snapshots.MAX_BYTES)
            if current.splitlines() == committed.splitlines():
                continue
        raise SecdevError(f"{OPTIMIZER}/{name} changed while it was committed.", "Start again.")
    return snapshot


def score_baseline(
    run: Run, image: Image, engine: ContainerEngine, snapshot: Snapshot, description: Description
) -> Outcome:
    pool = ContainerPool(run.project, engine, "command")
    pool.collect_garbage()
    with pool.start_pair(run, store.ensure_image(engine, image)) as pair:
        return evaluate_snapshot(pair, snapshot, description.seeds, description.time_per_evaluation)


def open_run(
    run: Run, image: Image, description: Description, snapshot: Snapshot, outcome: Outcome
) -> None:
    """Stop the sandbox and open the run, so that every later start has the read-only mounts."""
    project = run.project
    baseline = Experiment(
        *(0, "baseline", snapshot.commit, snapshot.tree, "baseline", "", outcome.scores),
        *(measure_code(snapshot.files).token_count, outcome.seconds, time.time()),
        store.get_reference(image),
    )
    freezing.sync_tree(run.directory)  # before the log is written, whose existence makes this a run
    with daemon_client.hold_start_lock(project):
        daemon_client.stop_sandbox(project, "It was restarted to open an optimizer run.")
        if changed := freezing.list_changed_paths(project.root, run.directory):
            raise SecdevError(
                f"{changed[0]} changed while the baseline ran.", "Check it; start again."
            )
        _reject_hard_links(project)
        if os.path.lexists(project.root / run.project_directory):
            raise SecdevError(
                f"{run.project_directory} appeared while the baseline ran.", "Start again."
            )
        create_writable_directories(run)
        notes = project.root / run.writable_directories[1]
        write_atomically(notes / "NOTES.md", Path(__file__).with_name("NOTES.md").read_bytes())
        write_atomically(notes / ".gitignore", "/.gitignore\n/progress.png\n")
        run.save_snapshot(snapshot)
        write_atomically(
            run.directory / LOG_FILE, ExperimentLog(run.name, description, [baseline]).encode()
        )
        run.mark_open(image.name)


def close_run(run: Run) -> None:
    with daemon_client.hold_start_lock(run.project):
        daemon_client.stop_sandbox(run.project, "It was restarted to close an optimizer run.")
        create_writable_directories(run)
        run.publish_log()
        run.mark_closed()


def _reject_hard_links(project: Project) -> None:
    """A hard link in the optimizer's directory would make a read-only file writable."""
    for path in (project.root / OPTIMIZER).rglob("*"):
        if not path.is_dir() and path.lstat().st_nlink > 1:
            raise SecdevError(f"{path} is a hard link to another file.", "Replace it with a copy.")

"""The read-only mounts of an open run, and its hooks for `secdev status` and `secdev clean`."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.storage import sync_directory
from secdev.plugins import Extension, Mount, Requirements, StatusSection
from secdev.sandbox.mount_policy import paths_overlap
from secdev.sandbox.run_record import RunRecord
from secdev.sandbox.spec import list_user_mounts
from secdev_newton.optimizer.host.run import Run
lazy from secdev.sandbox.path_mapping import PathMapping, StateEdit
lazy from secdev_newton.optimizer import summary
lazy from secdev_newton.optimizer.host.containers import ContainerPool


class OptimizerExtension(Extension):
    def prepare_start(self) -> list[str]:
        run = Run.find_open(self.project)
        if not run:
            return []
        create_writable_directories(run)
        run.publish_log()
        directories = " and ".join(f"{directory}/" for directory in run.writable_directories)
        return [f"The optimizer's {run.name} is open: all is read-only but {directories}."]

    def get_requirements(self) -> Requirements:
        run, root = Run.find_open(self.project), self.project.root
        if not run:
            return Requirements()
        if source := run.load_held_out_config().source:
            check_not_mounted(
                Path(source), (mount.source for mount in list_user_mounts(self.options))
            )
        directories = [root / directory for directory in run.writable_directories]
        writable_mounts = (
            Mount(directory, directory, writable=True, required=True) for directory in directories
        )
        return Requirements(mounts=(Mount(root, root, required=True), *writable_mounts))

    def clean_up(self) -> None:
        if Run.find_open(self.project) and (sandbox := RunRecord.load(self.project)):
            ContainerPool(self.project, sandbox.engine, "warden").collect_garbage()

    def plan_move(self, mapping: PathMapping) -> Iterator[StateEdit]:
        for run in Run.list_all(self.project):
            yield from mapping.translate_field(run.directory / "held-out.json", "source")

    def get_status(self, running: bool) -> StatusSection | None:
        run = Run.find_open(self.project)
        if not run:
            return None

        log = run.load_log()
        brief = f"{run.name} has spent its budget" if log.is_exhausted else f"{run.name} is open"
        lines = summary.format_status(log, is_open=True)
        return StatusSection(
            "optimizer", summary.describe_run(log, is_open=True), tuple(lines), brief
        )

    def describe_unsaved_state(self) -> str | None:
        run = Run.find_open(self.project)
        return run and f"The optimizer's {run.name} is open: see `secdev optimize finish`."


def create_writable_directories(run: Run) -> None:
    """Call while no sandbox runs. Rejects symlinks, whose targets the engine would mount."""
    for directory in run.writable_directories:
        path = run.project.root
        for part in directory.parts:
            path /= part
            with suppress(FileExistsError):
                path.mkdir()
                sync_directory(path.parent)
            if not stat.S_ISDIR(os.lstat(path).st_mode):
                raise SecdevError(f"{path} is not a plain directory.", "Replace it with one.")


def check_not_mounted(held_out: Path, mount_sources: Iterable[Path]) -> None:
    for path in mount_sources:
        if paths_overlap(held_out, path):
            raise SecdevError(
                f"The sandbox would see {path}, and with it the held-out data in {held_out}.",
                "Keep that data outside the project and its mounts; --reset forgets mounts.",
            )

"""A run's state on the host, which the sandbox cannot read."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from secdev.common import safe_path
from secdev.common.errors import StoredDataError
from secdev.common.storage import (
    INITIAL_FORMAT,
    RecordFormat,
    load_record,
    load_struct,
    save_record,
    save_struct,
    sync_directory,
    write_atomically,
)
from secdev.sandbox.mount_policy import PROTECTION_FORMAT
from secdev.sandbox.project import Project
from secdev_newton.optimizer import EVALUATOR, LOG_FILE, NOTES, OPTIMIZER, RUNS
lazy from secdev_newton.optimizer.experiment_log import Experiment, ExperimentLog
lazy from secdev_newton.optimizer.host.records import EvaluationConfig, HeldOutConfig, StoredCode
lazy from secdev_newton.optimizer.snapshot import Snapshot, decode_snapshot

EXTENSION = "extension.optimizer"


def get_state_directory(project: Project) -> Path:
    return project.state / "optimizer"


def _get_marker_path(project: Project) -> Path:
    """While this file exists a run is open, and the launcher starts no image without its mounts."""
    return get_state_directory(project) / "in-force.json"


class Run(NamedTuple):
    project: Project
    name: str

    @classmethod
    def find_open(cls, project: Project) -> Self | None:
        marker = load_record(_get_marker_path(project), PROTECTION_FORMAT)
        return cls(project, marker["run"]) if marker else None

    @classmethod
    def list_all(cls, project: Project) -> list[Self]:
        """Oldest first. An interrupted start leaves no experiment log, and is not listed."""
        runs = (
            cls(project, path.parent.name)
            for path in get_state_directory(project).glob(f"run-*/{LOG_FILE}")
        )
        return sorted(runs, key=lambda run: run.number)

    @property
    def number(self) -> int:
        return int(self.name.removeprefix("run-"))

    @property
    def is_open(self) -> bool:
        return Run.find_open(self.project) == self

    @property
    def directory(self) -> Path:
        return get_state_directory(self.project) / self.name

    @property
    def evaluator(self) -> Path:
        return self.directory / EVALUATOR

    @property
    def held_out_data(self) -> Path:
        return self.directory / "held-out"

    @property
    def project_directory(self) -> Path:
        """The run's directory, relative to the project root."""
        return Path(RUNS, self.name)

    @property
    def writable_directories(self) -> tuple[Path, Path]:
        """The only project directories that the agent can change during the run."""
        return Path(OPTIMIZER), self.project_directory / NOTES

    def mark_open(self, image: str) -> None:
        marker = {
            "run": self.name,
            "extension": EXTENSION,
            "what": f"The optimizer's {self.name} is open",
            "remedy": f"Use `secdev {image}`, or close it: secdev optimize finish",
        }
        save_record(_get_marker_path(self.project), marker, PROTECTION_FORMAT)

    def mark_closed(self) -> None:
        _get_marker_path(self.project).unlink(missing_ok=True)
        sync_directory(get_state_directory(self.project))

    def load_record(
        self, name: str, record_format: RecordFormat = INITIAL_FORMAT
    ) -> dict[str, Any]:
        return load_record(self.directory / f"{name}.json", record_format)

    def save_record(
        self, name: str, record: dict[str, Any], record_format: RecordFormat = INITIAL_FORMAT
    ) -> None:
        save_record(self.directory / f"{name}.json", record, record_format)

    def _load_required[T](self, name: str, schema: type[T]) -> T:
        path = self.directory / f"{name}.json"
        if (record := load_struct(path, schema)) is None:
            raise StoredDataError(f"{path} is missing.", "Restore it from a copy.")
        return record

    def load_evaluation_config(self) -> EvaluationConfig:
        return self._load_required("frozen", EvaluationConfig)

    def save_evaluation_config(self, config: EvaluationConfig) -> None:
        save_struct(self.directory / "frozen.json", config)

    def load_held_out_config(self) -> HeldOutConfig:
        return self._load_required("held-out", HeldOutConfig)

    def save_held_out_config(self, config: HeldOutConfig) -> None:
        save_struct(self.directory / "held-out.json", config)

    def load_log(self) -> ExperimentLog:
        return ExperimentLog.load(self.directory / LOG_FILE)

    def load_snapshot(self, entry: Experiment) -> Snapshot:
        return decode_snapshot(
            entry.commit, self._load_required(f"code-{entry.commit}", StoredCode).objects
        )

    def save_snapshot(self, snapshot: Snapshot) -> None:
        """Store the code, so that a replay does not depend on the sandbox's repository."""
        save_struct(self.directory / f"code-{snapshot.commit}.json", StoredCode(snapshot.objects))

    def append_experiment(self, entry: Experiment) -> None:
        """The commit point: this write records the experiment and charges it to the budget."""
        path = self.directory / LOG_FILE
        write_atomically(path, path.read_bytes() + entry.encode())

    def publish_log(self) -> None:
        """Update the project's copy of the log. Call while the sandbox cannot write there."""
        content = (self.directory / LOG_FILE).read_bytes()
        with safe_path.open_below(
            self.project.root, self.project_directory, os.O_RDONLY | os.O_DIRECTORY
        ) as directory_fd:
            directory = Path(f"/proc/self/fd/{directory_fd}")
            with suppress(OSError):
                if safe_path.read_file(directory, LOG_FILE, len(content)) == content:
                    return
            for leftover in directory.glob(f".{LOG_FILE}.*.tmp"):
                leftover.unlink()
            write_atomically(directory / LOG_FILE, content, mode=0o444)

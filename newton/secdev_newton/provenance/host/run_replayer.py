"""Replaying one run, and comparing its outputs with the recorded ones."""

import os
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path, PurePath
from typing import NamedTuple

import msgspec

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.common.text import abbreviate_list
from secdev.engine.spec import Mount
from secdev.protocol import layout
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.host.budget import Budget
from secdev_newton.provenance.host.execution import RUNTIME_PYTHON, Executor, FilePair
from secdev_newton.provenance.host.frozen_packages import FrozenEnvironment, locate_environment
from secdev_newton.provenance.host.package_installer import install_package
from secdev_newton.provenance.host.private_tree import copy_content
from secdev_newton.provenance.host.recorded_files import NotReplayableError, RecordedFiles
from secdev_newton.provenance.host.workspace import Workspace, resolve_recorded_root
from secdev_newton.provenance.models import RunManifest, Tolerance
from secdev_newton.provenance.packages import load_package_lock
from secdev_newton.provenance.replay_protocol import (
    JOB_NOT_RUN_STATUS,
    LOG_NAME,
    REQUEST_DIRECTORY,
    STREAM_NAMES,
    CommandRequest,
    CommandResult,
)
from secdev_newton.provenance.reproductions import ReplayedOutput

_JOB_MODULE = "secdev_einstein.guest.jobs.replay"
_JOB_CANCEL_SECONDS = 8
_JOB_NOTE = "run {} was replayed as a cluster job, which can read and change files on the cluster"
_LOG_TAIL_BYTES = 300
_MAX_COMMAND_BYTES = 3 * 1024**2  # below the size of one message


class ReplayStep(NamedTuple):
    """Paths are the present ones, which differ from the recorded ones after a move."""

    run: RunManifest
    original_run: RunManifest  # with the recorded paths
    recorded_input_paths: Mapping[str, str]  # by present path
    recorded_output_paths: Mapping[str, str]
    replayed_inputs: Mapping[str, Path]  # on the host
    compared_paths: Collection[str]


class RunOutcome(NamedTuple):
    outputs: dict[str, ReplayedOutput]
    replayed_paths: dict[str, Path]  # the outputs on the host, for later runs
    environments: list[FrozenEnvironment]
    notes: list[str]


class RunReplayer:
    def __init__(
        self,
        project: Project,
        files: RecordedFiles,
        executor: Executor,
        budget: Budget,
        directory: Path,
        available_images: Collection[str],
        prepare_installation: Callable[[str], None],
    ) -> None:
        self._project, self._files, self._executor, self._budget = project, files, executor, budget
        self._directory, self._available_images = directory, available_images
        self._install_package = partial(
            install_package, project, budget=budget, prepare=prepare_installation
        )
        self._serials = count()
        self._environments: dict[tuple[str, str], list[FrozenEnvironment]] = {}

    def _allocate_path(self) -> Path:
        return self._directory / str(next(self._serials))

    def replay_step(self, step: ReplayStep) -> RunOutcome:
        """Raises NotReplayableError."""
        run, directory = step.run, self._allocate_path()
        try:
            try:
                environments = self._freeze_packages(run) if run.kind == "local" else []
                workspace = self._build_workspace(step, directory, environments)
            except (OSError, ValueError) as error:
                raise NotReplayableError(f"since its files are unusable: {error!s:.300}") from None
            notes = [
                note
                for frozen in environments
                for note in (frozen.describe_packages(), *frozen.notes)
            ]
            result = self._execute_run(run, workspace, directory, notes)
            outcome = RunOutcome({}, {}, environments, notes)
            if result.exit_status == run.exit_status:
                self._compare_outputs(step, workspace, directory, outcome)
            else:
                detail = _describe_failure(run, result, directory / "log")
                if run.kind == "job" and result.exit_status == JOB_NOT_RUN_STATUS:
                    raise NotReplayableError(f"since {detail}")
                for path in step.compared_paths:
                    outcome.outputs[path] = ReplayedOutput(run.outputs[path], "different", detail)
            return outcome
        finally:
            safe_path.remove_tree(directory)

    def _freeze_packages(self, run: RunManifest) -> list[FrozenEnvironment]:
        if (key := (run.packages, run.root)) not in self._environments:
            try:
                lock = load_package_lock(self._project.root, run.packages)
            except SecdevError as error:
                raise NotReplayableError(f"since: {error.message}") from None
            options = Options.load(self._project)
            self._environments[key] = [
                FrozenEnvironment(
                    environment,
                    locate_environment(self._project, options, self._files, environment.path),
                    Path(run.root, environment.path),
                    self._allocate_path(),
                    self._budget.check_limits,
                    self._install_package,
                )
                for environment in sorted(lock.environments, key=lambda item: item.path)
            ]
        return self._environments[key]

    def _build_workspace(
        self, step: ReplayStep, directory: Path, environments: list[FrozenEnvironment]
    ) -> Workspace:
        run = step.run
        root = resolve_recorded_root(self._project, run)
        workspace = Workspace(
            directory / "root", step.original_run, root, self._files, self._budget
        )
        for version in map(FileVersion._make, run.inputs.items()):
            recorded_path = step.recorded_input_paths[version.path]
            workspace.add_input(version, recorded_path, step.replayed_inputs.get(version.path))
        for frozen in environments:
            workspace.add_environment(frozen)
        workspace.complete_tree()
        return workspace

    def _execute_run(
        self, run: RunManifest, workspace: Workspace, directory: Path, notes: list[str]
    ) -> CommandResult:
        mounts, reference = list(workspace.mounts), None
        working_directory = str(workspace.root / run.directory)
        environment = {layout.PROJECT_VARIABLE: str(workspace.root)}
        if run.kind == "job":
            # Only secdev's own code runs here, with the socket that the sandbox has too.
            (request_directory := directory / "request").mkdir()
            (request_directory / "run.json").write_bytes(msgspec.json.encode(run))
            mounts.append(Mount(request_directory, REQUEST_DIRECTORY))
            mounts.append(Mount(self._project.daemon_directory, layout.DAEMON_DIRECTORY))
            argv = [RUNTIME_PYTHON, "-I", "-m", _JOB_MODULE, f"{REQUEST_DIRECTORY}/run.json"]
            request = CommandRequest(argv, working_directory, environment, _JOB_CANCEL_SECONDS)
            notes.append(_JOB_NOTE.format(run.id))
        else:
            request = CommandRequest(run.argv, working_directory, environment | run.environment)
            if run.image in self._available_images:
                reference = run.image
            else:
                current_reference = self._executor.sandbox.reference
                notes.append(f"the image {run.image:.100} is gone, so {current_reference} was used")
        if len(msgspec.json.encode(request)) > _MAX_COMMAND_BYTES:
            raise NotReplayableError("since its command and environment are too long")
        return self._executor.run_command("replay", request, mounts, directory / "log", reference)

    def _compare_outputs(
        self, step: ReplayStep, workspace: Workspace, directory: Path, outcome: RunOutcome
    ) -> None:
        run, pairs = step.run, dict[str, FilePair]()
        for path in step.compared_paths:
            expected_digest = run.outputs[path]
            location = workspace.locate_output(step.recorded_output_paths[path])
            if is_log := path == run.log_path and run.kind == "local":
                location = directory / "log", Path(LOG_NAME)
            try:
                actual_path, digest = self._copy_output(*location)
            except OSError as error:
                detail = f"the replay of run {run.id} did not write it ({error.strerror})"
                outcome.outputs[path] = ReplayedOutput(expected_digest, "different", detail)
                continue
            outcome.replayed_paths[path] = actual_path
            if digest == expected_digest:
                outcome.outputs[path] = ReplayedOutput(digest, "identical")
                continue
            try:
                expected_path = directory / self._allocate_path().name
                with open(expected_path, "wb") as file:
                    self._files.copy_version(FileVersion(path, expected_digest), file.fileno())
                stream_paths = self._copy_streams(directory / "log") if is_log else ()
                pairs[path] = FilePair(expected_path, actual_path, stream_paths)
            except NotReplayableError:
                detail = "its bytes differ, and no snapshot has the recorded version to compare"
                outcome.outputs[path] = ReplayedOutput(expected_digest, "different", detail)
        if pairs:
            outcome.outputs.update(self._compare_contents(run, pairs, directory))

    def _copy_output(self, directory: Path, path: PurePath) -> tuple[Path, str]:
        """Return a trusted copy of an untrusted file, and its digest. Raises OSError."""
        copy_path = self._allocate_path()
        with safe_path.open_below(directory, path) as source_fd, open(copy_path, "wb") as file:
            return copy_path, copy_content(source_fd, file.fileno(), self._budget.check_limits)

    def _copy_streams(self, log_directory: Path) -> tuple[Path, ...]:
        """Return stdout and stderr, or nothing unless both have content."""
        with suppress(OSError):
            if all(os.lstat(log_directory / name).st_size for name in STREAM_NAMES):
                return tuple(
                    self._copy_output(log_directory, PurePath(name))[0] for name in STREAM_NAMES
                )
        return ()

    def _compare_contents(
        self, run: RunManifest, pairs: Mapping[str, FilePair], directory: Path
    ) -> dict[str, ReplayedOutput]:
        """An output that agrees only by the absolute tolerance keeps its difference as `detail`."""
        compare = self._executor.compare_files
        relative_tolerance = Tolerance(run.tolerance.relative, 0)
        relative_differences = compare(pairs, relative_tolerance, directory / "relative")
        differences = {path: text for path, text in relative_differences.items() if text}
        if differences and run.tolerance.absolute:
            remaining_pairs = {path: pairs[path] for path in differences}
            differences = compare(remaining_pairs, run.tolerance, directory / "absolute")
        return {
            path: ReplayedOutput(
                run.outputs[path], "different", differences[path], has_differed=True
            )
            if differences.get(path)
            else ReplayedOutput(run.outputs[path], "equivalent", relative_differences[path])
            for path in pairs
        }


def _describe_failure(run: RunManifest, result: CommandResult, log_directory: Path) -> str:
    text = f"the replay of run {run.id} exited with status {result.exit_status}"
    text += f", not {run.exit_status}" * bool(run.exit_status)
    text += ", out of memory" * result.is_out_of_memory
    with suppress(OSError), safe_path.open_below(log_directory, LOG_NAME) as descriptor:
        offset = max(0, os.fstat(descriptor).st_size - _LOG_TAIL_BYTES)
        tail = os.pread(descriptor, _LOG_TAIL_BYTES, offset).decode(errors="replace")
        if last_lines := [line.strip() for line in tail.strip().splitlines()[-2:]]:
            text += f": {' | '.join(last_lines)}"
    if run.undeclared_inputs:
        text += f" (it read files outside the project: {abbreviate_list(run.undeclared_inputs)})"
    if run.incomplete_reason:
        text += f" (its manifest is incomplete: {run.incomplete_reason:.300})"
    if run.withheld_variables:
        text += f" (it had unrecorded variables: {abbreviate_list(run.withheld_variables)})"
    return text

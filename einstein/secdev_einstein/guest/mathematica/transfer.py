"""One run's file versions: the inputs that it gets, and where its outputs go."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from secdev.common.units import format_size
from secdev.guest.command import get_project_root
from secdev.protocol import layout
from secdev_einstein.common.errors import UsageError
from secdev_einstein.guest.jobs import outputs
from secdev_einstein.guest.jobs.project_index import open_project_index
from secdev_einstein.guest.jobs.state import get_state_path
from secdev_einstein.guest.mathematica.bundle import ScriptBundle
from secdev_einstein.guest.transfer.file_list import format_file_list
from secdev_einstein.guest.transfer.index import Producer, Result, VersionIndex, open_index
from secdev_einstein.guest.transfer.placement import Download, place_downloads
from secdev_einstein.remote import frames

_PROTECTED_NAMES = {"", "..", ".git", ".record", layout.PLAN_DIRECTORY}


class RunTransfer:
    """Outputs are staged until the run's outcome is known."""

    def __init__(self, bundle: ScriptBundle, index: VersionIndex) -> None:
        self.bundle, self._index = bundle, index
        self.id = time.strftime("%Y%m%d-%H%M%S-") + os.urandom(2).hex()
        label, now_ns = f"Mathematica run {self.id}", time.time_ns()
        self.producer = Producer(
            self.id, label, "math", f"mathematica/{self.id}", now_ns / 1e9, now_ns
        )
        self._home_directory = Path.home() / "mathematica" / self.id
        is_in_project = bundle.root == get_project_root()
        is_writable = is_in_project and os.access(bundle.root, os.W_OK)
        self._run_directory = f"data/jobs/{self.id}" if is_writable else str(self._home_directory)
        self._staging_directory = get_state_path(f"{self.id}.tmp")
        self.placed_results: list[Result] = []
        self._staged_paths: dict[str, Path] = {}
        paths = {*bundle.mentioned_paths, *bundle.files}
        has_data_inputs = any(path.partition("/")[0] == "data" for path in paths)
        has_submitted_jobs = get_state_path("mirror.lock").exists()  # each upload creates it
        if is_in_project and has_data_inputs and has_submitted_jobs:
            outputs.register_unfetched_outputs(index)
        bundle.hash_files(index)
        if missing_paths := bundle.select_newest_inputs(index, "math"):
            message = f"The input {missing_paths[0]} is not in {bundle.root}."
            raise UsageError(message)
        index.save_baselines(self.id, bundle.digests)

    def stage_output(self, name: str, incoming: frames.Frames) -> None:
        self._staging_directory.mkdir(parents=True, exist_ok=True)
        staged_path = self._staging_directory / str(len(self._staged_paths))
        frames.receive_file(incoming, bytes(staged_path))
        self._staged_paths[name] = staged_path

    def place_outputs(self, remote_sizes: Mapping[str, int], *, is_successful: bool) -> list[str]:
        """Return the report's lines. `remote_sizes` has the outputs that stay on the math host."""
        with self._index.hold_lock():
            downloads = [self._plan_download(name, is_successful) for name in self._staged_paths]
            self._index.save_producer(self.producer, is_listed=True)
            self._index.save_results(
                Result(self.producer, name, name, size)
                for name, size in remote_sizes.items()
                if is_successful and self._is_complete(name)
            )
            place_downloads(self._index, downloads)
            self.placed_results = [download.result for download in downloads]
            # An output of a failed run may fill a vacant path, but supersedes no other version.
            self._index.delete_results(
                download.result for download in downloads if not download.may_replace
            )
            self._index.prune_baselines(self.id)
        shutil.rmtree(self._staging_directory, ignore_errors=True)
        lines = [self._describe_result(download.result) for download in downloads]
        lines += [
            f"{name} has {format_size(size)}, so it stays at math:{self.producer.directory}/{name}"
            for name, size in remote_sizes.items()
        ]
        list_path = f"{self._run_directory}/outputs.files"
        return format_file_list(lines, self.bundle.root, list_path).splitlines()

    def _is_complete(self, name: str) -> bool:
        """False if the script may have appended to a local file that it did not receive."""
        if name in self.bundle.files or name in self.bundle.results or not self.bundle.may_append:
            return True
        return not os.path.lexists(self.bundle.root / name) and not self._is_remote(name)

    def _is_remote(self, name: str) -> bool:
        latest = self._index.get_latest_result(name)
        return latest is not None and not latest.location

    def _plan_download(self, name: str, is_successful: bool) -> Download:
        home_path = str(self._home_directory / name.replace("/", "%"))
        may_replace = is_successful and self._is_complete(name)
        if _PROTECTED_NAMES & set(name.lower().split("/")):
            path, fallback_paths, may_replace = home_path, [home_path], False
        else:
            sibling_path = str(Path(name).with_stem(f"{Path(name).stem}.{self.id}"))
            path = name if may_replace or not self._is_remote(name) else sibling_path
            fallback_paths = [sibling_path, home_path]
        result = Result(self.producer, name, path, 0)
        backup_path = f"{self._run_directory}/replaced/{name}"
        return Download(result, self._staged_paths[name], may_replace, fallback_paths, backup_path)

    def _describe_result(self, result: Result) -> str:
        location = self._format_path(result.location or "")
        if result.location != result.name:
            return f"{result.name} is left as it is here; see {location}"
        if result.backup:
            return f"wrote {location} (previous version: {self._format_path(result.backup)})"
        return f"wrote {location}"

    def _format_path(self, path: str) -> str:
        return path if os.path.isabs(path) else os.path.relpath(self.bundle.root / path)


@contextmanager
def open_transfer(bundle: ScriptBundle) -> Iterator[RunTransfer]:
    """Each directory outside the project has an index of its own."""
    if bundle.root == get_project_root():
        index_context = open_project_index()
    else:
        directory = Path.home() / "mathematica/.versions"
        directory.mkdir(parents=True, exist_ok=True)
        root_digest = hashlib.sha256(bytes(bundle.root)).hexdigest()[:16]
        index_context = open_index(bundle.root, directory / f"{root_digest}.sqlite")
    with index_context as index:
        yield RunTransfer(bundle, index)

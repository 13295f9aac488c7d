"""Building a layer: run a recipe in a container of the parent image, then commit the container.

Unlike a Dockerfile, this works alike on Podman and on both of Docker's builders, and what is
mounted, such as credentials, cannot end up in the layer or in its history.
"""

import json
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from secdev.engine.base import ContainerEngine
from secdev.engine.errors import EngineError
from secdev.engine.spec import ContainerSpec, Mount
from secdev.images.build_lock import get_build_container_name
from secdev.images.layers import RECIPES_DIRECTORY, FileTree, read_tree
from secdev.images.progress import BuildReport
from secdev.images.store import HOSTS_LABEL_PREFIX, LAYER_LABEL


@dataclass(frozen=True)
class BuildJob:
    recipe: str  # a directory of images/recipes, with a run.sh
    parent: str
    inputs: Mapping[str, FileTree] = field(default_factory=dict)  # by directory name under /mnt
    environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_online(self) -> bool:
        return "settings" in self.inputs


def commit_layer(
    engine: ContainerEngine, report: BuildReport, job: BuildJob, reference: str
) -> None:
    # The caller holds the build lock, so a container with this name is from a killed build.
    container_name = get_build_container_name(reference)
    _remove_container(engine, container_name)
    with run_build_job(engine, report, job, container_name) as results_directory:
        if job.is_online:
            report.start_stage("Storing the layer")
        changes = ['CMD ["/bin/bash"]', f"LABEL {LAYER_LABEL}=1"]
        if (hosts_path := results_directory / "hosts.json").exists():
            for tool, hosts in json.loads(hosts_path.read_bytes()).items():
                changes.append(f"LABEL {HOSTS_LABEL_PREFIX}{tool}={','.join(hosts)}")
        engine.images.commit_container(container_name, reference, changes, report)


@contextmanager
def run_build_job(
    engine: ContainerEngine, report: BuildReport, job: BuildJob, container_name: str = ""
) -> Iterator[Path]:
    """Run `job` and yield its results directory. The container is removed afterwards."""
    container_name = container_name or f"secdev-build-{os.urandom(8).hex()}"
    with (
        _exit_on_signals(),
        tempfile.TemporaryDirectory(prefix="secdev-build-") as temporary_directory,
    ):
        mount_directory = Path(temporary_directory, "mnt")
        for directory in ("results", "settings/public"):
            (mount_directory / directory).mkdir(parents=True)
        inputs = {"recipe": read_tree(RECIPES_DIRECTORY / job.recipe), **job.inputs}
        for directory, files in inputs.items():
            _write_files(mount_directory / directory, files)
        spec = ContainerSpec(
            name=container_name,
            image_reference=job.parent,
            arguments=("/bin/bash", "/mnt/recipe/run.sh"),
            environment=dict(job.environment),
            mounts=(Mount(mount_directory, Path("/mnt"), writable=True),),
            read_only_root=False,
            capabilities=None,
            host_network=job.is_online,  # the host's proxy and mirrors may be on its loopback
        )
        try:
            with report.explain_failure():
                engine.run_container(spec, report)
            yield mount_directory / "results"
        finally:
            _remove_container(engine, container_name)


@contextmanager
def _exit_on_signals() -> Iterator[None]:
    """A closed terminal or a kill must not leave the container running, or credentials on disk."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGHUP, signal.SIGTERM) if is_main_thread else ()
    unhandled_signals = [number for number in signals if signal.getsignal(number) == signal.SIG_DFL]
    for signal_number in unhandled_signals:
        signal.signal(signal_number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for signal_number in unhandled_signals:
            signal.signal(signal_number, signal.SIG_DFL)


def _remove_container(engine: ContainerEngine, container_name: str) -> None:
    with suppress(EngineError):
        engine.remove_container(container_name, timeout=600)


def _write_files(directory: Path, files: FileTree) -> None:
    for name, file in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
    for path in (directory, *directory.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)  # recipes copy some of them, modes included

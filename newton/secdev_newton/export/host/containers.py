"""Runs the export's programs in isolated containers: TeX, since a paper is code, and queries."""

import os
from collections.abc import Iterable
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

import msgspec

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.engine.spec import Mount
from secdev.images.manifest import find_image
from secdev.images.store import ensure_image
from secdev.protocol import layout
from secdev.sandbox.options import Options
from secdev_newton.export.models import (
    BUILD_TIMEOUT_SECONDS,
    BUNDLE_ROOT,
    REPORT_NAME,
    BuildReport,
)
from secdev_newton.isolation.host.containers import IsolationPool
from secdev_newton.provenance.host.budget import Budget
from secdev_newton.provenance.host.execution import RUNTIME_PYTHON, Executor
from secdev_newton.provenance.host.service_state import load_service_state
from secdev_newton.provenance.replay_protocol import LOG_NAME, CommandRequest

_MAX_REPORT_BYTES = 64 * 1024**2
_LIST_PACKAGES_CODE = """import importlib.metadata as metadata, platform, subprocess
print(platform.python_version())
print(*sorted(f"{item.name}=={item.version}" for item in metadata.distributions()), flush=True)
subprocess.run(["dpkg-query", "--show", "--showformat=${Package}=${Version} "], check=True)"""


class ImagePackages(NamedTuple):
    reference: str
    python_version: str
    python_packages: list[str]  # NAME==VERSION
    debian_packages: list[str]  # NAME=VERSION


class Containers:
    def __init__(self, pool: IsolationPool) -> None:
        self._pool = pool
        self._serials = count()
        self._service_state = load_service_state(pool.project)

    def allocate_path(self) -> Path:
        """Return an unused path, which is removed after the export."""
        return self._pool.directory / str(next(self._serials))

    @cached_property
    def _reference(self) -> str:
        return ensure_image(self._pool.engine, find_image(self._service_state.image or "newton"))

    def _run_command(self, argv: list[str], directory: Path, reference: str) -> str:
        """Return the output. `directory` is mounted at BUNDLE_ROOT."""
        pool, log_directory = self._pool, self.allocate_path()
        options = Options.load(pool.project)
        limits = Options(cpus=options.cpus, memory=options.memory)
        sandbox = pool.build_sandbox(self._service_state.image or "newton", reference, limits)
        mounts = [Mount(directory, BUNDLE_ROOT, writable=True)]
        for target in (layout.HOME, Path("/tmp")):
            (source := self.allocate_path()).mkdir()
            mounts.append(Mount(source, target, writable=True))
        budget = Budget(pool.directory, BUILD_TIMEOUT_SECONDS + 60, lambda: None)
        result = Executor(pool, sandbox, budget).run_command(
            "export", CommandRequest(argv), mounts, log_directory
        )
        output = os.fsdecode(safe_path.read_file(log_directory, LOG_NAME, _MAX_REPORT_BYTES))
        if result.exit_status:
            message = f"The export's container exited with {result.exit_status}: {output[-300:]}"
            raise SecdevError(message, "Run `secdev doctor`.")
        return output

    def build_document(self, directory: Path, *arguments: str) -> BuildReport:
        """Run export/guest/main.py. Afterwards, the content of `directory` is untrusted."""
        argv = [RUNTIME_PYTHON, "-I", "-m", "secdev_newton.export.guest.main", *arguments]
        self._run_command(argv, directory, self._reference)
        try:
            content = safe_path.read_file(directory, REPORT_NAME, _MAX_REPORT_BYTES)
            return msgspec.json.decode(content, type=BuildReport)
        except (OSError, msgspec.DecodeError) as error:
            return BuildReport(error=f"the build's report is unreadable: {error!s:.200}")

    def list_image_packages(self, recorded_references: Iterable[str]) -> list[ImagePackages]:
        """The current image stands in for one that is gone, or that this project never had."""
        references = dict.fromkeys(
            reference
            if reference in self._service_state.image_references
            and self._pool.engine.images.has_image(reference)
            else self._reference
            for reference in dict.fromkeys(recorded_references)
        )
        return list(map(self._query_image, references))

    def _query_image(self, reference: str) -> ImagePackages:
        (directory := self.allocate_path()).mkdir()
        argv = [str(layout.AGENT_PYTHON), "-I", "-c", _LIST_PACKAGES_CODE]
        version, python_line, debian_line = self._run_command(argv, directory, reference).split(
            "\n"
        )
        return ImagePackages(reference, version, python_line.split(), debian_line.split())

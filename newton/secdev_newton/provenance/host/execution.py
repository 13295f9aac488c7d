"""Running one command, or one comparison, in an isolated container."""

import os
import select
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.engine.spec import Mount
from secdev.protocol import layout
from secdev.sandbox.container_spec import render_generated_files
from secdev.sandbox.spec import GENERATED_FILES, SandboxSpec
from secdev_newton.isolation.host.containers import IsolatedContainer, IsolationPool
from secdev_newton.provenance.comparison.models import ComparisonResult
from secdev_newton.provenance.host.budget import POLL_INTERVAL_SECONDS, Budget
from secdev_newton.provenance.models import Tolerance
from secdev_newton.provenance.replay_protocol import (
    LOG_DIRECTORY,
    LOG_NAME,
    REQUEST_DIRECTORY,
    CommandRequest,
    CommandResult,
)

RUNTIME_PYTHON = f"{layout.RUNTIME}/bin/python"
_MAX_REPORT_BYTES = 256 * 1024**2
# The agent's Python has the scientific packages, and the runtime's has secdev's code.
_COMPARISON_CODE = (
    f"import glob, os, sys; sys.path += glob.glob('{layout.RUNTIME}/lib/*/site-packages'); "
    f"sys.stdin = open('{REQUEST_DIRECTORY}/request.json'); "
    "os.dup2(os.open(os.devnull, os.O_WRONLY), 2); "  # a warning could quote a file
    "from secdev_newton.provenance.comparison.main import main; main()"
)


class FilePair(NamedTuple):
    expected_path: Path
    actual_path: Path
    stream_paths: tuple[Path, ...] = ()  # if it is a log with both stdout and stderr


class Executor:
    def __init__(self, pool: IsolationPool, sandbox: SandboxSpec, budget: Budget) -> None:
        """`sandbox` has the current image and the limits, and no mount."""
        self._pool, self.sandbox, self._budget = pool, sandbox, budget
        for name, content in render_generated_files(sandbox).items():
            (pool.directory / name).write_text(content)
        self._system_mounts = [
            Mount(pool.directory / name, Path("/etc", name)) for name in GENERATED_FILES
        ]

    def run_command(
        self,
        role: str,
        request: CommandRequest,
        mounts: Iterable[Mount],
        log_directory: Path,
        reference: str | None = None,
    ) -> CommandResult:
        """Return once the container is gone. `log_directory` then holds LOG_NAME, untrusted."""
        log_directory.mkdir()
        mounts = (*mounts, *self._system_mounts, Mount(log_directory, LOG_DIRECTORY, writable=True))
        sandbox = replace(
            self.sandbox,
            reference=reference or self.sandbox.reference,
            mounts=tuple(sorted(mounts, key=lambda mount: mount.target)),
        )
        container = IsolatedContainer(
            self._pool,
            role,
            sandbox,
            entrypoint=RUNTIME_PYTHON,
            arguments=("-I", "-m", "secdev_newton.provenance.guest.replay_init"),
            hostname=sandbox.image,
        )
        try:
            container.send_config()
            container.wait_until_confined()
            container.channel.send(msgspec.to_builtins(request))
            while not select.select([container.channel.socket], [], [], POLL_INTERVAL_SECONDS)[0]:
                self._budget.check_limits()
            return msgspec.convert(container.channel.receive_response(10), CommandResult)
        except ConnectionError:
            raise SecdevError(f"The {role} container ended unexpectedly.", "Try again.") from None
        finally:
            container.disconnect()
            container.wait_for_exit()

    def compare_files(
        self, pairs: Mapping[str, FilePair], tolerance: Tolerance, directory: Path
    ) -> dict[str, str]:
        """Return the difference by name; "" if the contents agree. Use a new `directory`."""
        request_directory = directory / "request"
        request_directory.mkdir(parents=True)
        requested_pairs = []
        for index, (name, pair) in enumerate(pairs.items()):
            guest_paths: list[str] = []
            for path in (pair.expected_path, pair.actual_path, *pair.stream_paths):
                os.link(path, request_directory / (link_name := f"{index}-{len(guest_paths)}"))
                guest_paths.append(f"{REQUEST_DIRECTORY}/{link_name}")
            expected, actual, *streams = guest_paths
            requested_pairs.append(
                {"name": name, "expected": expected, "actual": actual, "streams": streams}
            )
        content = msgspec.json.encode({"tolerance": tolerance, "pairs": requested_pairs})
        (request_directory / "request.json").write_bytes(content)
        (directory / "tmp").mkdir()
        self.run_command(
            "comparison",
            CommandRequest(
                [str(layout.AGENT_PYTHON), "-I", "-B", "-c", _COMPARISON_CODE],
                environment={"HOME": "/tmp", "PATH": "/usr/local/bin:/usr/bin"},
            ),
            [
                Mount(request_directory, REQUEST_DIRECTORY),
                Mount(directory / "tmp", Path("/tmp"), writable=True),
            ],
            directory / "log",
        )
        differences = dict.fromkeys(pairs, "its bytes differ, and the comparison crashed")
        with suppress(OSError, ValueError, TypeError):
            report = safe_path.read_file(directory / "log", LOG_NAME, _MAX_REPORT_BYTES)
            for name, line in zip(pairs, report.splitlines(), strict=False):
                result = msgspec.convert(
                    ComparisonResult(**msgspec.json.decode(line)), ComparisonResult
                )
                is_equal = result.status in ("identical", "equivalent")
                message = result.message.removeprefix(name).lstrip(", ")[:1000]
                differences[name] = "" if is_equal else message or result.status
        return differences

"""Giving jobs the Python packages that the project uses here, in the same versions."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.process import get_error_output
from secdev.common.rpc import Message
from secdev.common.text import escape_controls
from secdev.guest.command import get_project_root
from secdev.guest.waiting import declare_wait
from secdev.protocol import layout
from secdev_einstein.common.job_models import PackagesSessionRequest
from secdev_einstein.guest.jobs import client, remote_session, upload
from secdev_einstein.remote.job_directory import PACKAGES_DIRECTORY
from secdev_einstein.remote.threads import start_thread
from secdev_einstein.remote.tunnel import Tunnel

# The cluster installs as the sandbox does: the same tool, index and trusted authorities.
_TOOL_PATHS = {
    "uv": "/usr/local/bin/uv",
    "uv.toml": "/etc/uv/uv.toml",
    "ca.crt": "/etc/ssl/certs/ca-certificates.crt",
}
_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL")
_ERRORS_BY_STATUS = {
    3: (
        "The cluster has no Python {python}, and none could be downloaded.",
        "Ask the user for `secdev allow github`, or for a module in the site's setup; or name "
        "a Python that the cluster has, with --python.",
    ),
    4: ("The packages could not be installed.", "Jobs keep the environment that they had."),
}


def _probe_packages() -> Message:
    """Run package_probe.py with the project's Python, whose packages differ from the runtime's."""
    root = get_project_root()
    sources = [str(root / name) for name in upload.list_code_files(root) if name.endswith(".py")]
    argv = ["python3", "-P", str(Path(__file__).with_name("package_probe.py"))]
    process = subprocess.run(argv, input=json.dumps(sources).encode(), capture_output=True)
    if process.returncode:
        raise SecdevError(
            f"The project's Python could not list its packages: {get_error_output(process)}"
        )
    report: Message = json.loads(process.stdout)
    return report


def build_environment(extra_packages: Sequence[str], python: str | None) -> None:
    report = _probe_packages()
    for name, source in report["unportable"].items():
        client.print_notice(f"{name} is omitted, since it was installed from {source}.")
    requirements = sorted({*report["required"], *extra_packages})
    # The local versions may not exist for another Python.
    pinned_versions = {} if python else report["versions"]
    python = python or report["python"]
    file_contents = {
        "requirements.txt": "".join(f"{name}\n" for name in requirements),
        "constraints.txt": "".join(
            f"{name}=={pinned_versions[name]}\n" for name in sorted(pinned_versions)
        ),
    }
    name = hashlib.sha256(json.dumps([python, file_contents]).encode()).hexdigest()[:12]
    client.print_notice(f"Python {python} with {', '.join(requirements) or 'no packages'}")
    with declare_wait("the cluster's Python packages"), tempfile.TemporaryDirectory() as directory:
        tools_directory = Path(directory, PACKAGES_DIRECTORY, "tools")
        tools_directory.mkdir(parents=True)
        for file_name, text in file_contents.items():
            (tools_directory / file_name).write_text(text)
        for file_name, source in _TOOL_PATHS.items():
            if Path(source).exists():
                (tools_directory / file_name).symlink_to(source)
        names = [str(path.relative_to(directory)) for path in tools_directory.iterdir()]
        remote_session.run_rsync(names, f"{directory}/", "cluster:./", "--copy-links", "--checksum")
        index_variables = {
            name: os.environ[name] for name in _INDEX_VARIABLES if name in os.environ
        }
        status = _run_build({**index_variables, "BUILD_NAME": name, "BUILD_PYTHON": python})
    if status:
        message, hint = _ERRORS_BY_STATUS.get(
            status, (f"The build failed with status {status}.", "")
        )
        raise SecdevError(message.format(python=python), hint)
    print(f"Later jobs have these packages, as `python` ({PACKAGES_DIRECTORY}/{name}).")


def _run_build(environment: dict[str, str]) -> int:
    with remote_session.open_session(PackagesSessionRequest()) as session:

        def forward_stderr() -> None:
            for line in session.stderr:
                sys.stderr.write(escape_controls(line.decode(errors="replace")))

        stderr_thread = start_thread(forward_stderr)
        session.stdin.write(json.dumps({"environment": environment}).encode() + b"\n")
        session.stdin.flush()
        proxy = ("127.0.0.1", layout.PROXY_PORT)
        tunnel = Tunnel(session.stdout, session.stdin)
        tunnel.run_until_closed(lambda: socket.create_connection(proxy))
        stderr_thread.join()
        return session.wait_for_exit()

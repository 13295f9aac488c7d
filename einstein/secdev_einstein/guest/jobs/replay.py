"""Submits a recorded job again, from a replay's container that has only the job's inputs.

The submission goes through the daemon like any other, so the site's caps apply. The argument is
the path of the job's manifest.
"""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

import msgspec

from secdev.common.errors import SecdevError
from secdev.guest.command import entry_point, get_project_root
from secdev.guest.waiting import AGENT_VARIABLE
from secdev.protocol import layout
from secdev_einstein.guest.jobs import client
from secdev_einstein.guest.jobs.cancel import cancel_jobs
from secdev_einstein.guest.jobs.fetch import fetch_outputs
from secdev_einstein.guest.jobs.wait import wait_for_jobs
from secdev_newton.git import run_git
from secdev_newton.provenance.models import RunManifest
from secdev_newton.provenance.replay_protocol import JOB_NOT_RUN_STATUS

# An agent's `cluster wait` leaves the jobs of other agents alone.
_AGENT_NAME = "secdev-replay"
_JOB_OUTPUT = re.compile(r"data/jobs/(\d+)/.+")


def build_submit_command(argv: list[str]) -> list[str]:
    """The manifest is untrusted, and only secdev's commands may run beside the daemon's socket."""
    if argv[:2] != ["cluster", "submit"] and argv[:1] != ["sbatch"]:
        message = "The recorded command is neither `cluster submit` nor `sbatch`."
        raise SecdevError(message, exit_status=JOB_NOT_RUN_STATUS)
    return [str(layout.RUNTIME / "commands" / argv[0]), *argv[1:]]


def rename_job_outputs(root: Path, recorded_paths: list[str], job_id: str) -> None:
    """Move the outputs whose paths contain the new job's id to their recorded paths."""
    for path in recorded_paths:
        if match := _JOB_OUTPUT.fullmatch(path):
            source = root / re.sub(rf"(?<!\d){match[1]}(?!\d)", job_id, path)
            if source.is_file():
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                source.replace(root / path)


def _list_own_tokens(excluded_tokens: Collection[str] = ()) -> list[str]:
    """Includes fetched jobs, since the recorded command may have `--wait`."""
    jobs = client.list_jobs(recent_count=client.ALL_JOBS).jobs
    return [
        job.token for job in jobs if job.agent == _AGENT_NAME and job.token not in excluded_tokens
    ]


def _create_repository(root: Path) -> None:
    """A submission lists its files with git. A recorded `.git` could make git run a command."""
    if os.path.lexists(root / ".git") or any(root.glob("*/**/.git")):
        raise SecdevError("The job's inputs include a `.git`.", exit_status=JOB_NOT_RUN_STATUS)
    run_git(root, "init", "--quiet")


@entry_point
def main() -> int:
    run = msgspec.json.decode(Path(sys.argv[1]).read_bytes(), type=RunManifest)
    command = build_submit_command(run.argv)
    _create_repository(get_project_root())
    os.environ[AGENT_VARIABLE] = _AGENT_NAME
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    earlier_tokens = set(_list_own_tokens())
    try:
        subprocess.run(command, check=False)
        if not (tokens := _list_own_tokens(earlier_tokens)):
            return JOB_NOT_RUN_STATUS
        exit_status = wait_for_jobs(tokens, "text")
    except KeyboardInterrupt:
        cancel_jobs(_list_own_tokens(earlier_tokens))
        raise
    job = client.get_job(tokens[0])
    fetch_outputs(job, max_file_bytes=sys.maxsize)
    rename_job_outputs(get_project_root(), list(run.outputs), job.id)
    return exit_status


if __name__ == "__main__":
    main()

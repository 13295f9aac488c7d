"""The real `cluster`, job service, sshd and Slurm, without the cost of a sandbox.

Slurm's commands are called through wrappers that record each call and can inject faults.
"""

import json
import os
import shlex
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from secdev.features.agents import notices
from secdev.protocol import layout
from secdev.protocol.agents.paths import NOTICES_FILE
from secdev_newton.record.log import Log
from tests.support.waiting import wait_until
from tests.testbed.fixtures import create_account

FAST_TIMING = {
    "min_query_interval": 0.5,
    "routine_query_interval": 1,
    "absence_timeout": 1.5,
    "accounting_timeout": 4,
    "reconnect_delay": 0.2,
}
_PROGRAMS = {
    "ssh": ("ssh", "main"),
    "cluster": ("cluster", "main"),
    **{name: ("slurm", name) for name in ("sbatch", "squeue", "scancel", "sinfo")},
}
_LAUNCHER = """#!{python} -I
from pathlib import Path
from secdev.protocol import layout
layout.DAEMON_DIRECTORY = Path({daemon_directory!r})
layout.GUEST_DIRECTORY = Path({guest_directory!r})
from secdev_einstein.guest.commands.{module} import {function}
{function}()
"""
_SLURM_WRAPPER = """#!/bin/bash
echo "$(date +%s.%N) ${0##*/}" >> "${0%/*}/calls"
real=/usr/bin/${0##*/}
[ ! -e "$0.fault" ] || . "$0.fault"
exec $real "$@"
"""


def install_slurm_wrappers(account):
    """Return the wrappers' directory, for the PATH."""
    directory = f"{account.home}/slurm-wrappers-{os.urandom(3).hex()}"
    account.run(
        f"""mkdir {directory}; cd {directory}; touch calls
        for name in sbatch squeue sacct scancel; do
            printf %s {shlex.quote(_SLURM_WRAPPER)} > $name; chmod +x $name; done"""
    )
    return directory


def read_call_times(account, wrapper_directory, *programs):
    """Return the time of each call of `programs`."""
    lines = map(str.split, account.run(f"cat {wrapper_directory}/calls").splitlines())
    return [float(line[0]) for line in lines if line[-1] in programs]


class JobFixture:
    def __init__(self, make_workspace, account, timing, **site):
        self.account, self.timing = account, timing
        self.wrapper_directory = install_slurm_wrappers(account)
        setup = ["module use /software/modules", f"PATH={self.wrapper_directory}:$PATH"]
        self.workspace = make_workspace(account=account, setup=setup, **site)
        self.project = self.workspace.binding.project
        self.root = self.project.root
        self.directory = self.workspace.get_host("cluster").paths.directory
        self.env = os.environ | {
            "PATH": f"{self._install_programs()}:{os.environ['PATH']}",
            layout.PROJECT_VARIABLE: str(self.root),
            "SECDEV_AGENT": "ada",
            "HOME": str(self.project.home),
        }
        self.project.home.mkdir(exist_ok=True)
        self.write("LOG.md", "# Log\n")
        self.run("git init -q; git add LOG.md; git -c user.name=a -c user.email=a@b commit -qm new")
        self._children = []
        self.start_daemon()

    def _install_programs(self):
        project, directory = self.project, self.project.run_directory / "bin"
        for path in (directory, project.daemon_directory, project.guest_directory):
            path.mkdir(parents=True)
        values = {
            "python": sys.executable,
            "daemon_directory": str(project.daemon_directory),
            "guest_directory": str(project.guest_directory),
        }
        for name, (module, function) in _PROGRAMS.items():
            (directory / name).write_text(
                _LAUNCHER.format(module=module, function=function, **values)
            )
            (directory / name).chmod(0o755)
        return directory

    def start_daemon(self):
        socket = self.project.daemon_directory / layout.DAEMON_SOCKET
        socket.unlink(missing_ok=True)
        program = Path(__file__).with_name("job_daemon.py")
        argv = [sys.executable, "-I", program, self.project.state, json.dumps(self.timing)]
        self._daemon = subprocess.Popen(argv)
        wait_until(socket.exists)

    def kill_daemon(self):
        self._daemon.kill()
        self._daemon.wait()

    def close(self):
        for child in self._children:
            child.kill()
            child.communicate()
        self.kill_daemon()
        self.account.run("scancel --user=$USER")

    def start(self, script):
        """Run `script` as the agent, in the background."""
        pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        options = {"cwd": self.root, "env": self.env, "text": True, "stdin": subprocess.DEVNULL}
        self._children.append(subprocess.Popen(["bash", "-ec", script], **pipes, **options))
        return self._children[-1]

    def finish(self, child, status=0):
        output, errors = child.communicate(timeout=200)
        assert child.returncode == status, f"{child.args[-1]}\n{output}\n{errors}"
        return subprocess.CompletedProcess(child.args, status, output, errors)

    def run(self, script, status=0):
        options = {"cwd": self.root, "env": self.env, "text": True, "input": "", "timeout": 200}
        process = subprocess.run(["bash", "-ec", script], capture_output=True, **options)
        assert process.returncode == status, f"{script}\n{process.stdout}\n{process.stderr}"
        return process

    def submit(self, command, flags=""):
        return self.run(f"cluster submit {flags} -- {shlex.quote(command)}").stdout.strip()

    def get_job(self, job_id):
        return json.loads(self.run(f"cluster status --json {job_id}").stdout)["jobs"][0]

    def wait_for_state(self, job_id, state):
        wait_until(lambda: self.get_job(job_id)["state"] == state, timeout=60, what=state)

    def wait_for_slurm_state(self, job_id, state):
        query = f"squeue -h -t all -j {job_id} -o %T"
        wait_until(lambda: self.account.run(query).strip() == state, timeout=60, what=state)

    def update_job(self, job_id, change):
        """As the cluster's administrator. Slurm rejects an update while it is busy with the job."""
        update = f"scontrol update job={job_id} {change}"
        wait_until(
            lambda: self.account.cluster.run_as_root(f"if {update}; then echo done; fi"),
            what=update,
        )

    def release_job(self, job_id):
        """End a job whose command is WAIT_FOR_RELEASE."""
        self.account.run(f"touch {self.get_job(job_id)['folder']}/go")

    def write(self, name, content):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name):
        return (self.root / name).read_text()

    def read_job_log(self, job_id):
        return self.read(f"data/jobs/{job_id}/slurm-{job_id}.out")

    def read_log_entries(self):
        return list(Log.read(self.root).newest_first())[::-1]

    def read_notices(self):
        path = notices.get_notice_directory(self.project) / NOTICES_FILE
        return [
            (notice["agent"], notice["text"]) for notice in json.loads(path.read_text())["notices"]
        ]

    def inject_fault(self, program, script=None):
        """`script` runs before the real program, which is `$real`. None removes the fault."""
        path = f"{self.wrapper_directory}/{program}.fault"
        self.account.run(
            f"printf %s {shlex.quote(script or '')} > {path}.new; mv {path}.new {path}"
        )

    def get_call_times(self, *programs):
        return read_call_times(self.account, self.wrapper_directory, *programs)

    def list_slurm_ids(self):
        """The ids of this project's jobs, as the controller has them."""
        rows = map(str.split, self.account.run("squeue --me -h -t all -o '%F %j'").splitlines())
        label = self.workspace.binding.get_label()
        return sorted({row[0] for row in rows if row[-1].startswith(label + ".")})


WAIT_FOR_RELEASE = "until [ -e go ]; do sleep 0.1; done; rm go"
DELAYED_START = "--begin now+1hour"
MPI_PROGRAM = r"""
from mpi4py.MPI import COMM_WORLD as world
print(f"sum {world.allreduce(world.rank + 1)}\n", end="")  # one write, so lines do not mix
"""


@pytest.fixture
def make_jobs(make_workspace, account):
    """With a test bed, on a new account there. Other keywords change the site manifest."""
    with ExitStack() as stack:

        def create_fixture(timing=FAST_TIMING, testbed=None, **site):
            job_account = create_account(testbed) if testbed else account
            if testbed:
                stack.enter_context(job_account.open_connections)
            return stack.enter_context(
                closing(JobFixture(make_workspace, job_account, timing, **site))
            )

        yield create_fixture


@pytest.fixture
def jobs(make_jobs):
    return make_jobs()

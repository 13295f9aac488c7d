"""A throw-away project with its own state and config, used through the real `secdev` command."""

import json
import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from secdev.common import safe_path
from secdev.sandbox.project import Project
from tests.support.hosts import get_run_directory


class Child(subprocess.Popen):
    def __exit__(self, failure, *rest):
        if failure:  # a failed test would otherwise wait for it
            self.kill()
        return super().__exit__(failure, *rest)


class ProjectFixture:
    def __init__(self, host, image, directory):
        self.host = host
        self.image = image
        self.directory = directory  # holds the project, and has space for a test's other files
        self.root = directory / "project"
        self.env = host.environment | {
            "XDG_STATE_HOME": str(directory / "state"),
            "XDG_CONFIG_HOME": str(directory / "config"),
            "GIT_CONFIG_GLOBAL": str(directory / "gitconfig"),
        }
        self.write(
            directory / "gitconfig", "[user]\nname = Researcher\nemail = human@example.org\n"
        )
        self.mkdir(self.root)

    def popen(self, *argv, cwd=None, env=None, **options):
        """Start a host command in the project, as the host's account."""
        environment = self.env | (env or {})
        return Child(argv, cwd=cwd or self.root, env=environment, **self.host.identity, **options)

    def run(self, *argv, status=0, input="", timeout=240, text=True, **options):
        """Run a host command. It must exit with `status`, unless that is None."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with self.popen(*argv, text=text, **pipes, **options) as child:
            output, errors = child.communicate(input, timeout)
        failure_message = f"{argv} gave {child.returncode}\n{output}\n{errors}"
        assert status is None or child.returncode == status, failure_message
        return subprocess.CompletedProcess(argv, child.returncode, output, errors)

    def run_secdev(self, *arguments, **options):
        return self.run("secdev", *arguments, **options)

    def run_on_host(self, script, **options):
        """Run shell code as the user."""
        return self.run("bash", "-ec", script, **options)

    def run_inside(self, script, *flags, **options):
        """Run shell code as the agent, starting the sandbox if need be."""
        return self.run_secdev(self.image, *flags, "--", "bash", "-ec", script, **options)

    def get_status(self):
        return json.loads(self.run_secdev("status", "--json").stdout)

    @property
    def project(self):
        name = Project.from_path(self.root).state.name
        return Project(
            self.root.resolve(), Path(self.env["XDG_STATE_HOME"], "secdev/projects", name)
        )

    @property
    def daemon_pid(self):
        return int((self.project.state / "warden.lock").read_text())

    def mkdir(self, path):
        path = self.root / path
        if not path.exists():
            self.mkdir(path.parent)
            path.mkdir()
            self._change_owner(path)
        return path

    def write(self, path, content):
        """Write a file as the user; a relative path lies in the project."""
        path = self.root / path
        self.mkdir(path.parent)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        self._change_owner(path)
        return path

    def configure(self, text):
        self.write(self.directory / "config/secdev/config.yaml", text)

    def _change_owner(self, path):
        os.chown(path, self.host.account.pw_uid, self.host.account.pw_gid)


@contextmanager
def open_project(host, image="base"):
    """Use this in a fixture of wider scope to share one sandbox among tests."""
    host.ensure_image(image)
    directory = Path(tempfile.mkdtemp(prefix="case-", dir=get_run_directory()))
    os.chown(directory, host.account.pw_uid, host.account.pw_gid)
    sandbox = ProjectFixture(host, image, directory)
    try:
        yield sandbox
    finally:
        if any(directory.glob("state/secdev/projects/*/run")):
            sandbox.run_secdev("stop", "--all", cwd="/")
        safe_path.remove_tree(directory)

"""A research project without a sandbox, for tests of the research-* commands."""

import importlib
import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

from secdev_newton.record import checksums, files, log
from secdev_newton.record.entry import Claim, Step


class RecordFixture:
    def __init__(self, root):
        self.root = root

    def __call__(self, name, *arguments, status=0):
        """Call `research-NAME` in this process."""
        main = importlib.import_module(f"secdev_newton.commands.{name}").main
        stdout, stderr, argv = (
            io.StringIO(),
            io.StringIO(),
            [f"research-{name}", *map(str, arguments)],
        )
        with patch.object(sys, "argv", argv), redirect_stdout(stdout), redirect_stderr(stderr):
            try:
                main()
            except SystemExit as exit_request:
                exit_status = exit_request.code or 0
        assert status in (None, exit_status), (
            f"{argv} gave {exit_status}\n{stdout.getvalue()}{stderr.getvalue()}"
        )
        return subprocess.CompletedProcess(argv, exit_status, stdout.getvalue(), stderr.getvalue())

    def spawn(self, name, *arguments, setup="pass", **options):
        """Start `research-NAME` as a process of its own, which first runs the code `setup`."""
        code = f"{setup}; from secdev_newton.commands.{name} import main; main()"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-c", code, *arguments], **pipes | options)

    def add_entry(self, title="Note", *arguments, outcome="seen"):
        """Log an entry, and return its id."""
        outcome_arguments = ["--outcome", outcome] if outcome else []
        completed_process = self(
            "log", title, "--goal", "why", "--method", "how", *outcome_arguments, *arguments
        )
        return completed_process.stdout.split()[0]

    def list_findings(self):
        return json.loads(self("audit", "--json", status=None).stdout)["findings"]

    def git(self, *arguments):
        identity = ["-c", "user.name=Researcher", "-c", "user.email=user@example.org"]
        argv = ["git", *identity, *arguments]
        return subprocess.run(
            argv, cwd=self.root, check=True, capture_output=True, text=True
        ).stdout

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Work")

    def read(self, name):
        return (self.root / name).read_text()

    def write(self, name, content):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def append(self, name, text):
        self.write(name, self.read(name) + text)

    def replace(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new, 1))

    @property
    def entries(self):
        return log.Log.read(self.root).sections

    def fill_plan(self, request):
        """A fake of the daemon's `plan.fill`; the system tests use the real one."""
        directory, files = self.root / ".plan", request.files
        if directory.exists():
            return {"written": [], "kept": os.listdir(directory)}
        directory.mkdir()
        kept_names = [name for name in files if (self.root / name).exists()]
        for name, text in files.items():
            if name in kept_names:
                (self.root / name).rename(directory / name)
            else:
                (directory / name).write_text(text)
            (self.root / name).symlink_to(f".plan/{name}")
        return {"written": [name for name in files if name not in kept_names], "kept": kept_names}


def write_long_log(root, entry_count, data_file):
    """Write a checksummed log. Entry `n` names `data_file(n)`, and every tenth has a claim."""
    entries = [
        log.compose(
            f"Gap of the chain at field {n / 1000}",
            goal="Does the gap close linearly as the field nears its critical value?",
            method=f"code/ising/gap.py with L=12, seed {n}; levels in {data_file(n)}",
            steps=[Step("diagonalise", True), Step("compare with the free-fermion value", True)],
            outcome=f"The gap is {n / 7:.6f}, within 1e-10 of the exact value",
            next_step="the next field",
            claims=[Claim(f"The gap is {n / 7:.3f}", "verified", (data_file(n),))] * (n % 10 == 0),
            entry_id=f"{n * 2654435761 % 2**32:08x}",
        )
        for n in range(entry_count)
    ]
    with (root / files.LOG).open("a") as file:
        file.writelines("\n" + entry.text for entry in entries)
    checksums.add_checksums(root, entries)

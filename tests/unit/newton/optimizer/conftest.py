import subprocess
from functools import partial

import pytest
from msgspec.structs import replace

from secdev_newton.optimizer.description import parse_description
from secdev_newton.optimizer.experiment_log import Experiment, ExperimentLog
from secdev_newton.optimizer.guest.history import History

DESCRIPTION = b"""\
metric: loss
direction: minimize
seeds: [1, 2, 3]
time_per_evaluation: 5s
budget:
  experiments: 4
  time: 1m
"""


@pytest.fixture(scope="session")
def description_text():
    return DESCRIPTION


@pytest.fixture(scope="session")
def description():
    return parse_description(DESCRIPTION)


@pytest.fixture(scope="session")
def entry():
    default_entry = Experiment(
        0, "idea", "c" * 40, "t" * 40, "baseline", "", [1.0], 100, 1.0, 0.0, "image"
    )
    return partial(replace, default_entry)


class Repository:
    """A real repository, with an experiment log that the test writes in place of the daemon."""

    def __init__(self, root, description, entry):
        self.root, self.history, self._entry = root, History(root), entry
        self.log = ExperimentLog("run-1", description, [])

    def run_git(self, *arguments, input=None):
        argv = ["git", *arguments]
        completed_process = subprocess.run(
            argv, cwd=self.root, input=input, capture_output=True, check=True
        )
        return completed_process.stdout.decode().strip()

    def write_files(self, files):
        for name, text in files.items():
            path = self.root / "optimizer" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)

    def read_files(self):
        directory = self.root / "optimizer"
        return {
            str(path.relative_to(directory)): path.read_text()
            for path in directory.rglob("*")
            if path.is_file()
        }

    def append_experiment(self, commit, verdict):
        code, number = self.history.read_snapshot(commit), len(self.log.entries)
        self.log.entries.append(
            self._entry(number=number, commit=commit, tree=code.tree, verdict=verdict)
        )
        return commit

    def run_experiment(self, files, verdict):
        self.write_files(files)
        return self.append_experiment(self.history.create_candidate_commit("An idea"), verdict)


@pytest.fixture
def repository(request, tmp_path, monkeypatch, description, entry):
    (tmp_path / "gitconfig").write_text("[user]\nname = Agent\nemail = agent@example.org\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    repository = Repository(tmp_path / "project", description, entry)
    repository.write_files({"optimizer.py": "best", "parts/old.py": "old"})
    repository.run_git("init", "-q", f"--object-format={getattr(request, 'param', 'sha1')}")
    repository.append_experiment(repository.history.commit_paths("Open", "optimizer"), "baseline")
    return repository

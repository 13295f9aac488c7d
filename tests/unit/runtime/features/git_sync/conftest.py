"""Both sides of the sync on the host, with real git and no sandbox."""

import json
import os
import subprocess

import msgspec
import pytest

from secdev.features.git_sync.exchange import CommitExchange
from secdev.features.git_sync.extension import GitSyncExtension
from secdev.features.git_sync.filters import FilterConfig
from secdev.features.git_sync.state import SyncPaths, SyncState
from secdev.guest.git.sync import handle_sync_request
from secdev.protocol import git_sync, layout
from secdev.sandbox.project import Project

# `c NAME` commits a new file.
PRELUDE = 'c() { echo "$1" > "$1"; git add -- "$1"; git commit -qm "$1"; }\n'


class RepositoryPair:
    def __init__(self, project, monkeypatch):
        self.project, self._monkeypatch = project, monkeypatch
        self.read_only_paths = [".plan"]
        self.modify_response = lambda response: response

    def switch_project(self, directory):
        self.project = Project.from_path(self.project.root / directory)
        self.project.register()
        return self

    def run_as_user(self, script, **env):
        result = subprocess.run(
            ["bash", "-ec", PRELUDE + script],
            cwd=self.project.root,
            env=os.environ | env,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.strip()

    def run_as_agent(self, script):
        private = SyncPaths(self.project).private_git_dir
        return self.run_as_user(script, GIT_DIR=str(private), GIT_WORK_TREE=str(self.project.root))

    def get_user_log(self, revision="HEAD"):
        return self.run_as_user(f"git log --format=%s {revision}").split("\n")

    def get_agent_log(self, revision="HEAD"):
        return self.run_as_agent(f"git log --format=%s {revision}").split("\n")

    @property
    def extension(self):
        return GitSyncExtension(self.project)

    def start_sandbox(self):
        self.project.daemon_directory.mkdir(parents=True, exist_ok=True)
        self.start_messages = self.extension.prepare_start()
        return self.sync_commits()

    def sync_commits(self, *, expect_error=False):
        """Return the branch state, or the error if `expect_error` is set."""
        project, sync_state = self.project, SyncState.load(self.project)
        # Symlinks simulate the read-only mounts.
        sources = {mount.target: mount.source for mount in self.extension.get_requirements().mounts}
        for target in (git_sync.HISTORY_OBJECTS, git_sync.LFS_OBJECTS):
            link = project.state / "mounts" / target.relative_to(layout.RUN)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(sources[target])
        history_link = project.state / "mounts" / git_sync.HISTORY_OBJECTS.name
        with self._monkeypatch.context() as patch:
            patch.setattr(layout, "DAEMON_DIRECTORY", project.daemon_directory)
            patch.setattr(git_sync, "HISTORY_OBJECTS", history_link)
            patch.setenv(layout.PROJECT_VARIABLE, str(project.root))
            setup = sync_state.host.build_setup(self.read_only_paths)
            CommitExchange(
                project, sync_state, setup, FilterConfig(sync_state.host), self._run_guest
            ).sync_commits()
        assert bool(sync_state.error) == expect_error, sync_state.error
        self.sync_state = sync_state
        return sync_state.error or sync_state.branch_status.state

    def _run_guest(self):
        response = handle_sync_request(SyncPaths(self.project).private_git_dir)
        return json.dumps(self.modify_response(msgspec.to_builtins(response)))

    def get_rejection_reason(self, branch="main"):
        return self.sync_state.imported_refs[f"refs/heads/{branch}"].rejection_reason


@pytest.fixture
def empty_pair(project, tmp_path, monkeypatch):
    """No repository yet."""
    config = tmp_path / "gitconfig"
    config.write_text(
        "[user]\nname = Researcher\nemail = user@example.org\n[init]\ndefaultBranch = main\n"
        '[protocol "file"]\nallow = always\n'
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return RepositoryPair(project, monkeypatch)


@pytest.fixture
def pair(empty_pair):
    """One commit, with a plan, on both sides."""
    empty_pair.run_as_user(
        "git init -q; mkdir .plan; echo plan > .plan/PLAN.md; ln -s .plan/PLAN.md PLAN.md;"
        "git add -A; c base"
    )
    assert empty_pair.start_sandbox() == "same"
    return empty_pair

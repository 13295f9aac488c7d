"""The two ways to run git, and their errors."""

import os
import shutil

import pytest

from secdev.common.git.command import GitError, GitLockError, run_git, run_sandbox_git

COMMIT = ("commit", "--quiet", "--allow-empty", "--message=empty")


@pytest.fixture
def root(tmp_path, monkeypatch):
    config_path = tmp_path / "gitconfig"
    config_path.write_text("[user]\nname = Researcher\nemail = user@example.org\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config_path))
    run_git("init", "--quiet", "--initial-branch=main", tmp_path / "repository")
    return tmp_path / "repository"


def write_script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.mark.parametrize("run", [run_git, run_sandbox_git])
def test_failure_has_the_exit_status_and_stderr(root, run):
    with pytest.raises(GitError, match="git cat-file failed: fatal") as raised:
        run("cat-file", "blob", "absent.lock", cwd=root)
    assert not isinstance(raised.value, GitLockError)
    assert (raised.value.returncode, raised.value.exit_status) == (128, 1)
    assert b"absent.lock" in raised.value.stderr
    assert run("cat-file", "blob", "absent", cwd=root, accept=(128,)).returncode == 128


@pytest.mark.parametrize("run", [run_git, run_sandbox_git])
@pytest.mark.parametrize("lock_name", ["index.lock", "refs/heads/main.lock"])
def test_lock_contention_has_its_own_type(root, run, lock_name):
    run(*COMMIT, cwd=root)
    (root / ".git" / lock_name).touch()
    with pytest.raises(GitLockError):
        run(*COMMIT, cwd=root)


def test_only_sandbox_git_runs_hooks(root, monkeypatch):
    monkeypatch.setenv("AGENT_NAME", "theorist")
    write_script(root / ".git/hooks/post-commit", "echo $AGENT_NAME > hook-output")
    run_git(*COMMIT, cwd=root)
    assert not (root / "hook-output").exists()
    run_sandbox_git(*COMMIT, cwd=root)
    assert (root / "hook-output").read_text() == "theorist\n"


def test_sandbox_git_runs_the_wrapper_on_the_path(root, tmp_path, monkeypatch):
    write_script(tmp_path / "bin/git", f'echo wrapped; exec {shutil.which("git")} "$@"')
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    assert run_sandbox_git("branch", "--show-current", cwd=root).stdout == b"wrapped\nmain\n"

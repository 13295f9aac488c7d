"""The inputs and packages that a replay gets, from manifests and locks that may be malformed."""

import os
from pathlib import Path, PurePath

import pytest

from secdev.common.git.command import run_git
from secdev.features.protected_files.tracker import ChangeTracker
from secdev.features.snapshots.history import History
from secdev.features.snapshots.session import capture_present
from secdev.sandbox.options import Options
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.host.budget import Budget
from secdev_newton.provenance.host.frozen_packages import FrozenEnvironment, locate_environment
from secdev_newton.provenance.host.recorded_files import NotReplayableError, RecordedFiles
from secdev_newton.provenance.host.workspace import Workspace, resolve_recorded_root
from secdev_newton.provenance.packages import Package, PackageEnvironment
from tests.support.replay import build_distribution, build_run, hash_text

SITE = "lib/python3.14/site-packages"
VENV = "/home/secdev/.venv"


def create_workspace(project, files, **run_fields):
    budget = Budget(project.state, 60, lambda: None)
    return Workspace(project.state / "tree", build_run(**run_fields), Path("/p"), files, budget)


def add_input(workspace, files, path, text):
    version = FileVersion(str(path), hash_text(text))
    files.load_snapshot_infos([version])
    workspace.add_input(version, version.path, None)
    return Path(*workspace.locate_output(version.path)).read_text()


def test_an_input_has_its_recorded_content_or_the_run_is_not_replayed(project, files):
    (project.root / "old").write_text("recorded")
    with History.open(project) as history:
        capture_present(history, "test")
    for name in ("old", "new", "lost"):
        (project.root / name).write_text("present")
    workspace = create_workspace(project, files)
    assert add_input(workspace, files, "old", "recorded") == "recorded"
    assert add_input(workspace, files, "new", "present") == "present"
    with pytest.raises(NotReplayableError, match="neither the project nor a snapshot"):
        add_input(workspace, files, "lost", "never stored")


def test_an_input_outside_the_project_needs_a_mount(project, files, tmp_path):
    (outside_path := tmp_path / "outside").write_text("text")
    mounted_files = RecordedFiles(project, Options(mounts=(f"{outside_path}:ro",)), lambda: None, 1)
    workspace = create_workspace(project, mounted_files)
    assert add_input(workspace, mounted_files, outside_path, "text") == "text"
    workspace.complete_tree()
    assert workspace.mounts[-1].target == outside_path
    (project.root / "link").symlink_to(outside_path)
    for path in (str(outside_path), "link", "../outside"):
        with open(tmp_path / "copy", "wb") as file, pytest.raises(NotReplayableError):
            files.copy_version(FileVersion(path, hash_text("text")), file.fileno())


def test_a_recorded_symlink_does_not_redirect_the_hosts_writes(project, files, tmp_path):
    (outside_directory := tmp_path / "outside").mkdir()
    workspace = create_workspace(project, files, symlinks={"a": str(outside_directory), "a/b": "x"})
    with pytest.raises(OSError, match="symlink"):
        workspace.complete_tree()
    assert Path(*workspace.locate_output("a")).is_symlink()
    assert not os.listdir(outside_directory)


@pytest.mark.parametrize("root", ["/", "/opt", "/usr/lib", "relative", "/a/../usr", "//usr"])
def test_a_recorded_root_cannot_hide_the_image(project, root):
    assert resolve_recorded_root(project, build_run(root="/home/ada/p")) == Path("/home/ada/p")
    with pytest.raises(NotReplayableError):
        resolve_recorded_root(project, build_run(root=root))


def install_distribution(prefix, name, version, package_files):
    for path, text in build_distribution(name, version, package_files).items():
        (prefix / SITE / path).parent.mkdir(parents=True, exist_ok=True)
        (prefix / SITE / path).write_text(text)


def freeze_environment(tmp_path, *packages, kind="venv", path=VENV, fetched_prefix=None):
    environment = PackageEnvironment(kind=kind, path=path, packages=list(packages))
    source, target = (tmp_path, PurePath("venv")), Path("/p", path)
    return FrozenEnvironment(
        environment, source, target, tmp_path / "frozen", lambda: None, lambda _: fetched_prefix
    )


@pytest.mark.parametrize(("kind", "module_path"), [("venv", f"{SITE}/a.py"), ("site", "a.py")])
def test_an_absent_environment_is_created_from_fetched_packages(tmp_path, kind, module_path):
    install_distribution(tmp_path / "fetched", "a", "1.0", {"a.py": "1"})
    prefix = tmp_path, PurePath("fetched")
    freeze_environment(tmp_path, Package("a", "1.0"), kind=kind, path="env", fetched_prefix=prefix)
    assert (tmp_path / "frozen" / module_path).read_text() == "1"
    assert (tmp_path / "frozen/bin/python").is_symlink() == (kind == "venv")


@pytest.mark.parametrize("path", [".git", ".GIT", ".git/hooks", ".", "git-directory", "code"])
def test_a_lock_cannot_select_files_that_are_hidden_from_the_sandbox(
    project, files, monkeypatch, path
):
    run_git("init", "--separate-git-dir", project.root / "git-directory", project.root)
    (host_venv := project.root / "code/venv").mkdir(parents=True)
    (host_venv / "pyvenv.cfg").write_text("home = /usr/bin")
    monkeypatch.setattr(ChangeTracker, "list_directories", lambda _: [host_venv])
    assert locate_environment(project, Options(), files, "env") == (project.root, PurePath("env"))
    private_directory, _ = locate_environment(project, Options(), files, "code/venv")
    assert private_directory.is_relative_to(project.state)
    with pytest.raises(NotReplayableError, match="cannot see"):
        locate_environment(project, Options(), files, path)


def test_a_file_in_the_users_git_directory_is_no_input(project, files):
    for path in (".gitignore", ".git/config"):
        (project.root / path).parent.mkdir(exist_ok=True)
        (project.root / path).write_text("text")
    workspace = create_workspace(project, files)
    assert add_input(workspace, files, ".gitignore", "text") == "text"
    with pytest.raises(NotReplayableError, match="git directory"):
        add_input(workspace, files, ".git/config", "text")


def test_only_recorded_package_files_are_copied_and_edited_ones_are_listed(tmp_path):
    package_files = {"a.py": "1", "edited.py": "2", "hook.pth": "import a", "../../../../out": "3"}
    install_distribution(tmp_path / "venv", "my_package", "1.0", package_files)
    install_distribution(tmp_path / "venv", "later", "1.0", {"later.py": ""})
    (tmp_path / "venv" / SITE / "edited.py").write_text("42")
    (tmp_path / "venv" / SITE / "sitecustomize.py").write_text("42")
    frozen = freeze_environment(tmp_path, Package("My-Package", "1.0"))
    (tmp_path / "venv" / SITE / "a.py").write_text("changed during the replay")
    names = sorted(os.listdir(tmp_path / "frozen" / SITE))
    assert names == ["a.py", "edited.py", "hook.pth", "my_package-1.0.dist-info"]
    assert (tmp_path / "frozen" / SITE / "a.py").read_text() == "1"
    assert frozen.unverified_paths == [f"{VENV}/{SITE}/edited.py", f"{VENV}/{SITE}/hook.pth"]
    assert (frozen.notes, frozen.paths_by_digest[hash_text("1")]) == ([], f"{VENV}/{SITE}/a.py")


def test_a_package_that_cannot_be_had_in_its_recorded_version_is_named(tmp_path):
    install_distribution(tmp_path / "venv", "a", "2.0", {"a.py": ""})
    assert freeze_environment(tmp_path, Package("a", "1.0"), Package("b", "1.0")).notes == [
        "a 1.0 is not available; 2.0 was used",
        "b 1.0 is not available; it was left out",
    ]


def test_an_environment_without_hashes_is_unverified_and_its_symlinks_are_not_followed(tmp_path):
    (tmp_path / "venv/bin").mkdir(parents=True)
    (tmp_path / "venv/bin/program").write_text("text")
    (tmp_path / "venv/link").symlink_to(tmp_path)
    frozen = freeze_environment(tmp_path, kind="conda")
    assert frozen.unverified_paths == [f"{VENV}/"]
    assert list(frozen.paths_by_digest.values()) == [f"{VENV}/bin/program"]

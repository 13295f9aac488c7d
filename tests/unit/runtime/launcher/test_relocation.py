"""Renamed, moved, copied and replaced project directories, on the real file system."""

import json
import shutil
import subprocess
import sys

import pytest

from secdev.cli.clean import clean
from secdev.cli.move import move_project
from secdev.common import storage
from secdev.common.errors import SecdevError
from secdev.features.git_sync.extension import GitSyncExtension
from secdev.features.git_sync.state import SyncState
from secdev.launcher import relocation
from secdev.launcher.move_detection import (
    check_undetected_move,
    follow_move,
    follow_nested_projects,
)
from secdev.sandbox.mount_policy import protect_other_projects
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project

pytestmark = pytest.mark.usefixtures("project")


def create_project(root, **options):
    """Return a project that was started once, with the git sync's state."""
    root.mkdir(parents=True, exist_ok=True)
    project = Project.from_path(root)
    project.register()
    project.home.mkdir()
    Options(**options).save(project)
    subprocess.run(["git", "init", "-q", root], check=True)
    GitSyncExtension(project).prepare_start()
    return project


def open_project(root):
    follow_move(root)
    return Project.find_enclosing(root)


def move_to_other_file_system(source, target):
    shutil.copytree(source, target)
    shutil.rmtree(source)
    return target


def test_state_follows_a_moved_parent_and_only_paths_inside_it_change(tmp_path):
    for name in ("old/study/raw", "old/data", "shared", "new-parent"):
        (tmp_path / name).mkdir(parents=True)
    mounts = (f"{tmp_path}/old/data:rw", f"{tmp_path}/old/study/raw:ro", f"{tmp_path}/shared:ro")
    project = create_project(tmp_path / "old/study", network="none", mounts=mounts)
    storage.create_directory(project.state / "remote")
    (tmp_path / "old/site.yaml").touch()
    storage.save_record(project.state / "remote/site.json", {"source": f"{tmp_path}/old/site.yaml"})
    new = (tmp_path / "old").rename(tmp_path / "new-parent/new")
    root = (new / "study").rename(new / "paper")

    assert open_project(root / "raw") == Project(root, project.state)
    expected_mounts = (f"{new}/data:rw", f"{root}/raw:ro", f"{tmp_path}/shared:ro")
    assert Options.load(project) == Options(network="none", mounts=expected_mounts)
    assert SyncState.load(project).host.git_dir == root / ".git"
    assert storage.load_record(project.state / "remote/site.json")["source"] == f"{new}/site.yaml"


def test_swapped_projects_keep_their_own_state(tmp_path):
    first, second = create_project(tmp_path / "a"), create_project(tmp_path / "b")
    first.root.rename(tmp_path / "temporary")
    second.root.rename(first.root)
    (tmp_path / "temporary").rename(second.root)
    assert open_project(first.root).state == second.state
    assert open_project(second.root).state == first.state


def test_a_copy_is_a_new_project(tmp_path, capsys):
    project = create_project(tmp_path / "study", network="none")
    copy = open_project(shutil.copytree(project.root, tmp_path / "copy"))
    check_undetected_move(copy, Options(), accepts_new=False)
    assert not copy.is_registered
    assert capsys.readouterr().err == ""
    assert open_project(project.root) == project


def test_a_new_directory_at_the_old_path_neither_inherits_nor_deletes_the_state(tmp_path):
    project = create_project(tmp_path / "study", network="none")
    (tmp_path / "archive").mkdir()
    root = project.root.rename(tmp_path / "archive/study")
    project.root.mkdir()
    with pytest.raises(SecdevError, match="has had no sandbox"):
        clean(project.root, forget=True, yes=True)
    successor = create_project(project.root)
    assert successor.state != project.state
    assert protect_other_projects(successor, [successor.root]).mounts == ()
    clean(project.root, forget=True, yes=True)
    assert not successor.state.exists()
    assert Options.load(open_project(root)).network == "none"


def test_a_reused_inode_is_not_taken_for_the_deleted_project(tmp_path):
    project = create_project(tmp_path / "study")
    shutil.rmtree(project.root)
    for name in ("study", "other"):  # ext4 gives each the inode that was just freed
        (tmp_path / name).mkdir()
        assert not open_project(tmp_path / name).is_registered
        (tmp_path / name).rmdir()


def test_a_rename_that_an_agent_could_have_made_needs_the_move_command(tmp_path, monkeypatch):
    outer = create_project(tmp_path / "outer")
    inner = create_project(outer.root / "inner", network="none")
    outer_root = outer.root.rename(tmp_path / "renamed")
    outer = open_project(outer_root)
    follow_nested_projects([outer_root])
    protected = [mount.source for mount in protect_other_projects(outer, [outer_root]).mounts]
    assert protected == [outer_root / "inner/.git"]

    root = (outer_root / "inner").rename(outer_root / "other")
    assert open_project(root) == outer
    with pytest.raises(SecdevError, match="would drop its --network none"):
        check_undetected_move(Project.from_path(root), Options(), accepts_new=False)
    monkeypatch.chdir(root)
    move_project(outer_root / "inner")
    assert open_project(root).state == inner.state


@pytest.mark.parametrize("name", ["restored", "study"])
def test_a_likely_move_blocks_a_start_that_would_drop_restrictions(tmp_path, capsys, name):
    project = create_project(
        tmp_path / "study", network="none", mounts=(f"{tmp_path}/study/raw:ro",)
    )
    backup = move_to_other_file_system(project.root, tmp_path / "backup")
    new = open_project(move_to_other_file_system(backup, tmp_path / name))
    with pytest.raises(
        SecdevError, match=f"--network none, read-only mount {new.root}/raw"
    ) as info:
        check_undetected_move(new, Options(), accepts_new=False)
    assert f"secdev move {project.root}" in str(info.value)

    same_options = Options(network="none", mounts=(f"{new.root}/raw:ro",))
    check_undetected_move(new, same_options, accepts_new=False)
    check_undetected_move(new, Options(), accepts_new=True)
    assert capsys.readouterr().err.count(f"secdev move {project.root}") == 2


def test_a_renamed_subdirectory_of_a_copied_repository_keeps_its_restrictions(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path / "old"], check=True)
    (tmp_path / "old/study").mkdir()
    (tmp_path / "old/study/notes").touch()
    subprocess.run(["git", "add", "."], cwd=tmp_path / "old", check=True)
    project = Project.from_path(tmp_path / "old/study")
    project.register()
    Options(network="none").save(project)
    GitSyncExtension(project).prepare_start()
    (project.root / ".plan").mkdir(exist_ok=True)
    repository = move_to_other_file_system(tmp_path / "old", tmp_path / "new")
    root = (repository / "study").rename(repository / "paper")
    with pytest.raises(SecdevError, match="would drop its --network none"):
        check_undetected_move(open_project(root), Options(), accepts_new=False)


def test_a_second_mount_of_a_project_does_not_drop_its_restrictions(tmp_path):
    project = create_project(tmp_path / "study", network="none")
    (alias := tmp_path / "alias").mkdir()
    script = 'mount --bind "$1" "$2" && cd "$2" && exec "$3" -c "$4" base -- true'
    arguments = (project.root, alias, sys.executable, "from secdev.cli.main import main; main()")
    completed_process = subprocess.run(
        ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", *arguments],
        capture_output=True,
        text=True,
    )
    assert "would drop its --network none" in completed_process.stderr
    assert f"cd {project.root}" in completed_process.stderr
    assert open_project(project.root) == project


def test_move_replaces_but_keeps_the_state_of_a_first_start(tmp_path, monkeypatch):
    (tmp_path / "old/data").mkdir(parents=True)
    project = create_project(tmp_path / "old/study", mounts=(f"{tmp_path}/old/data:ro",))
    root = move_to_other_file_system(tmp_path / "old", tmp_path / "new") / "study"
    interim = create_project(root)
    monkeypatch.chdir(root)
    move_project(project.root)
    assert open_project(root).state == project.state
    assert Options.load(project).mounts == (f"{tmp_path}/new/data:ro",)
    assert GitSyncExtension(Project(root, project.state)).prepare_start() == []
    move_project(root)
    assert open_project(root).state == project.state

    move_project(interim.state)
    assert open_project(root) == interim
    clean(project.state, forget=True, force=True, yes=True)
    assert (project.state.exists(), interim.state.exists()) == (False, True)


def test_move_rejects_an_unknown_path_and_asks_before_taking_state_in_use(tmp_path, monkeypatch):
    project = create_project(tmp_path / "study")
    monkeypatch.chdir(shutil.copytree(project.root, tmp_path / "copy"))
    with pytest.raises(SecdevError, match="No project is recorded"):
        move_project(tmp_path / "typo")
    with pytest.raises(SecdevError, match="still exists"):
        move_project(project.root)
    assert open_project(project.root) == project
    move_project(project.root, yes=True)
    assert Project.from_cwd().state == project.state


def test_a_sandbox_on_another_machine_blocks_the_move_until_it_is_cleared(tmp_path):
    project = create_project(tmp_path / "study")
    project.run_directory.mkdir()
    (project.run_directory / "sandbox.json").write_text('{"machine": "node-7"}')
    root = project.root.rename(tmp_path / "renamed")
    with pytest.raises(SecdevError, match=f"secdev stop --force {project.state}"):
        follow_move(root)
    assert Project.find_enclosing(project.state) == project
    shutil.rmtree(project.run_directory)
    assert open_project(root).state == project.state


def test_a_record_of_an_earlier_version_gets_its_identity_at_the_next_command(tmp_path):
    project = create_project(tmp_path / "study")
    (project.state / "project.json").write_text(
        json.dumps({"version": 1, "root": str(project.root)})
    )
    assert open_project(project.root) == project
    assert open_project(project.root.rename(tmp_path / "renamed")).state == project.state


@pytest.mark.parametrize("write_count", range(5))
def test_an_interruption_at_any_write_is_recovered(tmp_path, monkeypatch, write_count):
    project = create_project(tmp_path / "study", mounts=(f"{tmp_path}/study/raw:ro",))
    # The new root lies in the old one, so translating a path twice would show.
    project.root.rename(tmp_path / "temporary")
    project.root.mkdir()
    root = (tmp_path / "temporary").rename(project.root / "v1")
    remaining_writes, write_atomically = iter(range(write_count)), storage.write_atomically

    def write_or_interrupt(*arguments, **options):
        if next(remaining_writes, None) is None:
            raise KeyboardInterrupt
        write_atomically(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(storage, "write_atomically", write_or_interrupt)
        patch.setattr(relocation, "write_atomically", write_or_interrupt)
        with pytest.raises(KeyboardInterrupt):
            follow_move(root)
    assert open_project(root).state == project.state
    assert Options.load(project).mounts == (f"{root}/raw:ro",)
    assert SyncState.load(project).host.top == root
    assert len(storage.load_record(project.pending_moves_file)["moves"]) == 1


def test_simultaneous_commands_move_the_state_once(tmp_path):
    project = create_project(tmp_path / "study", network="none")
    root = project.root.rename(tmp_path / "renamed")
    argv = [sys.executable, "-c", "from secdev.cli.main import main; main()", "status", "--json"]
    children = [subprocess.Popen(argv, cwd=root, stdout=subprocess.PIPE) for _ in range(4)]
    statuses = [json.loads(child.communicate()[0]) for child in children]
    assert {status["state_folder"] for status in statuses} == {str(project.state)}
    assert len(storage.load_record(project.pending_moves_file)["moves"]) == 1

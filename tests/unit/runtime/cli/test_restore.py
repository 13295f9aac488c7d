"""`secdev restore` and `secdev snapshot`, on a project whose sandbox is stopped."""

import json
import os
import shutil

import pytest

from secdev.cli.app import dispatch_command
from secdev.common.errors import SecdevError
from secdev.features.snapshots import retention
from secdev.features.snapshots.history import History
from secdev.features.snapshots.scope import load_exclusions
from secdev.images.manifest import load_images
from secdev.sandbox.options import Options
from tests.support.snapshots import SnapshotFixture, read_tree


@pytest.fixture
def snapshots(project, monkeypatch):
    monkeypatch.chdir(project.root)
    return SnapshotFixture(project)


def run_secdev(*arguments):
    return dispatch_command(load_images(), list(map(str, arguments)))


def populate_project(snapshots):
    snapshots.write("data/raw/scan.bin", os.urandom(300_000))
    snapshots.write(os.fsdecode(b"data/odd \xff\n\x1b[31m-name"), "odd")
    snapshots.write("code/run.sh", "#!/bin/sh").chmod(0o750)
    snapshots.write("locked/file", "").parent.chmod(0o555)
    (snapshots.root / "empty").mkdir(0o700)
    (snapshots.root / "link").symlink_to("/nowhere")
    snapshots.capture()
    return read_tree(snapshots.root)


@pytest.mark.parametrize("flags", [(), ("--at", "1")], ids=["latest", "at"])
def test_a_wiped_project_comes_back_whole_and_the_restore_can_be_undone(snapshots, flags, capsys):
    expected = populate_project(snapshots)
    mtime_ns = (snapshots.root / "code/run.sh").stat().st_mtime_ns
    (snapshots.root / "locked").chmod(0o755)
    for name in ("data", "locked", "empty", "code"):
        shutil.rmtree(name)
    os.unlink("link")
    snapshots.write("code", "a file in place of the directory")
    snapshots.write("link/inner", "a directory in place of the symlink")
    snapshots.capture(busy=True)
    wiped = read_tree(snapshots.root)
    assert run_secdev("restore", *flags, *(() if flags else (".", "link")), "--yes") == 0
    output = capsys.readouterr()
    assert "create   data/raw/scan.bin" in output.out
    assert "\x1b" not in output.out
    assert read_tree(snapshots.root) == expected
    assert (snapshots.root / "code/run.sh").stat().st_mtime_ns == mtime_ns
    assert not snapshots.summary.format_losses([])
    assert run_secdev(*output.err.split("To undo it: secdev ")[1].split(), "--yes") == 0
    assert read_tree(snapshots.root) == wiped


def test_without_a_terminal_a_restore_only_shows_its_changes(snapshots, capsys):
    snapshots.write("a", "1")
    snapshots.capture()
    snapshots.write("a", "2")
    with pytest.raises(SecdevError, match="--yes"):
        run_secdev("restore", "a")
    assert capsys.readouterr().out == "replace  a\n"
    assert (snapshots.root / "a").read_text() == "2"


def test_a_directory_restore_leaves_the_users_own_edits_and_lost_skips_the_agents(snapshots):
    snapshots.write("paper", "draft")
    snapshots.write("scan", "measured")
    snapshots.capture()
    snapshots.write("paper", "final")
    snapshots.capture()
    for text in ("junk 1", "junk 2"):
        snapshots.write("scan", text)
        snapshots.capture(busy=True)
    run_secdev("restore", "--to", "../latest")
    assert (snapshots.root / "../latest/scan").read_text() == "junk 1"
    assert (snapshots.root / "../latest/paper").read_text() == "final"
    run_secdev("restore", "--lost", "--yes")
    assert (snapshots.root / "scan").read_text() == "measured"
    run_secdev("restore", "paper", "--yes")
    assert (snapshots.root / "paper").read_text() == "draft"


def test_planted_symlinks_lead_nowhere(snapshots, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "b").write_text("untouched")
    snapshots.write("data/a", "1")
    snapshots.write("b", "2")
    snapshots.capture()
    shutil.rmtree("data")
    os.unlink("b")
    for name, target in {"data": outside, "b": outside / "b", "recovered": outside}.items():
        os.symlink(target, name)
    snapshots.capture(busy=True)
    assert run_secdev("restore", "--at", "1", "--to", "recovered/sub") == 1
    assert run_secdev("restore", "data/a", "b", "--yes") == 0
    assert [(snapshots.root / name).read_text() for name in ("data/a", "b")] == ["1", "2"]
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"b": "untouched"}


@pytest.mark.parametrize("name", [".envrc", "clone/.git/config", "PLAN.md", "HEAD", "bin/ls"])
def test_what_the_host_would_run_or_trust_comes_back_only_if_it_is_the_users(
    snapshots, monkeypatch, name
):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{snapshots.root}/bin")
    for is_busy, expected_status in ((True, 1), (False, 0)):
        path = snapshots.write(name, f"busy: {is_busy}")
        snapshots.capture(busy=is_busy)
        path.unlink()
        snapshots.capture()
        assert run_secdev("restore", name, "--yes") == expected_status
        assert path.exists() != is_busy


def test_a_file_that_no_snapshot_holds_is_replaced_only_by_force(snapshots):
    snapshots.configure("snapshots: {quota: 2m}")
    snapshots.write("scan", "small")
    snapshots.capture()
    path = snapshots.write("scan", large := os.urandom(3 * 1024**2))
    assert run_secdev("restore", "scan", "--yes") == 1
    assert path.read_bytes() == large
    assert run_secdev("restore", "scan", "--yes", "--force") == 0
    assert path.read_text() == "small"


def test_a_copy_overwrites_nothing_and_includes_writable_mounts(snapshots, tmp_path):
    mount = snapshots.write(tmp_path / "mount/file", "mounted").parent
    Options(mounts=(f"{mount}:rw",)).save(snapshots.project)
    expected = populate_project(snapshots)
    assert run_secdev("restore", ".", "--at", "1", "--to", tmp_path / "new/copy") == 0
    assert read_tree(tmp_path / "new/copy") == expected
    existing_path = snapshots.write(tmp_path / "second/code/run.sh", "precious")
    assert run_secdev("restore", "--at", "1", "--to", tmp_path / "second") == 1
    assert existing_path.read_text() == "precious"
    assert (tmp_path / "second" / str(mount)[1:] / "file").read_text() == "mounted"


def test_a_second_restore_does_not_bring_back_the_symlink_that_replaced_a_directory(snapshots):
    path = snapshots.write("data/a", "measured")
    snapshots.capture()
    shutil.rmtree("data")
    os.symlink("/nowhere", "data")
    snapshots.capture(busy=True)
    for _ in range(2):
        assert run_secdev("restore", "data", "--yes") == 0
        assert path.read_text() == "measured"


def test_lost_falls_back_to_the_users_version_if_the_appended_one_was_dropped(snapshots):
    path = snapshots.write("log", "user")
    snapshots.capture()
    for text in ("user, agent", "junk"):
        snapshots.write("log", text)
        snapshots.capture(agent_paths=["log"])
    with History.open(snapshots.project) as history:
        retention.evict_versions(history, 4, 1)
    assert run_secdev("restore", "--lost", "--yes") == 0
    assert path.read_text() == "user"


def test_only_a_covered_path_can_be_excluded(snapshots, tmp_path):
    assert not run_secdev("snapshot", "exclude", "scratch")
    with pytest.raises(SecdevError, match="not in the project or a writable mount"):
        run_secdev("snapshot", "exclude", tmp_path / "elsewhere")
    assert load_exclusions(snapshots.project) == [b"./scratch"]


def test_list_and_diff_show_what_changed(snapshots, capsys):
    def read_json(*arguments):
        run_secdev("snapshot", *arguments, "--json")
        return json.loads(capsys.readouterr().out)

    snapshots.write("a", "1")
    snapshots.write("b", "1")
    assert read_json("create") == {"id": 1, "new": True}
    snapshots.write("a", "22")
    snapshots.capture()
    os.unlink("b")
    changes = [(row["path"], row["change"]) for row in read_json("diff", "1")["changes"]]
    assert changes == [("a", "changed"), ("b", "deleted")]
    assert [row["path"] for row in read_json("diff")["changes"]] == ["b"]
    counts = [
        (row["id"], row["added"], row["changed"], row["deleted"]) for row in read_json("list", "a")
    ]
    assert counts == [(1, 1, 0, 0), (2, 0, 1, 0)]
    assert read_json("list", ".") == read_json("list")
    for arguments, message in [
        (("typo",), "No snapshot holds typo"),
        (("--at", "9"), "no snapshot 9"),
    ]:
        with pytest.raises(SecdevError, match=message):
            run_secdev("restore", *arguments)


def test_a_second_restore_of_a_directory_does_not_bring_back_the_damage(snapshots):
    path = snapshots.write("data/scan", "measured")
    snapshots.capture()
    for damage in (lambda: path.write_text("junk"), lambda: path.chmod(0o400), path.unlink):
        expected = read_tree(snapshots.root)
        damage()
        snapshots.capture(busy=True)
        for _ in range(2):
            run_secdev("restore", "data", "--yes")
            assert read_tree(snapshots.root) == expected


def test_a_directory_restore_undoes_a_reset_of_an_edit_made_while_the_sandbox_was_busy(snapshots):
    for text, is_busy in (("committed", False), ("edited", True), ("committed", True)):
        path = snapshots.write("paper/main.tex", text)
        snapshots.capture(busy=is_busy)
    assert run_secdev("restore", "paper", "--yes") == 0
    assert path.read_text() == "edited"


def test_at_deletes_a_new_repository_whole_or_not_at_all_and_leaves_caches(snapshots):
    snapshots.write("old/.git/HEAD", "1")
    snapshots.capture()
    for name in ("new/.git/objects/a", "new/__pycache__/a.pyc", "old/.git/objects/a"):
        snapshots.write(name, "2")
    snapshots.capture(busy=True)
    assert run_secdev("restore", "new", "--at", "1", "--yes") == 0
    assert os.listdir("new") == ["__pycache__"]
    assert run_secdev("restore", "old", "--at", "1", "--yes") == 1
    assert os.path.exists("old/.git/objects/a")


def test_every_hard_link_of_an_overwritten_file_is_restored(snapshots):
    path = snapshots.write("a", "measured")
    os.link("a", "b")
    snapshots.capture()
    path.write_text("junk")
    snapshots.capture(busy=True)
    assert run_secdev("restore", "--lost", "--yes") == 0
    assert [(snapshots.root / name).read_text() for name in "ab"] == ["measured", "measured"]


@pytest.mark.parametrize("path", ["out", "out/dropped"])
def test_a_file_whose_versions_were_dropped_is_named(snapshots, capsys, path):
    for name in ("out/kept", "out/dropped"):
        snapshots.write(name, name)
    snapshots.capture(busy=True)
    shutil.rmtree("out")
    run_secdev("snapshot", "forget", "out/dropped", "--yes")
    assert run_secdev("restore", path, "--yes") == 1
    assert "Not restored: out/dropped. That version was dropped" in capsys.readouterr().err
    assert os.path.exists("out/kept") == (path == "out")

"""Reporting the files that the user's tools would run."""

import os

from secdev.features.protected_files.tracker import ChangeTracker, format_changes


def get_change_kinds(project, **options):
    return {
        path: change.kind for path, change in ChangeTracker(project).scan_changes(**options).items()
    }


def test_only_what_the_agent_could_have_written_is_reported(project):
    root = project.root
    for name in (".envrc", ".npmrc", "latexmkrc", "real"):
        (root / name).write_text("mine")
    (root / ".Rprofile").symlink_to("real")
    os.link(root / "latexmkrc", root / "alias")
    assert ChangeTracker(project).record_baseline() == []
    assert ChangeTracker(project).list_mountable_paths() == [".envrc", ".npmrc", "latexmkrc"]

    (root / ".envrc").write_text("edited in place, which only the user can")
    assert get_change_kinds(project) == {}
    (root / "draft").write_text("saved by rename")
    (root / "draft").replace(root / ".npmrc")
    for name in ("real", "alias"):
        (root / name).write_text("through another name")
    (root / "a/b/.claude").mkdir(parents=True)
    (root / "clone/.git").mkdir(parents=True)
    (root / "clone/.vscode").mkdir()
    assert get_change_kinds(project) == {
        ".npmrc": "replaced",
        ".Rprofile": "changed",
        "latexmkrc": "changed",
        "a/b/.claude": "new",
        "clone/.git": "new",
    }
    assert len(format_changes(ChangeTracker(project).scan_changes())) == 3


def test_each_change_is_reported_once_and_listed_until_the_user_edits_it(project):
    tasks_path = project.root / ".vscode/tasks.json"
    ChangeTracker(project).record_baseline()
    tasks_path.parent.mkdir()
    tasks_path.write_text("a")
    assert get_change_kinds(project, report=True) == {".vscode": "new"}
    assert get_change_kinds(project, report=True) == {}
    tasks_path.write_text("bb")
    get_change_kinds(project, is_final=True)  # the sandbox stops with no user attached

    assert ".vscode (new)" in ChangeTracker(project).record_baseline()[0]
    assert get_change_kinds(project, report=True) == {}
    assert get_change_kinds(project) == {".vscode": "new"}
    tasks_path.write_text("reviewed")
    assert get_change_kinds(project) == {}


def test_directory_name_that_is_not_utf8_is_stored_and_reported(project):
    path = os.fsdecode(b"caf\xe9/.envrc")
    ChangeTracker(project).record_baseline()
    (project.root / path).parent.mkdir()
    (project.root / path).touch()
    assert get_change_kinds(project, report=True) == {path: "new"}
    assert get_change_kinds(project, report=True) == {}

"""New matches of a glob and retargeted symlinks, as the host finds them."""

from secdev_newton.provenance.host.catalog import Catalog
from secdev_newton.provenance.host.lookup_changes import list_lookup_changes
from secdev_newton.provenance.models import InputGlob
from tests.support.replay import build_run, record_run


def test_a_new_match_of_a_glob_makes_the_result_stale(project, files):
    for name in ("1.csv", "notes.txt", "result"):
        (project.root / name).write_text("text")
    (project.root / "directory.csv").mkdir()
    globs = [InputGlob(".", "", ".csv")]
    record_run(
        project.root, build_run("a", {"1.csv": "text"}, {"result": "text"}, input_globs=globs)
    )
    assert Catalog(project, files).checker.check_path("result") is None
    (project.root / "2.csv").symlink_to("notes.txt")
    cause = Catalog(project, files).checker.check_path("result")
    assert (cause.change, cause.path) == ("added", "2.csv")


def test_a_symlink_with_another_target_is_a_change(project, files):
    for name, target in {"same": "a", "retargeted": "b"}.items():
        (project.root / name).symlink_to(target)
    (project.root / "replaced").touch()
    run = build_run(symlinks=dict.fromkeys(("same", "retargeted", "replaced", "absent"), "a"))
    assert list_lookup_changes(files, run) == [("retargeted", "changed"), ("replaced", "changed")]


def test_no_name_from_outside_the_project_is_reported(project, files, tmp_path):
    for directory in (tmp_path / "outside", project.root / "inside", project.root / ".git"):
        directory.mkdir()
        (directory / "name").touch()
    (project.root / "link").symlink_to(tmp_path / "outside")
    (project.root / "inside/probe").symlink_to(tmp_path / "outside/name")
    directories = ("inside", "link", ".git", str(tmp_path / "outside"))
    run = build_run(input_globs=[InputGlob(directory, "", "") for directory in directories])
    assert list_lookup_changes(files, run) == [("inside/name", "added")]


def test_a_glob_continues_into_subdirectories_of_the_project(project, files, tmp_path):
    for directory in (project.root / "scan/s1", project.root / "scan/old", tmp_path / "outside"):
        directory.mkdir(parents=True)
        (directory / "out.csv").touch()
    (project.root / "scan/s2").symlink_to(tmp_path / "outside")
    run = build_run(input_globs=[InputGlob("scan", "s", "/out.csv")])
    assert list_lookup_changes(files, run) == [("scan/s1/out.csv", "added")]

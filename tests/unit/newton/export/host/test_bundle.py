"""The contents of a bundle, and when an export is refused."""

import json
import os
import subprocess
from urllib.parse import unquote

import pytest
from rocrate.rocrate import ROCrate

from secdev.common.errors import SecdevError
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev_newton.export.host import bundle_files
from secdev_newton.export.host.options import Inclusion
from secdev_newton.export.host.results import ResultCatalog
from secdev_newton.provenance import claims, packages
from secdev_newton.provenance.host.recorded_files import RecordedFiles
from secdev_newton.provenance.models import InputGlob


@pytest.fixture
def study(research):
    research.write("raw.txt", "b\na\n")
    research.add_run("sort raw.txt >sorted.txt", ["raw.txt"], ["sorted.txt"])
    research.add_claim("sorted.txt")
    return research


def load_bundle(directory):
    """Read a bundle as a project, and require that its claims are current."""
    project = Project.from_path(directory)
    project.register()
    catalog = ResultCatalog(project, RecordedFiles(project, Options(), lambda: None, None))
    results = catalog.list_claim_results()
    assert results
    assert [result.staleness for result in results] == [None] * len(results)
    return catalog


def run_rerun_script(directory, *output_names):
    for name in output_names:
        (directory / name).unlink()
    subprocess.run(["sh", directory / "rerun.sh"], check=True, capture_output=True)
    return [(directory / name).read_text() for name in output_names]


def test_only_what_the_active_claims_need_is_exported(study):
    study.add_run("echo private >other.txt", [], ["other.txt"])
    study.add_entry(("Corrects", study.add_claim("other.txt", text="Wrong")))
    files = study.export()
    assert [files["raw.txt"], files["sorted.txt"]] == [b"b\na\n", b"a\nb\n"]
    assert not [name for name, text in files.items() if b"private" in text or b"Wrong" in text]
    assert b"1 run (2027-01-15), out of 2" in files["README.md"]
    assert b"1 withdrawn claim of the project is left out" in files["README.md"]
    assert len(load_bundle(study.bundle).graph.runs) == 1


def test_a_new_match_of_a_glob_stops_the_export_and_a_generated_file_does_not(research):
    research.write("a.md", "a\n")
    globs = [InputGlob(".", "", ".json"), InputGlob(".", "a", ".md")]
    research.add_run("cat a*.md >all.txt", ["a.md"], ["all.txt"], input_globs=globs)
    research.add_claim("all.txt")
    new_path = research.write("a2.md", "b\n")
    with pytest.raises(SecdevError, match=r"a2\.md is a new input"):
        research.export()
    new_path.unlink()
    research.export()
    load_bundle(research.bundle)


def test_the_metadata_describes_each_file_and_run(study):
    name = "a: 100% #1?.txt"
    study.add_run(f"cp sorted.txt '{name}'", ["sorted.txt"], [name], environment={"N": "2"})
    study.add_claim(name)
    files = study.export(license="CC-BY-4.0")
    crate = ROCrate(study.bundle)
    assert {unquote(entity.id) for entity in crate.data_entities} == (
        files.keys() - {"ro-crate-metadata.json"}
    )
    assert crate.license.id == "https://spdx.org/licenses/CC-BY-4.0"
    first, second = crate.get_by_type("CreateAction")
    assert first["result"] == second["object"]
    assert second["result"].id == "a%3A%20100%25%20%231%3F.txt"
    assert {"name", "url", "version"} <= set(second["instrument"])  # RO-Crate 1.3 requires them
    assert second["result"]["sha256"] == study.compute_digests([name])[name]
    assert (second["instrument"]["name"], second["environment"]["value"]) == ("sh", "2")


def test_host_paths_are_replaced_and_the_record_follows(research):
    research.add_run(f"mkdir out; echo {research.root}/x >out/path.txt", [], ["out/path.txt"])
    listing = {"path.txt": research.compute_digests(["out/path.txt"])["out/path.txt"]}
    digest, content = claims.encode_listing(listing)
    research.write(claims.get_listing_path(digest), content)
    research.add_claim("out", pins={"out/": digest})
    files = research.export()
    assert files["out/path.txt"] == b"/project/x\n"
    assert not [name for name, content in files.items() if bytes(research.root) in content]
    assert b"- out/path.txt" in files["README.md"].partition(b"Changes at export")[2]
    assert [run.root for run in load_bundle(research.bundle).graph.runs.values()] == ["/project"]


def test_a_host_path_in_a_binary_file_needs_consent(research):
    research.write("a.bin", b"\0" + bytes(research.root))
    research.add_claim("a.bin")
    with pytest.raises(SecdevError, match=r"hold a path of this machine.*a\.bin"):
        research.export()
    assert research.export(keep_paths=True)["a.bin"] == b"\0" + bytes(research.root)


@pytest.mark.parametrize("secret", ["ghp_" + "a1" * 18, "chat-token-value", "sign-in-token-value"])
def test_a_secret_stops_the_export(study, tmp_path, secret):
    study.write(tmp_path / "XDG_CONFIG_HOME/secdev/chat-token", "chat-token-value\n")
    study.write(study.project.state / "credentials/a.json", '{"accessToken":"sign-in-token-value"}')
    study.write("notes.txt", f"use {secret} here")
    study.add_claim("notes.txt")
    with pytest.raises(SecdevError, match=r"secrets: notes\.txt") as error:
        study.export()
    assert secret not in error.value.message
    assert not [name for name in os.listdir(tmp_path) if "bundle" in name or "export" in name]
    assert "notes.txt" in study.export(allowed_names=("notes.txt",))


def test_a_stale_result_is_refused_or_flagged(study):
    study.write("raw.txt", "c\n")
    with pytest.raises(SecdevError, match=r"raw\.txt has changed"):
        study.export()
    files = study.export(allow_stale=True)
    assert b"STALE: raw.txt has changed" in files["README.md"]
    assert files["raw.txt"] == b"b\na\n"


def test_an_altered_manifest_is_not_exported(study):
    (path,) = (study.root / ".record/provenance").iterdir()
    path.write_text(path.read_text().replace("sort raw", "cat raw"))
    with pytest.raises(SecdevError, match="manifest is missing or altered"):
        study.export()


def test_files_in_a_mount_need_a_decision(research, tmp_path):
    path = research.write(tmp_path / "lab/raw.txt", "b\na\n")
    research.add_mount(path.parent)
    research.add_run(f"sort {path} >sorted.txt", [str(path)], ["sorted.txt"])
    research.add_claim("sorted.txt", str(path))
    with pytest.raises(SecdevError, match="outside the project") as error:
        research.export()
    assert "--mounts include" in error.value.hint
    name = "secdev-export/mounts/1-lab/raw.txt"
    files = research.export(mounts=Inclusion.OMIT)
    assert name not in files
    assert f"{name} is left out".encode() in files["README.md"]
    research.bundle = tmp_path / "complete"
    files = research.export(mounts=Inclusion.INCLUDE)
    assert not [name for name, content in files.items() if bytes(tmp_path) in content]
    load_bundle(research.bundle)
    assert run_rerun_script(research.bundle, "sorted.txt") == ["a\nb\n"]


def test_a_file_on_a_remote_host_is_listed_and_its_job_is_not_repeated(research):
    script, names = "echo 1 | tee state.h5 >gap.txt", ["state.h5", "gap.txt"]
    research.add_run(script, [], names, kind="job", remote_paths=["state.h5"])
    research.add_run("cat state.h5 gap.txt >a.txt", names, ["a.txt"], kind="job")
    (research.root / "state.h5").unlink()
    research.add_claim("a.txt")
    files = research.export()
    assert b"state.h5 is left out, since it lies only on a remote host" in files["README.md"]
    assert b"cat state" not in files["rerun.sh"]


def test_large_files_need_a_decision(study, monkeypatch):
    monkeypatch.setattr(bundle_files, "LARGE_FILE_BYTES", 3)
    with pytest.raises(SecdevError, match=r"larger than .*raw\.txt"):
        study.export()
    assert "raw.txt" not in study.export(large_files=Inclusion.OMIT)


def test_nothing_is_read_outside_the_project_and_its_mounts(study, tmp_path):
    outside_path = study.write(tmp_path / "outside/file.txt", "confidential")
    (study.root / "link.txt").symlink_to(outside_path)
    (study.root / "directory").symlink_to(outside_path.parent)
    names = ["link.txt", "directory/file.txt", str(outside_path)]
    study.add_run("echo 1 >a.txt", names, ["a.txt"], symlinks={"escape": "../outside"})
    study.add_claim("a.txt", *names)
    files = study.export(allow_stale=True, mounts=Inclusion.INCLUDE)
    assert files["a.txt"] == b"1\n"
    assert not [name for name, content in files.items() if b"confidential" in content]
    assert all(path.resolve().is_relative_to(study.bundle) for path in study.bundle.rglob("*"))


def test_files_that_tools_would_run_are_stored_under_other_names(research):
    names = [".envrc", "code/.git/config", "HEAD", "README.md"]
    for name in names:
        research.write(name, "x")
    research.add_run(f"cat {' '.join(names)} >a.txt", names, ["a.txt"])
    research.add_claim("a.txt")
    files = research.export()
    assert not files.keys() & names[:3]
    assert files["README.md"].startswith(b"# study")
    load_bundle(research.bundle)
    assert run_rerun_script(research.bundle, "a.txt") == ["xxxx"]


def test_a_file_that_a_run_changes_in_place_is_rerun_from_its_first_version(research):
    research.write("list.txt", "a\n")
    research.add_run("echo b >>list.txt", ["list.txt"], ["list.txt"], title="'; exit 9; $(x)")
    research.add_claim("list.txt")
    assert research.export()["list.txt"] == b"a\nb\n"
    assert run_rerun_script(research.bundle, "list.txt") == ["a\nb\n"]


def test_moved_files_are_exported_at_their_present_paths(study):
    (study.root / "raw.txt").rename(study.root / "input.txt")
    study.add_entry(("Moved", "raw.txt -> input.txt"))
    assert "input.txt" in study.export()
    load_bundle(study.bundle)
    assert run_rerun_script(study.bundle, "sorted.txt") == ["a\nb\n"]


def test_added_packages_are_locked_and_an_editable_one_is_on_the_path(research):
    own_package = packages.Package("own", "1", url=f"file://{research.root}/code", is_editable=True)
    environment = packages.PackageEnvironment(
        kind="venv", path=".venv", packages=[packages.Package("emcee", "3.1.6"), own_package]
    )
    digest, content = packages.encode_package_lock(packages.PackageLock(environments=[environment]))
    research.write(packages.get_lock_path(digest), content)
    run_id = research.add_run("echo 1 >a.txt", [], ["a.txt"], packages=digest)
    research.add_claim("a.txt")
    files = research.export()
    expected_list = b"emcee==3.1.6\n# own @ file:///project/code\n"
    assert files["secdev-export/packages/added-1-venv.txt"] == expected_list
    run = json.loads(files[f".record/provenance/{run_id}.json"])
    assert run["environment"] == {"PYTHONPATH": "/project/code/src:/project/code"}
    assert packages.load_package_lock(research.bundle, run["packages"]).environments


def test_the_destination_must_be_empty_and_outside_the_project(study, tmp_path):
    study.bundle.mkdir()
    files = study.export()
    with pytest.raises(SecdevError, match="not an empty directory"):
        study.export()
    assert (study.bundle / "README.md").read_bytes() == files["README.md"]
    (study.root / "link").symlink_to(tmp_path)
    for name in ("out", "link/out"):
        study.bundle = study.root / name
        with pytest.raises(SecdevError, match="where the agent can change it"):
            study.export()

"""`research-run` on real programs: what its manifest says that they read and wrote."""

import hashlib
import os
import shutil
import subprocess
import sys

import pytest

from secdev_newton.provenance.lookups import list_changed_lookups
from secdev_newton.provenance.manifests import load_manifests
from secdev_newton.provenance.models import InputGlob, Tolerance
from secdev_newton.provenance.packages import Package, load_package_lock

WITHOUT_SECCOMP = (
    "from secdev_newton.provenance.guest import seccomp; seccomp._MIN_KERNEL_VERSION = (99, 0)"
)
RESEARCH_RUN = f"{sys.executable} -c 'from secdev_newton.commands.run import main; main()'"


def compute_sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def load_runs(research):
    loaded = load_manifests(research.root)
    assert loaded.errors == {}
    return sorted(loaded.runs, key=lambda run: run.ended)


def trace_command(research, *argv, flags=(), **options):
    options.setdefault("stdin", subprocess.DEVNULL)
    stdin_text = options.pop("input", None)
    child = research.spawn("run", "Trial", *flags, "--", *argv, errors="replace", **options)
    _, stderr = child.communicate(stdin_text, timeout=60)
    assert child.returncode == 0, stderr
    return load_runs(research)[-1]


def trace_script(research, script, **options):
    return trace_command(research, "sh", "-ec", script, **options)


def get_outputs(run):
    return {path: digest for path, digest in run.outputs.items() if path != run.log_path}


def write_own_names(research, *names):
    """Each file's content is its name."""
    for name in names:
        research.write(name, name)
    return {name: compute_sha256(name) for name in names}


def test_inputs_are_hashed_before_the_run_changes_them(research):
    inputs = write_own_names(
        research, "read", "edited", "appended", "updated", "moved", "linked", "tree/a/b", "kept"
    )
    write_own_names(research, "overwritten", "deleted", "sorted", "unused")
    script = """cat read; sed -i s/edited/new/ edited; printf + >>appended; printf U 1<>updated
        mv moved renamed; ln linked link; mv tree forest; : <>kept; printf overwritten >overwritten
        rm deleted; echo x >temporary; cat temporary; rm temporary; sort -o sorted read
        mkdir -p data/new/deep; printf y >data/new/deep/y; cat data/new/deep/y; ! cat absent"""
    run = trace_script(research, script, flags=["--tolerance", "1e-3,0.5"])
    expected_contents = {
        "edited": "new",
        "appended": "appended+",
        "updated": "Updated",
        "renamed": "moved",
        "link": "linked",
        "forest/a/b": "tree/a/b",
        "overwritten": "overwritten",
        "sorted": "read\n",
        "data/new/deep/y": "y",
    }
    assert run.inputs == inputs
    assert get_outputs(run) == {n: compute_sha256(text) for n, text in expected_contents.items()}
    assert run.outputs[run.log_path] == compute_sha256(research.read(run.log_path))
    assert run.deleted_inputs == ["moved", "tree/a/b"]
    assert "data" in run.required_directories
    assert not any(name.startswith(("data/", "forest")) for name in run.required_directories)
    assert (run.tolerance, run.directory, run.incomplete_reason) == (Tolerance(1e-3, 0.5), ".", "")
    assert research.entries[-1].get("Provenance") == load_manifests(research.root).checksums[run.id]


def test_a_file_opened_for_update_is_an_input_only_if_its_content_matters(research):
    inputs = write_own_names(research, "read_first", "patched")
    write_own_names(research, "like_hdf5", "like_fortran")
    script = """import os
os.close(os.open("like_hdf5", os.O_RDWR)); open("like_hdf5", "w+")
fd = os.open("like_fortran", os.O_RDWR | os.O_CREAT); os.write(fd, b"12"); os.ftruncate(fd, 2)
fd = os.open("read_first", os.O_RDWR); os.read(fd, 4); os.ftruncate(fd, 0)
fd = os.open("patched", os.O_RDWR); os.write(fd, b"P"); os.ftruncate(fd, 5)"""
    run = trace_command(research, sys.executable, "-Sc", script)
    assert run.inputs == inputs
    assert get_outputs(run).keys() == {*inputs, "like_hdf5", "like_fortran"}


def test_symlinks_and_globs_notice_that_other_files_would_be_read(research):
    inputs = write_own_names(research, "data/v1/t.csv", "data/raw/run_1.csv", "data/raw/run_2.csv")
    write_own_names(research, "data/raw/notes.csv")
    (latest := research.root / "data/latest").symlink_to("v1")
    run = trace_script(
        research, "cd code; ls ../data/v1; cat ../data/latest/t.csv ../data/raw/run_*.csv"
    )
    assert (run.inputs, run.symlinks) == (inputs, {"data/latest": "v1"})
    assert run.input_globs == [InputGlob("data/raw", "run_", ".csv")]
    research.write("data/raw/other.csv", "")
    assert list_changed_lookups(research.root, run) == []
    research.write("data/raw/run_3.csv", "")
    latest.unlink()
    latest.symlink_to("v2")
    assert list_changed_lookups(research.root, run) == ["data/latest", "data/raw/run_3.csv"]


@pytest.mark.parametrize("cache_prefix", ["", "../cache"])
def test_a_module_loaded_from_bytecode_records_its_source(research, monkeypatch, cache_prefix):
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", cache_prefix)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    research.write("code/model.py", "")
    research.write("code/main.py", f"#!{sys.executable} -S\nimport model\n")
    (research.root / "code/main.py").chmod(0o755)
    for _ in range(2):
        run = trace_command(research, "code/main.py")
        assert list(run.inputs) == ["code/main.py", "code/model.py"]
        assert (get_outputs(run), run.input_globs) == ({}, [])
        assert run.executable_inputs == ["code/main.py"]
        assert list(research.root.parent.rglob("model.*.pyc"))


def test_a_scripts_interpreter_in_the_project_is_an_input(research):
    shutil.copy(shutil.which("true"), "code/interpreter")
    research.write("code/script", "#!code/interpreter\n")
    (research.root / "code/script").chmod(0o755)
    assert list(trace_command(research, "code/script").inputs) == [
        "code/interpreter",
        "code/script",
    ]


def test_a_neighbours_files_are_no_outputs_and_its_edit_leaves_the_input_as_read(research):
    inputs = write_own_names(research, "code/a.txt")
    argv = ["T", "--", "sh", "-c", "cat code/a.txt >data/own; echo; read reply"]
    with research.spawn("run", *argv, stdin=subprocess.PIPE) as child:
        child.stdout.readline()
        research.write("code/a.txt", "edited")
        research.write("data/neighbour", "")
        child.communicate("\n")
    (run,) = load_runs(research)
    assert (run.inputs, list(get_outputs(run))) == (inputs, ["data/own"])
    assert run.incomplete_reason == "it read from a pipe, a here-document or the terminal"


def test_the_end_of_a_background_job_does_not_interrupt_a_glob(research):
    research.write("code/only.txt", "")
    script = "for n in $(seq 1500); do true & set -- code/*.txt; echo $1; done; wait"
    run = trace_script(research, script)
    assert set(research.read(run.log_path).split()) == {"code/only.txt"}


def test_an_unread_pipe_is_no_gap(research):
    run = trace_command(research, "true", stdin=subprocess.PIPE, input="unread")
    assert run.incomplete_reason == ""


def test_redirections_of_research_run_are_part_of_the_command(research):
    inputs = write_own_names(research, "data/in put")
    with open("data/in put") as stdin, open("data/out", "w") as stdout:
        run = trace_command(research, "tr", "a-z", "A-Z", stdin=stdin, stdout=stdout)
    assert (run.inputs, get_outputs(run)) == (inputs, {"data/out": compute_sha256("DATA/IN PUT")})
    os.unlink("data/out")
    assert subprocess.check_output(run.argv) == b"DATA/IN PUT"
    assert research.read("data/out") == "DATA/IN PUT"


def test_a_nested_run_has_its_own_trace(research):
    inputs = write_own_names(research, "outer", "inner")
    research.write("code/uncommitted.py", "")  # which the inner recorder's git reads
    trace_script(research, f"cp outer a; {RESEARCH_RUN} Inner -- cp inner b")
    inner_run, outer_run = load_runs(research)
    assert (list(inner_run.inputs), list(get_outputs(inner_run))) == (["inner"], ["b"])
    assert (outer_run.inputs, list(get_outputs(outer_run))) == (inputs, ["a", "b"])
    assert inner_run.incomplete_reason == outer_run.incomplete_reason == ""


def test_names_that_are_not_utf8_are_reported_as_a_gap(research):
    run = trace_script(research, "echo >data/é; echo >data/" + os.fsdecode(b"caf\xe9"))
    assert list(get_outputs(run)) == ["data/é"]
    assert r"file names are not UTF-8: 'data/caf\xe9'" in run.incomplete_reason
    assert "an argument or the working directory is not UTF-8" in run.incomplete_reason


def test_without_seccomp_the_manifest_says_that_it_is_an_estimate(research):
    inputs = write_own_names(research, "data/in")
    run = trace_script(research, "cp data/in data/out", setup=WITHOUT_SECCOMP)
    assert (run.inputs, list(get_outputs(run))) == (inputs, ["data/out"])
    assert run.incomplete_reason.startswith("tracing is unavailable (Linux ")


def test_packages_are_locked_and_other_files_in_the_home_are_undeclared(research, tmp_path):
    site_packages = "../home/env/lib/python3.14/site-packages"
    research.write("../home/env/pyvenv.cfg", "version_info = 3.14.8\n")
    research.write(f"{site_packages}/Tiny_Lib-1.2.dist-info/METADATA", "")
    write_own_names(research, f"{site_packages}/tiny.py", "../home/table", "../home/.secdev/cache")
    script = f"cat {site_packages}/tiny.py ~/table ~/.secdev/cache >~/scratch; cat ~/scratch"
    run = trace_script(research, script)
    assert (run.inputs, run.undeclared_inputs) == ({}, [f"{tmp_path}/home/table"])
    (environment,) = load_package_lock(research.root, run.packages).environments
    assert (environment.path, environment.python_version) == (f"{tmp_path}/home/env", "3.14.8")
    assert environment.packages == [Package("tiny-lib", "1.2")]

    shutil.rmtree(".record/provenance")  # as by `git clean`
    shutil.rmtree(".record/packages")
    trace_command(research, "true")
    assert load_runs(research)[0] == run
    assert load_package_lock(research.root, run.packages).environments == [environment]
    research.commit()
    assert f".record/packages/{run.packages}.json" in research.git("ls-files")
    assert f".record/provenance/{run.id}.json" in research.git("ls-files")


@pytest.mark.parametrize("text", ["", "tight", "-1", "1", "nan", "0,inf", "0,0,0", "0,"])
def test_an_invalid_tolerance_is_refused(research, text):
    stderr = research("run", "T", f"--tolerance={text}", "--", "true", status=2).stderr
    assert "is not REL or REL,ABS" in stderr
    assert research.entries == []


@pytest.mark.parametrize(
    ("reader", "expected_glob"),
    [
        ("cat data/scan/s*/out.csv", InputGlob("data/scan", "s", "/out.csv")),
        ("cat data/scan/s*/o*.csv", InputGlob("data/scan", "s", "/*.csv")),
    ],
)
def test_a_new_subdirectory_that_a_glob_would_match_is_noticed(research, reader, expected_glob):
    write_own_names(research, *(f"data/scan/{name}/out.csv" for name in ("s1", "s2", "old")))
    research.write("code/sum.sh", reader)
    run = trace_command(research, "sh", "code/sum.sh")
    assert expected_glob in run.input_globs
    write_own_names(research, "data/scan/s3/notes.txt", "data/scan/other/out.csv")
    watched_paths = []
    assert list_changed_lookups(research.root, run, watched_paths.append) == []
    assert "data/scan/s3" in watched_paths
    write_own_names(research, "data/scan/s3/out.csv")
    assert list_changed_lookups(research.root, run) == ["data/scan/s3/out.csv"]


@pytest.mark.parametrize(
    ("names_code", "expected_paths"),
    [
        ("glob.glob('*.dat')", ["c.dat"]),
        ("[name + '.dat' for name in 'ab']", []),
        ("glob.glob('*.txt') + ['a.dat', 'b.dat']", []),
    ],
)
def test_a_glob_beside_the_script_is_told_from_an_import(research, names_code, expected_paths):
    write_own_names(research, "a.dat", "b.dat")
    research.write("total.py", f"import glob\nfor name in {names_code}: open(name)")
    run = trace_command(research, sys.executable, "-S", "-B", "total.py")
    assert list(run.inputs) == ["a.dat", "b.dat", "total.py"]
    write_own_names(research, "c.dat")
    assert list_changed_lookups(research.root, run) == expected_paths


def test_a_secret_in_an_argument_is_recorded_by_its_variable(research, monkeypatch):
    monkeypatch.setenv("ARCHIVE_TOKEN", secret := "made-up's $value")
    script = 'printf "%s|" "$@" | cksum >sum.txt'
    run = trace_command(research, "sh", "-c", script, "sh", f"Bearer {secret};", "", secret)
    assert "made-up" not in repr(run) + research.read("LOG.md")
    checksum = research.read("sum.txt")
    (research.root / "sum.txt").unlink()
    subprocess.run(run.argv, cwd=research.root, check=True)
    assert research.read("sum.txt") == checksum

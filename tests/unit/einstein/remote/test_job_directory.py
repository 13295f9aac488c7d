"""A job gets the newest version of a file, also where a dependency only inherited an older one."""

from pathlib import Path

import pytest

from secdev_einstein.remote import job_directory


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_job(job_id, *dependencies, output=None, input_from=None):
    """Return the content of data/x at the job's end. An id is also the submission time."""
    request = {"folder": str(job_id), "files": {}, "links": {}, "results": {}}
    if input_from:
        request |= {
            "results": {"data/x": f"{input_from}/data/x"},
            "origins": {"data/x": input_from},
        }
    job_directory.populate_directory(request | {"transferred": [], "folders": [], "shared": []})
    if dependencies:
        submission_times = {str(dependency): dependency for dependency in dependencies}
        job_directory.inherit_outputs({"folder": str(job_id), "earlier": submission_times})
    path = Path(str(job_id), "data/x")
    if output:
        path.write_text(output)
    return path.read_text()


def test_inherited_file_replaces_no_newer_output():
    run_job(1, output="old")
    run_job(2, 1, output="newer")
    assert run_job(3, 1) == "old"
    assert run_job(4, 2, 3) == "newer"


def test_inherited_file_replaces_an_older_output():
    run_job(1, output="old")
    run_job(2, output="newer")
    run_job(3, 2)
    assert run_job(4, 1, 3) == "newer"


def test_inherited_file_replaces_no_newer_input():
    run_job(1, output="old")
    run_job(2, output="newer")
    run_job(3, 1)
    assert run_job(4, 3, input_from=2) == "newer"
    assert run_job(5, 2, input_from=1) == "newer"

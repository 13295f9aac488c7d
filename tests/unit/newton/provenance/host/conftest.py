import pytest

from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev_newton.provenance.host.recorded_files import RecordedFiles


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project", tmp_path / "state")
    project.root.mkdir()
    project.state.mkdir()
    return project


@pytest.fixture
def files(project):
    return RecordedFiles(project, Options(), lambda: None, first_start_time=0.5)

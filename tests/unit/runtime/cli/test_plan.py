"""`secdev plan`, with no sandbox."""

import pytest

from secdev.cli import plan
from secdev.common.errors import SecdevError
from secdev.sandbox.project import Project


@pytest.mark.parametrize("command", [plan.log, plan.accept])
def test_command_in_an_unknown_directory_registers_no_project(project, monkeypatch, command):
    """Otherwise `secdev allow` in a new subdirectory would apply to that project."""
    monkeypatch.chdir(project.root)
    command()
    unknown_directory = project.root.with_name("work")
    unknown_directory.mkdir()
    monkeypatch.chdir(unknown_directory)
    with pytest.raises(SecdevError, match="has had no sandbox"):
        command()
    assert Project.list_all() == [project]

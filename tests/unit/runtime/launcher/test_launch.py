"""The claims of sandboxes on their writable directories."""

import pytest

from secdev.common import safe_path
from secdev.launcher import launch
from secdev.sandbox import daemon_client
from secdev.sandbox.project import Project


@pytest.mark.parametrize("removed_attribute", ["run_directory", "state"])
def test_a_claim_succeeds_while_another_sandbox_stops(
    project, tmp_path, monkeypatch, removed_attribute
):
    other_project = Project.from_path(tmp_path / "neighbour")
    other_project.register()
    launch._claim_directories(other_project, [other_project.root])

    def stop_after_liveness_check(checked_project):
        safe_path.remove_tree(getattr(checked_project, removed_attribute))
        return True

    monkeypatch.setattr(daemon_client, "is_alive", stop_after_liveness_check)
    launch._claim_directories(project, [project.root])
    assert not other_project.run_directory.exists()
    assert (project.run_directory / "claim").read_text() == str(project.root)

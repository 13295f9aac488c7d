import os
import re
import shutil
from unittest.mock import patch

import pytest

from secdev.sandbox.project import Project
from tests.support.team import ALL_DELIVERABLES, ROLES, TOPIC, TeamFixture


@pytest.fixture
def team(bare):
    """The default team, less the gates that need the image; the system test has those."""
    bare("init", "--yes", "--multi-agent", "--goal", TOPIC)
    roles = re.sub(r"pandoc .*\n.*\n.*", "touch docs/plans/survey.html", bare.read(ROLES))
    bare.write(ROLES, re.sub(r"gate: \[.*\]", "gate: [test ! -e broken]", roles))

    def call(agent, *arguments, **options):
        with patch.dict(os.environ, SECDEV_AGENT=agent):
            return bare(*arguments, **options)

    return TeamFixture(bare.root, call)


@pytest.fixture(scope="session")
def cached_project(tmp_path_factory):
    return tmp_path_factory.mktemp("team") / "finished"


@pytest.fixture
def finished(team, cached_project):
    """Every deliverable is accepted. Later tests copy the first test's result."""
    if cached_project.exists():
        shutil.rmtree(team.root)
        shutil.copytree(cached_project, team.root, symlinks=True)
        os.chdir(team.root)
    else:
        team.write_and_accept(*ALL_DELIVERABLES)
        shutil.copytree(team.root, cached_project, symlinks=True)
    assert set(team.get_states().values()) == {"accepted"}
    return team


@pytest.fixture
def submitted(team):
    team.write_deliverable("survey")
    team.submit_deliverable("survey")
    return team


@pytest.fixture
def host(team, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    Project.from_path(team.root).register()

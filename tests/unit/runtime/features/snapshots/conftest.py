import pytest

from tests.support.snapshots import SnapshotFixture


@pytest.fixture
def snapshots(project):
    return SnapshotFixture(project)

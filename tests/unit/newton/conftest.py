import gc
import io

import pytest

from secdev_newton.audit import project as project_checks
from secdev_newton.commands import init
from tests.support.record import RecordFixture


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """An empty git repository that the commands use as their project."""
    record = RecordFixture(tmp_path / "Ising chain")
    record.root.mkdir()
    monkeypatch.chdir(record.root)
    monkeypatch.setenv("SECDEV_PROJECT", str(record.root))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.delenv("SECDEV_AGENT", raising=False)
    monkeypatch.setattr("sys.stdin", io.StringIO())
    monkeypatch.setattr(init, "send_request", record.fill_plan)
    monkeypatch.setattr(project_checks, "is_mounted_read_only", lambda path: True)
    record.git("init", "-q")
    yield record
    gc.enable()


@pytest.fixture
def research(bare):
    bare("init", "--yes", "--goal", "Find the critical field")
    return bare

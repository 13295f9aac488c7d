"""Fixtures for every test. `sandbox` is a fresh project; see support/project.py."""

import os
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from secdev.common import safe_path
from secdev.sandbox.project import Project
from tests.support import hosts
from tests.support.project import open_project
from tests.testbed.fixtures import remove_testbeds

settings.register_profile("quick", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("quick")

# The two that differ most, then the other two.
BOTH_ENGINES = ["docker-root", "podman-user"]
EVERY_HOST = [*BOTH_ENGINES, "docker-user", "podman-root"]


def pytest_configure(config):
    # A run in the background ignores these, and so would the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for inherited in (signal.SIGHUP, signal.SIGQUIT):
        signal.signal(inherited, signal.SIG_DFL)
    if not hasattr(config, "workerinput"):
        run_directory = tempfile.mkdtemp(prefix="secdev-tests-")
        os.chmod(run_directory, 0o755)
        os.environ[hosts.RUN_DIRECTORY_VARIABLE] = os.path.realpath(run_directory)


def pytest_unconfigure(config):
    if not hasattr(config, "workerinput"):
        remove_testbeds()
        hosts.stop_dockerd(hosts.get_run_directory())
        safe_path.remove_tree(hosts.get_run_directory())


@pytest.fixture(scope="session")
def main_host():
    return hosts.get_main_host()


@pytest.fixture(scope="session", params=BOTH_ENGINES)
def engine_host(request):
    engine, account_kind = request.param.split("-")
    return hosts.get_host(engine, account_kind if os.geteuid() == 0 else "self")


@pytest.fixture(scope="session", params=EVERY_HOST)
def every_host(request):
    return hosts.get_host(*request.param.split("-"))


def _open_project_fixture(request, host):
    marker = request.node.get_closest_marker("image")
    with open_project(host, *(marker.args if marker else ())) as sandbox:
        yield sandbox


@pytest.fixture
def sandbox(request, main_host):
    """For what does not depend on the engine."""
    yield from _open_project_fixture(request, main_host)


@pytest.fixture
def engine_sandbox(request, engine_host):
    """Once on Docker, once on rootless Podman."""
    yield from _open_project_fixture(request, engine_host)


@pytest.fixture
def every_sandbox(request, every_host):
    """On both engines, as root and as an ordinary user."""
    yield from _open_project_fixture(request, every_host)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A registered project with no sandbox, for tests that call the host's code directly."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    Path(tmp_path / "project").mkdir()
    new_project = Project.from_path(tmp_path / "project")
    new_project.register()
    return new_project

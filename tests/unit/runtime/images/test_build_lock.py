"""The lock that serializes one user's builds of a layer."""

import pytest

from secdev.common.errors import SecdevError
from secdev.engine.base import EngineConfig
from secdev.engine.docker import DockerEngine
from secdev.images import build_lock
from secdev.sandbox.project import get_state_root

ENGINE = DockerEngine(EngineConfig("docker", ("docker",), rootless=False, controllers=()))
REFERENCE = "localhost/secdev/base:0123"


def test_the_build_lock_times_out_and_names_its_file(project, monkeypatch):
    monkeypatch.setattr(build_lock, "LOCK_TIMEOUT_SECONDS", 0.05)
    with (
        build_lock.hold_build_lock(ENGINE, REFERENCE),
        pytest.raises(SecdevError, match=r"still holds .*base\.lock"),
        build_lock.hold_build_lock(ENGINE, REFERENCE),
    ):
        pass
    with build_lock.hold_build_lock(ENGINE, REFERENCE):
        assert get_state_root().stat().st_mode & 0o077 == 0


def test_another_user_shares_neither_the_build_lock_nor_the_container(tmp_path, monkeypatch):
    monkeypatch.setattr(build_lock, "LOCK_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "first"))
    with build_lock.hold_build_lock(ENGINE, REFERENCE):
        first_name = build_lock.get_build_container_name(REFERENCE)
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "second"))
        with build_lock.hold_build_lock(ENGINE, REFERENCE):
            assert build_lock.get_build_container_name(REFERENCE) != first_name

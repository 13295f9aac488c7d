"""The time and disk limits of a replay."""

from types import SimpleNamespace

import pytest

from secdev.common.errors import SecdevError
from secdev_newton.provenance.host import budget
from secdev_newton.provenance.host.budget import Budget, BudgetExceededError, resolve_timeout
from secdev_newton.provenance.host.session import ReplayContext, open_session


def test_only_the_user_can_raise_the_timeout(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert resolve_timeout(None, is_user=False) == 3600
    assert resolve_timeout(60, is_user=False) == 60
    assert resolve_timeout(7200, is_user=True) == 7200
    for seconds in (7200, 0, float("nan")):
        with pytest.raises(SecdevError, match="at most 1h"):
            resolve_timeout(seconds, is_user=False)


def test_the_cap_bounds_the_timeout_for_both(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "secdev").mkdir()
    (tmp_path / "secdev/config.yaml").write_text("caps: {replay: 10m}")
    for is_user in (True, False):
        assert resolve_timeout(None, is_user=is_user) == 600
        with pytest.raises(SecdevError, match="at most 10m"):
            resolve_timeout(601, is_user=is_user)


def test_the_disk_limit_ends_a_replay(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "MAX_DISK_BYTES", 1024**2)
    Budget(tmp_path, 60, lambda: None).check_limits()
    (tmp_path / "output").write_bytes(b"x" * 2 * 1024**2)
    with pytest.raises(BudgetExceededError, match="over 1 MiB"):
        Budget(tmp_path, 60, lambda: None).check_limits()


def test_a_timeout_before_the_first_run_is_not_reported_as_a_difference(project):
    (project.root / "large").write_text("text")
    engine = SimpleNamespace(list_containers=lambda *_: [])
    context = ReplayContext(project, engine, "newton", lambda: "image", lambda: None)
    with open_session(context, 60) as session:
        assert session.selector.select_targets(["large"], ".")[0].digest
    with (
        pytest.raises(SecdevError, match="unfinished") as raised,
        open_session(context, 0) as session,
    ):
        session.selector.select_targets(["large"], ".")
    assert raised.value.exit_status == 3

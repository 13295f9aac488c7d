"""The caps of config.yaml."""

import pytest

from secdev.common.errors import SecdevError
from secdev.sandbox import config
from secdev.sandbox.config import Caps


def test_the_user_can_only_tighten_the_admins_caps(tmp_path, monkeypatch):
    texts = {
        "admin": "{cpus: 4, memory: 8g, network: listed}",
        "user": "{cpus: 9, memory: 1g, network: public}",
    }
    for name, text in texts.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "config.yaml").write_text(f"caps: {text}")
    monkeypatch.setattr(
        config, "get_config_directories", lambda: (tmp_path / "admin", tmp_path / "user")
    )
    assert config.load_caps() == Caps(cpus=4, memory=2**30, network="listed")
    (tmp_path / "user/config.yaml").write_text("caps: {cpu: 1}")
    with pytest.raises(SecdevError, match=r"user/config.yaml: caps.cpu is an unknown key"):
        config.load_caps()


def test_caps_hold_however_the_file_was_typed_or_named(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "get_config_directories", lambda: (tmp_path,))
    (tmp_path / "config.yml").write_text('version: "1"\ncaps: {network: Listed}')
    with pytest.raises(SecdevError, match="Rename it"):
        config.load_caps()
    (tmp_path / "config.yml").rename(tmp_path / "config.yaml")
    assert config.load_caps().network == "listed"

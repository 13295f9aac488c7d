import subprocess
from pathlib import Path

import pytest

from secdev.protocol import layout


@pytest.fixture
def project_root(tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", tmp_path / "project"], check=True)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv(layout.PROJECT_VARIABLE, str(Path.cwd()))
    monkeypatch.setenv("HOME", str(tmp_path))
    return Path.cwd()

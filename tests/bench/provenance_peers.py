"""DataLad and DVC, installed on the host."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import hosts

PEERS = ("datalad==1.8.0", "git-annex==10.20261215", "dvc==3.68.0")


@pytest.fixture(scope="session")
def peer_directory():
    """The directory with the peers' programs."""
    directory, uv = hosts.CACHE_DIRECTORY / "provenance-peers", Path(sys.executable).with_name("uv")
    subprocess.run(
        [uv, "venv", "-q", "--allow-existing", "-p", sys.executable, directory], check=True
    )
    subprocess.run(
        [uv, "pip", "install", "-q", "--compile-bytecode", "-p", directory, *PEERS], check=True
    )
    return directory / "bin"

"""The host checks of a start."""

from pathlib import Path

import pytest

from secdev.common.errors import SecdevError
from secdev.common.mount_table import MountEntry
from secdev.launcher import host_checks


def test_images_on_nfs_stop_the_start(monkeypatch):
    mount_entries = [
        MountEntry("/", Path("/"), True, "ext4", []),
        MountEntry("/", Path("/net"), True, "nfs4", []),
    ]
    monkeypatch.setattr(host_checks.mount_table, "read_mounts", lambda: mount_entries)
    host_checks.raise_first_failure(host_checks.check_image_storage(Path("/local/images")))
    with pytest.raises(SecdevError, match="graphroot"):
        host_checks.raise_first_failure(host_checks.check_image_storage(Path("/net/home/images")))

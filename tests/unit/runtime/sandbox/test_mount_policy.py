"""Which host paths may be mounted."""

import pytest

from secdev.common.errors import SecdevError
from secdev.plugins import Mount
from secdev.sandbox import mount_policy


def test_a_remembered_mount_that_became_a_link_is_rejected(project, tmp_path):
    (path := tmp_path / "inputs").mkdir()
    mount_policy.check_mount(project, Mount(path, path))
    path.rename(tmp_path / "elsewhere")
    path.symlink_to("elsewhere")
    with pytest.raises(SecdevError, match="has become a link"):
        mount_policy.check_mount(project, Mount(path, path))

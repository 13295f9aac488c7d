"""Init's verification of the mount table."""

from pathlib import Path

import pytest

from secdev.common.mount_table import MountEntry
from secdev.guest.init.confinement import find_mount_violations, find_unexpected_mounts


def test_init_detects_missing_and_writable_mounts():
    mount_entries = [
        MountEntry("/a", Path("/a"), True, "ext4", []),
        MountEntry("/b//deleted", Path("/b"), False, "ext4", []),
    ]
    assert find_mount_violations({"/a": True}, mount_entries) == []
    assert find_mount_violations({"/a": False, "/b": False}, mount_entries) == [
        "/a is writable",
        "/b is not mounted",
    ]


@pytest.mark.parametrize(
    ("target", "has_gpu", "is_expected"),
    [
        ("/project/submount", False, True),
        ("/proc/kcore", False, True),
        ("/etc/hostname", False, True),
        ("/run/secrets", False, False),
        ("/run/secrets", True, False),
        ("/project-2", False, False),
        ("/tmp/host", False, False),
        ("/usr/lib/x86_64-linux-gnu/libcuda.so.570", False, False),
        ("/usr/lib/x86_64-linux-gnu/libcuda.so.570", True, True),
        ("/run/nvidia-persistenced/socket", True, True),
    ],
)
def test_init_expects_only_requested_and_standard_mounts(target, has_gpu, is_expected):
    mount_entries = [MountEntry("/", Path(target), False, "ext4", [])]
    unexpected = find_unexpected_mounts(["/project"], mount_entries, has_gpu=has_gpu)
    assert unexpected == ([] if is_expected else [target])
